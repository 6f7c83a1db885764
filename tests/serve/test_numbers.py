import numpy as np
import pandas as pd
import pytest

from tests.studies import cross_validated


@pytest.mark.parametrize("task", ["regress", "grade"])
def test_an_answer_comes_with_its_interval(client, tmp_path, task):
    x = np.random.default_rng(0).uniform(0, 4, (60, 2))
    label = x[:, 0] + 0.2 * x[:, 1]
    frame = pd.DataFrame({"x": x[:, 0], "label": label if task == "regress" else label.astype(int)})
    frame.to_csv(tmp_path / "t.csv", index=False)
    model = cross_validated(tmp_path / "t.csv", f"task={task}", "task.importance=none").model
    response = client(model).post("/predict", files={"files": ("new.csv", b"x\n2.1\n")})
    (answer,) = response.json()["predictions"]
    assert answer["predicted"] == (pytest.approx(2.5, abs=0.2) if task == "regress" else "2")
    assert answer["low"] <= answer["predicted"] <= answer["high"]
    assert answer["coverage"] == 0.9
