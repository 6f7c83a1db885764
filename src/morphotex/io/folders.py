"""Which files lie under a folder, and which of them are images."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from morphotex.errors import InputError
from morphotex.io import dicom
from morphotex.io.volumes.files import SUFFIXES as VOLUME_SUFFIXES

_COMMON = "png jpg jpeg jpe jfif bmp gif tif tiff pgm ppm pbm pnm webp"
_FOREIGN = "heic heif avif jp2 svs ndpi czi nd2 lif lsm dng cr2"
IMAGE_SUFFIXES = frozenset(f".{name}" for name in _COMMON.split()) | VOLUME_SUFFIXES
DICOM_SUFFIXES = frozenset({".dcm", ".dicom", ".ima"})
#: Pictures that cannot be decoded. They are taken as images, so that each is reported and none goes unseen.
FOREIGN_SUFFIXES = frozenset(f".{name}" for name in _FOREIGN.split())

MAX_DEPTH = 64
MAX_FILES = 2_000_000
_CLUTTER_FOLDERS = frozenset(
    {"__macosx", "__pycache__", "@eadir", "$recycle.bin", "thumbnails", "thumbs", "_thumbs", "mlruns"}
)
_CLUTTER_FILES = frozenset({"dicomdir", "folder.jpg", "thumbnail.jpg", "thumbnail.png", "thumb.jpg"})
_THUMBNAIL_ENDINGS = ("_thumb", "-thumb", ".thumb", "_thumbnail", "-thumbnail")


def walk(root: Path, skip: Callable[[str, bool], bool]) -> list[str]:
    """Return the sorted, relative POSIX paths of the files that ``skip(path, is_folder)`` leaves.

    Links are followed, except into a folder that they lie in.
    """
    found: list[str] = []
    pending: list[tuple[str, tuple[str, ...]]] = [("", (os.path.realpath(root),))]
    while pending:
        folder, lineage = pending.pop()
        if len(lineage) > MAX_DEPTH or len(found) > MAX_FILES:
            raise InputError(
                f"'{root}' holds more than {MAX_FILES:,} files or {MAX_DEPTH} levels of folders. "
                "Give the folder that holds only the data."
            )
        for entry in _entries(root / folder):
            relative = folder + entry.name
            if not entry.is_dir():
                # A broken link is kept, to be reported; a pipe or a device would block its reader.
                broken = entry.is_symlink() and not Path(entry.path).exists()
                if (broken or entry.is_file()) and not skip(relative, False):
                    found.append(relative)
            elif not skip(relative, True):
                target = os.path.realpath(entry.path)
                if not (entry.is_symlink() and any(Path(seen).is_relative_to(target) for seen in lineage)):
                    pending.append((relative + "/", (*lineage, target)))
    return sorted(found)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError as error:
        raise InputError(f"The folder '{folder}' cannot be read: {error.strerror}.") from None


def locate_beside(path: Path, root: Path, what: str) -> Path:
    """Look in the current folder, then in the data folder, whose name ``{folder}`` stands for."""
    path = Path(str(path).replace("{folder}", root.name)).expanduser()
    for candidate in (path, root / path):
        if candidate.exists():
            return candidate
    raise InputError(f"{what} '{path}' is neither in the current folder nor in '{root}'.")


def resolved(path: Path) -> Path:
    """Return a path with no detour. A link to a file keeps its own name, which in DVC's cache is a hash."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def split_name(relative: str) -> tuple[str, str, str]:
    """Return a POSIX path's folder, stem and suffix, many times faster than pathlib does."""
    folder, _, name = relative.rpartition("/")
    stem, dot, suffix = name.rpartition(".")
    if suffix in ("gz", "GZ") and stem[-4:].casefold() == ".nii":
        stem, dot = stem[:-4], stem[-4:] + dot
    return (folder, stem, dot + suffix) if stem else (folder, name, "")


def is_clutter(relative: str, is_folder: bool = False) -> bool:
    """Tell what systems and viewers leave behind: hidden files, thumbnails and archive residue."""
    *folders, name = (relative + "/" * is_folder).casefold().split("/")
    if any(folder.startswith(".") or folder in _CLUTTER_FOLDERS for folder in folders):
        return True
    thumbnail = split_name(name)[1].endswith(_THUMBNAIL_ENDINGS)
    return name.startswith((".", "~$")) or name in _CLUTTER_FILES or thumbnail


def named_thumbnails(relatives: Iterable[str]) -> list[str]:
    """Return the visible images that are passed over for their name alone, which could be a mistake."""
    named = (name for name in relatives if "thumb" in name.casefold() and "/." not in f"/{name}")
    return [name for name in named if is_clutter(name) and split_name(name)[2].casefold() in IMAGE_SUFFIXES]


def is_dicom_file(root: Path, relative: str) -> bool:
    """Tell a DICOM file by its suffix or, when it has none or a number for one, by its first bytes."""
    suffix = split_name(relative)[2].casefold()
    if suffix[1:].isalpha() or suffix in FOREIGN_SUFFIXES:
        return suffix in DICOM_SUFFIXES
    try:
        with (root / relative).open("rb") as file:
            return dicom.is_dicom(file.read(dicom.PREAMBLE))
    except OSError:
        return False


def images_among(root: Path, relatives: Iterable[str]) -> list[str]:
    """Keep the paths that name images, masks included."""
    named = IMAGE_SUFFIXES | FOREIGN_SUFFIXES
    return [
        relative
        for relative in relatives
        if not is_clutter(relative)
        and (split_name(relative)[2].casefold() in named or is_dicom_file(root, relative))
    ]
