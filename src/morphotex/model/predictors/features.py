"""What the predictors that learn from features share: the pipeline, cases, and columns beside the images."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import ClassVar, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np

from morphotex.config.recipe import IMAGE_GROUPS, Recipe, Stage
from morphotex.data.dataset import Dataset, Table
from morphotex.data.findings import Finding
from morphotex.data.targets import Target
from morphotex.errors import count
from morphotex.extraction.extractor import Extractor
from morphotex.extraction.features import Features
from morphotex.extraction.lazy_images import LazyImages
from morphotex.extraction.mask_checks import implausible_masks
from morphotex.extraction.open_image import OpenImage, describing
from morphotex.learners.balance import even_sample
from morphotex.learners.base import HeldOut
from morphotex.model.cases import shared_doubt
from morphotex.model.feature_novelty import MOST_ROWS, FeatureNovelty
from morphotex.model.feature_pipeline import FeaturePipeline
from morphotex.model.fusion import fusion_weights
from morphotex.model.prediction import Prediction, doubted
from morphotex.model.predictors.base import SIZE, Predictor

#: A large case's images are left out in this many parts, and those of the parts that mattered most again.
_PARTS, _KEPT_PARTS = 24, 6
UNLIKE = "Do not rely on this answer. What the model measures in it is unlike the training images"
_SIZE_TOLERANCE = 2


class Observed(NamedTuple):
    """One sample: the outputs of each of its images, as in `Features`, and any doubt about their masks."""

    images: list[list[np.ndarray]]
    doubt: str | None = None
    covariates: np.ndarray | None = None


class FeaturePredictor(Predictor):
    """Turns `Features` into scores, a row for each sample, and those into answers.

    Columns beside the images get a predictor of their own, whose scores are fused with those of the images.
    Joined to thousands of image features, a few columns would hardly count.
    """

    #: The group and option of the estimator that learns from such columns. It must keep no rows.
    for_columns: ClassVar[tuple[str, str]]

    pipeline_: FeaturePipeline
    covariate_model_: Self | None = None
    #: The weights of the images and of the columns.
    fusion_: np.ndarray

    def fit_estimator(self, inputs: Features, target: Target, groups: np.ndarray) -> HeldOut:
        """Set ``pipeline_`` and fit the estimator. Return the scores of rows that were held out."""
        raise NotImplementedError

    def estimate(self, X: np.ndarray) -> np.ndarray:
        """Return the estimator's scores for what ``pipeline_`` gave."""
        raise NotImplementedError

    def calibrate(self, scores: np.ndarray, truth: Target, target: Target, groups: np.ndarray) -> None:
        """Learn how scores become answers, from held-out ones and their ``truth``, a part of ``target``."""
        raise NotImplementedError

    def answers(self, X: np.ndarray, scores: np.ndarray) -> list[Prediction]:
        """Answer for what ``pipeline_`` gave, with its final scores."""
        raise NotImplementedError

    def fused(self, weights: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Join two sets of scores. Weights of 1 take them as independent, and one of 0 leaves a set out."""
        raise NotImplementedError

    def losses(self, scores: np.ndarray, truth: Target) -> np.ndarray:
        """Return each sample's negative log likelihood, times its weight."""
        raise NotImplementedError

    def merits(self, scores: np.ndarray, truth: Target) -> np.ndarray:
        """Return how good each sample's scores are, in units that a reader knows."""
        raise NotImplementedError

    def support(self, scores: np.ndarray) -> np.ndarray:
        """Return how strongly each row of scores speaks for the answer that the first row gives."""
        raise NotImplementedError

    @classmethod
    def inputs(cls, extractor: Extractor, dataset: Dataset, recipe: Recipe) -> Features:
        return extractor.extract(dataset, recipe)

    def prepare(self, extractor: Extractor, dataset: Dataset) -> None:
        self.catalog.stage_class(*self.for_columns)  # A worker on another machine cannot look it up.
        super().prepare(extractor, dataset)

    def reads_images(self) -> bool:
        return self.recipe.only(IMAGE_GROUPS).is_searchable

    def doubted_inputs(self, images: LazyImages) -> Finding | None:
        return implausible_masks(images)

    def fit(self, inputs: Features, target: Target, groups: np.ndarray) -> Self:
        scores, rows = self._held_out = self.fit_estimator(inputs, target, groups)
        self.calibrate(scores, target[rows], target, groups[rows])
        if inputs.covariates:
            self._images_alone = copy(self)
            self.covariate_model_ = self._for_columns().fit(inputs.only_covariates(), target, groups)
            others, their_rows = self.covariate_model_._held_out
            rows, own, theirs = np.intersect1d(rows, their_rows, return_indices=True)
            both, truth = (scores[own], others[theirs]), target[rows]
            self.fusion_ = fusion_weights(lambda w: self.losses(self.fused(w, *both), truth), groups[rows])
            self._held_out = self.fused(self.fusion_, *both), rows
            self.calibrate(self._held_out[0], truth, target, groups[rows])
        return self

    def alone(
        self, train: tuple[Features, Target, np.ndarray], inputs: Features
    ) -> dict[str, tuple[Predictor, Features]]:
        parts: dict[str, tuple[Predictor, Features]] = {}
        if self.covariate_model_ is not None:
            parts["images"] = self._images_alone, inputs
            parts["columns"] = self.covariate_model_, inputs.only_covariates()
        known, sizes = train[0].only_size(), inputs.only_size()
        if known and sizes:
            parts[SIZE] = self._for_columns().fit(known, *train[1:]), sizes
        return parts

    def _for_columns(self) -> Self:
        group, option = self.for_columns
        return type(self)(self.recipe.only(()).with_chain(group, [Stage(name=option)]), self.catalog)

    def scores(self, features: Features) -> np.ndarray:
        """Return the final scores of some samples."""
        return self.scores_of(self.pipeline_.transform(features), features.covariate_values())

    def scores_of(self, X: np.ndarray, covariates: np.ndarray | None) -> np.ndarray:
        """Do the same for what ``pipeline_`` gave, and the values of any columns."""
        if (other := self.covariate_model_) is None:
            return self.estimate(X)
        assert covariates is not None
        return self.fused(self.fusion_, self.estimate(X), other.estimate(other.pipeline_.encoded(covariates)))

    def learn_familiar(
        self, inputs: Features, y: np.ndarray, groups: np.ndarray, chances: Callable[[np.ndarray], np.ndarray]
    ) -> None:
        """Set ``novelty_``, given each sample's class ``y`` and the classes' ``chances`` under any scores."""
        if not inputs.descriptors:  # The model judges a table's rows by their values.
            return
        pipeline, (scores, rows), seed = self.pipeline_, self._held_out, self.recipe.seed
        some = even_sample(y[rows], MOST_ROWS, seed)
        rows, columns = rows[some], pipeline.columns(inputs)
        columns = columns if pipeline.support_ is None else [columns[n] for n in pipeline.support_]
        X = pipeline.chosen(pipeline.matrix(inputs[rows]))
        self.novelty_ = FeatureNovelty.learn(X, columns, y[rows], groups[rows], chances(scores[some]), seed)

    def unfamiliar(self, observed: Sequence[Observed], chances: np.ndarray) -> np.ndarray:
        """Say which samples ``novelty_`` flags, given their chances of each class."""
        assert self.novelty_
        X = self.pipeline_.chosen(self.pipeline_.matrix(self.features(observed)))
        return self.novelty_.flags(X, chances)

    def observe(self, image: OpenImage) -> Observed:
        outputs = [describing(each, image) for each in image.pipeline.descriptors.values()]
        return Observed([outputs], image.mask_doubt())

    def combined(self, observed: Sequence[Observed], covariates: np.ndarray | None) -> Observed:
        images = [outputs for each in observed for outputs in each.images]
        doubt = shared_doubt([each.doubt for each in observed])
        if self.pipeline_.pool_:
            least, most = self.pipeline_.case_sizes_
            # The more images there are, the further out their extremes lie.
            if not least / _SIZE_TOLERANCE <= len(images) <= most * _SIZE_TOLERANCE:
                had = least if least == most else f"{least} to {most}"
                has = count(len(images), "image")
                doubt = f"Do not rely on this answer. It has {has}, and the training cases had {had}."
        return Observed(images, doubt, covariates)

    def features(self, observed: Sequence[Observed]) -> Features:
        """Gather what was observed of some samples."""
        stacked = Features.stacked(
            [image for each in observed for image in each.images], self.pipeline_.learned_
        )
        values = None if self.covariate_model_ is None else np.array([each.covariates for each in observed])
        cases = stacked.by_case([len(each.images) for each in observed]) if self.pipeline_.pool_ else stacked
        return replace(cases, covariates=None if values is None else Table(values, ()))

    def predict(self, observed: Sequence[Observed]) -> list[Prediction]:
        X = self.pipeline_.transform(features := self.features(observed))
        answers = self.answers(X, self.scores_of(X, features.covariate_values()))
        return [doubted(answer, each.doubt) for answer, each in zip(answers, observed, strict=True)]

    def influences(self, inputs: Features) -> Iterator[list[tuple[int, float]]]:
        covariates = inputs.covariate_values()
        for place, images in enumerate(inputs.cases(self.pipeline_.learned_)):
            yield self._influences(images, None if covariates is None else covariates[place])

    def _influences(self, images: np.ndarray, covariates: np.ndarray | None) -> list[tuple[int, float]]:
        """Return how far the support for a case's answer falls without each of its weightiest images."""
        if len(images) == 1:
            return [(0, np.nan)]
        candidates, pool = np.arange(len(images)), self.pipeline_.pool_.pool
        while True:
            parts = np.array_split(candidates, min(len(candidates), _PARTS))
            X = np.array([pool(images), *(pool(np.delete(images, part, axis=0)) for part in parts)])
            repeated = None if covariates is None else np.tile(covariates, (len(X), 1))
            whole, *without = self.support(self.scores_of(self.pipeline_.encoded(X), repeated))
            order = np.argsort(without, kind="stable")
            if len(parts) == len(candidates):
                return [(int(candidates[n]), float(whole - without[n])) for n in order]
            candidates = np.concatenate([parts[n] for n in order[:_KEPT_PARTS]])

    def selected_features(self) -> list[str]:
        return self.pipeline_.selected_

    def summary(self) -> dict[str, float]:
        if self.covariate_model_ is None:
            return {}
        return dict(zip(("weight_of_images", "weight_of_columns"), self.fusion_.tolist(), strict=True))


@runtime_checkable
class Explainable(Protocol):
    """A `FeaturePredictor` that gives probabilities, and can name the training rows most like a sample."""

    def nearest(self, observed: Observed) -> Iterator[tuple[int, float]]: ...
