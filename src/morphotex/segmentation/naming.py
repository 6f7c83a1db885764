"""Decide which clusters of pixels are nucleus, cytoplasm, debris and background."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np

from morphotex.segmentation.morphology import as_bytes, opened, ring_around

#: Clusters within this many grey levels of the palest are background too.
BACKGROUND_RANGE = 15
#: Clusters beyond this many are merged by tone; only mean shift finds more.
MOST_LAYERS = 16


class Layers(NamedTuple):
    """An image's clusters, numbered from the most to the least stained, whatever their first numbers were.

    Attributes
    ----------
    numbers : ndarray of uint8
        Each pixel's layer. Pixels outside a cell mask have the number after the last layer's.
    tone : ndarray of uint8
        The grey image, turned so that stain is dark.
    colours : ndarray of shape (layers, 3)
        Each layer's mean RGB.
    tones : ndarray
        Each layer's mean tone, rising.
    masked : bool
        Whether a cell mask has already removed the background.
    """

    numbers: np.ndarray
    tone: np.ndarray
    colours: np.ndarray
    tones: np.ndarray
    masked: bool = False

    @classmethod
    def of(
        cls, labels: np.ndarray, rgb: np.ndarray, tone: np.ndarray, inside: np.ndarray | None = None
    ) -> Self:
        """Order the clusters; ``labels`` has one entry for each pixel, or for each one ``inside``."""
        chosen = slice(None) if inside is None else inside.ravel()
        grey, count = tone.ravel()[chosen], np.bincount(labels)
        means: np.ndarray = np.bincount(labels, grey)[count > 0] / count[count > 0]
        if len(means) > MOST_LAYERS:
            means = np.digitize(means, np.linspace(means.min(), means.max(), MOST_LAYERS, endpoint=False))
        order = np.zeros(len(count), np.uint8)
        order[count > 0] = np.unique(means, return_inverse=True)[1]
        numbers = np.full(tone.shape, order.max(initial=0) + 1, np.uint8)
        numbers.ravel()[chosen] = order.take(labels)
        members = [as_bytes(numbers == layer) for layer in np.unique(order[count > 0])]
        colours = np.array([cv2.mean(rgb, member)[:3] for member in members]).reshape(-1, 3)
        tones = np.array([cv2.mean(tone, member)[0] for member in members])
        return cls(numbers, tone, colours, tones, inside is not None)

    def stained(self) -> int:
        """Count the layers that are not background by their tone."""
        return len(self.tones) if self.masked else int((self.tones < self.tones[-1] - BACKGROUND_RANGE).sum())

    def bluish(self) -> np.ndarray:
        """Say which layers are stained and more blue than red: with red dye, those are debris."""
        return (self.colours[:, 2] > self.colours[:, 0]) & (np.arange(len(self.tones)) < self.stained())

    def without(self, dropped: np.ndarray) -> "Layers":
        """Move some layers out, to lie with the background."""
        renumbered = np.where(np.r_[dropped, True], (~dropped).sum(), np.r_[np.cumsum(~dropped) - 1, 0])
        numbers = renumbered.astype(np.uint8).take(self.numbers)
        return Layers(numbers, self.tone, self.colours[~dropped], self.tones[~dropped], self.masked)


def widest_gap(layers: Layers) -> tuple[int, int]:
    """Return how many layers are nucleus and how many cell: the stained ones, split at the widest gap."""
    stained = layers.stained()
    return (int(np.diff(layers.tones[:stained]).argmax()) + 1 if stained > 1 else 0), stained


class Cut(NamedTuple):
    """The outlines of the darkest so many ``layers``, the best first, with their merit, slope and area."""

    layers: int = 0
    contours: Sequence[np.ndarray] = ()
    merit: float = 0
    slope: float = 0
    area: float = 0


class Outlines:
    """Chooses among the outlines of layers by how much they look like the edge of a stained, round object.

    Parts thinner than a disc of ``radius`` and objects under ``min_area`` pixels do not count. With
    ``central`` a cut is judged by its best outline near the middle, and otherwise by all, weighted by area.
    """

    def __init__(self, layers: Layers, sigma: float, radius: float, min_area: float, central: bool) -> None:
        self.layers, self.radius, self.min_area, self.central = layers, radius, min_area, central
        self.sigma = max(1.2, sigma)
        self.tone = cv2.GaussianBlur(layers.tone.astype(np.float32), (0, 0), self.sigma)
        self.slope = cv2.magnitude(cv2.Sobel(self.tone, -1, 1, 0), cv2.Sobel(self.tone, -1, 0, 1))
        self.slope[[0, -1]] = self.slope[:, [0, -1]] = 0  # The frame of the image is no edge.
        self.palest = float(self.tone.max() if layers.masked else layers.tones[-1])

    def best(self, counts: range, darkness: float) -> Cut:
        """Return the cut of most merit, moved out within its rim to where the edge is steepest."""
        cuts = [self.cut(count, darkness) for count in counts]
        if not cuts:
            return Cut()
        chosen, *paler = cuts[int(np.argmax([cut.merit for cut in cuts])) :]
        for cut in paler:
            rim = np.sqrt(cut.area / np.pi) - np.sqrt(chosen.area / np.pi)
            if cut.slope <= chosen.slope or not 0 <= rim < self.sigma:
                break
            chosen = cut
        return chosen

    def ignore_edges_of(self, found: np.ndarray) -> None:
        """Keep the blurred rim of a nucleus from passing for the edge of its cell."""
        self.slope[found | ring_around(found, round(2 * self.sigma))] *= 0.1

    def cut(self, count: int, darkness: float = 0) -> Cut:
        """Rate outlines by relative contrast, times powers of their roundness, size and depth of stain."""
        binary = as_bytes(opened(self.layers.numbers < count, self.radius))
        contours = cv2.findContours(binary, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        sized = [
            (area, c) for c in contours if (area := cv2.contourArea(c) + len(c) / 2 + 1) >= self.min_area
        ]
        if not sized:
            return Cut(count)
        areas, lengths = np.array([(area, len(contour)) for area, contour in sized]).T
        x, y = np.concatenate([contour[:, 0] for _, contour in sized]).T
        starts = (np.cumsum(lengths) - lengths).astype(int)
        along = np.add.reduceat([np.sqrt(self.slope[y, x]), self.tone[y, x], x, y], starts, axis=1) / lengths
        # Averaging square roots favours an edge that runs all the way round over one that is strong in parts.
        slopes, tones = along[0] ** 2, along[1]
        roundness = np.minimum(4 * np.pi * areas / lengths**2, 1.3)
        merits = (
            slopes
            / (tones + 10)
            * roundness**0.75
            * areas**0.3
            * np.maximum(self.palest - tones, 1) ** darkness
        )
        weights = areas / areas.sum()
        if self.central:
            offsets = 2 * (along[2:] + 0.5) / np.array(binary.shape[::-1])[:, None] - 1
            merits *= np.exp(-1.5 * np.square(offsets).sum(axis=0))
            weights = np.arange(len(merits)) == merits.argmax()
        ranked = [sized[index][1] for index in np.argsort(-merits, kind="stable")]
        return Cut(count, ranked, weights @ merits, weights @ slopes, weights @ areas)
