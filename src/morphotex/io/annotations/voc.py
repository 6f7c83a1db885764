"""Pascal VOC, with what CVAT, roLabelImg and the LabelMe web tool add to it."""

import math
import re
from collections.abc import Collection
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, XMLParser, fromstring

from morphotex.errors import InputError
from morphotex.io.annotations.entries import UNNAMED, Annotations, OtherFormatError, Shape, stated_size
from morphotex.io.annotations.files import EXPORT_AGAIN
from morphotex.io.annotations.geometry import centred, enclosing
from morphotex.io.tables.cells import truth
from morphotex.pixels import Box

_IMAGE_TAGS = {"filename", "folder", "path", "source", "owner", "size", "imagesize", "segmented"}
_IMAGE_TAGS |= {"object", "objects"}
_OBJECT_TAGS = {"name", "bndbox", "robndbox", "polygon", "deleted", "id", "date", "verified"}
_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def add_voc(annotations: Annotations, data: bytes, file: Path) -> None:
    """Add the image that one file describes."""
    try:
        # Whatever the file declares, it is Unicode by now. A byte order mark still counts.
        document = fromstring(data.lstrip(), XMLParser(encoding="utf-8"))
    except (ParseError, ValueError) as error:
        kind = InputError if not data.strip() or re.search(rb"<annotation\b", data) else OtherFormatError
        raise kind(f"'{file}' is not well-formed XML ({error}). {EXPORT_AGAIN}") from None
    for tag in {element.tag for element in document.iter()}:
        if (plain := tag.rpartition("}")[2].lower()) != tag:
            for element in list(document.iter(tag)):
                element.tag = plain
    if document.tag != "annotation":
        raise OtherFormatError(f"'{file}' is not a Pascal VOC file. Export the boxes as VOC, COCO or YOLO.")
    # The file's own name comes first: <filename> goes stale when images are renamed.
    entry = annotations.entry(file.stem, file)
    entry.alias = document.findtext("filename", "").strip()
    entry.size = stated_size(
        document.findtext("size/height"), document.findtext("size/width")
    ) or stated_size(document.findtext("imagesize/nrows"), document.findtext("imagesize/ncols"))
    entry.fields = _fields(document, _IMAGE_TAGS)
    # Some tools wrap the objects in a list. An object inside an object is one of its parts.
    for number, element in enumerate(
        document.findall("object") + document.findall("objects/object"), start=1
    ):
        if not ((deleted := element.findtext("deleted")) and truth(deleted)):
            try:
                entry.shapes += _shapes(element)
            except ValueError:
                raise InputError(
                    f"Object {number} of '{file}' needs numbers in each of its coordinates, such as the "
                    "xmin, ymin, xmax and ymax of a <bndbox>."
                ) from None


def check_corners(annotations: Annotations, root: Path) -> None:
    """A few boxes are dragged backwards. If most end before they start, a script wrote sizes as corners."""
    boxes = [shape.box for entry in annotations.entries.values() for shape in entry.shapes if shape.box]
    backwards = sum(top > bottom or left > right for top, left, bottom, right in boxes)
    if backwards > max(2, len(boxes) / 2):
        raise InputError(
            f"{backwards} of the {len(boxes)} boxes in '{root}' have an xmax or ymax below their xmin or "
            "ymin. These must be the far corner, not the width and the height. Export them again."
        )


def _fields(element: Element, known: Collection[str]) -> dict[str, str]:
    fields = {}
    for child in element:
        if child.tag == "attributes" and len(child):
            for each in child:
                fields[each.findtext("name", each.tag).strip()] = each.findtext("value", _text(each)).strip()
        elif child.tag not in known:
            fields[child.tag] = _text(child)
    return fields


def _text(element: Element) -> str:
    return ("".join(element.itertext()) if len(element) else element.text or "").strip()


def _shapes(element: Element) -> list[Shape]:
    name, fields = element.findtext("name", "").strip() or UNNAMED, _fields(element, _OBJECT_TAGS)
    if len(names := element.findall("name")) > 1:
        fields["second name"] = _text(names[1])
    if fields.get("type") in ("bndbox", "robndbox", "bounding_box"):
        del fields["type"]
    turned, upright = element.find("robndbox"), element.findall("bndbox")
    if turned is not None and turned.find("cx") is not None:
        *place, radians = _numbers(turned, "cx", "cy", "w", "h", "angle")
        return [Shape(name, centred(*place), fields, radians)]
    if upright and turned is None:
        # CVAT writes the box as it was before it was turned, and the degrees as an attribute.
        degrees = float(fields.pop("rotation", "") or 0) if element.find("rotation") is None else 0
        for box in upright:
            fields |= box.attrib | _fields(box, _CORNERS)
        return [
            Shape(name, _pixel_box(*_numbers(box, *_CORNERS)), fields, math.radians(degrees))
            for box in upright
        ]
    outline = element.find("polygon") if turned is None else turned
    points = [] if outline is None else [each for each in outline.iter() if each.tag[0] in "xy"]
    across, down = ([_number(each.text) for each in points if each.tag[0] == axis] for axis in "xy")
    coordinates = [value for point in zip(across, down, strict=True) for value in point]
    # The points are where the turning has put them.
    fields = {key: value for key, value in fields.items() if key not in ("angle", "rotation")}
    return [Shape(name, enclosing(coordinates) if points else None, fields)]


def _number(text: str | None) -> float:
    return float((text or "").replace(",", "."))


def _numbers(element: Element, *tags: str) -> list[float]:
    return [_number(element.findtext(tag)) for tag in tags]


def _pixel_box(x1: float, y1: float, x2: float, y2: float) -> Box:
    """VOC counts pixels from 1 and includes the last, so the lesser edge of each pair moves back."""
    return y1 - (y1 <= y2), x1 - (x1 <= x2), y2 - (y1 > y2), x2 - (x1 > x2)
