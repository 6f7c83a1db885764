"""The one evaluation loop: search and fit in every outer fold, score what was held out, then fit on all."""

import hashlib
import json
import time
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from morphotex.config.recipe import Recipe
from morphotex.data.dataset import Dataset
from morphotex.data.findings import Finding
from morphotex.extraction.lazy_images import LazyImages
from morphotex.folds import splits
from morphotex.model.model import Model
from morphotex.progress import Advance, stopping, unwatched
from morphotex.study.evaluation import Evaluation
from morphotex.study.group_scores import group_scores, inspect_groups
from morphotex.study.journal import UNKEPT, Journal
from morphotex.study.parts import inspect_parts, part_exhibits
from morphotex.study.reader_scores import reader_scores
from morphotex.study.result import Exhibit, Fold, Result, Trial, named_outcomes
from morphotex.study.search import Search, search_exhibits
from morphotex.study.site_scores import site_scores
from morphotex.study.stale import stale_features
from morphotex.study.task import Task
from morphotex.study.trainer import Trainer

Split = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class _Fitted:
    model: Model
    trials: tuple[Trial, ...]
    seconds: float


@dataclass(frozen=True)
class _Job:
    """The work of one fold. With no test rows it is the final fit."""

    trainer: Trainer
    evaluation: Evaluation
    search: Search | None
    recipe: Recipe
    journal: Journal
    advance: Advance = unwatched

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
            chosen, trials = self.search.run(self.trainer, self.recipe, rows, self.advance, journal)
        start = time.thread_time()
        return _Fitted(self.trainer.fit(chosen, rows), trials, time.thread_time() - start)

    def _test(self, fitted: _Fitted, train: np.ndarray, test: np.ndarray) -> Fold:
        trainer, model, start = self.trainer, fitted.model, time.thread_time()
        outcomes, seconds = trainer.outcomes(model, test), time.thread_time() - start
        notes = trainer.task.inspect(model.predictor, trainer.part(model.recipe, test))
        notes |= self.evaluation.inspect(trainer, model, train, test) | inspect_parts(
            trainer, model, test, train
        )
        notes |= inspect_groups(trainer, model, outcomes)
        return Fold(model.recipe, outcomes, fitted.trials, seconds, notes)


def _run_all(job: _Job, jobs: list[Split]) -> list[Fold | _Fitted]:
    """Return each job's result, from the journal if it has finished before."""
    trainer, executor, journal = job.trainer, job.trainer.extractor.executor, job.journal
    done = [journal.get(number) for number in range(len(jobs))]
    left = [(number, split) for number, split in enumerate(jobs) if done[number] is None]
    bar = trainer.extractor.progress.step("Tuning" if job.search else "Training", len(jobs) * job.steps)
    with bar as advance, stopping(advance) as watched:
        advance((len(jobs) - len(left)) * job.steps)
        if executor.shares_memory:
            job = replace(job, advance=watched)
        else:
            with_images = trainer.predictor(job.recipe).reads_images() or job.evaluation.reads_images
            extractor = trainer.extractor.for_worker(trainer.dataset, with_images=with_images)
            job = replace(job, trainer=replace(trainer, extractor=extractor))
        if not executor.shares_disk:
            # Results arrive in order, so the slow final fit goes last, and each fold is journalled promptly.
            job, left = replace(job, journal=UNKEPT), left[::-1]
        for (number, _), result in zip(left, executor.map(job, left), strict=True):
            done[number] = result
            if not executor.shares_disk:
                journal.put(number, result)
            advance(0 if executor.shares_memory else job.steps)
    return done


def study(
    trainer: Trainer, recipe: Recipe, evaluation: Evaluation, fold_of: np.ndarray, journal: Journal = UNKEPT
) -> Result:
    """Score ``recipe`` on folds that none of its choices has seen, and fit it on all the data."""
    dataset, catalog, everything = trainer.dataset, trainer.extractor.catalog, np.arange(len(trainer.dataset))
    job = _Job(
        trainer,
        evaluation,
        catalog.build("search", recipe.search) if recipe.search else None,
        recipe,
        journal,
    )
    # The final fit is the longest job, so it starts first.
    final, *done = _run_all(job, [(everything, everything[:0]), *splits(fold_of)])
    assert isinstance(final, _Fitted)
    folds = tuple(fold for fold in done if isinstance(fold, Fold))
    result = _result(trainer, recipe, fold_of, replace(final.model, catalog=catalog), folds)
    result = replace(result, trials=final.trials, costs={"fit_seconds": final.seconds}).adding(
        _failures([*final.trials, *(trial for fold in folds for trial in fold.trials)]),
        *search_exhibits(recipe, final.trials, result.score.sign),
        stale_features(trainer, result.model),
        final.model.predictor.doubted_inputs(
            LazyImages.of(trainer.extractor, dataset.images, final.model.recipe)
        ),
        *_breakdowns(trainer.task, result),
    )
    return evaluation.review(trainer, result.adding(*trainer.task.review(result)))


def tested(trainer: Trainer, model: Model) -> Result:
    """Score a fitted model on every sample of data that it has not seen."""
    rows = np.arange(len(trainer.dataset))
    outcomes = trainer.outcomes(model, rows)
    notes = inspect_parts(trainer, model, rows) | inspect_groups(trainer, model, outcomes)
    fold = Fold(model.recipe, outcomes, (), 0, notes)
    result = _result(trainer, model.recipe, np.zeros_like(rows), model, (fold,))
    return result.adding(*_breakdowns(trainer.task, result), *trainer.task.review(result))


def _breakdowns(task: Task, result: Result) -> list[Finding | Exhibit | None]:
    return [
        *part_exhibits(task, result),
        group_scores(task, result),
        *site_scores(task, result),
        reader_scores(task, result),
    ]


def _result(
    trainer: Trainer, recipe: Recipe, fold_of: np.ndarray, model: Model, folds: tuple[Fold, ...]
) -> Result:
    dataset, task = trainer.dataset, trainer.task
    outcomes = named_outcomes(dataset, fold_of, pd.concat([fold.outcomes for fold in folds]).sort_index())
    metrics, split = task.scores(outcomes, task.positive).metrics(), split_hash(dataset, fold_of)
    return Result(recipe, dataset, fold_of, split, outcomes, metrics, model, folds, findings=dataset.findings)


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
