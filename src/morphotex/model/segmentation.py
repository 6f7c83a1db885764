"""The head of a segmentation model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from morphotex.model.head import Head
from morphotex.model.imaging import Imaging
from morphotex.model.prediction import Prediction
from morphotex.model.scene import Scene
from morphotex.model.source import Source
from morphotex.pixels import Region
from morphotex.segmentation.morphology import components
from morphotex.segmentation.plausibility import doubt


@dataclass(eq=False, repr=False)
class SegmenterHead(Head):
    """Gives a mask in the terms of the training masks, and flags one that is implausible.

    Parameters
    ----------
    trained : TrainedSegmenter or None
        ``None`` when the recipe's segmenter learns nothing.
    object_regions : list of int or None
        For masks of one kind of object, the segmenter's regions that make it up. ``None`` keeps nucleus and
        cytoplasm apart.
    usual : list of float or None
        The least and greatest share of an image that the training masks' innermost objects took.
    """

    trained: Any = None
    object_regions: list[int] | None = None
    usual: list[float] | None = None

    @property
    def nuclear(self) -> bool:
        return self.object_regions is None

    def observe(self, imaging: Imaging, source: Source) -> Prediction:
        scene = imaging.prepared(replace(source, mask=None))
        segmenter: Any = self.trained or imaging.segmenter
        mask = segmenter.segment(scene.image)
        if self.object_regions is not None:
            mask = np.isin(np.arange(len(Region)), self.object_regions).astype(np.uint8).take(mask)
        message = doubt(scene.image, mask, self.nuclear, self.usual)
        mask = scene.mask_in_source(mask)
        found = mask == (Region.NUCLEUS if self.nuclear else Region.OBJECT)
        count = {"nuclei" if self.nuclear else "objects": len(components(found)[1])}
        details = count | {"area": int(np.count_nonzero(found))}
        return Prediction(
            status="unfamiliar" if message else "ok", message=message, mask=mask, details=details
        )

    def answer(self, observed: Sequence[Prediction]) -> list[Prediction]:
        return list(observed)

    def found(self, prediction: Prediction, shape: tuple[int, int]) -> np.ndarray:
        assert prediction.mask is not None
        return prediction.mask


def scene_doubt(imaging: Imaging, scene: Scene) -> str | None:
    """Return what is implausible about the mask that a recipe's segmenter gave, if it has one."""
    if imaging.segmenter is None or scene.mask is None:
        return None
    return doubt(scene.image, scene.mask, finds_nuclei(imaging, scene.mask))


def finds_nuclei(imaging: Imaging, mask: np.ndarray) -> bool:
    """Say whether a mask's objects are cells, which should have nuclei."""
    return getattr(imaging.segmenter, "finds_nuclei", False) or bool((mask == Region.NUCLEUS).any())
