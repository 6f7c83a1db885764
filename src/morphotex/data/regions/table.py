"""Read boxes or circles from a table, one a row."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from morphotex.data.options import DataOptions
from morphotex.data.tables.roles import group_names, patient_column
from morphotex.errors import InputError, abridge
from morphotex.io.annotations import UNNAMED, Annotations, centred, cornered
from morphotex.io.tables.cells import is_missing, name_key
from morphotex.io.tables.sheet import Sheet, read_sheet
from morphotex.pixels import Box

_IMAGE = (
    r"(image|img)?(file)?(name|path)(?<!^name)",
    r"file|image|img|(image|img|file)(file|id)",
    "name",
    "id",
)
_CLASS = (
    r"(class|label|category)(name)?|classlabel",
    r"celltype|type|diagnosis|severity",
    "name",
    r"(class|category)id",
)
_LEFT, _TOP = r"xmin|minx|left|mincol|bx", r"ymin|miny|top|minrow|by"
_CENTRE = r"c{0}|{0}c|{0}cent(er|re|roid)|cent(er|re|roid){0}"
_X, _Y, _WIDTH, _HEIGHT = _CENTRE.format("x"), _CENTRE.format("y"), r"w|width", r"h|height"


def _between(left: float, top: float, right: float, bottom: float) -> Box:
    """Return the box between two corners, whichever way it was dragged."""
    return min(top, bottom), min(left, right), max(top, bottom), max(left, right)


#: The columns that make a box, most definite first: beside corners, width and height may be the image's.
_LAYOUTS: list[tuple[tuple[str, ...], Callable[..., Box]]] = [
    ((_LEFT, _TOP, r"xmax|maxx|right|maxcol", r"ymax|maxy|bottom|maxrow"), _between),
    (("x1", "y1", "x2", "y2"), _between),
    (("x0", "y0", "x1", "y1"), _between),
    ((rf"{_X}|x", rf"{_Y}|y", r"r|radius"), lambda x, y, radius: centred(x, y, 2 * radius, 2 * radius)),
    ((rf"{_X}|x", rf"{_Y}|y", r"diameter"), lambda x, y, side: centred(x, y, side, side)),
    ((_LEFT, _TOP, _WIDTH, _HEIGHT), cornered),
    ((_X, _Y, _WIDTH, _HEIGHT), centred),
    (("x", "y", _WIDTH, _HEIGHT), cornered),
]


def _column(sheet: Sheet, *patterns: str, besides: str | None = None) -> str | None:
    """Return the first column that the earliest of ``patterns`` names."""
    for pattern in patterns:
        for name in sheet.cells:
            if name != besides and re.fullmatch(rf"(b?box)?({pattern})(px|pixels?)?", name_key(name)):
                return name
    return None


def _layout(sheet: Sheet) -> tuple[list[str], Callable[..., Box]]:
    for patterns, to_box in _LAYOUTS:
        columns = [name for pattern in patterns if (name := _column(sheet, pattern))]
        if len(columns) == len(patterns):
            return columns, to_box
    raise InputError(
        f"'{sheet.name}' has no columns that make a box; it has {abridge(sheet.cells, 20)}. Name them xmin, "
        "ymin, xmax, ymax; or left, top, width, height; or cx, cy, width, height; or x, y, radius."
    )


def _coordinates(sheet: Sheet, columns: list[str]) -> np.ndarray:
    """Return the (rows, columns) numbers. A row has all of them or none."""
    numbers = []
    for column in columns:
        values, texts = sheet.numbers(column)
        if len(texts):
            raise InputError(f"{sheet.place(column, texts[0])}, which is not a number. Give it in pixels.")
        numbers.append(values)
    table = np.column_stack(numbers)
    gaps = np.argwhere(~np.isfinite(table) & ~np.isnan(table).all(axis=1, keepdims=True))
    if len(gaps):
        row, column = gaps[0]
        raise InputError(
            f"{sheet.place(columns[column], row)}. Fill in the whole box, or none of it for an image "
            "with no object."
        )
    return table


def read_region_table(path: Path, options: DataOptions) -> Annotations:
    """Read a table with a column of image names, the columns of a box and, if it has one, a class."""
    sheet = read_sheet(path, options.encoding)
    columns, to_box = _layout(sheet)
    image_column = _column(sheet, *_IMAGE)
    if image_column is None:
        raise InputError(
            f"'{sheet.name}' has no column of image names; it has {abridge(sheet.cells, 20)}. "
            "Call one 'image'."
        )
    # With a label table, --label and --group name its columns instead.
    label, group = (None, None) if options.labels else (options.label, options.group)
    class_column = sheet.find(label) if label else _column(sheet, *_CLASS, besides=image_column)
    others = [name for name in sheet.cells if name != class_column and options.infer_groups]
    group_column = sheet.find(group) if group else patient_column(sheet, others)
    patients = group_names(sheet, group_column) if group_column else [""] * len(sheet)
    numbers = _coordinates(sheet, columns)
    located = ~np.isnan(numbers[:, 0])
    classes = sheet.cells[class_column] if class_column else (UNNAMED,) * len(sheet)
    boxed_classes = {name for name, boxed in zip(classes, located, strict=True) if boxed and class_column}

    annotations = Annotations(
        fractional=bool(located.any() and numbers[located].max() <= 1.5),
        upwards=options.regions_origin == "bottom-left",
        # A table with rows for images that show nothing has said nothing of those that it does not list.
        omits_empty=all(boxed or name in boxed_classes for name, boxed in zip(classes, located, strict=True)),
        patient_column=group_column,
        patients_inferred=not group,
        notes=list(sheet.notes),
    )
    if to_box is cornered and _column(sheet, _LEFT) is None:
        annotations.notes.append(
            "x and y were read as a box's corner. If they are its centre, call them cx and cy."
        )
    for row, image in enumerate(sheet.cells[image_column]):
        for column in (image_column, class_column):
            if column and located[row] and is_missing(sheet.cells[column][row]):
                raise InputError(f"{sheet.place(column, row)}, but the row has a box. Fill it in.")
        if not is_missing(image):
            entry = annotations.entry(image, path)
            entry.patients |= {patients[row]} - {""}
            if located[row] or classes[row] in boxed_classes:
                entry.objects.append((classes[row], to_box(*numbers[row].tolist()) if located[row] else None))
    return annotations
