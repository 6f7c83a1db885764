from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from morphotex.config.recipe import Dimension, Recipe, Stage
from morphotex.data.dataset import Dataset
from morphotex.data.sample import Sample
from morphotex.errors import InputError
from morphotex.study.search import Search

SAMPLES = tuple(Sample(str(n), "ab"[n % 2], str(n // 4), "") for n in range(60))
DATA = Dataset("rows", Path(), "", {}, SAMPLES)


@dataclass
class Hill:
    """Stands for a `Trainer`. It scores best at x = 3, and misbehaves at the chosen points of the search."""

    raises: tuple = ()
    undefined: tuple = ()
    tried: list = field(default_factory=list)
    splits: list = field(default_factory=list)

    sign: int = 1
    dataset = DATA

    @property
    def task(self):
        return SimpleNamespace(scores=SimpleNamespace(higher_is_better=self.sign > 0))

    def inner_scorer(self, train, test):
        self.splits.append((train, test))

        def score(recipe):
            x = recipe.stage("classifier").params["x"]
            self.tried += [] if x in self.tried else [x]
            if self.tried.index(x) in self.raises:
                raise np.linalg.LinAlgError("singular")
            return np.nan if self.tried.index(x) in self.undefined else -self.sign * (x - 3) ** 2

        return score


def search(task, dimension=None, rows=range(60), **settings):
    stage = Stage(name="hill", params={"x": 1.0}, space={"x": dimension or Dimension(low=0, high=10)})
    recipe = Recipe(task=Stage(name="classify"), stages={"classifier": (stage,)})
    best, trials = Search(**settings).run(task, recipe, np.array(rows))
    return best.stage("classifier").params["x"], trials


def test_it_starts_from_the_recipe_climbs_prunes_and_repeats():
    best, trials = search(Hill(), trials=30)
    assert trials[0].params == {"classifier.x": 1.0}
    assert best == pytest.approx(3, abs=0.3)
    assert "pruned" in {trial.state for trial in trials}
    assert search(Hill(), trials=30) == (best, trials)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("folds", "state"),
    [
        ((0.9, 0.2, 1), "pruned"),
        ((0.2, 0.9, 1), "pruned"),
        ((0.7, 1, 0), "complete"),
        ((1, 0.7, 0), "complete"),
    ],
)
def test_pruning_goes_by_the_mean_of_the_first_two_folds(sign, folds, state):
    class Table(Hill):
        def inner_scorer(self, train, test):
            self.splits.append((train, test))
            last = folds[len(self.splits) - 1]
            return lambda recipe: sign * (last if recipe.stage("classifier").params["x"] == 4 else 0.8)

    grid = Dimension(choices=(1.0, 2.0, 3.0, 4.0))
    assert [trial.state for trial in search(Table(sign=sign), grid)[1]] == ["complete"] * 3 + [state]
    assert search(Table(sign=sign), grid, prune=False)[1][-1].state == "complete"


def test_an_error_is_minimised():
    assert search(Hill(sign=-1), trials=30)[0] == pytest.approx(3, abs=0.3)


def test_a_small_grid_is_tried_once_and_ties_go_to_the_default():
    best, trials = search(Hill(), Dimension(choices=(5.0, 1.0, 9.0)))
    assert ([trial.params["classifier.x"] for trial in trials], best) == ([1, 5, 9], 1)


def test_failed_trials_keep_their_cause_and_the_rest_finish():
    _, trials = search(Hill(raises=(3,), undefined=(5,)), trials=8)
    causes = {trial.number: trial.cause for trial in trials if trial.state == "failed"}
    assert (len(trials), causes) == (8, {3: "LinAlgError: singular", 5: "The score was nan."})


def test_when_every_trial_fails_the_cause_is_given():
    with pytest.raises(InputError, match=r"All 4 trials failed.*singular"):
        search(Hill(raises=range(9)), trials=4)


def test_inner_splits_stay_inside_the_training_rows_and_keep_groups_whole():
    task, groups = Hill(), DATA.groups
    search(task, rows=range(20, 60), trials=1)
    assert len(task.splits) == 3
    for train, test in task.splits:
        assert sorted([*train, *test]) == list(range(20, 60))
        assert not set(groups[train]) & set(groups[test])
