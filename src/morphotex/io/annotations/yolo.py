"""YOLO's label files, of Darknet and of Ultralytics' detect, segment, pose and OBB tasks."""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from morphotex.errors import InputError
from morphotex.io.annotations.entries import Annotations, Entry, Shape
from morphotex.io.annotations.files import TextFiles, filled_lines
from morphotex.io.annotations.geometry import centred, enclosing
from morphotex.io.annotations.yolo_classes import ClassList, class_lists, is_class_list

#: A number and a fraction, or a word and four numbers: a miswritten line is refused, not taken for a note.
_START = re.compile(r"\d+(\.0*)?\s+-?\d*[.,]\d|[^\s,;]+([\s,;]+-?[\d.]+(e[+-]\d+)?){4}")
_FORM = (
    "A YOLO line is a class number, then the centre's x and y, the width and the height, or the corners of a "
    "polygon, as fractions of the image such as 0.25. Only keypoints, a confidence and a track id may follow."
)
_TRAILING = (
    "A number after a YOLO box or outline is taken for a model's confidence or a track id, and the object as "
    "true, in {}. If it is an angle, give the box as its four corners."
)
_AS_POLYGONS = (
    "The YOLO lines, all of one length, were read as polygons. If each is a box and its keypoints, say so "
    "with kpt_shape in a data.yaml beside them."
)
_AS_POSES = (
    "Each YOLO line was read as a box and its keypoints. If they are polygons, say so with "
    "kpt_shape: [0, 0] in a data.yaml beside them."
)


class _Line(NamedTuple):
    file: Path
    number: int
    text: str
    category: int
    values: list[float]

    def error(self, cause: str) -> InputError:
        return InputError(f"'{self.file}', line {self.number}, is '{self.text[:60]}'. {cause}")


def is_yolo(file: Path, text: str) -> bool:
    """Tell label files, empty ones too, from the class lists and notes that lie beside them."""
    first = next(filled_lines(text), None)
    return not is_class_list(file) and (first is None or bool(_START.match(first[1])))


def read_yolo(texts: Mapping[Path, str], root: Path, reader: TextFiles) -> Annotations:
    """Read the label files under ``root``, each folder's with the class list that is nearest to it."""
    annotations = Annotations("YOLO", fractional=True, omits_empty=True, image_folder="images")
    folders: dict[Path, list[_Line]] = defaultdict(list)
    entries = {file: annotations.entry(file.stem, file) for file in texts}
    for file, text in texts.items():
        folders[file.parent].extend(_parsed(file, *line) for line in filled_lines(text))
    used = {folder: {line.category for line in lines} for folder, lines in folders.items() if lines}
    lists = class_lists(used, root, reader)
    long = {folder: [line.values for line in folders[folder] if len(line.values) > 5] for folder in lists}
    tracked = all(row[-1] >= 1 and row[-1].is_integer() for rows in long.values() for row in rows)
    unstated = [row for folder, rows in long.items() if lists[folder].keypoints is None for row in rows]
    guess, note = _keypoint_values(unstated, tracked)
    notes = [note, *(note for classes in lists.values() for note in classes.notes)]
    annotations.notes += filter(None, dict.fromkeys(notes))
    for folder, classes in lists.items():
        annotations.files.update(classes.files)
        keypoints = guess if classes.keypoints is None else classes.keypoints
        for line in folders[folder]:
            _add(entries[line.file], line, classes, keypoints, tracked)
    return annotations


def _parsed(file: Path, number: int, text: str) -> _Line:
    try:
        category, *values = map(float, text.split())
    except ValueError:
        category, values = -1, []
    if len(values) < 4 or category < 0 or not float(category).is_integer():
        raise _Line(file, number, text, 0, []).error(_FORM)
    return _Line(file, number, text, int(category), values)


def _add(entry: Entry, line: _Line, classes: ClassList, keypoints: int, tracked: bool) -> None:
    """``keypoints`` is how many values follow a box in the pose task. ``tracked`` lines end in an id."""
    if classes.names and line.category not in classes.names:
        raise line.error(
            f"'{classes.files[0]}' has no class {line.category}. Classes are counted from 0; mend the list."
        )
    values = line.values
    is_pose = keypoints and len(values) > 5
    length = 4 + keypoints if is_pose else max(4, (len(values) - tracked) // 2 * 2)
    if classes.keypoints and not 0 <= len(values) - length <= 1 + tracked:
        raise line.error(f"The kpt_shape in '{classes.files[-1]}' calls for {4 + keypoints} after the class.")
    coordinates, trailing = values[: 4 if is_pose else length], values[length:]
    if not all(-0.5 < value < 1.5 for value in coordinates):
        raise line.error(_FORM)
    if trailing:
        if not all(0 <= value <= 1 or (value > 0 and value.is_integer()) for value in trailing):
            raise line.error(_FORM)
        entry.doubts.add(_TRAILING)
    box = centred(*coordinates) if len(coordinates) == 4 else enclosing(coordinates)
    name = classes.names.get(line.category, str(line.category))
    entry.shapes.append(Shape(name, box, {"keypoints": True} if is_pose else {}))


def _keypoint_values(rows: list[list[float]], tracked: bool) -> tuple[int, str]:
    """Tell poses from polygons, where no data.yaml does. Return how many values follow the box, and a note.

    Poses are all as long, and their keypoints either have a visibility or lie inside a box that fits.
    """
    if len(set(map(len, rows))) != 1 or _are_turned_boxes(values := np.array(rows)):
        return 0, ""
    boxes, rest = np.hsplit(values, [4])
    # A confidence may follow the keypoints.
    threes, twos = (_points(rest, width) for width in (3, 2))
    if threes.size and np.isin(threes[..., 2], (0, 1, 2)).all():
        return threes[0].size, ""
    if tracked:
        return 0, ""
    fit = (np.abs(boxes[:, :2] - 0.5) + boxes[:, 2:] / 2 < 0.52).all(axis=1)
    # A polygon's second corner lies among the others. A width and a height seldom do.
    if _lie_inside(boxes[:, None, 2:], boxes).mean() < 0.75:
        for points in (each for each in (twos, threes) if rest.shape[1] - each[0].size < 2):
            if (fit & _lie_inside(points[..., :2], boxes)).mean() >= 0.9:
                return points[0].size, _AS_POSES
    return 0, _AS_POLYGONS


def _points(values: np.ndarray, width: int) -> np.ndarray:
    number = values.shape[1] // width
    return values[:, : number * width].reshape(len(values), number, width)


def _are_turned_boxes(values: np.ndarray) -> bool:
    """The diagonals of a rectangle halve each other, also in fractions of an image that is not square."""
    if values.shape[1] not in (8, 9, 10):
        return False
    first, second, third, fourth = np.hsplit(values[:, :8], 4)
    return bool(np.median(np.abs(first + third - second - fourth).max(axis=1)) < 0.005)


def _lie_inside(points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Say for each line whether its points are in its box. One that is not labelled is at 0 or below."""
    near = (np.abs(points - boxes[:, None, :2]) <= 0.55 * boxes[:, None, 2:]).all(axis=2)
    return (near | (points <= 0).all(axis=2)).all(axis=1)
