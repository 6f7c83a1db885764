from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from morphotex.columns import Column
from morphotex.learners import RoughSetClassifier
from morphotex.learners.rough_set import dependency
from tests.learners import weather


@pytest.mark.parametrize(
    ("features", "settled"),
    [([0], 4), ([1], 0), ([2], 0), ([3], 0), ([0, 2], 9), ([0, 3], 9), ([0, 1, 3], 14)],
)
def test_dependencies_of_the_weather(features, settled):
    assert dependency(weather.X.T[features].astype(int), (weather.Y == "yes").astype(int)) == settled / 14


@pytest.mark.parametrize("balanced", [True, False])
def test_the_weathers_reduct_and_rules(balanced):
    model = RoughSetClassifier(balanced=balanced).fit(weather.X, weather.Y, columns=weather.COLUMNS)
    assert model.reduct_.tolist() == [0, 2, 3]
    assert model.rules()[0].startswith(
        ("IF outlook = overcast THEN yes", "IF outlook = sunny AND humidity = high")
    )
    assert model.score(weather.X, weather.Y) == 1


def test_exclusive_or_does_not_stall_and_needless_features_are_dropped():
    X = np.array(list(product([0.0, 1.0], repeat=4)))
    model = RoughSetClassifier().fit(X, X[:, 2] != X[:, 3])
    assert model.reduct_.tolist() == [2, 3]
    assert len(model.rules()) == 4


@given(st.integers(0, 999))
def test_a_consistent_table_is_learned_exactly_by_a_minimal_reduct(seed):
    random = np.random.default_rng(seed)
    codes = np.unique(random.integers(-1, 3, size=(40, 6)), axis=0)
    y = random.permutation(np.arange(len(codes)) % 3)
    X = np.where(codes < 0, np.nan, codes)
    model = RoughSetClassifier().fit(
        X, y, columns=[Column(n, kind="nominal", categories=tuple("pqr")) for n in "abcdef"]
    )
    assert model.score(X, y) == 1
    for left_out in range(len(model.reduct_)):
        rest = codes[:, np.delete(model.reduct_, left_out)]
        assert len(np.unique(np.column_stack([rest, y]), axis=0)) > len(np.unique(rest, axis=0))


def test_the_nearest_rule_decides_when_none_matches():
    model = RoughSetClassifier().fit(weather.X, weather.Y, columns=weather.COLUMNS)
    day = [weather.day("??n?")]
    assert model.predict(day).tolist() == ["yes"]
    assert model.deciding_rules(day)[0].startswith("No rule matches; the nearest is IF ")
