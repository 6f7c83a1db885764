"""What the tasks that learn from features share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import pandas as pd

from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.regions.samples import as_region_samples
from morphotex.errors import InputError, abridge
from morphotex.io.tables.cells import match_names
from morphotex.io.tables.numbers import is_number
from morphotex.model.model import Model
from morphotex.model.predictors.features import FeaturePredictor
from morphotex.study.result import Exhibit, Result
from morphotex.study.task import Part, Task
from morphotex.tasks.importance import Detail, importance_exhibits, permutation_losses

#: Up to the first many numbers may be classes, however rare; past the second, only if they are whole.
_FEW_NUMBERS, _MANY_NUMBERS = 7, 20


@dataclass
class FeatureTask(Task):
    """A task with a `FeaturePredictor`. It reports which features were selected, and which matter."""

    importance: Detail = "blocks"
    #: Where the data has masks, use them instead of an experiment's segmenter.
    prefer_masks: bool = False

    #: What happens when something that matters is shuffled.
    loss: ClassVar[str]

    def arrange(self, dataset: Dataset, model: Model | None = None) -> Dataset:
        return as_region_samples(dataset) if any(sample.boxes for sample in dataset.samples) else dataset

    def inspect(self, predictor: FeaturePredictor, test: Part) -> dict[str, Any]:
        losses = permutation_losses(predictor, test, self.importance)
        return {"selected": predictor.selected_features(), "importance": losses}

    def review(self, result: Result) -> list[Finding | Exhibit]:
        if not result.is_study:
            return []
        losses = [fold.notes["importance"] for fold in result.folds]
        return [*importance_exhibits(result, losses, self.loss), *_selection(result)]


def refuse_measurements(dataset: Dataset) -> None:
    """Stop at labels that are amounts, where classes or grades are wanted."""
    if len(labels := dataset.classes) <= _FEW_NUMBERS or not all(map(is_number, labels)):
        return
    groups = Counter(label for label, _ in {(s.label, s.group) for s in dataset.samples if s.label})
    lone = sum(size == 1 for size in groups.values())
    is_fine = len(labels) > _MANY_NUMBERS and not all(label.isdecimal() for label in labels)
    if is_fine or lone >= (1 if len(labels) > _MANY_NUMBERS else len(labels) / 2):
        raise InputError(
            f"The labels of '{dataset.root}' are {len(labels)} different numbers ({abridge(labels, 3)}), so "
            "they look like measurements. To predict a number, use task=regress. If they name classes, give "
            "them names with a letter."
        )


def spelled_as(classes: Sequence[str], dataset: Dataset) -> Dataset:
    """Spell the classes as a model does."""
    known = match_names(dataset.classes, classes)
    if unknown := [name for name in dataset.classes if name not in known]:
        raise InputError(
            f"'{dataset.root}' has the class '{unknown[0]}', which the model does not know. "
            f"Rename or remove it; the model's classes are {abridge(classes, 20)}."
        )
    return dataset.with_samples(replace(s, label=known.get(s.label, s.label)) for s in dataset.samples)


def _selection(result: Result) -> Iterator[Exhibit]:
    final = result.model.predictor.selected_features()
    counts = Counter(name for fold in result.folds for name in fold.notes["selected"])
    counts.update(dict.fromkeys(final, 0))
    if rows := [(name, count, name in final) for name, count in counts.most_common()]:
        table = pd.DataFrame(rows, columns=["feature", "folds", "in final model"])
        caption = (
            f"In how many of the {len(result.folds)} folds each feature was chosen, from training rows alone."
        )
        yield Exhibit("selection", "Selected features", table, caption)
