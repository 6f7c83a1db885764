"""The names of classes and patients are text."""

import pandas as pd
import pytest

from morphotex.io.tables.cells import match_names
from tests.data.files import by_id, finding, partition, read, write


@pytest.mark.parametrize(
    "names", [("01", "1"), ("0", "00"), ("1.1", "1.10"), ("1", "1,000"), ("no", "False")]
)
def test_folders_that_only_look_alike_are_two_classes(tmp_path, names):
    write(tmp_path, [f"{name}/{number}.png" for number, name in enumerate(names)])
    assert read(tmp_path).classes == dict.fromkeys(names, 1)
    assert read(tmp_path, classes={names[0]: "a"}).classes == {"a": 1, names[1]: 1}
    assert read(tmp_path, omit=[names[1]]).classes == {names[0]: 1}


@pytest.mark.parametrize("labels", [["01", "1", "1.10"], ["1,000", "500", "2.50"]])
def test_a_table_s_labels_and_patients_keep_their_spelling(tmp_path, labels):
    table = {"image": list("abcd"), "label": [*labels, labels[0]], "patient": ["7", "07", "07", "007"]}
    pd.DataFrame(table).to_csv(tmp_path / "t.csv", index=False)
    dataset = read(write(tmp_path, "a.png b.png c.png d.png"), labels="t.csv")
    assert list(by_id(dataset, "label").values()) == table["label"]
    assert partition(dataset) == {"b.png c.png"}


@pytest.mark.parametrize("folders", [("1", "2"), ("01", "02")])
def test_a_table_s_floats_meet_the_folders_of_those_numbers(tmp_path, folders):
    write(tmp_path, [f"{folders[0]}/a.png", f"{folders[1]}/b.png", f"{folders[1]}/c.png"])
    (tmp_path / "t.csv").write_text("image,label\na,1.0\nb,2.0\nc,1.0\n")
    dataset = read(tmp_path, labels="t.csv", layout="class/group")
    assert dataset.classes == {"1": 2, "2": 1}
    assert finding(dataset, "label_mismatch").files == (f"{folders[1]}/c.png",)


@pytest.mark.parametrize(
    ("given", "known", "expected"),
    [
        (["1.0", "Not CKD"], ["1", "01", "notckd"], {"1.0": "1", "Not CKD": "notckd"}),
        (["1", "2"], ["01", "02"], {"1": "01", "2": "02"}),
        (["1"], ["01", "001"], {}),
        (["1", "01"], ["1"], {"1": "1"}),
        (["1.1", "1.10"], ["1.100"], {}),
    ],
)
def test_spellings_of_a_number_meet_only_where_nothing_else_is_meant(given, known, expected):
    assert match_names(given, known) == expected
