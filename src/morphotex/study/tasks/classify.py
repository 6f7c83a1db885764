"""Classification: a class for each image, region or table row."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, cast

import numpy as np
import pandas as pd
from pydantic import Field

from morphotex.data.dataset import Dataset, Finding
from morphotex.errors import ConfigError, InputError, suggest
from morphotex.learners.base import Holdout, holdout_scores
from morphotex.model.classification import ClassifierHead
from morphotex.model.features import FeatureStore
from morphotex.model.front import Front, build_classifier
from morphotex.model.model import Model
from morphotex.model.recipe import Recipe
from morphotex.study.importance import Detail, importance_exhibits, shuffle_losses
from morphotex.study.intervals import Estimate, estimates
from morphotex.study.metrics import ClassScores
from morphotex.study.result import Exhibit, Result
from morphotex.study.space import is_searchable
from morphotex.study.tasks.base import Task, WeightedScore
from morphotex.study.tasks.segment_doubts import segmenter_finding

MOST_CLASSES = 200
_HELD_BYTES = 2**26


@dataclass
class Classification(Task):
    """Scored by balanced accuracy. ``sensitivity`` sets the operating point for the ``positive`` class."""

    sensitivity: Annotated[float, Field(gt=0, le=1)] | None = None
    importance: Detail = "blocks"
    #: Where the data has masks, use them instead of an experiment's segmenter.
    prefer_masks: bool = False

    groups = ("preprocess", "segment", "descriptor", "clean", "select", "classifier")
    labelled = True

    def arrange(self, dataset: Dataset) -> Dataset:
        if any(sample.boxes for sample in dataset.samples):
            from morphotex.data.regions import as_region_samples

            dataset = as_region_samples(dataset)
        classes = list(dataset.classes)
        if len(classes) > MOST_CLASSES:
            raise InputError(
                f"'{dataset.root}' has {len(classes)} classes, and the limit is {MOST_CLASSES}. "
                "Check that its folders, or its label column, name classes and not single cases."
            )
        if self.positive is not None and self.positive not in classes:
            raise InputError(
                f"--positive '{self.positive}' is not a class. {suggest(self.positive, classes)}"
            )
        if self.sensitivity is not None and self.positive is None:
            raise ConfigError("task.sensitivity needs to know which class to find. Add --positive CLASS.")
        return dataset

    def strata(self, dataset: Dataset) -> np.ndarray:
        if len(dataset.classes) < 2:
            found = f"only the class '{next(iter(dataset.classes))}'" if dataset.classes else "no class"
            raise InputError(
                f"'{dataset.root}' has {found}, and training needs two. Give each class a folder."
            )
        return dataset.labels

    def warm(self, store: FeatureStore, recipe: Recipe) -> None:
        if not hasattr(build_classifier(store, recipe), "predict_proba"):
            raise ConfigError(f"classifier={recipe.chain('classifier')[0].name} must have predict_proba.")
        store.described(recipe)

    def reads_images(self, recipe: Recipe) -> bool:
        return is_searchable(recipe.only(("preprocess", "segment", "descriptor")))

    def fit(self, store: FeatureStore, recipe: Recipe, rows: np.ndarray) -> Model:
        dataset = store.dataset
        needs = {
            "mask": store.given_masks and not recipe.stage("segment"),
            "region": dataset.samples[0].region is not None,
        }
        return Model(
            recipe,
            ClassifierHead(self.positive, self.sensitivity).learn(store, recipe, rows),
            dataset.decoding,
            needs=tuple(name for name, needed in needs.items() if needed),
            columns=dataset.table.columns if dataset.table else (),
            finder=store.finder if recipe.stage("segment") else None,
            catalog=store.catalog,
        )

    def outcomes(self, store: FeatureStore, model: Model, rows: np.ndarray) -> pd.DataFrame:
        head = cast(ClassifierHead, model.head)
        probabilities = head.probabilities([output[rows] for output in store.described(model.recipe)])
        columns = {f"p_{name}": probabilities[:, k] for k, name in enumerate(head.classes_)}
        return pd.DataFrame(
            {"label": store.dataset.labels[rows], "predicted": head.decide(probabilities)} | columns
        )

    def scorer(self, outcomes: pd.DataFrame) -> WeightedScore:
        return class_scores(outcomes).balanced_accuracy

    def metrics(self, outcomes: pd.DataFrame) -> dict[str, Estimate]:
        scores = class_scores(outcomes)
        found = estimates(scores.bounds, scores.truth, outcomes["group"].to_numpy(), scores.chance())
        found |= {name: replace(found[name], n=n) for name, n in scores.sizes().items()}
        if self.positive is not None:
            found |= {rate: found[f"{rate}.{self.positive}"] for rate in ("sensitivity", "specificity")}
        return dict(sorted(found.items(), key=lambda item: "." in item[0]))

    def rehearsal(
        self, store: FeatureStore, train: np.ndarray, test: np.ndarray
    ) -> Callable[[Recipe], float]:
        labels = store.dataset.labels
        truth = np.searchsorted(np.unique(labels[train]), labels[test])
        sizes = np.bincount(truth)
        weights = 1 / (sizes[truth] * np.count_nonzero(sizes))
        held: dict[Any, Holdout] = {}

        def score(recipe: Recipe) -> float:
            key = Front.key(store, recipe)
            if key not in held:
                if sum(holdout.X.nbytes for holdout in held.values()) > _HELD_BYTES:
                    held.clear()
                held[key] = Front.learn(store, recipe, train, test)[1]
            scores = holdout_scores(build_classifier(store, recipe), held[key])
            return float(weights @ (scores.argmax(axis=1) == truth)) if not np.isnan(scores).any() else np.nan

        return score

    def inspect(
        self, store: FeatureStore, model: Model, train: np.ndarray, test: np.ndarray
    ) -> dict[str, Any]:
        return {
            "selected": cast(ClassifierHead, model.head).front_.selected_,
            "importance": shuffle_losses(store, model, test, self.importance),
        }

    def worst(self, result: Result) -> list[int]:
        scores = class_scores(result.outcomes)
        order = np.argsort(scores.probabilities[np.arange(len(scores.truth)), scores.truth], kind="stable")
        return [result.outcomes.index[i] for i in order if scores.predicted[i] != scores.truth[i]]

    def account(self, outcome: pd.Series) -> str:
        predicted = outcome["predicted"]
        return f"{outcome['label']}, taken for {predicted} ({outcome[f'p_{predicted}']:.2f})"

    def review(self, store: FeatureStore, result: Result) -> Result:
        head = cast(ClassifierHead, result.model.head)
        importance = importance_exhibits(result, [fold.notes["importance"] for fold in result.folds])
        doubts = segmenter_finding(store, result.model.recipe)
        return result.adding(
            *importance, doubts, _selection(result, head), _rules(head), _outliers(result, head)
        )


def class_scores(outcomes: pd.DataFrame) -> ClassScores:
    """Read a table of classification outcomes."""
    columns = [name for name in outcomes if name.startswith("p_")]
    classes = pd.Index([name.removeprefix("p_") for name in columns])
    truth, predicted = (classes.get_indexer(outcomes[name]) for name in ("label", "predicted"))
    return ClassScores(list(classes), truth, predicted, outcomes[columns].to_numpy(float))


def _selection(result: Result, head: ClassifierHead) -> Exhibit | None:
    final = head.front_.selected_
    counts = Counter(name for fold in result.folds for name in fold.notes["selected"])
    counts.update(dict.fromkeys(final, 0))
    rows = [(name, count, name in final) for name, count in counts.most_common()]
    table = pd.DataFrame(rows, columns=["feature", "folds", "in final model"])
    caption = (
        f"In how many of the {len(result.folds)} folds each feature was chosen, from training rows alone."
    )
    return Exhibit("selection", "Selected features", table, caption) if rows else None


def _rules(head: ClassifierHead) -> Exhibit | None:
    rules = head.rules()
    return Exhibit("rules", "Rules", pd.DataFrame({"rule": rules}), "Of the final model.") if rules else None


def _outliers(result: Result, head: ClassifierHead) -> Finding | None:
    removed = tuple(result.dataset.samples[row].id for row in head.removed_)
    message = (
        f"The final model was fitted without {len(removed)} samples that lie among another class. "
        "They were still scored. Check their labels."
    )
    return Finding("outlier", message, removed) if removed else None
