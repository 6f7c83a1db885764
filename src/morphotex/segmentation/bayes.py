"""A Bayesian classifier of pixel colours (Taher et al. 2012)."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from morphotex.parameters import NonNegative, Positive, Share
from morphotex.pixels import Region, foreground, to_bytes, to_rgb
from morphotex.segmentation.colour import ColourSpace, channels
from morphotex.segmentation.morphology import Keep, fill_holes, keep_objects
from morphotex.segmentation.trained import TrainedSegmenter


@dataclass(kw_only=True, eq=False, repr=False)
class BayesSegmenter(TrainedSegmenter):
    """Give each pixel the region of least risk, from joint colour histograms of the training masks' regions.

    A pixel is sputum when p(x | sputum) / p(x | background) > λ p(background) / p(sputum). With nucleus and
    cytoplasm, it takes the more probable. A colour that training never showed is background.

    Parameters
    ----------
    bins : int
        For each channel.
    loss_ratio : float
        λ, the loss for calling background sputum over the loss for missing sputum. Raising it shrinks masks.
    clean : bool
        Drop objects under ``min_area`` of the image, ``keep`` some of the rest, and fill holes.
    """

    colour_space: ColourSpace = "rgb"
    bins: Annotated[int, Field(ge=2, le=64)] = 32
    loss_ratio: Positive = 1.0
    pseudo_count: NonNegative = 1.0
    clean: bool = True
    keep: Keep = "all"
    min_area: Share = 0.0003

    def examples(self, image: np.ndarray, mask: np.ndarray, images: int) -> np.ndarray:
        """Return a (region × bins³ + colour bin, count) row for each pair that occurs."""
        pairs = mask.ravel() * np.int64(self.bins**3) + self._bins(image)
        counts = np.bincount(pairs[mask.ravel() != Region.IGNORE])
        return np.column_stack([np.flatnonzero(counts), counts[counts > 0]]).astype(np.int32)

    def learn(self, examples: np.ndarray) -> Self:
        """Work out ``regions_``, the region of each colour bin."""
        counts = np.bincount(examples[:, 0], examples[:, 1], len(Region) * self.bins**3).reshape(
            len(Region), -1
        )
        pixels = counts.sum(axis=1, keepdims=True)
        cells = self.bins ** (1 if self.colour_space == "grey" else 3)
        joint = pixels * (counts + self.pseudo_count) / np.maximum(pixels + self.pseudo_count * cells, 1)
        is_object = joint[1:].sum(axis=0) > self.loss_ratio * joint[Region.BACKGROUND]
        self.regions_ = np.where(is_object & counts.any(axis=0), joint[1:].argmax(axis=0) + 1, 0).astype(
            np.uint8
        )
        return self

    def segment(self, image: np.ndarray) -> np.ndarray:
        """Return a mask with the regions of the training masks."""
        self._require_fitted()
        mask = self.regions_[self._bins(image)].reshape(image.shape[:2])
        if not self.clean:
            return mask
        least = self.min_area * mask.size
        cells = fill_holes(keep_objects(foreground(mask), self.keep, least))
        nuclei = fill_holes(keep_objects(cells & (mask == Region.NUCLEUS), "all", least))
        return np.where(cells, np.uint8(1) + nuclei, np.where(mask == Region.DEBRIS, mask, 0))

    def _bins(self, image: np.ndarray) -> np.ndarray:
        levels = channels(to_rgb(to_bytes(image)), self.colour_space).astype(np.int32) * self.bins // 256
        return levels @ self.bins ** np.arange(levels.shape[1], dtype=np.int32)
