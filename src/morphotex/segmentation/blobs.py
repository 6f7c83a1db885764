"""Find how large and how contrasted the objects of an image are, from a sample of its blobs."""

from typing import NamedTuple

import cv2
import numpy as np

from morphotex.segmentation.morphology import side_of
from morphotex.segmentation.rays import steps, trace

#: One blob is kept for so many pixels of each level of the pyramid.
_PIXELS_A_SEED = 1500
_MOST_SEEDS = 80


class Typical(NamedTuple):
    """The commonest kind of object."""

    diameter: float
    contrast: float
    edge: float


class Blobs(NamedTuple):
    """Outlined blobs of all sizes. A dark one has a negative ``contrast``; ``edge`` is `Traces.edge`.

    Where blobs are many, only a sample is outlined, and each one ``stands_for`` several.
    """

    centre: np.ndarray
    diameter: np.ndarray
    contrast: np.ndarray
    edge: np.ndarray
    stands_for: np.ndarray

    def only(self, chosen: np.ndarray) -> "Blobs":
        return Blobs(*(values[chosen] for values in self))

    def evidence(self) -> float:
        """Say how much the blobs look like nuclei, and not like the angular gaps between them."""
        return float(self.weights(1.5, 2, chance=0.55).sum()) if len(self.diameter) else 0

    def weights(self, for_size: float = 1.2, for_contrast: float = 3, chance: float = 0.3) -> np.ndarray:
        """Favour large, contrasted and well outlined blobs, over nucleoli, noise and clusters in turn.

        The first two numbers are powers, and ``chance`` is the `edge` that counts for nothing.
        """
        outlined = np.maximum(self.edge - chance, 0.01) ** 3
        return self.diameter**for_size * np.abs(self.contrast) ** for_contrast * outlined * self.stands_for

    def capped(self) -> "Blobs":
        """Limit the contrasts to about the usual one: a speck may be far brighter than any nucleus."""
        if not len(self.contrast):
            return self
        most = 1.25 * _median(np.abs(self.contrast), self.weights(for_contrast=0.4, chance=0.6))
        return self._replace(contrast=np.clip(self.contrast, -most, most))

    def typical(self, diameter: float | None = None, likely: float | None = None) -> Typical | None:
        """Describe the blobs near the mode of the diameters, or near a known one.

        Between modes of like weight, the one nearer the ``likely`` diameter wins.
        """
        if not len(self.diameter):
            return None
        sizes, weights = np.log(self.diameter), self.weights()
        tried = np.log([diameter]) if diameter else np.arange(sizes.min(), sizes.max() + 0.05, 0.05)
        near = weights / (1 + (np.subtract.outer(tried, sizes) / 0.5) ** 2) ** 2
        prior = 1 / (1 + ((tried - np.log(likely)) / 1.2) ** 2) ** 2 if likely else 1
        mode = (prior * near.sum(axis=1)).argmax()
        contrast, edge = _median(np.abs(self.contrast), near[mode]), _median(self.edge, near[mode])
        return Typical(diameter or float(np.exp(tried[mode])), contrast, edge)


def find_blobs(signal: np.ndarray, noise: float, *, dark_too: bool = False) -> Blobs:
    """Outline the strongest blobs of each octave of size that stand clear of white ``noise``."""
    level, zoom = cv2.GaussianBlur(signal, (3, 3), 0.6), 1
    found = [Blobs(np.empty((0, 2)), *np.empty((4, 0)))]
    while min(level.shape) >= 12:
        smaller = cv2.pyrDown(level)
        # The factor makes the response to a disc about its contrast.
        response = 2.3 * (cv2.GaussianBlur(smaller, (5, 5), 1) - cv2.GaussianBlur(smaller, (9, 9), 2))
        least, most = noise * max(2.5 / zoom**1.5, 0.6), level.size // _PIXELS_A_SEED + 8
        seeds = np.vstack(
            [peaks(side, least, most) for side in ([response, -response] if dark_too else [response])]
        )
        stride = len(seeds) // _MOST_SEEDS + 1
        seeds = seeds[stride // 2 :: stride]
        contrast = response[tuple(seeds.T)]
        traced = trace(level, 2 * seeds, contrast / 10, 2 if zoom == 1 else 3, 12)
        blobs = Blobs(
            traced.points.mean(axis=1) * zoom,
            traced.diameter * zoom,
            contrast,
            traced.edge,
            np.full(len(seeds), stride),
        )
        kept = (traced.diameter < 18) & ((traced.diameter > 8) | (zoom == 1))
        # Uneven light makes wide blobs too, but they have no step at their outline.
        if (wide := kept & (blobs.diameter > max(side_of(signal) / 10, 24))).any():
            near, far = (np.abs(steps(signal, traced.points[wide] * zoom, reach)) for reach in (0.12, 0.5))
            kept[wide] = near > 0.35 * far + noise
        found.append(blobs.only(kept))
        level, zoom = smaller, 2 * zoom
    return Blobs(*map(np.concatenate, zip(*found, strict=True)))


def noise_of(plane: np.ndarray) -> float:
    """Estimate the deviation of the noise from the steps between pixels."""
    rows = plane[:: plane.size // 2**14 + 1].astype(np.float32)
    # Pixels two apart, since a camera's interpolation ties neighbours together.
    jumps = np.abs(rows[:, 2:] - rows[:, :-2]).ravel()
    rounding = 0.5 if plane.dtype == np.uint8 else max(1e-4 * float(np.abs(rows).max()), 1e-9)
    if not jumps.any():
        return rounding
    # Where values are clipped or are small counts, most steps are zero.
    coarse = min(jumps[jumps > 0].min(), jumps.mean())
    # The lower quartile of a step is 0.45 deviations. In a crowded field the median step is an edge.
    return float(max(np.partition(jumps, jumps.size // 4)[jumps.size // 4] / 0.45, coarse, rounding))


def peaks(response: np.ndarray, least: float, most: int | None = None) -> np.ndarray:
    """Return the rows and columns of the ``most`` highest local maxima over ``least``."""
    places = np.flatnonzero(
        (response == cv2.dilate(response, np.ones((5, 5), np.uint8))) & (response > least)
    )
    places = places[np.argsort(-response.take(places), kind="stable")[:most]]
    return np.column_stack(np.divmod(places, response.shape[1]))


def _median(values: np.ndarray, weights: np.ndarray) -> float:
    order = np.argsort(values)
    below = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(below, below[-1] / 2)]])
