"""A search's score of the chain, which repeats nothing that a trial's parameters do not touch."""

from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from morphotex.detection.objects import Objects, paired
from morphotex.extraction.lazy_images import LazyImages
from morphotex.extraction.memory import MemoryCache
from morphotex.extraction.objects import examples, in_source, true_outlines
from morphotex.extraction.open_image import OpenImage
from morphotex.model.predictors.instances import ObjectPredictor
from morphotex.model.predictors.reference_masks import trial_rows

#: A larger field is segmented in tiles in every trial, since its maps would take too much memory.
_MAPPED_PIXELS = 2**23


def fitted_finder(predictor: ObjectPredictor, train: LazyImages, memory: MemoryCache) -> ObjectPredictor:
    """Return a predictor with its finder fitted, which trials share if they train the same one."""
    recipe = predictor.recipe
    trained = [stage.given(**dict.fromkeys(_post_processing(train))) for stage in recipe.chain("segment")]
    key = "finder", recipe.with_chain("segment", trained).key("preprocess", "segment", "detector")
    fitted: ObjectPredictor = memory.remember(key, partial(copy(predictor).fit_finder, train))
    return fitted


def trial_score(
    predictor: ObjectPredictor, train: LazyImages, test: LazyImages, memory: MemoryCache
) -> np.ndarray:
    """Return the segmenter's F1 times the classifier's accuracy on true outlines, about the chain's F1."""
    recipe, fitted = predictor.recipe, fitted_finder(predictor, train, memory)
    score: np.ndarray = memory.remember(
        recipe.key("preprocess", "segment"), partial(_f1, fitted, test, memory)
    )
    if recipe.chain("classifier"):
        predictor.finder_ = fitted.finder_
        classifying = recipe.key("preprocess", "descriptor", "select", "classifier")
        score = score * memory.remember(classifying, partial(_accuracy, predictor, train, test))
    return score


def f1_parts(right: ArrayLike, objects: ArrayLike) -> np.ndarray:
    """Return each sample's part of the pooled F1: their mean is the F1, and their spread gives its error.

    ``objects`` counts the found and the true ones together.
    """
    right, objects = np.asarray(right, float), np.asarray(objects, float)
    if not objects.any():
        return np.ones(len(objects))
    f1 = 2 * right.sum() / objects.sum()
    return f1 + (2 * right - f1 * objects) / objects.mean()


def _post_processing(images: LazyImages) -> dict[str, Any]:
    """Return the segmenter's parameters that change neither its training nor its maps."""
    segmenter = images.pipeline.segmenter
    return {name: getattr(segmenter, name) for name in getattr(segmenter, "post_processing", ())}


def _accuracy(predictor: ObjectPredictor, train: LazyImages, test: LazyImages) -> float:
    features, classes, _ = examples(test).of(test)
    calls = predictor.fit_classifier(train).classify(features)[0]
    return float(np.mean(calls == classes)) if len(classes) else 1


def _f1(fitted: Any, test: LazyImages, memory: MemoryCache) -> np.ndarray:
    settings, maps = _post_processing(test), memory.remember(("maps", id(fitted)), dict)

    def find(image: OpenImage) -> Objects:
        trained, prepared = copy(fitted.finder_.trained_).set_params(**settings), image.filtered()
        if np.prod(prepared.image.shape[:2]) > _MAPPED_PIXELS:
            return in_source(prepared, trained.instances(prepared.image))
        if image.ref.key not in maps:
            maps[image.ref.key] = trained.maps(prepared.image)
        return in_source(prepared, trained.instances_of(maps[image.ref.key], prepared.image.shape[:2]))

    right, objects = [], []
    for image in replace(test, recipe=fitted.recipe, rows=trial_rows(test)):
        pairs = paired((find if settings else fitted.finder_.find)(image), true := true_outlines(image))
        right.append(len(pairs.true))
        objects.append(len(true) + pairs.counted.sum())
    return f1_parts(right, objects)
