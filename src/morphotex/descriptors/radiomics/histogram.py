"""The intensity histogram: statistics of the grey levels."""

from typing import Any

import numpy as np

from morphotex.descriptors.haralick import entropy
from morphotex.descriptors.radiomics import statistics

_SHARED = statistics.TAGS.index("energy")
TAGS = (
    *statistics.TAGS[:_SHARED],
    *("mode", "entropy", "uniformity", "max_grad", "max_grad_g", "min_grad", "min_grad_g"),
)


def features(levels: np.ndarray, counts: np.ndarray) -> tuple[float, ...]:
    """Describe the histogram that has ``counts`` voxels at ``levels``, which may repeat."""
    histogram = np.bincount(levels.astype(int) - 1, counts).astype(np.int64)
    occupied = histogram.nonzero()[0]
    shared = statistics.features(occupied + 1.0, histogram[occupied])[:_SHARED]
    modes = (histogram == histogram.max()).nonzero()[0] + 1
    shares = histogram / histogram.sum()
    gradient: Any = np.gradient(histogram) if len(histogram) > 1 else np.zeros(1)
    steepest, lowest = int(gradient.argmax()), int(gradient.argmin())
    return (
        *shared,
        modes[np.abs(modes - shared[0]).argmin()],
        entropy(shares),
        shares @ shares,
        *(gradient[steepest], steepest + 1, gradient[lowest], lowest + 1),
    )
