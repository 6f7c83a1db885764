"""The measurements on which the nucleus rules of sputum cytology rest."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from morphotex.columns import Columns, block
from morphotex.descriptors.base import Descriptor
from morphotex.errors import ConfigError
from morphotex.learners.nucleus_rules import MEASUREMENTS
from morphotex.pixels import Region, foreground
from morphotex.segmentation.measures import measure_objects
from morphotex.segmentation.morphology import components


class Nuclei(Descriptor):
    """How the nuclei of a mask vary, how distorted the worst is, and the most in one cell.

    Nuclei cut by the border of the image are left out. The two measures of variation need three nuclei, and
    the rest need one; otherwise they are missing. In a mask with no nucleus the count is 0.
    """

    reach = "objects"
    needs_mask = True

    def for_channels(self, channels: Sequence[str]) -> list[Self]:
        return [self]  # It reads the mask alone.

    def columns(self) -> Columns:
        """Name each feature."""
        return block("nuclei", "numeric", MEASUREMENTS)

    def describe(self, image: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
        """Measure the nuclei of one mask."""
        if mask is None:
            raise ConfigError(
                "Nuclei are measured in a mask. Give --masks, or an override such as segment=kmeans."
            )
        nuclear = mask == Region.NUCLEUS
        table = measure_objects(numbers := components(nuclear)[0])
        each = {name: column[~table["on_border"]] for name, column in table.items()}
        values: dict[str, float] = {"count": (count := len(each["object"]))}
        if count:
            cells = np.zeros(len(table["object"]) + 1, int)
            cells[numbers[nuclear]] = components(foreground(mask))[0][nuclear]
            # A single pixel has no outline, and is as round as a pixel can be.
            circularity = np.nan_to_num(each["circularity"], nan=1)
            values |= {
                "least_solidity": each["solidity"].min(),
                "least_circularity": circularity.min(),
                "most_axis_ratio": (
                    np.maximum(each["major_axis"], 1) / np.maximum(each["minor_axis"], 1)
                ).max(),
                "most_in_a_cell": np.bincount(cells[each["object"]]).max(),
            }
            if count >= 3:
                values["area_variation"] = each["area"].std(ddof=1) / each["area"].mean()
                values["circularity_sd"] = circularity.std(ddof=1)
        return np.array([values.get(name, np.nan) for name in MEASUREMENTS], dtype=float)
