"""What regression asks of its data, and what it measures."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar

import numpy as np
import pandas as pd
from pydantic import Field

from morphotex.config.recipe import IMAGE_GROUPS
from morphotex.data.dataset import Dataset
from morphotex.data.scales import label_numbers
from morphotex.data.tables.readers import numbers_called
from morphotex.data.targets import Numbers, Target
from morphotex.errors import ConfigError, InputError, abridge
from morphotex.extraction.memory import MemoryCache
from morphotex.io.tables.cells import as_text
from morphotex.learners.base import Holdout
from morphotex.learners.regressor import holdout_numbers
from morphotex.model.feature_pipeline import FeaturePipeline
from morphotex.model.model import Model
from morphotex.model.predictors.regressor import NumberPredictor
from morphotex.study.metric import Metric, Scores
from morphotex.study.task import Part, Presentation
from morphotex.tasks.features import FeatureTask
from morphotex.tasks.regress.agreement import intraclass_correlation
from morphotex.tasks.regress.presentation import NumberPresentation
from morphotex.tasks.regress.scores import NumberScores


@dataclass
class Regression(FeatureTask):
    """``coverage`` is the share of true values that prediction intervals are to hold."""

    coverage: Annotated[float, Field(ge=0.5, le=0.99)] = 0.9

    stage_groups = (*IMAGE_GROUPS, "pool", "select", "regressor")
    neutral = ("importance", "coverage")
    loss = "the mean absolute error rises"
    target: ClassVar[type[Target]] = Numbers
    predictor = NumberPredictor
    scores: ClassVar[type[Scores]] = NumberScores
    presentation: ClassVar[type[Presentation]] = NumberPresentation

    def arrange(self, dataset: Dataset, model: Model | None = None) -> Dataset:
        if self.positive is not None:
            raise ConfigError("--positive names a class, but the labels lie on a scale. Leave it out.")
        dataset = self.on_scale(super().arrange(dataset, model), model)
        if model is None and len(labels := set(dataset.labels.tolist())) == 1 and any(labels):
            raise InputError(
                f"Every label of '{dataset.root}' is {labels.pop()}, so there is nothing to learn."
            )
        return dataset

    def on_scale(self, dataset: Dataset, model: Model | None) -> Dataset:
        """Spell the labels as the target reads them. Those of folders and regions may be any text."""
        labels = set(dataset.labels.tolist()) - {""}
        if (numbers := label_numbers(labels)) is None:
            raise InputError(
                f"The labels of '{dataset.root}' are not plainly numbers: {abridge(sorted(labels))}. Name a "
                "column of numbers with --labels FILE --label COLUMN, or use task=grade or task=classify."
            )
        spelled = {label: str(as_text(number)) for label, number in numbers.items()}
        return dataset.with_samples(replace(s, label=spelled.get(s.label, "")) for s in dataset.samples)

    def outcomes(self, predictor: NumberPredictor, part: Part) -> pd.DataFrame:
        predicted, low, high = predictor.decide(predictor.scores(part.inputs))
        return pd.DataFrame({"label": part.target.y, "predicted": predicted, "low": low, "high": high})

    def spell_calls(self, dataset: Dataset, model: Model | None = None) -> dict[str, str]:
        return numbers_called(dataset)

    def called(self, predictor: Any, outcomes: pd.DataFrame, calls: np.ndarray) -> pd.DataFrame:
        return outcomes.assign(predicted=calls.astype(float))

    def agreement(self, outcomes: pd.DataFrame, called: pd.DataFrame) -> dict[str, Metric]:
        first, second = (each["predicted"].to_numpy(float) for each in (outcomes, called))
        return {"icc": intraclass_correlation(first, second, outcomes["group"])}

    def pooled(self, predictor: Any, outcomes: pd.DataFrame) -> pd.DataFrame:
        means = dict.fromkeys(("predicted", "low", "high"), "mean")
        return outcomes.groupby("group", as_index=False).agg({"label": "first"} | means)

    def inner_score(
        self, predictor: NumberPredictor, train: Part, test: Part, memory: MemoryCache
    ) -> np.ndarray:
        """Trials share the stages in front of the regressor, and skip the intervals."""
        pipeline = FeaturePipeline(predictor.recipe, predictor.catalog)
        holdout: Holdout = memory.remember(pipeline.key(), lambda: predictor.holdout(*train, test.inputs))
        return self.trial_score(test.target.numbers(), holdout_numbers(pipeline.estimator(), holdout))

    def trial_score(self, truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return each sample's part in the main metric of a regressor's bare scores."""
        return np.abs(truth - scores)
