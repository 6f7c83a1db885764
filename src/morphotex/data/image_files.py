"""Which files make up each image: most often one, but also a header with its voxels, or a DICOM series."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from morphotex.data.templates import Pairs
from morphotex.io.folders import is_dicom_file, split_name
from morphotex.io.volumes.files import DETACHED_SUFFIXES, with_voxels
from morphotex.io.volumes.listing import START_BYTES, Listed, listed, sort_files


class ImageFiles(NamedTuple):
    """Some files, sorted.

    Attributes
    ----------
    files : dict
        Each image's name and files. Masks are among them.
    series : dict
        The DICOM volumes, with a header each. A name is the folder, unless shared, or else the first file.
    aside : list of str
        What came with a series and is no image of its own, such as a localiser.
    masks : list of str
        The RTSTRUCT and SEG files.
    outlining : dict
        For each of those two kinds, the ones that refer to each series.
    """

    files: dict[str, list[str]]
    series: dict[str, Listed]
    aside: list[str]
    masks: list[str]
    outlining: dict[str, Pairs]


def image_files(root: Path, names: Sequence[str], volumes: bool | None = None) -> ImageFiles:
    """Sort the image files under ``root``. ``volumes`` is as in `sort_files`."""
    headers = {name: own for name in names if is_dicom_file(root, name) and (own := _header(root / name))}
    sorting = sort_files(headers, volumes)
    held = Counter(map(_folder, sorting.volumes))
    series = {
        own[0]: (own[0] if held[_folder(own)] > 1 or not own[1:] else _folder(own), own)
        for own in sorting.volumes
    }
    taken = {*sorting.aside, *(name for own in sorting.volumes for name in own[1:])}
    files = dict(series.get(name) or (name, _with_voxels(root, name)) for name in names if name not in taken)
    outlining = {
        kind: {series[first][0]: masks for first, masks in pairs.items()}
        for kind, pairs in sorting.outlining.items()
    }
    first_headers = {name: headers[own[0]] for name, own in series.values()}
    return ImageFiles(files, first_headers, sorting.aside, sorting.masks, outlining)


def _folder(files: Sequence[str]) -> str:
    return split_name(files[0])[0] or "."


def _header(path: Path) -> Listed | None:
    try:
        status = path.stat()
        return _read_header(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    except OSError:  # Decoding reports it.
        return None


@lru_cache(2**16)  # A command lists its data to choose the defaults, and again to read it.
def _read_header(path: Path, _version: tuple[int, ...]) -> Listed | None:
    with path.open("rb") as file:
        start = file.read(START_BYTES)
        return listed(start, lambda: start + file.read())


def _with_voxels(root: Path, name: str) -> list[str]:
    if not name.casefold().endswith(DETACHED_SUFFIXES):
        return [name]
    return [Path(name).with_name(path.name).as_posix() for path in with_voxels(root / name)]
