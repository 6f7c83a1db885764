"""Unpack ZIP and tar archives as plain files, and only inside the destination."""

import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path, PureWindowsPath
from stat import S_ISLNK

from morphotex.errors import InputError
from morphotex.io.folders import MAX_DEPTH, MAX_FILES

SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
#: An archive may unpack to this many bytes, or to `_MOST_GROWTH` times its own size if that is more.
_ALWAYS_ALLOWED = 2**30
_MOST_GROWTH = 200


def is_archive(path: Path) -> bool:
    """Tell an archive by its name: a workbook is a ZIP file too."""
    return path.name.casefold().endswith(SUFFIXES)


def unpack(archive: Path, folder: Path) -> None:
    """Write an archive's files into the new folder ``folder``, once all of its entries have been checked."""
    folder.mkdir()
    try:
        if archive.suffix.casefold() == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                for entry in zipped.infolist():
                    entry.filename = entry.filename.replace("\\", "/")
                files = (entry for entry in zipped.infolist() if not entry.is_dir())
                _check(
                    archive, ((f.filename, f.file_size, not S_ISLNK(f.external_attr >> 16)) for f in files)
                )
                zipped.extractall(folder, zipped.infolist())
        else:
            with tarfile.open(archive) as tar:
                _check(archive, _tar_files(tar))
                tar.extractall(folder, filter="data")
    except (zipfile.BadZipFile, tarfile.TarError, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = str(error).splitlines()[0].rstrip(":.")
        raise InputError(
            f"'{archive}' is damaged or cut short ({cause}). Download or pack it again."
        ) from None
    except RuntimeError as error:  # How zipfile says "encrypted" and "unknown compression".
        raise InputError(f"'{archive}' cannot be unpacked ({error}). Unpack it and add the folder.") from None


def _tar_files(tar: tarfile.TarFile) -> Iterator[tuple[str, int, bool]]:
    sizes: dict[str, int] = {}
    for entry in (entry for entry in tar if not entry.isdir()):
        # A hard link names an earlier member, and counts as a copy of it.
        is_copy = entry.islnk() and entry.linkname in sizes
        sizes[entry.name] = sizes[entry.linkname] if is_copy else entry.size
        yield entry.name, sizes[entry.name], entry.isfile() or is_copy
    # tarfile takes a plain archive that stops between two members for a whole one.
    if tar.fileobj.seek(tar.offset + tarfile.BLOCKSIZE - 1) and not tar.fileobj.read(1):
        raise EOFError("it has no end mark")


def _check(archive: Path, files: Iterable[tuple[str, int, bool]]) -> None:
    """Refuse an archive by each file's name, its size, and whether it is a regular file."""
    allowed, total, seen = max(_ALWAYS_ALLOWED, _MOST_GROWTH * archive.stat().st_size), 0, set[str]()
    for name, size, is_regular in files:
        # Read as a Windows path, a name shows its drive and both kinds of slash on every system.
        path, holds = PureWindowsPath(name), f"'{archive}' holds '{name[:200]}'"
        if (total := total + size) > allowed or len(seen) >= MAX_FILES:
            raise InputError(
                f"'{archive}' unpacks to more than {allowed / 2**30:.0f} GB or {MAX_FILES:,} files. "
                "If you trust it, unpack it yourself and add the folder."
            )
        if path.anchor or ".." in path.parts or not 0 < len(path.parts) <= MAX_DEPTH:
            raise InputError(
                f"{holds}, which leads outside it or too deep. Pack it again, with relative paths."
            )
        if not is_regular:
            raise InputError(f"{holds}, a link or device. Pack it again, with the files themselves.")
        if (key := os.path.normcase("/".join(path.parts))) in seen:
            raise InputError(f"{holds} twice. Pack it again, with one of them renamed.")
        seen.add(key)
