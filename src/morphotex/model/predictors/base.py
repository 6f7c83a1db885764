"""The part of a model that differs between tasks."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from morphotex.config.catalog import Catalog
from morphotex.config.recipe import Recipe
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.targets import Target
from morphotex.extraction.extractor import Extractor
from morphotex.extraction.features import Features
from morphotex.extraction.lazy_images import LazyImages
from morphotex.extraction.open_image import OpenImage
from morphotex.image import LabelMap
from morphotex.model.feature_novelty import FeatureNovelty
from morphotex.model.prediction import Prediction
from morphotex.segmentation.polygons import Outline

#: The input of `Predictor.alone` that is a baseline, and no part of the model.
SIZE = "size"


class Predictor:
    """Fits the learned stages of ``recipe``, and answers. Only what it learned is saved."""

    #: Whether it writes `locate`, and so can stand in front of another model as ``segment=model``.
    locates: ClassVar[bool] = False
    #: Whether it counts objects. A case's answer is then the sum of its images', however it was trained.
    adds_up: ClassVar[bool] = False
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

    def doubted_inputs(self, images: LazyImages) -> Finding | None:
        """Report the training images whose per-image stages seem to have gone wrong."""

    def learn_novelty(self, inputs: Any, target: Target, groups: np.ndarray) -> None:
        """Learn, after the final `fit`, which inputs are unlike these."""

    def observe(self, image: OpenImage) -> Any:
        """Do the work that needs one new image's pixels. Raise `ImageError` if it cannot be used."""
        raise NotImplementedError

    def combined(self, observed: Sequence[Any], covariates: np.ndarray | None) -> Any:
        """Join what `observe` gave for a sample's images, and its values of any columns."""
        return observed[0]

    def features(self, observed: Sequence[Any]) -> Any:
        """Return what was observed of some samples in the form of `inputs`, if it can be."""

    def influences(self, inputs: Any) -> Iterator[list[tuple[int, float]]]:
        """Yield for each case its images' numbers with their effect on its answer, the greatest first."""
        return iter(())

    def alone(self, train: tuple[Any, Target, np.ndarray], inputs: Any) -> dict[str, tuple["Predictor", Any]]:
        """After `fit` on ``train``, return a predictor of each kind of input alone, with its ``inputs``."""
        return {}

    def predict(self, observed: Sequence[Any]) -> list[Prediction]:
        """Turn a batch of what `combined` gave into predictions; the model fills in their names."""
        return list(observed)

    def doubts(self, observed: Sequence[Any], answers: Sequence[Prediction]) -> list[str | None]:
        """Return why ``novelty_`` finds each of a batch unfamiliar, or ``None`` where it does not."""
        return [None] * len(observed)

    def agree(self, first: Prediction, second: Prediction) -> bool:
        """Say whether two answers amount to the same."""
        return first.predicted == second.predicted

    def locate(self, image: OpenImage) -> LabelMap:
        """Return what it finds in an image, as the mask that another model's descriptors will measure."""
        raise NotImplementedError

    def outlines(self, prediction: Prediction) -> list[Outline]:
        """If it ``adds_up``, return the objects of an image's answer, in the colours of their classes."""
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
