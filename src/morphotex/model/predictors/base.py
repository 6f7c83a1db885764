"""The part of a model that differs between tasks."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Protocol, Self, runtime_checkable

import numpy as np

from morphotex.config.catalog import Catalog
from morphotex.config.recipe import IMAGE_GROUPS, Recipe
from morphotex.data.dataset import Dataset
from morphotex.data.targets import Target
from morphotex.extraction.extractor import Extractor
from morphotex.extraction.features import Features
from morphotex.extraction.lazy_images import LazyImages
from morphotex.extraction.pipeline import OpenImage, describe
from morphotex.image import LabelMap
from morphotex.model.feature_novelty import FeatureNovelty
from morphotex.model.feature_pipeline import FeaturePipeline
from morphotex.model.prediction import Prediction, doubted


class Predictor:
    """Fits the learned stages of ``recipe``, and answers. Only what it learned is saved."""

    #: Whether it writes `locate`, and so can stand in front of another model as ``segment=model``.
    locates: ClassVar[bool] = False
    #: The labels that it chooses from.
    classes_: Sequence[str] = ()
    #: Set by `learn_novelty`, if it can judge an image by its own features.
    novelty_: FeatureNovelty | None = None

    def __init__(self, recipe: Recipe, catalog: Catalog) -> None:
        self.recipe = recipe
        self.catalog = catalog

    @classmethod
    def inputs(cls, extractor: Extractor, dataset: Dataset, recipe: Recipe) -> Features | LazyImages:
        """Return what it learns from, for every sample."""
        return LazyImages.of(extractor, dataset, recipe)

    def prepare(self, extractor: Extractor, dataset: Dataset) -> None:
        """Do the per-image work of training, raising `UnusableImagesError` for the samples that fail."""
        self.inputs(extractor, dataset, self.recipe)

    def reads_images(self) -> bool:
        """Say whether a fold needs pixels, and not only what `prepare` computed."""
        return True

    def fit(self, inputs: Any, target: Target, groups: np.ndarray) -> Self:
        """Learn from some rows of `inputs`."""
        raise NotImplementedError

    def expect(self, population: Target) -> None:
        """Take the population that a fold's model is scored on, which all the folds share."""

    def learn_novelty(self, inputs: Any, target: Target, groups: np.ndarray) -> None:
        """Learn, after the final `fit`, which inputs are unlike these."""

    def observe(self, image: OpenImage) -> Any:
        """Do the work that needs one new image's pixels. Raise `ImageError` if it cannot be used."""
        raise NotImplementedError

    def predict(self, observed: Sequence[Any]) -> list[Prediction]:
        """Turn a batch of what `observe` gave into predictions; the model fills in their names."""
        return list(observed)

    def doubts(self, observed: Sequence[Any], answers: Sequence[Prediction]) -> list[str | None]:
        """Return why ``novelty_`` finds each of a batch unfamiliar, or ``None`` where it does not."""
        return [None] * len(observed)

    def locate(self, image: OpenImage) -> LabelMap:
        """Return what it finds in an image, as the mask that another model's descriptors will measure."""
        raise NotImplementedError

    def draw(self, image: np.ndarray, prediction: Prediction) -> np.ndarray:
        """Return an image with what was found in it."""
        return image

    def selected_features(self) -> list[str]:
        """Return the names of the features that a selector chose; none when all are used."""
        return []

    def keeps_rows(self) -> bool:
        """Say whether the features of single training samples can be read from it."""
        return False

    def summary(self) -> dict[str, float]:
        """Return the numbers that a run records of the fitted model."""
        return {}

    def rules(self) -> list[str]:
        """Return the model as rules that a person can read, if it is a rule model."""
        return []


class FeaturePredictor(Predictor):
    """Learns from `Features`. A subclass writes `fit`, which sets ``pipeline_``, and `predict_encoded`.

    What it observes of a sample is a list of outputs, as in `Features`, and any doubt about its mask.
    """

    pipeline_: FeaturePipeline

    @classmethod
    def inputs(cls, extractor: Extractor, dataset: Dataset, recipe: Recipe) -> Features:
        return extractor.extract(dataset, recipe)

    def reads_images(self) -> bool:
        return self.recipe.only(IMAGE_GROUPS).is_searchable

    def observe(self, image: OpenImage) -> tuple[list[np.ndarray], str | None]:
        return [
            describe(each, image.segmented()) for each in image.pipeline.descriptors.values()
        ], image.mask_doubt()

    def predict(self, observed: Sequence[tuple[list[np.ndarray], str | None]]) -> list[Prediction]:
        outputs, doubts = zip(*observed, strict=True)
        X = self.pipeline_.transform(Features.stacked(outputs, self.pipeline_.learned_))
        return list(map(doubted, self.predict_encoded(X), doubts))

    def predict_encoded(self, X: np.ndarray) -> list[Prediction]:
        """Answer for what ``pipeline_`` gave."""
        raise NotImplementedError

    def selected_features(self) -> list[str]:
        return self.pipeline_.selected_


@runtime_checkable
class Explainable(Protocol):
    """A `FeaturePredictor` that gives probabilities, and can name the training rows most like a sample."""

    def nearest(self, outputs: Sequence[np.ndarray]) -> Iterator[tuple[int, float]]: ...
