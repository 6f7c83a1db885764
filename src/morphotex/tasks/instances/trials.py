"""A search's score of the chain, which repeats nothing that a trial's parameters do not touch."""

from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np

from morphotex.detection.objects import Objects, paired
from morphotex.extraction.lazy_images import LazyImages
from morphotex.extraction.memory import MemoryCache
from morphotex.extraction.objects import examples, in_source, true_objects
from morphotex.extraction.pipeline import OpenImage
from morphotex.model.predictors.instances import ObjectPredictor
from morphotex.model.predictors.reference_masks import by_content

#: Objects are sought in at most so many held-out images, and in no more once they have so many pixels.
_TRIAL_IMAGES, _TRIAL_PIXELS = 32, 2**21


def trial_score(
    predictor: ObjectPredictor, train: LazyImages, test: LazyImages, memory: MemoryCache
) -> float:
    """Return the finder's F1 times the classifier's accuracy on true objects, about the chain's F1."""
    recipe = predictor.recipe
    finding = recipe.key("preprocess", "segment", "detector")
    score: float = memory.remember(finding, partial(_detection_f1, predictor, train, test, memory))
    if recipe.chain("classifier"):
        classifying = recipe.key("preprocess", "descriptor", "select", "classifier")
        score *= memory.remember(classifying, partial(_accuracy, predictor, train, test))
    return score


def _accuracy(predictor: ObjectPredictor, train: LazyImages, test: LazyImages) -> float:
    features, classes, _ = examples(test).of(test)
    return (
        float(np.mean(predictor.fit_classifier(train).classify(features)[0] == classes))
        if len(classes)
        else 1
    )


def _detection_f1(
    predictor: ObjectPredictor, train: LazyImages, test: LazyImages, memory: MemoryCache
) -> float:
    # A network's thresholds change neither its training nor its maps.
    later = getattr(train.pipeline.segmenter, "post_processing", ())
    recipe = predictor.recipe
    early = [stage.given(**dict.fromkeys(later)) for stage in recipe.chain("segment")]
    key = "fitted", recipe.with_chain("segment", early).key("preprocess", "segment", "detector")
    fitted = memory.remember(key, lambda: copy(predictor).fit_finder(train))
    test = by_content(replace(test, recipe=fitted.recipe if not later else recipe))[:_TRIAL_IMAGES]

    def find(row: int, image: OpenImage) -> Objects:
        if not later:
            return fitted.finder_.find(image)
        trained, prepared = fitted.finder_.trained_, image.filtered()
        maps = memory.remember((key, row), partial(trained.maps, prepared.image))
        trained = copy(trained).set_params(
            **{name: getattr(image.pipeline.segmenter, name) for name in later}
        )
        return in_source(prepared, trained.instances_of(maps, prepared.image.shape[:2]))

    pairs = objects = pixels = 0
    for row, image in zip(test.rows, test, strict=True):
        true = true_objects(image, test.dataset.samples[row])[0]
        found = paired(find(row, image), true)
        pairs, objects = pairs + len(found.true), objects + len(true) + int(found.counted.sum())
        if (pixels := pixels + image.pixels.shape[0] * image.pixels.shape[1]) > _TRIAL_PIXELS:
            break
    return 2 * pairs / objects if objects else 1.0
