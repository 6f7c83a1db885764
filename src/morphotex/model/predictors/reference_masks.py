"""What reference masks say of a segmenter's settings, with no work repeated between trials or folds."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from morphotex.config.recipe import Recipe
from morphotex.extraction.lazy_images import LazyImages
from morphotex.extraction.open_image import OpenImage
from morphotex.filters.geometry import resized_mask
from morphotex.masks.legend import has_nuclei
from morphotex.segmentation.clusters import ClusterSegmenter
from morphotex.segmentation.reference import CELL, NUCLEUS, Regions, dice, overlap, suited_settings, survey

#: Settings are scored on at most this many images, and on fewer if they are large.
_TRIAL_IMAGES, _TRIAL_PIXELS = 32, 2**21


def pair(image: OpenImage) -> tuple[np.ndarray, np.ndarray]:
    """Return a filtered image and its reference mask."""
    prepared = image.filtered()
    assert prepared.mask is not None, "The task admits only samples with masks."
    return prepared.image, prepared.mask


def surveys(images: LazyImages) -> np.ndarray:
    """Return the `survey` of each reference mask."""
    return replace(images, recipe=images.recipe.only(["preprocess"])).measured("Reading masks", _survey)


def suited(images: LazyImages) -> Recipe:
    """Return the recipe with the parameters that were left open, such as the polarity, set from the masks."""
    (stage,), settings = images.recipe.chain("segment"), suited_settings(surveys(images))
    unset = {name: value for name, value in settings.items() if stage.params.get(name, 0) in (None, "auto")}
    return images.recipe.with_chain("segment", [stage.given(**unset)])


def by_content(images: LazyImages) -> LazyImages:
    """Sort by hash, so that the first few are the same in every search that may use them."""
    return images[np.argsort([images.dataset.samples[row].digest for row in images.rows], kind="stable")]


def trial_rows(images: LazyImages) -> np.ndarray:
    """Return the rows of the few images on which settings are scored."""
    first = by_content(images)[:_TRIAL_IMAGES]
    return first.rows[np.cumsum(np.minimum(surveys(first)[:, 3], 512) ** 2) <= _TRIAL_PIXELS]


def best_regions(images: LazyImages) -> tuple[Regions, np.ndarray]:
    """Return which of a segmenter's regions stand for the references' nuclei or objects, and each Dice.

    For `RefinedKMeans` they are those of its clusters alone.
    """
    remember, key = images.extractor.memory.remember, (images.dataset.images_key, images.pipeline.cache_key())
    overlaps = np.array([remember((key, row), partial(_overlap, images, row)) for row in trial_rows(images)])
    shows_nuclei = has_nuclei(images.dataset.decoding.mask_legend)
    options = [NUCLEUS] if overlaps[:, NUCLEUS].any() else []
    options += [] if options and shows_nuclei else [CELL]
    scores = [dice(overlaps, found, NUCLEUS if shows_nuclei else CELL) for found in options]
    return max(zip(options, scores, strict=True), key=lambda option: option[1].mean())


def _survey(image: OpenImage) -> np.ndarray:
    return survey(*pair(image))


def _overlap(images: LazyImages, row: int) -> np.ndarray:
    segmenter: Any = images.pipeline.segmenter
    dataset, remember = images.dataset, images.extractor.memory.remember
    key = (dataset.images_key, dataset.decoding, images.recipe.seed, images.recipe.key("preprocess"), row)
    if not isinstance(segmenter, ClusterSegmenter):
        image, reference = remember(key, lambda: pair(images.open(row)))
        return overlap(segmenter.segment(image), reference)

    def shrunk() -> tuple[np.ndarray, np.ndarray]:
        image, reference = pair(images.open(row))
        return (small := segmenter.shrunk(image)), resized_mask(reference, *small.shape[:2])

    image, reference = remember((key, segmenter.max_side), shrunk)
    clustering = [item for item in vars(segmenter).items() if item[0] not in segmenter.finishing_parameters]
    layers = remember((key, type(segmenter), *clustering), lambda: segmenter.layers(image))
    return overlap(segmenter.regions(layers), reference)
