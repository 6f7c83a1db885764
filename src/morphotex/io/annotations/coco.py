"""COCO's instances, keypoints and panoptic files, with what CVAT, Detectron2 and LVIS add to them."""

import math
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from morphotex.errors import InputError, abridge
from morphotex.io.annotations.entries import (
    UNNAMED,
    Annotations,
    Entry,
    OtherFormatError,
    Shape,
    other_fields,
    stated_size,
)
from morphotex.io.annotations.geometry import between, centred, cornered, enclosing
from morphotex.io.tables.cells import as_text
from morphotex.pixels import Box

_IMAGE_KEYS = frozenset(
    {"id", "file_name", "width", "height", "license", "flickr_url", "coco_url", "date_captured"}
    | {"not_exhaustive_category_ids"}
)
_OBJECT_KEYS = frozenset({"id", "image_id", "category_id", "bbox", "bbox_mode", "segmentation", "area"})
#: Detectron2's numbers for the ways of writing a box. The last is followed by an angle in degrees.
_BOX_MODES = {"0": between, "1": cornered, "4": centred}
_ANGLES = ("angle", "rotation")
_CONTENT = (
    "It needs 'images' with 'id' and 'file_name', and 'annotations' with 'image_id', 'category_id' and "
    "'bbox'."
)
_CONFLICT = "A box and its outline are far apart in {}. The box is used, as x, y, width and height."


def add_coco(annotations: Annotations, document: Any, file: Path) -> None:
    """Add the images that one file describes."""
    is_coco = isinstance(document, dict) and {"images", "annotations"} <= document.keys()
    try:
        if not is_coco or any("caption" in record for record in document["annotations"][:1]):
            raise OtherFormatError(f"'{file}' is not a COCO file of boxes, nor one of LabelMe. {_CONTENT}")
        _add(annotations, document, file)
    except OtherFormatError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"'{file}' is not a COCO file of boxes: {cause}. {_CONTENT}") from None


def _add(annotations: Annotations, document: dict, file: Path) -> None:
    categories = _by_id(((each["id"], each["name"]) for each in document.get("categories", ())), "category")
    names = _by_id(
        ((each["id"], each.get("file_name") or each["coco_url"]) for each in document["images"]), "image"
    )

    used = {as_text(each.get("category_id")) for each in document["annotations"]}
    counts = Counter(name for key, name in categories.items() if key in used)
    if shared := [f"'{name}'" for name, number in counts.items() if number > 1]:
        annotations.notes.append(
            f"In '{file.name}', categories that share a name are one class: {abridge(shared)}."
        )

    def class_of(category: Any) -> str:
        key = as_text(category)
        if categories and key not in categories:
            raise ValueError(f"a box has the category {key or 'null'}, but the ids are {abridge(categories)}")
        return categories.get(key, key) or UNNAMED

    entries: dict[str, Entry] = {}
    for image in document["images"]:
        entry = entries[as_text(image["id"])] = annotations.entry(names[as_text(image["id"])], file)
        entry.size = stated_size(image.get("height"), image.get("width"))
        entry.fields = other_fields(image, _IMAGE_KEYS)
        entry.shapes += [Shape(class_of(each), None) for each in image.get("not_exhaustive_category_ids", ())]
    for annotation in document["annotations"]:
        if (image := as_text(annotation["image_id"])) not in entries:
            raise ValueError(f"a box belongs to image {image}, which is not listed")
        for record in annotation.get("segments_info", [annotation]):
            entries[image].shapes.append(_shape(class_of(record.get("category_id")), record, entries[image]))


def _by_id(pairs: Iterable[tuple[Any, Any]], what: str) -> dict[str, str]:
    """Files that were merged by hand use an id twice, and then nothing says which is meant."""
    names: dict[str, str] = {}
    for key, name in (map(as_text, pair) for pair in pairs):
        if names.setdefault(key, str(name)) != name:
            raise ValueError(f"'{names[key]}' and '{name}' both have the {what} id {key}")
    return names


def _shape(name: str, record: dict, entry: Entry) -> Shape:
    fields = other_fields(record, _OBJECT_KEYS)
    numbers = list(map(float, record.get("bbox") or ()))
    mode, outline = as_text(record.get("bbox_mode", 1)), record.get("segmentation")
    # CVAT writes the box as it was before it was turned, and the degrees as an attribute.
    degrees = 0 if "rotation" in record else float(fields.pop("rotation", 0) or 0)
    if mode == "4" and len(numbers) == 5:
        degrees = numbers.pop()
    is_upright = len(numbers) == 4 and any(numbers) and not (degrees or any(map(fields.get, _ANGLES)))
    if outline and not is_upright and (box := _outline_box(outline)):
        return Shape(name, box, {key: value for key, value in fields.items() if key not in _ANGLES})
    if not any(numbers):
        return Shape(name, None, fields)
    if len(numbers) != 4 or mode not in _BOX_MODES:
        raise ValueError(
            f"the bbox {record['bbox']} of '{entry.image}' is not x, y, width and height in pixels; give a "
            "turned box its corners as its segmentation"
        )
    box = _BOX_MODES[mode](*numbers)
    if outline and isinstance(outline, list) and _are_apart(box, _outline_box(outline) or box):
        entry.doubts.add(_CONFLICT)
    return Shape(name, box, fields, math.radians(degrees))


def _are_apart(box: Box, outline: Box) -> bool:
    slack = 2 + max(outline[2] - outline[0], outline[3] - outline[1]) / 4
    return any(abs(one - other) > slack for one, other in zip(box, outline, strict=True))


def _outline_box(outline: Any) -> Box | None:
    """Return the box round all the polygons of an object, or round its run-length encoded mask."""
    if isinstance(outline, list):
        polygons = outline if isinstance(outline[0], list) else [outline]
        coordinates = np.concatenate([np.ravel(polygon) for polygon in polygons]).astype(float).tolist()
        return enclosing(coordinates) if coordinates else None
    counts, rows = outline["counts"], int(outline["size"][0])
    # Runs alternate between ground and object, down each column in turn.
    ends = np.cumsum(_decompressed(counts) if isinstance(counts, str) else counts, dtype=np.int64).tolist()
    corners: list[float] = []
    for start, stop in zip(ends[::2], ends[1::2], strict=False):
        if stop > start:
            (left, top), (right, bottom) = divmod(start, rows), divmod(stop - 1, rows)
            corners += (left, top, right + 1, bottom + 1) if left == right else (left, 0, right + 1, rows)
    return enclosing(corners) if corners else None


def _decompressed(text: str) -> list[int]:
    """A letter holds five bits of a signed number, which from the fourth on is added to the last but one."""
    counts: list[int] = []
    value = shift = 0
    for code in (ord(letter) - 48 for letter in text):
        if not 0 <= code < 64 or shift > 60:
            raise ValueError(f"'{text[:20]}' is not a run-length encoding")
        value, shift = value | (code & 31) << shift, shift + 5
        if not code & 32:
            counts.append(value - (1 << shift if code & 16 else 0) + (counts[-2] if len(counts) > 2 else 0))
            value = shift = 0
    return counts
