"""Tell, before a data set is read, whether it holds volumes. The default recipe depends on that."""

import os
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from morphotex.data.options import DataOptions
from morphotex.data.series import listed_images
from morphotex.errors import InputError
from morphotex.io.folders import images_among, is_clutter, is_dicom_file, walk
from morphotex.io.images import may_have_units, read_file, read_header
from morphotex.io.volumes.files import is_named_as_volume

#: So many folders have a say, each by one image.
_FOLDERS = 5


def holds_volumes(root: Path, options: DataOptions) -> bool:
    if options.axes:
        return "Z" in options.axes
    votes: list[bool] = []
    holds_series = cache(partial(_holds_series, root, options))
    for folder, below, files in os.walk(root):
        below[:] = sorted(name for name in below if not is_clutter(name, is_folder=True))
        with suppress(InputError):  # Reading the data set reports it.
            if names := images_among(place := Path(folder), sorted(files)):
                others = [name for name in names if not is_dicom_file(place, name)]
                if others != names and holds_series():
                    return True
                if others:
                    votes.append(_are_volumes(place, others))
        if len(votes) == _FOLDERS:
            break
    return 2 * sum(votes) >= len(votes) > 0


def _holds_series(root: Path, options: DataOptions) -> bool:
    """Only all of the headers tell series from key slices."""
    return bool(listed_images(root.resolve(), images_among(root, walk(root, is_clutter)), options).series)


def _are_volumes(root: Path, names: list[str]) -> bool:
    """Judge the image files of one folder by one of them."""
    deep = [name for name in names[:: -(-len(names) // _FOLDERS)] if may_have_units(root / name)]
    return bool(deep) and (is_named_as_volume(deep[0]) or read_header(read_file(root / deep[0])).slices > 1)
