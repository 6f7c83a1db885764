"""Tell, before a data set is read, whether it holds volumes. The default recipe depends on that."""

import os
from contextlib import suppress
from pathlib import Path

from morphotex.data.image_files import image_files
from morphotex.errors import InputError
from morphotex.io import dicom
from morphotex.io.folders import images_among, is_clutter
from morphotex.io.images import may_have_units, read_file, read_header

#: So many folders have a say, each by one image.
_FOLDERS = 5


def holds_volumes(root: Path) -> bool:
    votes: list[bool] = []
    for folder, below, files in os.walk(root):
        below[:] = sorted(name for name in below if not is_clutter(name, is_folder=True))
        with suppress(InputError):  # Reading the data set reports it.
            if images := images_among(place := Path(folder), sorted(files)):
                votes.append(_are_volumes(place, images))
        if len(votes) == _FOLDERS:
            break
    return 2 * sum(votes) >= len(votes) > 0


def _are_volumes(root: Path, names: list[str]) -> bool:
    """Judge the image files of one folder by one of them."""
    if not (deep := [name for name in names[:: -(-len(names) // _FOLDERS)] if may_have_units(root / name)]):
        return False
    start = read_file(root / deep[0])
    if dicom.is_dicom(start) and any(len(files) > 1 for files in image_files(root, names).values()):
        return True
    return read_header(start).slices > 1
