import numpy as np
import pytest

from morphotex.columns import plain_columns
from morphotex.errors import ConfigError
from morphotex.learners import ColumnSelector

NAMES = ["Mean radius", "wc", "glcm.energy", "glcm.contrast", "urea [mg/dL]"]


def kept(**settings):
    selector = ColumnSelector(**settings).fit(np.eye(5), [0, 1, 0, 1, 0], columns=plain_columns(5, NAMES))
    return selector.get_support(indices=True).tolist()


def test_names_patterns_and_alternatives():
    assert kept(names=["mean_radius", "wbcc|wc", "UREA [mg/dl]"]) == [0, 1, 4]
    assert kept(names="glcm.*", exclude=["*.energy"]) == [3]
    assert kept(exclude=["wc"]) == [0, 2, 3, 4]


def test_an_unknown_name_and_an_empty_selection_are_refused():
    with pytest.raises(ConfigError, match=r"no feature 'mean radios'.*Did you mean 'Mean radius'"):
        kept(names=["mean radios"])
    with pytest.raises(ConfigError, match="leaves none"):
        kept(names=[])
