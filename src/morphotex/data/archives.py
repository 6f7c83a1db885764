"""Unpack ZIP and tar archives as plain files, and only inside the destination."""

import lzma
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO, Any

from morphotex.data.folders import MAX_DEPTH, MAX_FILES
from morphotex.errors import InputError

SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
#: An archive may unpack to this many bytes, or to `_MOST_GROWTH` times its own size if that is more.
_ALWAYS_ALLOWED = 2**30
_MOST_GROWTH = 200


@dataclass(frozen=True)
class _Member:
    name: str
    size: int
    open: Callable[[], Any]


def is_archive(path: Path) -> bool:
    """Tell an archive by its name: a workbook is a ZIP file too."""
    return path.name.casefold().endswith(SUFFIXES)


def unpack(archive: Path, folder: Path) -> None:
    """Write an archive's files into the new folder ``folder``."""
    folder.mkdir()
    allowed = max(_ALWAYS_ALLOWED, _MOST_GROWTH * archive.stat().st_size)
    members = _zip_members if archive.suffix.casefold() == ".zip" else _tar_members
    total = 0
    try:
        for number, member in enumerate(members(archive), start=1):
            total += member.size
            if total > allowed or number > MAX_FILES:
                raise InputError(
                    f"'{archive}' unpacks to more than {allowed / 2**30:.0f} GB or {MAX_FILES:,} files. "
                    "If you trust it, unpack it yourself and add the folder."
                )
            with member.open() as source:
                _write(source, member.name, folder, archive)
    except (zipfile.BadZipFile, tarfile.TarError, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = str(error).splitlines()[0].rstrip(":.")
        raise InputError(
            f"'{archive}' is damaged or cut short ({cause}). Download or pack it again."
        ) from None
    except RuntimeError as error:  # How zipfile says "encrypted" and "unknown compression".
        raise InputError(f"'{archive}' cannot be unpacked ({error}). Unpack it and add the folder.") from None


def _write(source: IO[bytes], name: str, folder: Path, archive: Path) -> None:
    # Read as a Windows path, a name shows its drive and both kinds of slash on every system.
    path = PureWindowsPath(name)
    if path.anchor or ".." in path.parts or not 0 < len(path.parts) <= MAX_DEPTH:
        raise InputError(
            f"'{archive}' holds '{name[:200]}', which leads outside the archive or too deep into it. "
            "Pack it again, with relative paths."
        )
    target = folder.joinpath(*path.parts)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("xb") as file:
            shutil.copyfileobj(source, file)
    except (FileExistsError, NotADirectoryError):
        raise InputError(
            f"'{archive}' holds '{name}' twice. Pack it again, with one of them renamed."
        ) from None


def _not_a_file(archive: Path, name: str) -> InputError:
    return InputError(
        f"'{archive}' holds '{name}', a link or device. Pack it again, with the files themselves."
    )


def _zip_members(archive: Path) -> Iterator[_Member]:
    with zipfile.ZipFile(archive) as opened:
        for entry in opened.infolist():
            if stat.S_ISLNK(entry.external_attr >> 16):
                raise _not_a_file(archive, entry.filename)
            if not entry.filename.endswith(("/", "\\")):
                yield _Member(entry.filename, entry.file_size, partial(opened.open, entry))


def _tar_members(archive: Path) -> Iterator[_Member]:
    with tarfile.open(archive) as opened:
        sizes: dict[str, int] = {}
        for entry in opened:
            # A hard link names an earlier member, and is written as a copy of it.
            if entry.isfile() or (entry.islnk() and entry.linkname in sizes):
                sizes[entry.name] = sizes[entry.linkname] if entry.islnk() else entry.size
                yield _Member(entry.name, sizes[entry.name], partial(opened.extractfile, entry))
            elif not entry.isdir():
                raise _not_a_file(archive, entry.name)
        # tarfile takes a plain archive that stops between two members for a whole one.
        if opened.fileobj.seek(opened.offset + tarfile.BLOCKSIZE - 1) and not opened.fileobj.read(1):
            raise EOFError("it has no end mark")
