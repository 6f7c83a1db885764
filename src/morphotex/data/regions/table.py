"""Read boxes, circles or points from a table, one a row."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from morphotex.data.options import DataOptions
from morphotex.data.tables.roles import group_names, patient_column
from morphotex.errors import InputError, abridge
from morphotex.io.annotations.answers import add_answers
from morphotex.io.annotations.entries import UNNAMED, Annotations, OtherFormatError, Shape, stated_size
from morphotex.io.annotations.geometry import between, centred, cornered, enclosing
from morphotex.io.folders import IMAGE_SUFFIXES
from morphotex.io.tables.cells import is_missing, name_key
from morphotex.io.tables.sheet import Sheet, read_sheet
from morphotex.pixels import Box

_IMAGE = (
    r"(image|img)?(file)?(name|path)(?<!^name)",
    r"file|image|img|(image|img|file)(file|id)",
    "name",
    "id",
    "sample",
)
_CLASS = (
    r"(class|label|category)(name)?|classlabel|classification",
    r"celltype|type|diagnosis|severity",
    "name",
    r"(class|category)id|counter",
)
_LEFT, _TOP = r"xmin|minx|left|mincol|bx", r"ymin|miny|top|minrow|by"
_CENTRE = r"c{0}|{0}c|{0}cent(er|re|roid)|cent(er|re|roid){0}"
_X, _Y, _WIDTH, _HEIGHT = _CENTRE.format("x"), _CENTRE.format("y"), r"w|width", r"h|height"
_MICROMETRES = r"([uμ]m|microns?)"
_OF_IMAGE = r"(image|img|orig|original)({0})"
_ANGLE = r"(angle|rotation|theta)(in)?({0})"
_PIXELS = re.compile(r"[^a-zµμ]*(e[+-]?\d+|px|pixels?)?", re.IGNORECASE)
BOX_COLUMNS = (
    "Name them xmin, ymin, xmax, ymax; or left, top, width, height; or cx, cy, width, height; or x, y, "
    "radius."
)


def _point(x: float, y: float) -> Box:
    return y, x, y, x


def _circle(x: float, y: float, diameter: float) -> Box:
    return centred(x, y, diameter, diameter)


def _corners(*coordinates: float) -> Box:
    return enclosing(coordinates)


#: The columns that make a box, most definite first: beside corners, width and height may be the image's.
_LAYOUTS: list[tuple[tuple[str, ...], Callable[..., Box]]] = [
    ((_LEFT, _TOP, r"xmax|maxx|right|maxcol", r"ymax|maxy|bottom|maxrow"), between),
    *((tuple(f"{axis}{n}" for n in range(first, first + 4) for axis in "xy"), _corners) for first in (0, 1)),
    (("x1", "y1", "x2", "y2"), between),
    (("x0", "y0", "x1", "y1"), between),
    ((rf"{_X}|x", rf"{_Y}|y", r"r|radius"), lambda x, y, radius: _circle(x, y, 2 * radius)),
    ((rf"{_X}|x", rf"{_Y}|y", r"diameter"), _circle),
    ((_LEFT, _TOP, _WIDTH, _HEIGHT), cornered),
    ((_X, _Y, _WIDTH, _HEIGHT), centred),
    (("x", "y", _WIDTH, _HEIGHT), cornered),
    *(((rf"({_X}|x){unit}", rf"({_Y}|y){unit}"), _point) for unit in ("", _MICROMETRES)),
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
    raise OtherFormatError(
        f"'{sheet.name}' has no columns that make a box; it has {abridge(sheet.cells, 20)}. {BOX_COLUMNS} "
        "A point needs x and y."
    )


def _coordinates(sheet: Sheet, columns: list[str]) -> np.ndarray:
    """Return the (rows, columns) numbers. A row has all of them or none."""
    numbers = []
    for column in columns:
        values, texts = sheet.numbers(column)
        # The sheet takes off a unit that the whole column shares, such as mm.
        filled = np.flatnonzero(np.isfinite(values))[:1]
        if wrong := [*texts, *(row for row in filled if not _PIXELS.fullmatch(sheet.cells[column][row]))]:
            raise InputError(f"{sheet.place(column, wrong[0])}, which is not a number of pixels. Give one.")
        numbers.append(values)
    table = np.column_stack(numbers)
    gaps = np.argwhere(~np.isfinite(table) & ~np.isnan(table).all(axis=1, keepdims=True))
    if len(gaps):
        row, column = gaps[0]
        raise InputError(
            f"{sheet.place(columns[column], row)}. Fill in the whole box or point, or none of it for an "
            "image with no object."
        )
    # Some programs write zeros where there is no box.
    table[~table.any(axis=1)] = np.nan
    return table


def _angles(sheet: Sheet, to_box: Callable[..., Box]) -> tuple[np.ndarray, str | None]:
    """Return each box's radians about its centre, where the table leaves no doubt, and the column used."""
    degrees, radians, plain = (
        _column(sheet, _ANGLE.format(unit)) for unit in ("deg(rees?)?", "rad(ians?)?", "")
    )
    column = degrees or radians or plain
    # Beside ImageJ's BX and BY, the angle is that of an ellipse.
    if column is None or _column(sheet, "bx") or to_box not in (between, cornered, centred):
        return np.zeros(len(sheet)), column
    values, texts = sheet.numbers(column)
    values = np.nan_to_num(values)
    is_clear = to_box is centred and (column != plain or np.abs(values).max() > 2 * np.pi)
    if len(texts) or (values.any() and not is_clear):
        raise InputError(
            f"{sheet.place(column, [*texts, *np.flatnonzero(values)][0])}. Give turned boxes as cx, cy, "
            "width, height and angle_deg or angle_rad, or as four corners x1, y1 to x4, y4. If they are not "
            "turned, rename the column."
        )
    return (values if column == radians else np.radians(values)), column


def _size_columns(sheet: Sheet, box_columns: list[str], numbers: np.ndarray) -> list[str]:
    """Return the columns of the image's height and width. Beside corners, they may be the box's instead."""
    named = [name for side in (_HEIGHT, _WIDTH) if (name := _column(sheet, _OF_IMAGE.format(side)))]
    plain = [name for side in (_HEIGHT, _WIDTH) if (name := _column(sheet, side)) and name not in box_columns]
    if len(named) == 2 or len(plain) < 2 or len(box_columns) != 4:
        return named if len(named) == 2 else []
    sizes = np.column_stack([sheet.numbers(name)[0] for name in plain])
    near, far = numbers[:, [1, 0]], numbers[:, [3, 2]]
    # An image's size holds the far corner, in pixels, and is not that of the box.
    fits = ((sizes >= far) & (far > 1.5)).all(axis=1) & (np.abs(sizes - np.abs(far - near)) > 1.5).any(axis=1)
    return plain if fits.sum() > np.isfinite(far[:, 0]).sum() / 2 else []


def read_region_table(path: Path, options: DataOptions, own_image: str = "") -> Annotations:
    """Read a table with the columns of a box or point, any class, and image names or an ``own_image``."""
    sheet = read_sheet(path, options.encoding)
    if {"sample", "boxes"} <= sheet.cells.keys():
        return _answers(sheet, path)
    columns, to_box = _layout(sheet := _with_imagej_titles(sheet))
    # Beside points, a name or an id is the object's.
    image_column = _column(sheet, *(n for n in _IMAGE if to_box is not _point or n not in ("name", "id")))
    if image_column is None and not own_image:
        raise InputError(
            f"'{sheet.name}' has no column of image names; it has {abridge(sheet.cells, 20)}. "
            "Call one 'image', or give a folder of tables that are named after their images."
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
    angles, angle_column = _angles(sheet, to_box)
    size_columns = _size_columns(sheet, columns, numbers)
    sizes = np.column_stack([sheet.numbers(name)[0] for name in size_columns] or [np.zeros((len(sheet), 2))])
    used = {image_column, class_column, group_column, angle_column, *columns, *size_columns}
    further = {name: cells for name, cells in sheet.cells.items() if name not in used}

    annotations = Annotations(
        "table",
        has_columns=True,
        points=to_box is _point,
        micrometres=bool(re.search(f"{_MICROMETRES}$", name_key(columns[0]))),
        fractional=bool(located.any() and numbers[located].max() <= 1.5),
        files={path},
        upwards=options.regions_origin == "bottom-left",
        # A table with rows for images that show nothing has said nothing of those that it does not list.
        omits_empty=bool(image_column)
        and all(boxed or name in boxed_classes for name, boxed in zip(classes, located, strict=True)),
        patient_column=group_column,
        patients_inferred=not group,
        notes=list(sheet.notes),
    )
    if to_box is cornered and _column(sheet, _LEFT) is None:
        annotations.notes.append(
            "x and y were read as a box's corner. If they are its centre, call them cx and cy."
        )
    if annotations.points:  # A point with no class still marks an object.
        classes = tuple(UNNAMED if is_missing(name) else name for name in classes)
    for row, image in enumerate(sheet.cells[image_column] if image_column else [own_image] * len(sheet)):
        for column in (image_column, None if annotations.points else class_column):
            if column and located[row] and is_missing(sheet.cells[column][row]):
                raise InputError(f"{sheet.place(column, row)}, but the row has a box. Fill it in.")
        if not is_missing(image):
            entry = annotations.entry(image, path)
            entry.patients |= {patients[row]} - {""}
            entry.size = entry.size or stated_size(*sizes[row])
            if located[row] or classes[row] in boxed_classes:
                box = to_box(*numbers[row].tolist()) if located[row] else None
                fields = {name: cells[row] for name, cells in further.items()}
                entry.shapes.append(Shape(classes[row], box, fields, angles[row]))
    return annotations


def _with_imagej_titles(sheet: Sheet) -> Sheet:
    """ImageJ's ``Label`` is no class, but the image's title, with any selection's name after a colon."""
    titles = tuple(cell.partition(":")[0] for cell in sheet.cells.get("Label", ()))
    if _column(sheet, *_IMAGE[:2]) or not all(
        Path(title).suffix.lower() in IMAGE_SUFFIXES for title in titles or [""]
    ):
        return sheet
    others = {name: cells for name, cells in sheet.cells.items() if name != "Label"}
    return replace(sheet, cells=others | {"image": titles})


def _answers(sheet: Sheet, path: Path) -> Annotations:
    """Read the table that `predict` writes of a detector's answers."""
    answers = []
    for row, cell in enumerate(sheet.cells["boxes"]):
        try:
            boxes = None if is_missing(cell) else json.loads(cell)
        except ValueError:
            raise InputError(
                f"{sheet.place('boxes', row)}, which is not a list of boxes. A spreadsheet may have cut it "
                "short; give the file as `predict` wrote it."
            ) from None
        answers.append({name: cells[row] for name, cells in sheet.cells.items()} | {"boxes": boxes})
    add_answers(annotations := Annotations("Morphotex"), answers, path)
    return annotations
