"""One grey threshold (Otsu 1979)."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from morphotex.parameters import NonNegative
from morphotex.pixels import to_bytes, to_grey
from morphotex.segmentation.base import Segmenter
from morphotex.segmentation.morphology import Keep, border_of, fill_holes, keep_objects


@dataclass(eq=False, repr=False)
class Otsu(Segmenter):
    """Split the grey levels where the variance between the two sides is greatest; one side is the object.

    Parameters
    ----------
    polarity : {"auto", "dark", "bright"}
        The object's side. "auto" takes the side that holds less of the image's border.
    sigma : float
        Gaussian smoothing before the threshold, in pixels.
    keep : {"largest", "central", "all"}
        Which objects stay. Their holes are filled.
    min_pixels : int
        Smaller objects are specks. A constant image, or one of specks alone, gives an empty mask.
    """

    polarity: Literal["auto", "dark", "bright"] = "auto"
    sigma: NonNegative = 0.0
    keep: Keep = "largest"
    min_pixels: NonNegative = 20

    def segment(self, image: np.ndarray) -> np.ndarray:
        """Return a mask of one kind of object."""
        grey = to_grey(image)
        grey = to_bytes(cv2.GaussianBlur(grey, (0, 0), self.sigma) if self.sigma else grey)
        if grey.min() == grey.max():
            return np.zeros(grey.shape, np.uint8)
        bright = cv2.threshold(grey, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)[1].astype(bool)
        dark_object = border_of(bright).mean() >= 0.5 if self.polarity == "auto" else self.polarity == "dark"
        found = keep_objects(~bright if dark_object else bright, self.keep, self.min_pixels)
        return fill_holes(found).astype(np.uint8)
