import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import morphotex
from morphotex.audit.rows import distinctive
from tests.audit.planted import with_accessions
from tests.audit.runs import advice, found
from tests.patients import write_clinic


def measurements(rows=80):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 4)).round(3), columns=list("abcd"))
    return frame.assign(label=np.where(frame["a"] + rng.normal(size=rows) > 0, "ill", "well"))


def checked(frame, tmp_path, *overrides):
    frame.to_csv(tmp_path / "table.csv", index=False)
    return morphotex.check(tmp_path / "table.csv", *overrides, label="label")


def test_repeated_rows_share_a_group_and_those_with_two_labels_are_left_out(tmp_path):
    frame = measurements()
    result = checked(
        pd.concat([frame, frame[:3], frame[5:6].assign(label="other"), frame[6:8].assign(a=9)]), tmp_path
    )
    assert len(found(result, "duplicate")) == 3
    assert len(found(result, "label_conflict")) == 1
    assert (len(result.dataset), len(set(result.dataset.groups))) == (84, 81)


@given(st.integers(1, 8), st.integers(2, 4), st.integers(30, 400), st.integers(0, 99))
def test_rows_of_a_few_categories_repeat_honestly(columns, categories, rows, seed):
    values = np.random.default_rng(seed).integers(categories, size=(rows, columns)).astype(float)
    _, row_of, counts = np.unique(values, axis=0, return_inverse=True, return_counts=True)
    assert not (distinctive(values) & (counts[row_of] > 1)).any()


@pytest.mark.parametrize("name", ["code", "ICD code (main), $x", "it's", "true"])
def test_a_column_that_repeats_the_class_is_a_shortcut_until_it_is_left_out(tmp_path, name):
    frame = measurements()
    frame[name] = np.where(frame["label"] == "ill", "N18", "Z00")
    (shortcut,) = found(checked(frame, tmp_path), "shortcut")
    assert not found(checked(frame, tmp_path, *advice(shortcut)), "shortcut")


def test_a_measurement_that_separates_the_classes_is_not_a_shortcut(tmp_path):
    frame = measurements()
    assert not checked(frame.assign(b=frame["b"] + 20 * (frame["label"] == "ill")), tmp_path).findings


@pytest.mark.parametrize("void", [np.nan, 0])
def test_a_measurement_that_only_one_class_lacks_is_a_shortcut(tmp_path, void):
    frame = measurements()
    assert found(
        checked(frame.assign(c=frame["c"].where(frame["label"] == "ill", void)), tmp_path), "shortcut"
    )
    assert not found(checked(frame.assign(c=frame["c"].where(frame["a"] > 0, void)), tmp_path), "shortcut")


def test_an_accession_number_beside_the_images_is_a_shortcut(tmp_path):
    with_accessions(np.random.default_rng(0), write_clinic(tmp_path, 60)).to_csv(tmp_path / "labels.csv")
    for columns, expected in (("Eingang", 1), ("age,marker", 0)):
        result = morphotex.check(tmp_path, labels="labels.csv", columns=columns)
        assert len(found(result, "shortcut")) == expected


def test_cells_that_are_empty_for_one_class_are_pointed_out(tmp_path):
    frame = measurements()
    assert found(checked(frame.assign(c=frame["c"].where(frame["label"] == "ill")), tmp_path), "missingness")
    assert not found(checked(frame.assign(c=frame["c"].where(frame["d"] > 0)), tmp_path), "missingness")
