from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from morphotex.config.catalog import Catalog
from morphotex.config.recipe import CHAINED_GROUPS, Dimension, Recipe, Stage
from morphotex.config.stages import read_chain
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

    def scores_a_draft(self, recipe):
        return False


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


class Samples(Hill):
    """Gives the trial with x = 2 these gains on the samples of each inner fold."""

    gains = ()

    def inner_scorer(self, train, test):
        self.splits.append((train, test))
        gain = np.array(self.gains[len(self.splits) - 1])
        return lambda recipe: self.sign * (0.5 + gain * (recipe.stage("classifier").params["x"] == 2))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("gains", "kept"),
    [
        ([[0.01, 0.02], [0.02, 0.01], [0.01, 0.01]], 2),
        ([[0.3, -0.28]] * 3, 1),  # The folds agree, but the samples do not.
        ([[0.1] * 50, [0.1] * 50, [-0.1] * 50], 1),  # The samples agree within their groups alone.
    ],
)
def test_the_default_stays_unless_it_is_beaten_by_more_than_noise(sign, gains, kept):
    task = Samples(sign=sign)
    task.gains = gains
    assert search(task, Dimension(choices=(2.0, 1.0)))[0] == kept


@pytest.mark.parametrize(("gain", "kept"), [(0.1, 2), (-0.1, 1)])
def test_a_better_draft_wins_only_if_the_whole_model_is_better_too(gain, kept):
    task = Hill()
    task.scores_a_draft = lambda recipe: True
    task.fitted_scorer = lambda train, test: lambda recipe: gain * recipe.stage("classifier").params["x"]
    assert search(task, Dimension(choices=(2.0, 1.0)))[0] == kept


def test_no_value_is_favoured_when_the_default_is_not_in_the_space():
    task = Samples()
    task.gains = [[0.3, -0.28]] * 3
    assert search(task, Dimension(choices=(5.0, 2.0)))[0] == 2


def test_every_search_space_holds_its_default():
    catalog, searched = Catalog(), 0
    for file in Path(__file__).parents[2].glob("conf/*/*.yaml"):
        if "space:\n" in file.read_text():
            entry = catalog.entry(group := file.parent.name, file.stem)
            node = {file.stem: entry} if group in CHAINED_GROUPS else entry
            config = {group: node, "choices": {group: file.stem}}
            for stage in read_chain(config, group, catalog):
                assert all(stage.params[name] in values for name, values in stage.space.items()), file
                searched += 1
    assert searched > 15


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
