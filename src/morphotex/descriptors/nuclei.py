"""The measurements on which the nucleus rules of sputum cytology rest."""

import numpy as np

from morphotex.columns import Columns, block
from morphotex.descriptors.base import Descriptor
from morphotex.errors import ConfigError
from morphotex.learners.nucleus_rules import MEASUREMENTS
from morphotex.pixels import Region, foreground
from morphotex.segmentation.measures import measure
from morphotex.segmentation.morphology import components
from morphotex.segmentation.outline import objects, on_border


class Nuclei(Descriptor):
    """How the nuclei of a mask vary, how distorted the worst is, and the most in one cell.

    Nuclei cut by the border of the image are left out. The two measures of variation need three nuclei, and
    the rest need one; otherwise they are missing. In a mask with no nucleus the count is 0.
    """

    reach = "objects"
    needs_mask = True

    def columns(self) -> Columns:
        """Name each feature."""
        return block("nuclei", "numeric", MEASUREMENTS)

    def describe(self, image: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
        """Measure the nuclei of one mask."""
        if mask is None:
            raise ConfigError(
                "Nuclei are measured in a mask. Give --masks, or an override such as segment=kmeans."
            )
        whole = [
            (box, shape) for box, shape in objects(mask == Region.NUCLEUS) if not on_border(box, mask.shape)
        ]
        values: dict[str, float] = {"count": len(whole)}
        if whole:
            measured = [measure(shape) for _, shape in whole]
            each = {name: np.array([nucleus[name] for nucleus in measured]) for name in measured[0]}
            cells = components(foreground(mask))[0]
            # A single pixel has no outline, and is as round as a pixel can be.
            circularity = np.nan_to_num(each["circularity"], nan=1)
            values |= {
                "least_solidity": each["solidity"].min(),
                "least_circularity": circularity.min(),
                "most_axis_ratio": (
                    np.maximum(each["major_axis"], 1) / np.maximum(each["minor_axis"], 1)
                ).max(),
                "most_in_a_cell": np.bincount([cells[box][shape][0] for box, shape in whole]).max(),
            }
            if len(whole) >= 3:
                values["area_variation"] = each["area"].std(ddof=1) / each["area"].mean()
                values["circularity_sd"] = circularity.std(ddof=1)
        return np.array([values.get(name, np.nan) for name in MEASUREMENTS], dtype=float)
