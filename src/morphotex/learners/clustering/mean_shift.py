"""Mean shift with a flat kernel (Comaniciu and Meer 2002)."""

from dataclasses import dataclass

import numpy as np

from morphotex.jit import kernel
from morphotex.learners.clustering.base import BLOCK, Clusterer, block_distances, block_dot, nearest_centres
from morphotex.parameters import Count, Positive


@dataclass(eq=False, repr=False)
class MeanShift(Clusterer):
    """Climb from each occupied cell of a grid to a mode of the density; the count of clusters is an output.

    Of modes closer than ``bandwidth``, the one with more rows around it stays. A row's label is its nearest
    mode. The result is that of scikit-learn's ``MeanShift(bin_seeding=True)``.

    Parameters
    ----------
    bandwidth : float, optional
        The radius of the kernel and the side of a cell; by default scikit-learn's estimate.
    """

    bandwidth: Positive | None = None
    max_iter: Count = 300

    def _find_centres(self, planes: np.ndarray, origin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        bandwidth = float(self.bandwidth or _estimated_bandwidth(planes))
        modes = _occupied_cells(planes, origin, bandwidth)
        in_order = planes.take(np.argsort(planes[0]), axis=1)
        support, self.n_iter_ = _climb(in_order, modes, bandwidth, self.max_iter)
        if not support.any():  # With many columns, the middle of a cell can be far from every row.
            modes = np.ascontiguousarray(planes.T, np.float64)
            support, self.n_iter_ = _climb(in_order, modes, bandwidth, self.max_iter)
        modes = modes[np.lexsort((*modes.T[::-1], support))[::-1][: np.count_nonzero(support)]]
        centres = []
        while len(modes):
            centres.append(modes[0])
            modes = modes[np.square(modes - modes[0]).sum(axis=1) > bandwidth**2]
        return np.array(centres), nearest_centres(planes, np.array(centres))[0]


def _estimated_bandwidth(planes: np.ndarray) -> float:
    from sklearn.cluster import estimate_bandwidth

    return estimate_bandwidth(planes.T, n_samples=1000) or 1.0


def _occupied_cells(planes: np.ndarray, origin: np.ndarray, side: float) -> np.ndarray:
    # Neighbouring pixels mostly share a cell, so dropping repeats first leaves little to sort.
    cells = _without_repeats(np.rint((planes + origin[:, None]) / side))
    cells = _without_repeats(cells[:, np.lexsort(cells)])
    return np.ascontiguousarray(cells.T * side - origin)


def _without_repeats(cells: np.ndarray) -> np.ndarray:
    return cells[:, np.r_[True, (cells[:, 1:] != cells[:, :-1]).any(axis=0)]]


@kernel
def _climb(
    planes: np.ndarray, modes: np.ndarray, bandwidth: float, most_rounds: int
) -> tuple[np.ndarray, int]:
    """Move ``modes``. Rows are sorted by their first column, so only a slab of them is in reach."""
    support, longest = np.zeros(len(modes)), 0
    scratch, sums = np.empty(BLOCK, np.float32), np.empty(len(planes))
    reach = np.float32(bandwidth * bandwidth)
    for seed in range(len(modes)):
        mode = modes[seed]
        for rounds in range(1, most_rounds + 1):
            longest, support[seed], sums[:] = max(longest, rounds), 0, 0
            first = np.searchsorted(planes[0], mode[0] - 1.001 * bandwidth)
            last = np.searchsorted(planes[0], mode[0] + 1.001 * bandwidth)
            for start in range(first, last, BLOCK):
                within = scratch[: min(BLOCK, last - start)]
                block_distances(planes, start, mode, False, within)
                for i in range(len(within)):
                    within[i] = within[i] <= reach
                count = block_dot(within, within)
                support[seed] += count
                for column in range(len(planes) if count else 0):
                    sums[column] += block_dot(within, planes[column, start : start + len(within)])
            step = 0.0
            for column in range(len(planes) if support[seed] else 0):
                step += (sums[column] / support[seed] - mode[column]) ** 2
                mode[column] = sums[column] / support[seed]
            if step <= (1e-3 * bandwidth) ** 2:
                break
    return support, longest
