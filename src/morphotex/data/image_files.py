"""Which files make up each image: most often one, but also a header with its voxels."""

from collections.abc import Sequence
from pathlib import Path

from morphotex.io.volumes.files import DETACHED_SUFFIXES, with_voxels


def image_files(root: Path, names: Sequence[str]) -> dict[str, list[str]]:
    """Return each image's name and files, given the names of the image files under ``root``."""
    return {name: _with_voxels(root, name) for name in names}


def _with_voxels(root: Path, name: str) -> list[str]:
    if not name.casefold().endswith(DETACHED_SUFFIXES):
        return [name]
    return [Path(name).with_name(path.name).as_posix() for path in with_voxels(root / name)]
