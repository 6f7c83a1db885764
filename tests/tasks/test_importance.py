import cv2
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from morphotex.tasks.importance import _estimates
from tests.studies import cross_validated, save_image, texture


def exhibits(result):
    return {exhibit.name: exhibit.table.set_index(exhibit.table.columns[0]) for exhibit in result.exhibits}


def table(tmp_path, **columns):
    random, labels = np.random.default_rng(0), np.repeat([0, 1], 40)
    frame = {name: labels * gap + random.normal(size=80) for name, gap in columns.items()}
    pd.DataFrame(frame | {"class": np.array(["no", "yes"])[labels]}).to_csv(tmp_path / "t.csv", index=False)
    return tmp_path / "t.csv"


@pytest.fixture(scope="module")
def tinted(tmp_path_factory):
    """Classes of the same grey texture, which differ in tint alone."""
    root = tmp_path_factory.mktemp("tinted")
    for n in range(20):
        tint = (0, 0, 0) if n % 2 else (-20, -10, 27)
        image = cv2.cvtColor(texture(1, n) // 2 + 50, cv2.COLOR_GRAY2BGR) + np.array(tint)
        save_image(root / str(n % 2) / f"image{n}.png", image.astype(np.uint8))
    return root


def test_the_column_that_decides_comes_first_and_a_perfect_one_loses_half(tmp_path):
    found = exhibits(cross_validated(table(tmp_path, noise=0, signal=20), "classifier=naive_bayes"))
    losses = found["feature_importance"]
    assert list(losses.index) == ["signal", "noise"]
    # In a fold of 8 and 8, another row is of the other class 8 times in 15.
    assert losses.loss["signal"] == pytest.approx(8 / 15, abs=0.05)
    assert losses.loss["noise"] == pytest.approx(0, abs=1e-6)
    assert "block_importance" not in found


def test_memorised_noise_is_not_important(tmp_path):
    result = cross_validated(table(tmp_path, a=0, b=0, c=0), "classifier.alpha=0.001", "classifier.width=0.2")
    assert exhibits(result)["feature_importance"].loss.abs().max() < 0.08


def test_columns_that_were_not_selected_are_not_listed(tmp_path):
    data = table(tmp_path, a=0, b=0, signal=5)
    losses = exhibits(cross_validated(data, "select=columns", "select.exclude=[a]"))["feature_importance"]
    assert list(losses.index) == ["signal", "b"]


def test_blocks_by_default_and_named_features_on_request(tinted):
    recipe = ("descriptor.blocks=[colour,gradients]", "evaluation.folds=2")
    usual = exhibits(cross_validated(tinted, *recipe))
    assert list(usual) == ["block_importance"]
    assert usual["block_importance"].low["colour"] > 0.1 > usual["block_importance"].high["gradients"]
    named = exhibits(cross_validated(tinted, *recipe, "task.importance=features"))["feature_importance"]
    assert len(named) == 24
    assert named.index[0].startswith(("colour.a.", "colour.b."))
    assert not cross_validated(tinted, *recipe, "task.importance=none").exhibits


def test_a_learned_descriptors_block_is_measured(tinted):
    result = cross_validated(
        tinted, "descriptor=[dense_sift,colour]", "descriptor.words=4", "evaluation.folds=2"
    )
    assert list(exhibits(result)["block_importance"].index) == ["colour", "dense_sift"]


def test_the_interval_is_students_on_groups():
    values = np.random.default_rng(0).normal(size=12)
    copied = pd.DataFrame({"x": np.repeat(values, 5)})
    found = _estimates(copied, np.zeros(60), np.repeat(range(12), 5)).loc["x"]
    assert (found.low, found.high) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
