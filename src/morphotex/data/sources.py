"""Copy a folder, an archive or a git source into a new folder."""

from pathlib import Path

_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


def is_archive(path: Path) -> bool:
    """Tell an archive by its name: a workbook is a ZIP file too."""
    return path.name.casefold().endswith(_ARCHIVE_SUFFIXES)
