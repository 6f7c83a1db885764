"""Read what ``--regions`` names: annotation files, a table, or a folder of tables."""

import re
from pathlib import Path

from morphotex.data.options import DataOptions
from morphotex.data.regions.table import read_region_table
from morphotex.errors import InputError
from morphotex.io.annotations.entries import OtherFormatError
from morphotex.io.annotations.formats import Found, read_annotations
from morphotex.io.folders import is_clutter, walk
from morphotex.io.tables.formats import TABLE_SUFFIXES
from morphotex.io.tables.sheet import NoRowsError

#: What programs put round an image's name when they name its table.
_AFFIXES = re.compile(
    r"^(cellcounter|results)[\W_]+|[\W_]+(points|detections|annotations|measurements|results)$", re.IGNORECASE
)


def read_regions(path: Path, options: DataOptions) -> Found:
    """Return the annotations of each format. A folder's tables count only if it holds no other."""
    try:
        return read_annotations(path, options.encoding) or Found([read_region_table(path, options)], [])
    except OtherFormatError:
        if path.is_dir() and (found := _read_tables(path, options)):
            return found
        raise


def _read_tables(folder: Path, options: DataOptions) -> Found | None:
    """Read them as one. A table that names no images is of the image that it is named after."""
    tables, empty, unread = [], [], []
    for file in (folder / name for name in walk(folder, is_clutter)):
        try:
            if file.suffix.lower() in TABLE_SUFFIXES:
                tables.append(read_region_table(file, options, _image_of(file)))
        except NoRowsError:
            empty.append(file)
        except OtherFormatError:
            unread.append(file)
    if not tables:
        return None
    first, *others = tables
    for other in others:
        if (other.points, other.micrometres) != (first.points, first.micrometres):
            raise InputError(
                f"'{min(first.files)}' and '{min(other.files)}' have other columns. Export them alike."
            )
        for entry in other.entries.values():
            own = first.entry(entry.image, min(other.files))
            own.shapes, own.patients, own.size = (
                own.shapes + entry.shapes,
                own.patients | entry.patients,
                entry.size,
            )
        first.fractional &= other.fractional
        first.omits_empty = False
    for file in empty:
        first.entry(_image_of(file), file)
    return Found([first], unread)


def _image_of(table: Path) -> str:
    return _AFFIXES.sub("", table.stem)
