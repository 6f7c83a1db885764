"""One grey threshold (Otsu 1979)."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from morphotex.parameters import NonNegative
from morphotex.pixels import Region, foreground, to_bytes, to_grey
from morphotex.segmentation.auto import AutoSegmenter
from morphotex.segmentation.base import Segmentation, Segmenter
from morphotex.segmentation.crop import ONE_CELL
from morphotex.segmentation.morphology import Keep, border_of, fill_holes, keep_objects, side_of
from morphotex.segmentation.outline import is_crop, objects
from morphotex.segmentation.scenes import BLOOD_FILM

#: An image with a smaller side, in pixels, is a crop.
_FIELD = 192


@dataclass(eq=False, repr=False)
class Otsu(Segmenter):
    """Split the grey levels where the variance between the two sides is greatest; one side is the object.

    Parameters
    ----------
    polarity : {"auto", "dark", "bright"}
        The object's side. "auto" takes the side that holds less of the image's border.
    sigma : float
        Gaussian smoothing before the threshold, in pixels.
    keep : {"largest", "central", "all", "each"}
        Which objects stay. Their holes are filled. "each" is "largest" in a crop of one cell; in a field it
        thresholds each cell that `AutoSegmenter` finds as such a crop.
    min_pixels : int
        Smaller objects are specks. A constant image, or one of specks alone, gives an empty mask.
    """

    polarity: Literal["auto", "dark", "bright"] = "auto"
    sigma: NonNegative = 0.0
    keep: Literal[Keep, "each"] = "largest"
    min_pixels: NonNegative = 20

    def segment(self, image: np.ndarray) -> np.ndarray:
        """Return a mask of one kind of object."""
        if self.keep != "each":
            return self._thresholded(image, self.keep).astype(np.uint8)
        whole = self._thresholded(image, "largest")
        found = AutoSegmenter(polarity=self.polarity).find(image) if side_of(image) > _FIELD else None
        if not (found and _is_field(found, whole)):
            return whole.astype(np.uint8)
        mask = np.zeros_like(found.mask)
        for box, cell in objects(foreground(found.mask)):
            margin = max(cell.shape) // 3
            crop = tuple(slice(max(span.start - margin, 0), span.stop + margin) for span in box)
            own = tuple(
                slice(span.start - wide.start, span.stop - wide.start)
                for span, wide in zip(box, crop, strict=True)
            )
            inside = cell & self._thresholded(image[crop], "all")[own]
            mask[box][keep_objects(inside, "largest", self.min_pixels)] = Region.OBJECT
        return mask

    def _thresholded(self, image: np.ndarray, keep: Keep) -> np.ndarray:
        grey = to_grey(image)
        grey = to_bytes(cv2.GaussianBlur(grey, (0, 0), self.sigma) if self.sigma else grey)
        if grey.min() == grey.max():
            return np.zeros(grey.shape, bool)
        bright = cv2.threshold(grey, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)[1].astype(bool)
        dark_object = border_of(bright).mean() >= 0.5 if self.polarity == "auto" else self.polarity == "dark"
        return fill_holes(keep_objects(~bright if dark_object else bright, keep, self.min_pixels))


def _is_field(found: Segmentation, largest: np.ndarray) -> bool:
    if not (taken := found.appearance) or taken.stain == ONE_CELL or is_crop(foreground(found.mask)):
        return False
    # The red cells of a film run together into one object that looks like a crop's.
    return taken.stain == BLOOD_FILM or not is_crop(largest)
