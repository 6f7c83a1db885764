"""The outlines of numbered objects, along the edges of their pixels."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from morphotex.jit import kernel
from morphotex.segmentation.runs import Runs, as_labels

Colour = tuple[int, int, int]

GREEN, CYAN, ORANGE = (0, 255, 0), (0, 220, 255), (255, 150, 0)
#: Bright colours that show on pink and purple stains as well as on black.
_OF_CLASSES = (GREEN, ORANGE, CYAN, (255, 255, 0), (255, 0, 0), (40, 80, 255), (255, 0, 255), (255, 255, 255))


class Outline(NamedTuple):
    """One object. Each of its ``polygons`` is an outer ring followed by its holes.

    A ring is an (n, 2) array of x and y, counted from the top left corner of the first pixel, and ends where
    it begins. Rings enclose exactly the object's pixels and never touch themselves, as geometry libraries
    require.
    """

    number: int
    polygons: list[list[np.ndarray]]
    label: str | None = None
    colour: Colour = GREEN

    @property
    def rings(self) -> list[np.ndarray]:
        return [ring for polygon in self.polygons for ring in polygon]


def outlines(labels: np.ndarray) -> list[Outline]:
    """Return an outline for each positive number in ``labels``, from the lowest."""
    runs = Runs.of(as_labels(labels))
    parts = runs.parts(diagonal=False)
    # Each run has a left edge, which is followed upwards, and a right one, which is followed downwards.
    is_right = np.tile([0, 1], len(parts))
    x, rows = np.column_stack([runs.starts, runs.stops]).ravel(), runs.rows.repeat(2)
    # Along a line between two rows, the edges of a part that end on it pair off with those that start on it.
    # Left edges go first, which joins pixels that meet at a corner: the ring would else touch itself.
    place = parts.repeat(2) * (labels.shape[0] + 1) + rows
    ending, starting = (
        np.argsort(2 * ((place + below) * (labels.shape[1] + 1) + x) + is_right, kind="stable")
        for below in (is_right, 1 - is_right)
    )
    following = np.empty_like(ending)
    following[ending] = starting
    corners, edges, ends = _follow(following, x, rows + is_right)

    found = [Outline(number, []) for number in runs.numbers.tolist()]
    owners = np.searchsorted(runs.first, edges // 2, side="right") - 1
    polygons: dict[int, list[np.ndarray]] = {}
    start = 0
    for owner, part, end in zip(owners.tolist(), parts[edges // 2].tolist(), ends.tolist(), strict=True):
        if part not in polygons:
            found[owner].polygons.append(polygons.setdefault(part, []))
        polygons[part].append(corners[start:end])
        start = end
    return found


def box_outlines(boxes: np.ndarray) -> list[Outline]:
    """Return (top, left, bottom, right) boxes as outlines, numbered from 1."""
    rings = np.rint(boxes).astype(np.int32)[:, [[1, 0], [3, 0], [3, 2], [1, 2], [1, 0]]]
    return [Outline(number, [[ring]]) for number, ring in enumerate(rings, start=1)]


def classified(found: Iterable[Outline], labels: Iterable[str], classes: Sequence[str]) -> list[Outline]:
    """Give each outline its label, and the colour of that label's place among all the ``classes``."""
    colours = {name: _OF_CLASSES[place % len(_OF_CLASSES)] for place, name in enumerate(classes)}
    return [
        outline._replace(label=label, colour=colours[label])
        for outline, label in zip(found, labels, strict=True)
    ]


@kernel
def _follow(following: np.ndarray, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the corners of all rings, and of each ring its first edge and where its corners end."""
    corners, count = np.empty((3 * len(x), 2), np.int32), 0
    edges, ends, rings = np.empty_like(x), np.empty_like(x), 0
    seen = np.zeros(len(x), np.bool_)
    for first in range(len(x)):
        if seen[first]:
            continue
        edge, start = first, count
        while not seen[edge]:
            seen[edge] = True
            if x[edge] != x[following[edge]]:
                corners[count, 0], corners[count + 1, 0] = x[edge], x[following[edge]]
                corners[count, 1] = corners[count + 1, 1] = y[edge]
                count += 2
            edge = following[edge]
        corners[count, 0], corners[count, 1] = corners[start, 0], corners[start, 1]
        count += 1
        edges[rings], ends[rings] = first, count
        rings += 1
    return corners[:count].copy(), edges[:rings], ends[:rings]
