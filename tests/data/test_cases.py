import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import morphotex
from morphotex.columns import Column
from morphotex.data.covariates import agreed_values
from morphotex.errors import ConfigError, InputError
from tests.patients import write_cases


@pytest.fixture
def table(tmp_path):
    return write_cases(tmp_path, cases=48, images=2).drop(columns="spot")


def loaded(folder, table=None, **options):
    if table is not None:
        table.to_csv(folder / "labels.csv", index=False)
    return morphotex.load_dataset(
        folder, workspace=folder / "workspace", **{"labels": "labels.csv"} | options
    )


@pytest.mark.parametrize("naming", [{"case": "Lesion"}, {"case_pattern": r"(L\d+)_"}])
def test_a_case_is_one_sample_and_a_patient_may_have_several(tmp_path, table, naming):
    data = loaded(tmp_path, **naming)
    assert data.ids == sorted(set(table["lesion"]))
    assert data.classes == {"ill": 24, "well": 24}
    assert dict(zip(data.ids, data.groups, strict=True)) == dict(table[["lesion", "patient"]].to_numpy())
    assert data.images.ids == sorted(table["file"])


def test_a_table_may_have_one_row_for_each_case(tmp_path, table):
    by_case = table.drop(columns="file").drop_duplicates().assign(age=np.arange(48) % 7 + 40.5)
    data = loaded(tmp_path, by_case, case_pattern=r"(L\d+)_", columns="age")
    expected = by_case.set_index("lesion").loc[data.ids]
    assert data.labels.tolist() == expected["label"].tolist()
    assert data.covariates.values[:, 0].tolist() == expected["age"].tolist()


def test_a_table_in_the_folder_gives_the_cases_unasked(tmp_path, table):
    assert len(loaded(tmp_path, labels=None, case="lesion")) == 48
    with pytest.raises(ConfigError, match="--case names a column, but no table"):
        loaded(tmp_path, labels=None, case="slide")


def test_a_label_on_one_row_of_a_case_serves_all_its_images(tmp_path, table):
    table.loc[1::2, "label"] = ""
    assert loaded(tmp_path, table, case="lesion").images.classes == {"ill": 48, "well": 48}


def test_a_case_with_two_labels_is_left_out_and_many_are_refused(tmp_path, table):
    table.loc[0, "label"] = "ill"
    data = loaded(tmp_path, table, case="lesion")
    assert set(table["lesion"]) - set(data.ids) == {table["lesion"][0]}
    assert "label_conflict" in {finding.kind for finding in data.findings}
    with pytest.raises(InputError, match=r"cases with two labels.*use --group instead"):
        loaded(tmp_path, table, case="patient")


def test_a_case_keeps_its_other_images_when_one_is_missing(tmp_path, table):
    (tmp_path / table["file"][0]).unlink()
    data = loaded(tmp_path, case="lesion")
    assert (len(data), len(data.images)) == (48, 95)
    assert any(table["file"][0] in finding.message for finding in data.findings)


def test_cases_that_are_numbered_afresh_for_each_patient_are_refused(tmp_path, table):
    with pytest.raises(InputError, match="lies in several groups"):
        loaded(tmp_path, table.assign(lesion=np.arange(96) // 2 % 2 + 1), case="lesion")


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("label", "is the label"),
        ("seen", "holds dates"),
        ("patient", "names or free text"),
        ("agee", "no column"),
    ],
)
def test_columns_that_cannot_be_learned_from_are_refused(tmp_path, table, columns, message):
    with pytest.raises((InputError, ConfigError), match=message):
        loaded(tmp_path, table.assign(seen="2024-03-01", age=50), columns=columns)


def test_columns_are_read_as_a_spreadsheet_saves_them(tmp_path, table):
    table = table.assign(**{"CRP (mg/l)": ["1,5", "2,5", "", "n/a"] * 24, "sex": ["F", "f ", "M", "M"] * 24})
    table.to_csv(tmp_path / "labels.csv", index=False, sep=";")
    data = loaded(tmp_path, case="lesion", columns="crp (mg/l), Sex")
    values = pd.DataFrame(data.covariates.values, data.ids).loc[table["lesion"][[0, 2]]]
    np.testing.assert_array_equal(values, [[2, 0], [np.nan, 1]])


@given(st.lists(st.tuples(*[st.sampled_from([0, 1, 2, np.nan])] * 2), max_size=5))
def test_rows_agree_on_the_mean_of_numbers_and_on_a_single_category(rows):
    frame = pd.DataFrame(rows, columns=["n", "c"], dtype=float)
    expected = frame["n"].mean(), frame["c"].max() if frame["c"].nunique() == 1 else np.nan
    columns = [Column("n"), Column("c", kind="nominal", categories=("a", "b", "c"))]
    np.testing.assert_allclose(agreed_values(frame.to_numpy(), columns), expected)
