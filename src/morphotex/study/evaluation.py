"""Which samples are held out, and what else is measured on them."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
import pandas as pd
from pydantic import Field

from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.data.omissions import leave_out, refuse_heavy_loss
from morphotex.errors import ConfigError, InputError, abridge
from morphotex.folds import assign_folds, group_counts, splits
from morphotex.model.model import Model
from morphotex.study.result import Result
from morphotex.study.trainer import Trainer


class Evaluation:
    """A way to hold samples out."""

    #: Whether `inspect` needs pixels, and not only the features that were computed for the recipe.
    reads_images: ClassVar[bool] = False

    def split(self, dataset: Dataset, seed: int) -> tuple[Dataset, np.ndarray]:
        """Return the data, with any finding, and each sample's fold; -1 for one that is only trained on."""
        raise NotImplementedError

    def inspect(self, trainer: Trainer, model: Model, train: np.ndarray, test: np.ndarray) -> dict[str, Any]:
        """Measure more in one outer fold; `review` finds it in ``Fold.notes``."""
        return {}

    def review(self, trainer: Trainer, result: Result) -> Result:
        """Add this evaluation's findings and exhibits."""
        return result


@dataclass
class CrossValidation(Evaluation):
    """Stratified folds of whole groups. There are fewer when a class has fewer groups than ``folds``."""

    folds: Annotated[int, Field(ge=2, le=100)] = 5

    def split(self, dataset: Dataset, seed: int) -> tuple[Dataset, np.ndarray]:
        strata = _strata(dataset)
        spread = (group_counts(strata, dataset.groups)[1] > 0).sum(axis=0)
        names, folds = np.unique(strata), min(self.folds, int(spread.min()))
        subject = f"The class '{names[spread.argmin()]}'" if dataset.target.classes() else "The data"
        if folds < 2:
            members = np.array(dataset.ids)[strata == names[spread.argmin()]]
            raise InputError(
                f"{subject} has only one independent sample or group ({abridge(members, 3)}), so it cannot "
                "be both learned and tested. Add samples from another patient or source, or leave it out."
            )
        if folds < self.folds:
            message = (
                f"{subject} has only {folds} groups, so there are {folds} folds instead of {self.folds}."
            )
            dataset = dataset.noting(Finding("few_folds", message))
        fold_of = assign_folds(strata, dataset.groups, folds, seed)
        _require_every_class(
            strata, fold_of, "Its groups overlap too much with other classes'; add more groups."
        )
        return dataset, fold_of


@dataclass
class GivenSplit(Evaluation):
    """The data's own test part, or its valid part if it has no test part. The rest is for training."""

    def split(self, dataset: Dataset, seed: int) -> tuple[Dataset, np.ndarray]:
        parts = np.array([sample.part for sample in dataset.samples])
        tested = parts == ("test" if "test" in parts else "valid")
        leaking = ~tested & np.isin(dataset.groups, dataset.groups[tested])
        if not tested.any() or (tested | leaking).all():
            raise InputError(
                f"evaluation=given needs a train part and an independent test or valid part in "
                f"'{dataset.root}'. Leave the override out to cross-validate instead."
            )
        if leaking.any():
            files = tuple(np.array(dataset.ids)[leaking].tolist())
            message = (
                f"{len(files)} training samples share a patient, source or picture with the held-out part. "
                "They were left out, as they would inflate the score."
            )
            dataset = dataset.subset(np.flatnonzero(~leaking)).noting(Finding("split_leak", message, files))
        fold_of = np.where(tested[~leaking], 0, -1)
        if not dataset.target.ordered:
            _require_every_class(_strata(dataset), fold_of, "Move some of its samples to the train part.")
        return dataset, fold_of


@dataclass
class SiteSplit(Evaluation):
    """Each site is held out in turn. With more sites than ``folds``, several small ones make one fold."""

    folds: Annotated[int, Field(ge=2, le=100)] = 20

    def split(self, dataset: Dataset, seed: int) -> tuple[Dataset, np.ndarray]:
        if not any(dataset.sites):
            raise ConfigError("evaluation=sites needs to know each sample's site. Add --site COLUMN.")
        unknown = [sample.id for sample in dataset.samples if not sample.site]
        refuse_heavy_loss(
            dataset, unknown, "have no site, or two", "Name a site for each, even if only 'other'."
        )
        why = "with no site, or two, which might be the one held out"
        dataset = _each_group_at_one_site(leave_out(dataset, unknown, "missing_group", why), seed)
        strata, names = _strata(dataset), np.unique(dataset.sites)
        if len(names) < 2:
            raise InputError(
                f"All the samples come from the site '{names[0]}', so none can be held out. Leave out "
                "evaluation=sites to cross-validate within it."
            )
        for name in dataset.target.classes():
            if len(sources := np.unique(dataset.sites[dataset.target.y == name])) == 1:
                raise InputError(
                    f"The class '{name}' comes only from the site '{sources[0]}', so it cannot be learned "
                    "while that is held out. Add it from another site, or leave it out with data.omit."
                )
        if len(names) > self.folds:
            message = (
                f"The {len(names)} sites are held out whole, in {self.folds} folds. "
                "evaluation.folds changes that number."
            )
            dataset = dataset.noting(Finding("note", message))
        fold_of = assign_folds(strata, dataset.sites, self.folds, seed)
        if dataset.target.classes():
            _require_every_class(dataset.target.y, fold_of, "Raise evaluation.folds.")
        return dataset, fold_of


def _each_group_at_one_site(dataset: Dataset, seed: int) -> Dataset:
    """Keep a group's samples from the site that has most of them, as no fold may part a group or a site."""
    table = pd.DataFrame({"group": dataset.groups, "site": dataset.sites})
    # Ties fall by lot, or one of two scanners that both saw every slide would lose them all.
    sizes = table.groupby(["group", "site"]).size().sample(frac=1, random_state=seed)
    home = dict(sizes.sort_values(kind="stable").index)
    strays = [sample.id for sample in dataset.samples if sample.site != home[sample.group]]
    return leave_out(dataset, strays, "split_leak", "whose patient or source is held out with another site")


def _strata(dataset: Dataset) -> np.ndarray:
    if len(classes := dataset.target.classes()) == 1 or not len(dataset):
        found = f"only the class '{classes[0]}'" if any(classes) else "no class"
        raise InputError(f"'{dataset.root}' has {found}, and training needs two. Give each class a folder.")
    return dataset.target.strata


def _require_every_class(strata: np.ndarray, fold_of: np.ndarray, advice: str) -> None:
    for train, _ in splits(fold_of):
        if len(absent := np.setdiff1d(strata, strata[train])):
            raise InputError(f"The class '{absent[0]}' would be missing from training. {advice}")
