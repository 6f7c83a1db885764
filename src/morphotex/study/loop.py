"""The one evaluation loop: search and fit in every outer fold, score what was held out, then fit on all."""

import hashlib
import json
import time
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from morphotex.data.dataset import Dataset, Finding
from morphotex.folds import splits
from morphotex.model.catalog import Catalog
from morphotex.model.features import FeatureStore
from morphotex.model.model import Model
from morphotex.model.recipe import Recipe
from morphotex.progress import Advance, stopping, unwatched
from morphotex.study.evaluation import Evaluation
from morphotex.study.journal import UNKEPT, Journal
from morphotex.study.result import Fold, Result, Trial
from morphotex.study.search import Search, search_exhibits
from morphotex.study.tasks.base import Task

Split = tuple[np.ndarray, np.ndarray]


def build_task(recipe: Recipe, catalog: Catalog) -> Task:
    task: Task = catalog.build("task", recipe.task)
    return task


@dataclass(frozen=True)
class _Fitted:
    model: Model
    trials: tuple[Trial, ...]
    seconds: float


@dataclass(frozen=True)
class _Job:
    """The work of one fold. With no test rows it is the final fit."""

    task: Task
    evaluation: Evaluation
    search: Search | None
    store: FeatureStore
    recipe: Recipe
    advance: Advance = unwatched
    journal: Journal = UNKEPT

    @property
    def steps(self) -> int:
        return self.search.trials + 1 if self.search else 1

    def __call__(self, numbered: tuple[int, Split]) -> Fold | _Fitted:
        number, (train, test) = numbered
        fitted = self._fit(train, self.journal.within(number))
        done = self._test(fitted, train, test) if len(test) else fitted
        self.journal.put(number, done)
        self.advance(1)
        return done

    def _fit(self, rows: np.ndarray, journal: Journal) -> _Fitted:
        chosen, trials = self.recipe.fixed(), tuple[Trial, ...]()
        if self.search:
            chosen, trials = self.search.run(self.task, self.store, self.recipe, rows, self.advance, journal)
        start = time.thread_time()
        model = self.task.fit(self.store, chosen, rows)
        return _Fitted(model, trials, time.thread_time() - start)

    def _test(self, fitted: _Fitted, train: np.ndarray, test: np.ndarray) -> Fold:
        model, start = fitted.model, time.thread_time()
        outcomes = self.task.outcomes(self.store, model, test).set_axis(test)
        seconds = time.thread_time() - start
        notes = self.task.inspect(self.store, model, train, test)
        notes |= self.evaluation.inspect(self.task, self.store, model, train, test)
        return Fold(model.recipe, outcomes, fitted.trials, seconds, notes)


def _run_all(job: _Job, jobs: list[Split]) -> list[Fold | _Fitted]:
    """Return each job's result, from the journal if it has finished before."""
    store, done = job.store, [job.journal.get(number) for number in range(len(jobs))]
    left = [(number, split) for number, split in enumerate(jobs) if done[number] is None]
    with store.progress.step("Tuning" if job.search else "Training", len(jobs) * job.steps) as advance:
        advance((len(jobs) - len(left)) * job.steps)
        if store.compute.remote:
            with_images = job.task.reads_images(job.recipe) or job.evaluation.reads_images
            sent = replace(job, store=store.for_workers(with_images=with_images), journal=UNKEPT)
            left.reverse()  # Results come back in order, and none should wait to be kept for the longest.
            for (number, _), result in zip(left, store.compute.map(sent, left), strict=True):
                job.journal.put(number, result)
                done[number] = result
                advance(job.steps)
        else:
            with stopping(advance) as watched:
                for (number, _), result in zip(
                    left, store.compute.map(replace(job, advance=watched), left), strict=True
                ):
                    done[number] = result
    return done


def study(
    store: FeatureStore,
    recipe: Recipe,
    evaluation: Evaluation,
    fold_of: np.ndarray,
    journal: Journal = UNKEPT,
) -> Result:
    """Score ``recipe`` on folds that none of its choices has seen, and fit it on all the data."""
    dataset, task = store.dataset, build_task(recipe, store.catalog)
    search = store.catalog.build("search", recipe.search) if recipe.search else None
    everything = np.arange(len(dataset))
    job = _Job(task, evaluation, search, store, recipe, journal=journal)
    # The final fit is the longest job, so it starts first.
    final, *done = _run_all(job, [(everything, everything[:0]), *splits(fold_of)])
    assert isinstance(final, _Fitted)
    folds = tuple(fold for fold in done if isinstance(fold, Fold))
    outcomes = named_outcomes(dataset, fold_of, pd.concat([fold.outcomes for fold in folds]).sort_index())
    result = Result(
        recipe=recipe,
        dataset=dataset,
        fold_of=fold_of,
        split=split_hash(dataset, fold_of),
        outcomes=outcomes,
        metrics=task.metrics(outcomes),
        model=replace(final.model, catalog=store.catalog),
        folds=folds,
        trials=final.trials,
        findings=dataset.findings,
        costs={"fit_seconds": final.seconds},
    ).adding(
        _failures([*final.trials, *(trial for fold in folds for trial in fold.trials)]),
        *search_exhibits(recipe, final.trials),
    )
    return evaluation.review(task, store, task.review(store, result))


def tested(store: FeatureStore, model: Model) -> Result:
    """Score a fitted model on every sample of data that it has not seen."""
    dataset, task = store.dataset, build_task(model.recipe, store.catalog)
    rows, fold_of = np.arange(len(dataset)), np.zeros(len(dataset), dtype=int)
    outcomes = named_outcomes(dataset, fold_of, task.outcomes(store, model, rows).set_axis(rows))
    fold = Fold(model.recipe, outcomes, (), 0, {})
    split, metrics = split_hash(dataset, fold_of), task.metrics(outcomes)
    return Result(
        model.recipe, dataset, fold_of, split, outcomes, metrics, model, (fold,), findings=dataset.findings
    )


def named_outcomes(dataset: Dataset, fold_of: np.ndarray, outcomes: pd.DataFrame) -> pd.DataFrame:
    """Put each sample's id, group and fold in front of outcomes that are indexed by row."""
    names = pd.DataFrame({"sample": dataset.ids, "group": dataset.groups, "fold": fold_of})
    return pd.concat([names.loc[outcomes.index], outcomes], axis=1)


def split_hash(dataset: Dataset, fold_of: np.ndarray) -> str:
    """Hash what was asked of each sample and where it was tested. Runs that share it can be paired."""
    rows = [
        (sample.id, sample.label, sample.group, int(fold), sample.mask_digest, sample.region, sample.boxes)
        for sample, fold in zip(dataset.samples, fold_of, strict=True)
    ]
    return hashlib.md5(json.dumps(sorted(rows), default=float).encode(), usedforsecurity=False).hexdigest()


def _failures(trials: list[Trial]) -> Finding | None:
    causes = Counter(trial.cause for trial in trials if trial.state == "failed")
    if not causes:
        return None
    message = f"{causes.total()} of {len(trials)} trials failed. Most often: {causes.most_common(1)[0][0]}"
    return Finding("failed_trials", message)
