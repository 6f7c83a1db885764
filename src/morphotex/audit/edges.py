"""Does the edge of the images give the class away, where the subject is not?"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from morphotex.audit.baselines import Problem, accuracy, mark_rates, predictions, squared_distances
from morphotex.audit.silhouettes import are_subjects, backdrops, find_silhouettes
from morphotex.extraction.summaries import GRID, SIDE, greys
from morphotex.filters.geometry import resized

EDGES = ("top", "left", "bottom", "right")
#: By how much the border's balanced accuracy must pass the centre's.
_BORDER_LEAD = 0.2
#: A mark is seen this much more often in its class than in the rest, or in this share and no other.
_CLEAR_MARK, _PARTIAL_MARK, _STRAY_MARKS = 0.65, 0.35, 0.02
#: Pixels that are the subject's in more than this share of the images say nothing of the backdrop.
_STRAY_SUBJECTS = 0.02
_MARK_LEAD, _MARK_SIGNIFICANCE, _PEAK_PIXELS = 1.7, 4.2, 6


def _depths(side: int) -> np.ndarray:
    inwards = np.minimum(np.arange(side), np.arange(side)[::-1])
    return np.minimum.outer(inwards, inwards)


_BORDER_CELLS, _CENTRE_CELLS = _depths(GRID) == 0, _depths(GRID) >= 2
_OUTER_PIXELS, _INNER_PIXELS = _depths(SIDE) < 12, _depths(SIDE) >= 14
_OUTER_QUARTERS = [
    _OUTER_PIXELS & (np.kron([[0, 1], [2, 3]], np.ones((SIDE // 2,) * 2)) == n) for n in range(4)
]


@dataclass(frozen=True)
class Thumbnails:
    """Grey thumbnails, coarse colour grids, and the images' rows and columns."""

    greys: np.ndarray
    colours: np.ndarray
    shapes: np.ndarray

    @classmethod
    def of(cls, records: np.ndarray) -> Self:
        return cls(greys(records).astype(np.float32), records["colours"], records["shape"])

    def cropped(self, shares: Mapping[str, float]) -> Self:
        """Return roughly what the thumbnails would be with these shares cut from the named `EDGES`."""

        def cut(image: np.ndarray) -> np.ndarray:
            side = len(image)
            top, left, bottom, right = (round(shares.get(edge, 0) * side) for edge in EDGES)
            return resized(image[top : side - bottom, left : side - right], side, side)

        greys, colours = (np.array([cut(image) for image in each]) for each in (self.greys, self.colours))
        return replace(self, greys=greys, colours=colours)

    def hiding(self, places: np.ndarray) -> Self:
        """Paint some pixels of every thumbnail as its backdrop, and blank the colours of their cells."""
        levels = backdrops(self.greys)[0][:, None, None]
        cells = places.reshape(GRID, SIDE // GRID, GRID, -1).max(axis=(1, 3))
        return replace(
            self, greys=np.where(places, levels, self.greys), colours=self.colours * ~cells[..., None]
        )

    def cells(self) -> np.ndarray:
        """Return (images, rows, columns, 5): each cell's colour, its variation and its brightest grey."""
        step = SIDE // GRID
        pixels = (
            self.greys.reshape(-1, GRID, step, GRID, step).swapaxes(2, 3).reshape(-1, GRID, GRID, step**2)
        )
        summaries = np.stack([np.log1p(pixels.std(axis=3)), pixels.max(axis=3)], axis=3)
        return np.concatenate([self.colours, summaries], axis=3)

    def details(self) -> np.ndarray:
        """Return fine detail with its local contrast evened out, in which text and marks stand out."""
        details = [grey - cv2.blur(grey, (5, 5)) for grey in self.greys]
        return np.array([detail / cv2.sqrt(cv2.blur(detail * detail, (11, 11)) + 4) for detail in details])


@dataclass(frozen=True)
class Signal:
    """A shortcut at the edge: what was seen, the class that shows it best, and where."""

    description: str
    label: int
    places: np.ndarray


def edge_signal(
    thumbnails: Thumbnails, problem: Problem, names: list[str], caution: float = 1
) -> Signal | None:
    """Look for a fixed mark and a predictive border. A ``caution`` above 1 also reports weaker ones."""
    signal = _signal(thumbnails, problem, names, caution)
    if signal and (reach := _telling_outlines(thumbnails, problem)) is not None:
        return _signal(thumbnails.hiding(reach), problem, names, caution)
    return signal


def _telling_outlines(thumbnails: Thumbnails, problem: Problem) -> np.ndarray | None:
    """Return how far out the subjects reach, if their size or outline differs between the classes."""
    silhouettes = find_silhouettes(thumbnails.greys)
    if not all(are_subjects(silhouettes[problem.y == k]) for k in range(problem.classes)):
        return None
    covered = silhouettes.reshape(-1, GRID, SIDE // GRID, GRID, SIDE // GRID).mean(axis=(2, 4))
    best = max(
        _zone_accuracy(covered.reshape(len(covered), -1, 1), problem),
        accuracy(np.log(thumbnails.shapes), problem),
    )
    if best < problem.chance + 2.5 * problem.error(problem.chance):
        return None
    reach = cv2.dilate((silhouettes.mean(axis=0) > _STRAY_SUBJECTS).view(np.uint8), np.ones((3, 3), np.uint8))
    return (reach > 0) & (_depths(SIDE) < SIDE // 4)


def _signal(thumbnails: Thumbnails, problem: Problem, names: list[str], caution: float) -> Signal | None:
    details, cells = thumbnails.details(), thumbnails.cells()
    border, centre = (_zone_accuracy(cells[:, zone], problem) for zone in (_BORDER_CELLS, _CENTRE_CELLS))
    descriptions, maps = [], []
    lead = max(_BORDER_LEAD, 3.2 * problem.error(centre))
    if problem.is_strong(border) and (border - centre) * caution >= lead:
        descriptions.append(
            f"The outer edge alone predicts the class ({border:.0%}); the centre reaches {centre:.0%}."
        )
        standard = (cells - cells.mean(axis=0)) / (cells.std(axis=0) + 1e-2)
        gaps = np.array([_gaps(standard, problem.y == k).max(axis=2) for k in range(problem.classes)])
        label = int(gaps[:, _BORDER_CELLS].mean(axis=1).argmax())
        maps.append(np.kron(gaps[label] * ~_CENTRE_CELLS, np.ones((SIDE // GRID,) * 2)))
    if mark := _mark(details, problem, caution):
        label, own, others = mark
        descriptions.append(
            f"A mark at a fixed place near the edge is seen in {own:.0%} of the class '{names[label]}' "
            f"and in {others:.0%} of the other images."
        )
        maps.append(_gaps(details, problem.y == label) * _OUTER_PIXELS)
    if not maps:
        return None
    return Signal(
        " ".join(descriptions), label, np.max([each / max(each.max(), 1e-6) for each in maps], axis=0)
    )


def _gaps(values: np.ndarray, members: np.ndarray) -> np.ndarray:
    return np.abs(values[members].mean(axis=0) - values[~members].mean(axis=0))


def _zone_accuracy(cells: np.ndarray, problem: Problem) -> float:
    # With pooled values too, the zone with fewer cells is not at a loss on an even texture.
    pooled = np.hstack([cells.mean(axis=1), cells.std(axis=1)])
    return problem.score(predictions((squared_distances(cells) + squared_distances(pooled)) / 2, problem))


def _mark(details: np.ndarray, problem: Problem, caution: float) -> tuple[int, float, float] | None:
    """Return the class that a mark sets apart best, and the shares of it and of the rest that show it."""
    own, others = mark_rates(details[:, _OUTER_PIXELS], problem).T
    sizes = problem.independent()
    rest, gaps = sizes.sum() - sizes, own - others
    overall = (own * sizes + others * rest) / sizes.sum()
    significant = gaps >= _MARK_SIGNIFICANCE * np.sqrt(overall * (1 - overall) * (1 / sizes + 1 / rest))
    significant |= (own == 1) & (others == 0) & problem.perfect_is_significant()
    partial = (own * caution >= _PARTIAL_MARK) & (others <= _STRAY_MARKS) & (sizes >= 25)
    marked = significant & (partial | (gaps * caution >= _CLEAR_MARK))
    for label in np.flatnonzero(marked).tolist():
        # Stripes and the outline of a centred object lie at fixed places too, but show inside and all round.
        places = _gaps(details, problem.y == label)
        peaks = [np.sort(places[zone])[-_PEAK_PIXELS:].mean() for zone in (_INNER_PIXELS, *_OUTER_QUARTERS)]
        marked[label] = max(peaks[1:]) >= _MARK_LEAD * min(peaks)
    if not marked.any():
        return None
    label = int((gaps * marked).argmax())
    members = problem.y == label
    peak = details.reshape(len(details), -1)[:, (_gaps(details, members) * _OUTER_PIXELS).argmax()]
    # Of two classes, the one that lacks the mark is set apart as well.
    if problem.classes == 2 and abs(peak[members].mean()) < abs(peak[~members].mean()):
        return 1 - label, 1 - others[label], 1 - own[label]
    return label, own[label], others[label]
