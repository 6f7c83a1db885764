"""A segmenter whose masks are in the terms of the reference masks that it was trained with."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from morphotex.data.dataset import Dataset
from morphotex.data.targets import Target
from morphotex.errors import ConfigError, InputError
from morphotex.extraction.extractor import Extractor
from morphotex.extraction.lazy_images import LazyImages
from morphotex.extraction.open_image import OpenImage
from morphotex.extraction.pipeline import PinnedModel
from morphotex.image import LabelMap
from morphotex.masks.legend import has_nuclei
from morphotex.model.prediction import Prediction
from morphotex.model.predictors.base import Predictor
from morphotex.model.predictors.reference_masks import best_regions, by_content, pair, suited, surveys
from morphotex.pixels import Region
from morphotex.segmentation.morphology import components
from morphotex.segmentation.overlay import overlay
from morphotex.segmentation.plausibility import doubt
from morphotex.segmentation.reference import CELL, NUCLEUS
from morphotex.segmentation.trained import TrainedSegmenter

#: A trained segmenter learns from at most this many images.
_LEARNED_IMAGES = 1000


class MaskPredictor(Predictor):
    """Gives a mask, and flags one that is implausible.

    Attributes
    ----------
    trained_ : TrainedSegmenter or None
        ``None`` when the recipe's segmenter learns nothing.
    object_regions_ : list of int or None
        For masks of one kind of object, the segmenter's regions that make it up. ``None`` keeps nucleus and
        cytoplasm apart.
    usual_ : list of float or None
        The least and greatest share of an image that the training masks' innermost objects took.
    """

    locates = True

    def prepare(self, extractor: Extractor, dataset: Dataset) -> None:
        images = LazyImages.of(extractor, dataset, self.recipe)
        if isinstance(images.pipeline.segmenter, PinnedModel | None):
            raise ConfigError(
                "task=segment needs a segmenter to train, such as segment=kmeans. "
                "To score a saved one, use `morphotex evaluate`."
            )
        if not surveys(images)[:, 0].any():
            raise InputError(f"Every mask of '{dataset.root}' is empty. Check --masks and their colours.")

    def fit(self, inputs: LazyImages, target: Target, groups: np.ndarray) -> Self:
        self.recipe, shares = suited(inputs), surveys(inputs)[:, 0]
        images, shows_nuclei = (
            replace(inputs, recipe=self.recipe),
            has_nuclei(inputs.dataset.decoding.mask_legend),
        )
        self.trained_, found = None, NUCLEUS if shows_nuclei else CELL
        if isinstance(segmenter := images.pipeline.segmenter, TrainedSegmenter):
            step = partial(_examples, min(len(images.dataset), _LEARNED_IMAGES))
            examples = by_content(images)[:_LEARNED_IMAGES].map("Sampling pixels", step)
            self.trained_ = segmenter.learn(np.concatenate(examples))
        else:
            found = best_regions(images)[0]
        self.object_regions_ = None if shows_nuclei and found == NUCLEUS else list(found)
        self.usual_ = [float(shares[shares > 0].min()), float(shares.max())] if shares.any() else None
        return self

    def observe(self, image: OpenImage) -> Prediction:
        prepared, nuclear = image.filtered(), self.object_regions_ is None
        mask = (self.trained_ or image.pipeline.segmenter).segment(prepared.image)
        if self.object_regions_ is not None:
            mask = np.isin(np.arange(len(Region)), self.object_regions_).astype(np.uint8).take(mask)
        message = doubt(prepared.image, mask, nuclear, self.usual_)
        mask = prepared.mask_in_source(mask)
        found = mask == (Region.NUCLEUS if nuclear else Region.OBJECT)
        return Prediction(
            status="unfamiliar" if message else "ok",
            message=message,
            label_map=LabelMap.of_regions(mask, cells=nuclear),
            details={"nuclei" if nuclear else "objects": len(components(found)[1]), "area": int(found.sum())},
        )

    def locate(self, image: OpenImage) -> Any:
        return self.observe(image).label_map

    def draw(self, image: np.ndarray, prediction: Prediction) -> np.ndarray:
        return image if prediction.mask is None else overlay(image, prediction.mask)


def _examples(count: int, image: OpenImage) -> np.ndarray:
    return image.pipeline.segmenter.examples(*pair(image), count)
