"""Choose a recipe's parameters with Optuna, from training rows alone."""

import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from morphotex.config.recipe import Recipe
from morphotex.errors import InputError, MorphotexError
from morphotex.folds import inner_splits
from morphotex.parameters import NonNegative, Positive
from morphotex.progress import Advance, unwatched
from morphotex.study.journal import UNKEPT, Journal
from morphotex.study.result import Exhibit, Plot, Trial
from morphotex.study.space import default_point, opening_trials, suggest_recipe
from morphotex.study.task import InnerScore
from morphotex.study.trainer import Trainer

if TYPE_CHECKING:
    import optuna

_FEWEST_SCORES = 4
_FOLDS_BEFORE_PRUNING = 2
_DIRECTIONS: dict[int, Literal["maximize", "minimize"]] = {1: "maximize", -1: "minimize"}
Scorers = Sequence[Callable[[Recipe], InnerScore]]


@dataclass
class Search:
    """Runs its trials in order, so that a seed repeats it.

    Attributes
    ----------
    trials : int
        The budget of each search; there is one in every outer fold and one on all the data.
    prune : bool
        Stop a trial that is below the median after two inner folds.
    seconds : float or None
        Start no trial after this long in one search. The result then depends on the machine's speed.
    margin : float
        By how many standard errors of its paired gain a trial must beat the recipe as given to replace it.
        The best of many trials is partly the luckiest, and with no margin it often does worse on new data.
    """

    sampler: Literal["tpe", "random"] = "tpe"
    trials: Annotated[int, Field(ge=1, le=100_000)] = 20
    folds: Annotated[int, Field(ge=2, le=100)] = 3
    prune: bool = True
    seconds: Positive | None = None
    margin: NonNegative = 1.0

    def run(
        self,
        trainer: Trainer,
        recipe: Recipe,
        rows: np.ndarray,
        advance: Advance = unwatched,
        journal: Journal = UNKEPT,
    ) -> tuple[Recipe, tuple[Trial, ...]]:
        """Return the best recipe for ``rows``, and the trials. With nothing to try, it is the one given."""
        dataset, sign = trainer.dataset, 1 if trainer.task.scores.higher_is_better else -1
        inner = inner_splits(dataset.target.strata[rows], dataset.groups[rows], self.folds, recipe.seed)
        if not inner or not recipe.is_searchable:
            advance(self.trials)
            return recipe.fixed(), ()
        scorers = [
            partial(_remembered, journal.within(number), trainer.inner_scorer(rows[train], rows[test]))
            for number, (train, test) in enumerate(inner)
        ]
        study, budget = self._study(recipe, sign)
        scores: dict[str, list[np.ndarray]] = {}
        trials: list[Trial] = []
        finished: list[Recipe] = []
        deadline = time.monotonic() + (self.seconds or np.inf)
        while len(trials) < budget and not (finished and time.monotonic() > deadline):
            asked = study.ask()
            candidate = suggest_recipe(asked, recipe)
            trials.append(_try(study, asked, candidate, scorers, scores.setdefault(candidate.key(), [])))
            if trials[-1].state == "complete":
                finished.append(candidate)
            advance(1)
        advance(self.trials - len(trials))
        if not finished:
            raise InputError(f"All {len(trials)} trials failed. The first: {trials[0].cause}")
        given = default_point(recipe).items()
        defaults = np.array([given <= t.params.items() for t in trials if t.state == "complete"])
        table = [[sign * fold for fold in scores[done.key()]] for done in finished]
        pair = [finished[place] for place in self._contest(table, defaults)]
        if pair[0] != pair[1] and any(map(trainer.scores_a_draft, pair)):
            whole = [
                partial(
                    _remembered,
                    journal.within(number).within("whole"),
                    trainer.fitted_scorer(rows[train], rows[test]),
                )
                for number, (train, test) in enumerate(inner)
            ]
            table = [[sign * _defined(scorer(each)) for scorer in whole] for each in pair]
            return pair[self._contest(table, np.array([True, False]))[1]], tuple(trials)
        return pair[1], tuple(trials)

    def _study(self, recipe: Recipe, sign: int) -> tuple["optuna.Study", int]:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        samplers = {"tpe": optuna.samplers.TPESampler, "random": optuna.samplers.RandomSampler}
        median = optuna.pruners.MedianPruner(n_startup_trials=3)
        study = optuna.create_study(
            direction=_DIRECTIONS[sign],
            sampler=samplers[self.sampler](seed=recipe.seed),
            pruner=median if self.prune else optuna.pruners.NopPruner(),
        )
        opening, exhaustive = opening_trials(recipe, self.trials)
        for params in opening:
            study.enqueue_trial(params)
        return study, len(opening) if exhaustive else self.trials

    def _contest(self, scores: list[list[np.ndarray]], defaults: np.ndarray) -> tuple[int, int]:
        """Return the trial to beat and the one to keep, from the scores by inner fold and sample.

        The first is the best of the ``defaults``, which change only what the search space makes them. Ties go
        to the earlier.
        """
        by_fold = np.array([[fold.mean() for fold in trial] for trial in scores])
        means = by_fold.mean(axis=1)
        incumbent = int(np.argmax(np.where(defaults | ~defaults.any(), means, -np.inf)))
        by_sample = np.array([np.concatenate(trial) for trial in scores])
        # A few folds often agree by luck, and the samples of a group are not independent, so take both.
        errors = np.maximum(*(_standard_errors(each - each[incumbent]) for each in (by_fold, by_sample)))
        # An error has the label's units, so ties are judged relative to its size.
        bounds = np.round((means - self.margin * errors) / (abs(means[incumbent]) or 1), 9)
        return incumbent, int(np.argmax(bounds))


def _standard_errors(gains: np.ndarray) -> np.ndarray:
    return gains.std(axis=1) / np.sqrt(max(gains.shape[1] - 1, 1))


def _remembered(journal: Journal, scorer: Callable[[Recipe], InnerScore], recipe: Recipe) -> InnerScore:
    return journal.remember(recipe.key(), lambda: scorer(recipe))


def _try(
    study: "optuna.Study",
    asked: "optuna.Trial",
    candidate: Recipe,
    scorers: Scorers,
    scores: list[np.ndarray],
) -> Trial:
    """Score one trial. ``scores`` gathers its folds' scores; a point tried before already has some."""
    from optuna.trial import TrialState

    for step, scorer in enumerate(scorers):
        if step == len(scores):
            try:
                scores.append(_defined(scorer(candidate)))
            except Exception as error:  # One bad corner of the space must not end the search.
                study.tell(asked, state=TrialState.FAIL)
                cause = (
                    str(error) if isinstance(error, MorphotexError) else f"{type(error).__name__}: {error}"
                )
                return Trial(asked.number, asked.params, "failed", cause=cause)
        mean = float(np.mean([fold.mean() for fold in scores[: step + 1]]))
        # Optuna judges a trial by the best of its reports, so it gets only the one that is to count.
        if step + 1 == _FOLDS_BEFORE_PRUNING < len(scorers):
            asked.report(mean, step)
            if asked.should_prune():
                study.tell(asked, state=TrialState.PRUNED)
                return Trial(asked.number, asked.params, "pruned", mean)
    study.tell(asked, mean)
    return Trial(asked.number, asked.params, "complete", mean)


def _defined(score: InnerScore) -> np.ndarray:
    if not np.isfinite(mean := np.mean(score)):
        raise InputError(f"The score was {mean}.")
    return np.atleast_1d(score)


def search_exhibits(recipe: Recipe, trials: Sequence[Trial], sign: int) -> list[Exhibit]:
    """Return the history of a search and, if it has enough to tell, which parameters mattered."""
    scored = [trial for trial in trials if trial.score is not None]
    if len(scored) < 2:
        return []
    history = pd.DataFrame(
        [{"trial": t.number, "state": t.state, "inner score": t.score} | t.params for t in scored]
    )
    caption = (
        "The last search, on all the data. Its scores chose the settings, so they are too good to report."
    )
    plot = Plot("trial", "inner score", series="state", kind="points")
    exhibits = [Exhibit("search", "The search", history, caption, plot)]
    if len(importance := _importance(recipe, scored, sign)) > 1:
        table = pd.DataFrame(importance.items(), columns=["parameter", "importance"])
        caption = (
            "How much each parameter set the best trials apart (PED-ANOVA). A rough guide on few trials."
        )
        plot = Plot("parameter", "importance", kind="bars")
        exhibits.append(Exhibit("parameters", "Which parameters mattered", table, caption, plot))
    return exhibits


def _importance(recipe: Recipe, scored: Sequence[Trial], sign: int) -> dict[str, float]:
    import optuna

    if len({trial.score for trial in scored}) < _FEWEST_SCORES:
        return {}
    study = optuna.create_study(direction=_DIRECTIONS[sign])
    for trial in scored:
        replayed = optuna.trial.FixedTrial(trial.params)
        suggest_recipe(replayed, recipe)
        study.add_trial(
            optuna.trial.create_trial(
                params=trial.params, distributions=replayed.distributions, value=trial.score
            )
        )
    with warnings.catch_warnings(action="ignore"):
        return optuna.importance.get_param_importances(study)
