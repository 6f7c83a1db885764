"""What every segmenter shares."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator

from morphotex.pixels import Region, foreground
from morphotex.segmentation.morphology import components, separated


class Appearance(NamedTuple):
    """What a segmenter took an image to be; ``diameter`` is the typical object's, in pixels.

    In an empty field there is no polarity or diameter.
    """

    polarity: Literal["dark", "bright"] | None
    stain: str
    diameter: float | None


@dataclass(frozen=True, eq=False)
class Segmentation:
    """All that a segmenter finds in one image.

    Attributes
    ----------
    mask : ndarray of uint8
        `morphotex.pixels.Region` codes.
    instances : ndarray of int32
        The nuclei if the segmenter finds nuclei, else the objects, numbered from 1 without gaps.
    doubt : str or None
        Why the segmenter itself does not trust the result.
    """

    mask: np.ndarray
    instances: np.ndarray
    appearance: Appearance | None = None
    doubt: str | None = None

    @classmethod
    def of_instances(
        cls,
        instances: np.ndarray,
        region: Region = Region.NUCLEUS,
        appearance: Appearance | None = None,
        doubt: str | None = None,
    ) -> Self:
        """Wrap numbered objects. In the mask, a line of background parts those that touch."""
        return cls(separated(instances).view(np.uint8) * np.uint8(region), instances, appearance, doubt)


class Segmenter(BaseEstimator):
    """A per-image stage from image to mask. It sees no label, so its output is cached.

    A subclass writes `segment`. One that tells touching objects apart writes `find` too.
    """

    def segment(self, image: np.ndarray) -> np.ndarray:
        """Return the mask of one image; both are in the standard form of `morphotex.pixels`."""
        raise NotImplementedError

    def find(self, image: np.ndarray) -> Segmentation:
        """Return the mask and the numbered objects from one pass; by default they are its components."""
        mask = self.segment(image)
        nuclei = mask == Region.NUCLEUS
        nuclear = getattr(self, "finds_nuclei", False) or nuclei.any()
        return Segmentation(mask, components(nuclei if nuclear else foreground(mask))[0])

    def instances(self, image: np.ndarray) -> np.ndarray:
        """Return the ``int32`` label image: the nuclei if it finds nuclei, else the objects, from 1."""
        return self.find(image).instances
