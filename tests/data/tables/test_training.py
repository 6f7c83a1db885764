import numpy as np
import pandas as pd
import pytest

from morphotex.data.options import DataOptions
from morphotex.data.tables.training import read_table, with_columns
from morphotex.errors import InputError

ROWS = 40
RANDOM = np.random.default_rng(0)
UREA = RANDOM.normal(6, 2, ROWS).round(1)
SHUFFLED = RANDOM.permutation(ROWS)


@pytest.fixture
def read(tmp_path):
    def with_more(columns, **options):
        frame = pd.DataFrame({"urea": UREA, "Class": np.repeat(["ill", "well"], ROWS // 2)} | columns)
        frame.to_csv(tmp_path / "t.csv", index=False)
        return read_table(DataOptions(path=tmp_path / "t.csv", **options), "", {})

    return with_more


def names(dataset):
    return [column.name for column in dataset.table.columns]


def kinds(dataset):
    return [finding.kind for finding in dataset.findings]


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("id", SHUFFLED * 977, "id_column"),
        ("PatientID", SHUFFLED * 977, "id_column"),
        ("Sample code number", SHUFFLED * 977, "id_column"),
        ("", np.arange(ROWS), "id_column"),
        ("lfd", SHUFFLED + 1.0, "id_column"),
        ("Akte", np.arange(ROWS) ** 2 + 1000, "id_column"),
        ("remark", [f"seen by doctor {n}" for n in SHUFFLED], "id_column"),
        ("seen", [f"{n % 9 + 1}/1/2024" for n in SHUFFLED], "date_column"),
        ("seen", [f"{n % 9 + 1} Jan 2024" for n in SHUFFLED], "date_column"),
        ("Visit date", 45000 + SHUFFLED // 2, "date_column"),
        ("checked", ["ok"] * ROWS, "constant_column"),
        ("unused", [""] * ROWS, "constant_column"),
    ],
)
def test_a_column_that_describes_nothing_is_left_out_and_reported(read, name, values, kind):
    dataset = read({name: values})
    assert (names(dataset), kinds(dataset)) == (["urea"], [kind])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("area", SHUFFLED * 37 + 500),
        ("uric acid", SHUFFLED * 3),
        ("NO", UREA * 3),
        ("patient age", 30 + SHUFFLED // 2),
        ("patient", np.where(SHUFFLED % 2, "yes", "no")),
        ("donor", np.array(["living", "dead", "unknown"])[SHUFFLED % 3]),
        ("site_id", SHUFFLED % 3),
        ("stage", [f"T{n % 4}" for n in SHUFFLED]),
        ("days since date", SHUFFLED // 2),
    ],
)
def test_a_measurement_that_looks_like_one_is_kept(read, name, values):
    dataset = read({name: values})
    assert (names(dataset), kinds(dataset), len(set(dataset.groups))) == (["urea", name], [], ROWS)


@pytest.mark.parametrize(
    "name", ["Patient ID", "subject", "pt_no", "MRN", "Patienten-Nr.", "id", "biopsy_id", "Kennung"]
)
def test_a_column_of_patients_becomes_the_group(read, name):
    patients = [f"{'Pp'[row == 0]}{row // 4}" for row in range(ROWS)]
    dataset = read({name: patients})
    assert dataset.groups.tolist() == [f"P{row // 4}" for row in range(ROWS)]
    assert (names(dataset), kinds(dataset)) == (["urea"], ["groups"])
    assert len(set(read({name: patients}, infer_groups=False).groups)) == ROWS


def test_a_stated_group_is_joined_with_the_patients(read):
    dataset = read({"Slide tray": np.arange(ROWS) // 2, "patient": np.arange(ROWS) // 5}, group="slide_tray")
    assert np.unique(dataset.groups, return_counts=True)[1].tolist() == [10] * 4
    assert names(dataset) == ["urea"]


def test_patients_typed_only_on_their_first_row_are_refused(read):
    with pytest.raises(InputError, match="empty on line 3, 5, 7"):
        read({"patient": [f"P{row}" if row % 2 == 0 else "" for row in range(ROWS)]})


def test_labels_are_merged_and_unlabelled_rows_left_out(read):
    dataset = read({"Class": ["Not ill"] * 17 + ["not  ill ", "NOTILL.", "?"] + ["ill"] * 20, "id": SHUFFLED})
    assert dataset.classes == {"Not ill": 19, "ill": 20}
    assert kinds(dataset) == ["unlabelled", "spelling", "id_column"]
    assert dataset.ids == [str(number) for number in np.delete(SHUFFLED, 19)]
    np.testing.assert_array_equal(dataset.table.values[:, 0], np.delete(UREA, 19))
    assert read({"Class": SHUFFLED % 2 * 1.0}).classes == {"0": 20, "1": 20}


def test_categories_ticks_grades_and_splits(read):
    dataset = read(
        {
            "rash": ["None", "mild", "Mild", "N/A"] * 10,
            "ticked": ["x", ""] * 20,
            "grade": ["1", "2", "2.0", "3a"] * 10,
            "crp": ["<5", "inf", "7", "9"] * 10,
            "set": ["Train", "train", "val", "test"] * 10,
        }
    )
    categories = [column.categories for column in dataset.table.columns]
    assert categories == [(), ("Mild", "None"), ("(blank)", "x"), ("1", "2", "3a"), ()]
    expected = [[1, 1, 0, 5], [0, 0, 1, np.nan], [0, 1, 1, 7], [np.nan, 0, 2, 9]]
    np.testing.assert_array_equal(dataset.table.values[:4, 1:], expected)
    assert set(kinds(dataset)) == {"spelling", "mixed_column", "missing_value", "limit_value"}
    assert [sample.part for sample in dataset.samples[:4]] == ["train", "train", "valid", "test"]


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (
            {"urea": [*UREA[:-1], "about 5"]},
            {},
            "line 41, column 'urea', holds 'about 5', which is not a number",
        ),
        ({"urea": [*UREA[:15], *["not tested"] * 25]}, {}, "holds 'not tested'.* 24 more cells"),
        ({}, {"label": "clas"}, "no column 'clas'. Did you mean 'Class'. Choose from: Class, urea"),
        ({"outcome": 1}, {}, "--label COLUMN. Its columns are: urea, Class, outcome"),
        ({}, {"label": "urea"}, "holds measurements"),
        ({"Class": ""}, {}, "is empty"),
        ({}, {"group": "class"}, "both the label and the group"),
        ({}, {"masks": "{stem}.png"}, "--masks is for a folder of images"),
        ({"urea": [f"{n}.png" for n in SHUFFLED]}, {}, "give their folder as --data"),
    ],
)
def test_refusals_name_the_cause(read, columns, options, message):
    with pytest.raises(InputError, match=message):
        read(columns, **options)


def test_a_test_table_is_read_with_the_models_columns(read):
    training = read({"sex": ["f", "m"] * 20, "score": ["1", "2"] * 20})
    test = with_columns(read({"sex": "M", "score": ["high"] + ["2"] * 39}), training.table.columns)
    assert test.ids == training.ids[1:]
    assert test.findings[-1].files == ("row 1",)
    assert [sample.digest for sample in test.samples[::2]] == [
        sample.digest for sample in training.samples[1::2]
    ]


def test_the_kidney_files_hold_the_same_patients(real_data):
    files = ["kidney_disease.csv", "chronic_kidney_disease_full.arff", "chronic_kidney_disease.arff"]
    kaggle, *others = (read_table(DataOptions(path=real_data / "ckd" / name), "", {}) for name in files)
    assert kinds(kaggle) == ["id_column"]
    for dataset in others:
        assert dataset.classes == {"ckd": 250, "notckd": 150}
        assert np.isnan(dataset.table.values).sum() == 1012
        np.testing.assert_array_equal(dataset.labels, kaggle.labels)
        assert spelled_out(dataset) == spelled_out(kaggle)


def spelled_out(dataset):
    def cell(value, column):
        text = "" if np.isnan(value) else column.categories[int(value)] if column.categories else str(value)
        return float(text) if text[:1].isdigit() else text

    return [list(map(cell, row, dataset.table.columns)) for row in dataset.table.values]


def test_a_split_is_no_feature_however_it_is_written(read):
    dataset = read({"set": ["Training set", "dev", "hold-out", ""] * 10})
    assert names(dataset) == ["urea"]
    assert [sample.part for sample in dataset.samples[:4]] == ["train", "valid", "test", ""]


def test_numbered_classes_lose_their_decimals_and_a_dash_is_no_class(read):
    assert read({"Class": ["0,0", "1,0", "1,0", "-"] * 10}).classes == {"0": 10, "1": 20}


@pytest.mark.parametrize("name", ["Subject", "id"])
def test_identifiers_are_text(read, name):
    subjects = [f"1.{row // 2 + 1}" for row in range(ROWS)]
    assert read({name: subjects}).groups.tolist() == subjects


@pytest.mark.parametrize("classes", [("1.1", "1.10"), ("1", "1,000"), ("1", "1.000")])
def test_classes_are_text(read, classes):
    assert tuple(read({"Class": classes * 20}).classes) == classes


ANSWERS = [("False", "True"), ("0", "1"), ("no", "yes"), ("N", "Y"), ("FALSE", "TRUE"), ("0.0", "1.0")]


@pytest.mark.parametrize("sent", ANSWERS)
@pytest.mark.parametrize("trained", [*ANSWERS[:3], ("", "x")])
def test_yes_and_no_are_read_in_any_spelling(read, trained, sent):
    training = read({"smokes": trained * 20})
    test = with_columns(read({"smokes": sent * 20}), training.table.columns)
    np.testing.assert_array_equal(test.table.values, training.table.values)
    assert not test.findings


def test_a_number_is_no_sex_and_yes_is_no_measurement(read):
    columns = read({"sex": ["F", "M"] * 20}).table.columns
    test = with_columns(read({"sex": ["0", "1"] * 20}), columns)
    assert np.isnan(test.table.values[:, 1]).all()
    columns = read({"dose": [1, 2] * 20}).table.columns
    assert len(with_columns(read({"dose": ["yes", "2"] * 20}), columns)) == 20


@pytest.mark.parametrize("suffix", [".parquet", ".xlsx"])
def test_digits_stored_as_text_are_codes_unless_they_are_plainly_measurements(tmp_path, suffix):
    frame = pd.DataFrame(
        {
            "urea": UREA,
            "stage": np.tile([1, 2, 10, 2], ROWS // 4),
            "ward": np.tile(["1", "2", "10", "2"], ROWS // 4),
            "code": np.tile(["01", "1", "02", "1"], ROWS // 4),
            "pulse": (60 + SHUFFLED // 2).astype(str),
            "Class": np.repeat(["ill", "well"], ROWS // 2),
        }
    )
    path = tmp_path / f"t{suffix}"
    (frame.to_parquet if suffix == ".parquet" else frame.to_excel)(path, index=False)
    table = read_table(DataOptions(path=path), "", {}).table
    assert [column.categories for column in table.columns] == [
        (),
        (),
        ("1", "10", "2"),
        ("01", "1", "02"),
        (),
    ]
    assert table.values[:4, 3].tolist() == [0, 1, 2, 1]
