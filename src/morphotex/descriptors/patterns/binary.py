"""Local binary and ternary patterns."""

from dataclasses import dataclass

import cv2
import numpy as np

from morphotex.descriptors.patterns.base import Cells, Points, Radii, RingDescriptor, Sampling, Threshold
from morphotex.descriptors.patterns.histograms import Mapping, bins, histograms
from morphotex.descriptors.patterns.sampling import Ring, sign_codes, ternary_codes
from morphotex.filters.geometry import Side


@dataclass(eq=False, repr=False)
class LBP(RingDescriptor):
    """Local binary patterns (Ojala, Pietikäinen and Mäenpää 2002): which neighbours are at least as bright.

    Parameters
    ----------
    points : int, list of int or "auto"
        Neighbours on each ring, from 4 to 32. "auto" is 8 at radius 1, 16 at 2, and 24 beyond.
    radius : float or list of float
        In pixels; each radius gives a histogram.
    mapping : {"u2", "riu2", "ri", "raw"}
        A bin for each uniform code and one for the rest; uniform codes by their count of ones; codes up
        to rotation; or every code. With 8 points these have 59, 10, 36 and 256 bins.
    sampling : {"circular", "square"}
        Interpolate on a circle, or read the 8 pixels of a square.
    colour : bool
        Describe red, green and blue apart, instead of grey.
    cells : int
        Give a histogram for each of ``cells`` x ``cells`` parts of the image.
    size : int or None
        First resize the image, or the rectangle round a mask's objects, to this many pixels a side.

    Examples
    --------
    >>> LBP(points=8, radius=1).transform([np.eye(16)]).shape
    (1, 59)
    """

    name = "lbp"

    points: Points = 8
    radius: Radii = 1
    mapping: Mapping = "u2"
    sampling: Sampling = "circular"
    colour: bool = False
    cells: Cells = 1
    size: Side | None = None

    def _histograms(self, grey: np.ndarray, ring: Ring, zones: np.ndarray) -> list[np.ndarray]:
        return [histograms(sign_codes(grey, ring), zones, bins(ring.points, self.mapping), self.cells**2)]

    def _bin_names(self, ring: Ring) -> list[str]:
        return bins(ring.points, self.mapping).names


@dataclass(eq=False, repr=False)
class LTP(RingDescriptor):
    """Local ternary patterns (Tan and Triggs 2010): which neighbours are clearly brighter, and which darker.

    ``threshold`` is the least difference that counts, in grey levels of 0..255. The rest are as in `LBP`.
    """

    name = "ltp"

    points: Points = 8
    radius: Radii = 1
    threshold: Threshold = 5
    mapping: Mapping = "u2"
    sampling: Sampling = "circular"
    colour: bool = False
    cells: Cells = 1

    def _histograms(self, grey: np.ndarray, ring: Ring, zones: np.ndarray) -> list[np.ndarray]:
        layout = bins(ring.points, self.mapping)
        maps = ternary_codes(grey, ring, self.threshold)
        return [histograms(codes, zones, layout, self.cells**2) for codes in maps]

    def _bin_names(self, ring: Ring) -> list[str]:
        names = bins(ring.points, self.mapping).names
        return [f"{part}.{name}" for part in ("upper", "lower") for name in names]


def pattern_map(grey: np.ndarray, ring: Ring, mapping: Mapping = "u2") -> np.ndarray:
    """Return the `LBP` bin of every pixel of a grey image, with borders replicated, as ``uint16``."""
    reach, layout = ring.reach, bins(ring.points, mapping)
    codes = sign_codes(cv2.copyMakeBorder(grey, *[reach] * 4, cv2.BORDER_REPLICATE), ring)
    return layout.table.take(layout.keys(codes)[reach:-reach, reach:-reach])
