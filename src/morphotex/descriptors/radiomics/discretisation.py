"""Cut intensities into grey levels, which count from 1."""

from dataclasses import dataclass
from math import ceil
from typing import Self

import numpy as np

from morphotex.image import Image
from morphotex.jit import kernel
from morphotex.scaling import own_scaling

#: Where the first bin starts in calibrated units: at air, and at no uptake.
LOWER_ENDS = {"CT": -1000, "PT": 0}
_CT_WIDTH = 25
#: Bins over a data set's range. In PET, the bladder and the brain take up most of that range.
_USUAL_COUNT, _PET_COUNT = 64, 256
#: Brighter values share the last automatic bin.
_MOST_AUTOMATIC = 1024


@dataclass(frozen=True)
class Bins:
    """Bins of ``width`` from ``low`` on. What lies outside ``count`` of them joins the first or the last."""

    low: float
    width: float
    count: int

    @classmethod
    def counted(cls, low: float, high: float, count: int) -> Self:
        """IBSI's fixed bin number. A flat region lies in the last bin."""
        return cls(low, (high - low) / count, count) if high > low else cls(-np.inf, 1, count)

    def levels(self, values: np.ndarray) -> np.ndarray:
        """Return the level of each value, as a float."""
        return _levels(
            values.astype(np.float32, copy=False), float(self.low), float(self.width), float(self.count)
        )


def data_set_bins(image: Image, *, whole: bool) -> Bins:
    """Return bins that are the same for every image of a data set, so that a level has one meaning."""
    if image.modality == "CT":
        return Bins(LOWER_ENDS["CT"], _CT_WIDTH, _MOST_AUTOMATIC)
    low, high = image.scaling or ((0, 255) if image.array.dtype == np.uint8 else own_scaling(image.array))
    low, count = (
        (LOWER_ENDS["PT"], _PET_COUNT) if image.modality == "PT" and high > 0 else (low, _USUAL_COUNT)
    )
    width = (high - low) / count
    # Bins of unequal numbers of whole values would make a comb of the histogram.
    return Bins(low, ceil(width) if whole else width, _MOST_AUTOMATIC)


@kernel
def _levels(values: np.ndarray, low: float, width: float, count: float) -> np.ndarray:
    levels = np.empty(len(values))
    for index, value in enumerate(values):
        # The nudge keeps a value on the edge of a bin from being rounded into the bin below.
        levels[index] = min(max(np.floor((value - low) / width + 1e-9) + 1, 1.0), count)
    return levels
