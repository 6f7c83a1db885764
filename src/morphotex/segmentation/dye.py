"""Threshold rules for Papanicolaou-stained sputum (Sarvaiya and Barot 2014, after Taher et al. 2013)."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from morphotex.errors import ImageError
from morphotex.parameters import Share
from morphotex.segmentation.base import Segmenter
from morphotex.segmentation.morphology import Keep, fill_holes, keep_objects

Dye = Literal["blue", "red"]
Theta = Annotated[float, Field(ge=-510, le=510)]


def dyed(image: np.ndarray, dye: Dye, theta: float, as_printed: bool = False) -> np.ndarray:
    """Return the pixels that a dye's rule takes for sputum cells."""
    if image.ndim == 2:
        raise ImageError("The image is grey, and the dye rules compare colours. Use segment=otsu or kmeans.")
    red, green, blue = np.moveaxis(image.astype(np.float32), 2, 0)
    if dye == "blue":
        return (blue - green >= theta) != as_printed
    reddish = (green <= blue) & (blue <= red)
    return ~reddish if as_printed else reddish & (red + blue - 2 * green > theta)


@dataclass(kw_only=True, eq=False, repr=False)
class DyeThreshold(Segmenter):
    """Find whole cells by their colour.

    Parameters
    ----------
    dye : {"blue", "red"}
        With blue dye a cell has B − G ≥ ``theta``. With red dye it has G ≤ B ≤ R and R + B − 2G > ``theta``.
    as_printed : bool
        Use the paper's conditions, B < G + ``theta`` and B < G or B > R. They select the background and the
        debris, so by default they are read as marking what to discard.
    keep : {"all", "largest", "central"}
        Which objects stay. Their holes are filled.
    min_area : float
        Objects under this share of the image are specks.
    """

    dye: Dye = "blue"
    theta: Theta = 20.0
    as_printed: bool = False
    keep: Keep = "all"
    min_area: Share = 0.0003

    def segment(self, image: np.ndarray) -> np.ndarray:
        """Return a mask of one kind of object."""
        cells = dyed(image, self.dye, self.theta, self.as_printed)
        return fill_holes(keep_objects(cells, self.keep, self.min_area * cells.size)).astype(np.uint8)
