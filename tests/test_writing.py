import json

import numpy as np
import pandas as pd
import pytest

from morphotex.errors import WorkspaceError
from morphotex.writing import atomic_write, to_json, write_table


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def fill_the_disk():
        with atomic_write(tmp_path / "out.txt") as draft:
            draft.write_text("half")
            raise OSError(28, "No space left on device")

    (tmp_path / "out.txt").write_text("old")
    with pytest.raises(WorkspaceError, match="No space left"):
        fill_the_disk()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.txt", "old")]


def test_formulas_become_text_and_numbers_stay_numbers(tmp_path):
    write_table(
        pd.DataFrame({"=a": ["=1+1", "@x", "+cmd|x", "-1", "+", "a=b"], "n": [-1.5] * 6}), tmp_path / "t.csv"
    )
    read = pd.read_csv(tmp_path / "t.csv")
    assert read.to_dict("list") == {"'=a": ["'=1+1", "'@x", "'+cmd|x", "-1", "+", "a=b"], "n": [-1.5] * 6}


def test_undefined_numbers_are_null():
    assert json.loads(to_json({"a": np.array([np.nan, np.inf, 1]), "b": np.int8(2)})) == {
        "a": [None, None, 1],
        "b": 2,
    }
