"""LabelMe's JSON, which AnyLabeling and X-AnyLabeling also write."""

import base64
import math
from pathlib import Path

import numpy as np

from morphotex.errors import InputError
from morphotex.io.annotations.entries import UNNAMED, Annotations, Shape, other_fields, stated_size
from morphotex.io.annotations.geometry import centred, enclosing
from morphotex.io.images import decode_pixels
from morphotex.io.tables.cells import as_text
from morphotex.pixels import Box

_IMAGE_KEYS = frozenset(
    {"version", "shapes", "imagePath", "imageData", "imageHeight", "imageWidth", "lineColor", "fillColor"}
)
_SHAPE_KEYS = frozenset({"label", "points", "shape_type", "group_id", "mask", "line_color", "fill_color"})
#: The corners of a turned box are where the turning has put them.
_OUTLINE_KEYS = _SHAPE_KEYS | {"direction"}
_OUTLINES = ("polygon", "rectangle", "oriented_rectangle", "rotation", "quadrilateral", "cuboid")
#: LabelMe's own exports draw a line this many pixels wide.
_LINE_WIDTH = 10
_GROUPED = "Shapes of one label and group_id are one object, and their points its keypoints, in {}."


def add_labelme(annotations: Annotations, document: dict, file: Path) -> None:
    """Add the image that one file describes."""
    entry = annotations.entry(file.stem, file)
    entry.alias = as_text(document.get("imagePath"))
    entry.size = stated_size(document.get("imageHeight"), document.get("imageWidth"))
    entry.fields = other_fields(document, _IMAGE_KEYS)
    groups: dict[str, list[Shape]] = {}
    for number, record in enumerate(document["shapes"], start=1):
        try:
            name, group = str(as_text(record["label"])) or UNNAMED, as_text(record.get("group_id"))
            shape = Shape(
                name,
                _box(record),
                other_fields(record, _SHAPE_KEYS if len(record["points"]) < 4 else _OUTLINE_KEYS),
            )
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise InputError(f"Shape {number} of '{file}' cannot be read: {cause}. Draw it again.") from None
        if name == "__ignore__":
            entry.shapes.append(shape._replace(name=UNNAMED, counts=False))
        elif name != "_background_":
            groups.setdefault(group or f"shape {number}", []).append(shape)
    for shapes in groups.values():
        entry.shapes += (objects := _objects(shapes))
        if len(objects) < len(shapes):
            entry.doubts.add(_GROUPED)


def _objects(group: list[Shape]) -> list[Shape]:
    """A group's shapes of one label are pieces of one object, and points beside them are its keypoints."""
    pieces: dict[str, list[Shape]] = {}
    for shape in [shape for shape in group if shape.box] or group:
        pieces.setdefault(shape.name, []).append(shape)
    objects = []
    for name, shapes in pieces.items():
        corners = [edge for shape in shapes for edge in (shape.box or ())[::-1]]
        fields = {key: value for shape in shapes for key, value in shape.fields.items() if value}
        objects.append(Shape(name, enclosing(corners) if corners else None, {**shapes[0].fields, **fields}))
    return objects


def _box(record: dict) -> Box | None:
    kind = record.get("shape_type") or "polygon"
    coordinates = [float(value) for x, y in record["points"] for value in (x, y)]
    if kind in ("point", "points"):
        return None
    top, left, bottom, right = box = enclosing(coordinates)
    if kind in _OUTLINES:
        return box
    if kind == "circle" and len(coordinates) == 4:
        diameter = 2 * math.dist(coordinates[:2], coordinates[2:])
        return centred(coordinates[0], coordinates[1], diameter, diameter)
    if kind in ("line", "linestrip"):
        width, height = max(right - left, _LINE_WIDTH), max(bottom - top, _LINE_WIDTH)
        return centred((left + right) / 2, (top + bottom) / 2, width, height)
    if kind == "mask":
        rows, columns = np.nonzero(decode_pixels(base64.b64decode(record["mask"])))[:2]
        top, left = int(top), int(left)
        if not len(rows):
            return None
        return top + rows.min(), left + columns.min(), top + rows.max() + 1, left + columns.max() + 1
    raise ValueError(f"a '{kind}' of {len(coordinates) // 2} points is no shape of LabelMe")
