"""Read Pascal VOC, COCO, YOLO and mini-MIAS annotations."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import yaml

from morphotex.errors import InputError
from morphotex.io.annotations import UNNAMED, Annotations, centred, cornered
from morphotex.io.folders import is_clutter, walk
from morphotex.io.text import decode_text
from morphotex.pixels import Box

_MIAS_LINE = re.compile(r"(mdb\d{3})\s+[FGD]\s+[A-Z]{4}(?:\s+([BM]))?(?:\s+(\d+)\s+(\d+)\s+(\d+))?")
_MIAS_SEVERITIES = {"B": "benign", "M": "malignant"}
#: A number and another, or a word and four numbers: a miswritten line is refused, not taken for a note.
_YOLO_START = re.compile(r"\d+(\.0*)?\s+-?[\d.]|[^\s,;]+([\s,;]+-?[\d.]+){4}")
_YOLO_NAME_FILES = ("classes.txt", "obj.names", "classes.names", "*.yaml", "*.yml")


def read_annotations(path: Path) -> Annotations | None:
    """Read a regions file, or a folder of them. A file in none of these formats gives ``None``."""
    files = [path / name for name in walk(path, is_clutter)] if path.is_dir() else [path]
    by_suffix = {
        end: [file for file in files if file.suffix.lower() == end] for end in (".xml", ".json", ".txt")
    }
    if by_suffix[".xml"]:
        return _read_voc(by_suffix[".xml"])
    if path.is_dir() and (yolo := [file for file in by_suffix[".txt"] if _is_yolo(file)]):
        return _read_yolo(yolo)
    if by_suffix[".json"]:
        return _read_coco(by_suffix[".json"])
    if path.is_dir():
        raise InputError(
            f"'{path}' holds no Pascal VOC (.xml), COCO (.json) or YOLO (.txt) annotations. "
            "Give the folder that does, or a table of boxes."
        )
    if by_suffix[".txt"] and any(_MIAS_LINE.match(line) for _, line in _lines(path)):
        return _read_mias(path)
    return None


def _bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"The regions file '{path}' cannot be opened: {error.strerror}.") from None


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    lines = decode_text(_bytes(path), path.name)[0].splitlines()
    return ((number, line.strip()) for number, line in enumerate(lines, start=1) if line.strip())


def _read_voc(files: list[Path]) -> Annotations:
    annotations = Annotations()
    for file in files:
        try:
            document = ElementTree.fromstring(_bytes(file))
        except (ElementTree.ParseError, ValueError, LookupError) as error:
            raise InputError(f"'{file}' is not well-formed XML ({error}). Export it again.") from None
        if document.tag != "annotation":
            raise InputError(f"'{file}' is not a Pascal VOC file. Export the boxes as VOC, COCO or YOLO.")
        # The file's own name comes first: <filename> goes stale when images are renamed.
        entry = annotations.entry(file.stem, file)
        entry.alias = document.findtext("filename", "").strip()
        size = [document.findtext(f"size/{side}", "").strip() for side in ("height", "width")]
        if all(side.isdecimal() and int(side) for side in size):
            entry.size = int(size[0]), int(size[1])
        for number, element in enumerate(document.findall("object"), start=1):
            name = element.findtext("name", "").strip() or UNNAMED
            entry.objects.append((name, _voc_box(element, f"Object {number} of '{file}'")))
    return annotations


def _voc_box(element: ElementTree.Element, place: str) -> Box:
    try:
        top, left, bottom, right = (
            float(element.findtext(f"bndbox/{edge}", "")) for edge in ("ymin", "xmin", "ymax", "xmax")
        )
    except ValueError:
        raise InputError(f"{place} needs a <bndbox> with numbers in xmin, ymin, xmax and ymax.") from None
    # VOC counts pixels from 1, and includes the last.
    return top - 1, left - 1, bottom, right


def _read_coco(files: list[Path]) -> Annotations:
    annotations = Annotations()
    for file in files:
        try:
            document = json.loads(_bytes(file))
        except ValueError as error:
            raise InputError(f"'{file}' is not valid JSON ({error}). Export it again.") from None
        try:
            _add_coco(annotations, document, file)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise InputError(
                f"'{file}' is not a COCO file of boxes: {cause}. It needs 'images' with 'id' and "
                "'file_name', and 'annotations' with 'image_id', 'category_id' and 'bbox'."
            ) from None
    return annotations


def _add_coco(annotations: Annotations, document: dict, file: Path) -> None:
    names = {str(category["id"]): str(category["name"]) for category in document.get("categories", ())}
    entries = {}
    for image in document["images"]:
        entry = entries[str(image["id"])] = annotations.entry(str(image["file_name"]), file)
        if image.get("height") and image.get("width"):
            entry.size = int(image["height"]), int(image["width"])
    for annotation in document["annotations"]:
        if str(annotation["image_id"]) not in entries:
            raise ValueError(f"a box belongs to image {annotation['image_id']}, which is not listed")
        category = str(annotation.get("category_id", UNNAMED))
        x, y, width, height = map(float, annotation["bbox"])
        box = None if annotation.get("iscrowd") else cornered(x, y, width, height)
        entries[str(annotation["image_id"])].objects.append((names.get(category, category), box))


def _is_yolo(file: Path) -> bool:
    """Tell label files, empty ones too, from the class lists and notes that lie beside them."""
    if file.name in _YOLO_NAME_FILES:
        return False
    first = next(_lines(file), None)
    return first is None or bool(_YOLO_START.match(first[1]))


def _read_yolo(files: list[Path]) -> Annotations:
    annotations = Annotations(fractional=True, omits_empty=True)
    names, lists = _yolo_names(files[0].parent)
    annotations.files.update(lists)
    for file in files:
        entry = annotations.entry(file.stem, file)
        for number, line in _lines(file):
            category, box = _yolo_object(line, f"'{file}', line {number},")
            entry.objects.append((names.get(category, str(category)), box))
    return annotations


def _yolo_object(line: str, place: str) -> tuple[int, Box]:
    """Read a class and a box, which a confidence may follow, or a class and a polygon."""
    try:
        category, *values = map(float, line.split())
    except ValueError:
        values = []
    if (
        len(values) < 4
        or (len(values) > 5 and len(values) % 2)
        or not all(-0.5 < value < 1.5 for value in values)
    ):
        raise InputError(
            f"{place} is '{line[:60]}'. A YOLO line is a class number, then the centre's x and y, the width "
            "and the height, as fractions of the image such as 0.25."
        )
    if len(values) <= 5:
        return int(category), centred(*values[:4])
    return int(category), (min(values[1::2]), min(values[::2]), max(values[1::2]), max(values[::2]))


def _yolo_names(folder: Path) -> tuple[dict[int, str], list[Path]]:
    """Find the class names, and their file, beside the labels or up to two folders above."""
    for place in (folder, *folder.resolve().parents[:2]):
        for file in (file for pattern in _YOLO_NAME_FILES for file in sorted(place.glob(pattern))):
            if file.suffix in (".txt", ".names"):
                return dict(enumerate(line for _, line in _lines(file))), [file]
            try:
                names = yaml.safe_load(_bytes(file))["names"]
                pairs = names.items() if isinstance(names, dict) else enumerate(names)
                return {int(number): str(name) for number, name in pairs}, [file]
            except (yaml.YAMLError, KeyError, TypeError, ValueError):
                continue  # Some other YAML file.
    return {}, []


def _read_mias(path: Path) -> Annotations:
    annotations = Annotations(upwards=True, patient_column="film")
    for _, line in _lines(path):
        if match := _MIAS_LINE.match(line):
            film, severity, *circle = match.groups()
            entry = annotations.entry(film, path)
            entry.size, entry.patients = (1024, 1024), {f"patient {(int(film[3:]) + 1) // 2:03}"}
            if severity:
                x, y, radius = (int(value or 0) for value in circle)
                box = centred(x + 0.5, y + 0.5, 2 * radius, 2 * radius) if radius else None
                entry.objects.append((_MIAS_SEVERITIES[severity], box))
    return annotations
