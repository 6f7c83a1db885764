"""The size, outline and colour of the object in a mask."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from morphotex.columns import Columns, block
from morphotex.descriptors.base import Descriptor
from morphotex.errors import ConfigError, ImageError
from morphotex.pixels import Region, foreground
from morphotex.segmentation.measures import COLOURS, MEASURES, measure, measure_objects
from morphotex.segmentation.morphology import components
from morphotex.segmentation.outline import objects, on_border

NUCLEUS = (
    "nucleus_area",
    "nucleus_to_cell",
    "nucleus_to_cytoplasm",
    "nucleus_lobes",
    "nucleus_offset",
    "nucleus_circularity",
    "nucleus_solidity",
    "nucleus_eccentricity",
)
FEATURES = {
    "basic": ("area", "perimeter", *COLOURS),
    "outline": MEASURES,
    "all": (*MEASURES, *COLOURS, *NUCLEUS),
    "particles": ("particles", *(f"{name}_{statistic}" for statistic in ("mean", "sd") for name in MEASURES)),
}
_POWERS = {"area": 2, "perimeter": 1, "major_axis": 1, "minor_axis": 1}


@dataclass(eq=False, repr=False)
class Shape(Descriptor):
    """Measurements of the largest object in the mask, in millimetres if the files know them, or else pixels.

    Parameters
    ----------
    features : {"all", "basic", "outline", "particles"}
        "basic" is the area, the perimeter and the percentages of red, green and blue. "outline" is the 19
        measures of `morphotex.segmentation.measures`. "all" is both, with the nucleus's measures,
        which are missing when the mask shows no nucleus. "particles" suits a cluster of calcifications:
        the number of objects, and the mean and deviation of each outline measure over them.
    objects : {"largest", "each"}
        "each" suits a field of cells: the median of each measure over the objects clear of the border.
        If there is none, the largest serves.
    """

    reach = "objects"
    needs_mask = True

    features: Literal["all", "basic", "outline", "particles"] = "all"
    objects: Literal["largest", "each"] = "largest"

    def for_channels(self, channels: Sequence[str]) -> list[Self]:
        return [self]  # The mask is the same in each, and a channel has no colour.

    def columns(self) -> Columns:
        """Name each feature."""
        return block("shape", "numeric", FEATURES[self.features])

    def in_millimetres(self, features: np.ndarray, pixel_size: float) -> np.ndarray:
        powers = [
            _POWERS.get(re.sub("^nucleus_|_(mean|sd)$", "", name), 0) for name in FEATURES[self.features]
        ]
        return features * pixel_size ** np.array(powers)

    def describe(self, image: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
        """Measure the object of one mask."""
        if mask is None:
            raise ConfigError(
                "Shape features need a mask. Give --masks, or a segmenter such as segment=otsu."
            )
        found = foreground(mask)
        if not found.any():
            raise ImageError("The mask is empty, so there is no shape to measure. Mend it or leave it out.")
        if self.features == "particles":
            table = measure_objects(components(found)[0])
            each = np.ma.masked_invalid(np.column_stack([table[name] for name in MEASURES]))
            return np.r_[len(each), each.mean(axis=0).filled(np.nan), each.std(axis=0).filled(np.nan)]
        chosen = list(objects(found)) if self.objects == "each" else [next(objects(found))]
        whole = [(box, cell) for box, cell in chosen if not on_border(box, mask.shape)]
        rows = [self._of_one(image[box], mask[box], cell) for box, cell in whole or chosen[:1]]
        return np.ma.median(np.ma.masked_invalid(rows), axis=0).filled(np.nan)

    def _of_one(self, image: np.ndarray, mask: np.ndarray, cell: np.ndarray) -> np.ndarray:
        values = measure(cell, image)
        if self.features == "all":
            values |= _nucleus_measures(cell, cell & (mask == Region.NUCLEUS))
        return np.array([values.get(name, np.nan) for name in FEATURES[self.features]])


def _nucleus_measures(cell: np.ndarray, nucleus: np.ndarray) -> dict[str, float]:
    lobes = [shape for _, shape in objects(nucleus)]
    if not lobes:
        return {}
    area, cell_area = np.count_nonzero(nucleus), np.count_nonzero(cell)
    offset = np.linalg.norm(np.argwhere(nucleus).mean(axis=0) - np.argwhere(cell).mean(axis=0))
    return {f"nucleus_{name}": value for name, value in measure(lobes[0]).items()} | {
        "nucleus_area": float(area),
        "nucleus_to_cell": float(area / cell_area),
        "nucleus_to_cytoplasm": float(area / (cell_area - area)) if cell_area > area else np.nan,
        "nucleus_lobes": len(lobes),
        "nucleus_offset": float(offset / np.sqrt(cell_area / np.pi)),
    }
