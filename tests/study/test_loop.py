import numpy as np
import pandas as pd
import pytest

from morphotex.errors import InputError
from tests.studies import cross_validated, save_image, texture, texture_folder

QUICK = ("descriptor=lbp", "classifier=rvm", "search.trials=4")


def patients(root, labels, tiles):
    """Each patient has a texture of their own, in tiles that are alike but no copies."""
    for patient, label in enumerate(labels):
        for tile in range(tiles):
            image = texture(0.6 + patient / 8, (patient, tile), side=64)
            save_image(root / label / f"patient{patient:02}" / f"tile{tile}.png", image)
    return root


def test_no_patient_is_on_both_sides(tmp_path):
    folder = patients(tmp_path, np.tile(["a", "b"], 10), 10)
    grouped = cross_validated(folder, *QUICK, tune=True)
    assert grouped.outcomes.groupby("group")["fold"].nunique().tolist() == [1] * 20
    assert grouped.score.low < 0.5
    assert grouped.score.value < 0.65


def test_a_class_with_two_patients_gets_two_folds(tmp_path):
    result = cross_validated(patients(tmp_path, "aaaaabbbbbcc", 3), *QUICK, tune=True)
    assert set(result.fold_of) == {0, 1}
    assert any(found.kind == "few_folds" and "'c'" in found.message for found in result.findings)


def test_a_class_with_one_patient_is_named(tmp_path):
    with pytest.raises(InputError, match="class 'c' has only one"):
        cross_validated(patients(tmp_path, "aaaaabbbbbc", 3), *QUICK)


def test_the_seed_alone_decides_the_predictions(tmp_path):
    folder = texture_folder(tmp_path, "abcd", count=10)
    one, three = (cross_validated(folder, *QUICK, f"compute.workers={n}", tune=True) for n in (1, 3))
    pd.testing.assert_frame_equal(one.outcomes, three.outcomes, check_exact=True)
    assert cross_validated(folder, "descriptor=ltp", "classifier=logistic").split == one.split
    assert cross_validated(folder, *QUICK, "seed=1").split != one.split


def test_a_given_split_is_kept_without_its_leaks(tmp_path):
    texture_folder(tmp_path / "train", seed=1)
    texture_folder(tmp_path / "test", count=5, seed=2)
    (tmp_path / "train/fine/copy.png").write_bytes((tmp_path / "test/fine/image000.png").read_bytes())
    result = cross_validated(tmp_path, *QUICK, "evaluation=given")
    assert result.outcomes["sample"].str.startswith("test/").tolist() == [True] * 10
    assert "train/fine/copy.png" not in result.dataset.ids


def test_an_operating_point_trades_specificity_for_sensitivity():
    overrides = ("data=table", "classifier=logistic")
    plain = cross_validated(None, *overrides, positive="malignant").metrics
    keen = cross_validated(None, *overrides, "task.sensitivity=0.99", positive="malignant").metrics
    assert keen["sensitivity"].value >= 0.98 > plain["sensitivity"].value
    assert keen["specificity"].value < plain["specificity"].value
