"""Noise-resistant local binary patterns."""

from dataclasses import dataclass

import cv2
import numpy as np

from morphotex.descriptors.patterns.base import Cells, Points, Radii, RingDescriptor, Sampling, Threshold
from morphotex.descriptors.patterns.bits import all_ones, ones, turned
from morphotex.descriptors.patterns.histograms import bins
from morphotex.descriptors.patterns.sampling import Ring, ternary_codes
from morphotex.jit import kernel

_BLOCK = 256


@dataclass(eq=False, repr=False)
class NRLBP(RingDescriptor):
    """The noise-resistant patterns of Ren, Jiang and Yuan (2013), in riu2 bins.

    A bit is uncertain if its difference is under ``threshold`` grey levels. Each pixel shares its vote
    among the uniform codes that agree with its certain bits. The other parameters are as in `LBP`.
    """

    name = "nrlbp"

    points: Points = "auto"
    radius: Radii = (1, 2, 3)
    threshold: Threshold = 3
    sampling: Sampling = "circular"
    colour: bool = False
    cells: Cells = 1

    def _histograms(self, grey: np.ndarray, ring: Ring, zones: np.ndarray) -> list[np.ndarray]:
        codes = ternary_codes(grey, ring, self.threshold)
        votes = np.zeros((self.cells**2, ring.points + 2))
        for cell in range(len(votes)):
            voting = (zones == cell + 1).view(np.uint8)
            _, top, _, height = cv2.boundingRect(voting)
            rows = slice(top, top + height)
            set_bits, clear_bits = (each[rows].ravel() for each in codes)
            votes[cell] = _share_votes(set_bits, clear_bits, voting[rows].ravel(), ring.points)
        return [votes / np.maximum(votes.sum(axis=1, keepdims=True), 1)]

    def _bin_names(self, ring: Ring) -> list[str]:
        return bins(ring.points, "riu2").names


@kernel(fastmath={"reassoc"})
def _share_votes(set_bits: np.ndarray, clear_bits: np.ndarray, voting: np.ndarray, points: int) -> np.ndarray:
    """Return the riu2 counts of the ``voting`` pixels, which have these certain bits.

    A uniform code is a run of k ones and then a run of zeros. Bit s of a pixel's ``may_set`` says that k
    ones may start at s, and of ``may_clear[k]`` that k zeros may, so one AND tests all rotations at once.
    """
    votes = np.zeros(points + 2)
    full = all_ones(points)
    may_clear, agreeing = np.empty((points, _BLOCK), np.uint32), np.empty((points + 1, _BLOCK), np.uint32)
    may_set, totals, shares = np.empty(_BLOCK, np.uint32), np.empty(_BLOCK, np.uint32), np.empty(_BLOCK)
    for start in range(0, set_bits.size, _BLOCK):
        high, low = set_bits[start : start + _BLOCK], clear_bits[start : start + _BLOCK]
        for i in range(high.size):
            agreeing[0, i], agreeing[points, i] = high[i] == 0, low[i] == 0
            totals[i] = np.uint32(high[i] == 0) + np.uint32(low[i] == 0)
        may_set[:] = full
        may_clear[0] = full
        for k in range(1, points):
            shorter, longer = may_clear[k - 1], may_clear[k]
            for i in range(high.size):
                longer[i] = turned(shorter[i], 1, points) & ~high[i]
        for k in range(1, points):
            zeros, found = may_clear[points - k], agreeing[k]
            for i in range(high.size):
                starts = np.uint32(turned(may_set[i], 1, points) & ~low[i])
                count = ones(starts & turned(zeros[i], k, points))
                may_set[i], found[i] = starts, count
                totals[i] += count
        unmatched, weights = 0, voting[start:]
        for i in range(high.size):
            shares[i] = weights[i] / max(np.float64(totals[i]), 1.0)
            unmatched += weights[i] * (totals[i] == 0)
        votes[points + 1] += unmatched
        for k in range(points + 1):
            found, total = agreeing[k], 0.0
            for i in range(high.size):
                total += found[i] * shares[i]
            votes[k] += total
    return votes
