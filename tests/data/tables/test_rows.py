import numpy as np
import pandas as pd
import pytest

from morphotex.columns import Column
from morphotex.data.tables.rows import read_rows
from morphotex.errors import InputError

COLUMNS = [Column("Blood urea"), Column("sg", kind="nominal", categories=("1.010", "1.020"))]


def test_columns_are_matched_by_name_and_each_row_stands_alone(tmp_path):
    (tmp_path / "new.csv").write_text(
        "ID;SG;extra;blood_urea\nA;1,02;x;3,5\nB;1,03;x;4\nC;1,01;x;high\nD;;x;\nE;1,01;x;\n"
    )
    rows = read_rows(tmp_path / "new.csv", COLUMNS)
    assert rows.ids == list("ABCDE")
    np.testing.assert_array_equal(rows.values[[0, 1, 4]], [[3.5, 1], [4, np.nan], [np.nan, 0]])
    assert list(rows.notes) == [1]
    assert "line 4, column 'blood_urea', holds 'high'" in rows.errors[2]
    assert "no value" in rows.errors[3]


@pytest.mark.parametrize("text", ["5,1.01", "high,1.01", "?,1.01", "high,1.01\n5,1.02", ",1.01\n5,1.02"])
def test_no_row_of_a_very_short_table_is_lost(tmp_path, text):
    (tmp_path / "new.csv").write_text(f"Blood urea,sg\n{text}")
    assert len(read_rows(tmp_path / "new.csv", COLUMNS).ids) == text.count("\n") + 1


def test_a_data_frame_is_read_like_a_file():
    rows = read_rows(pd.DataFrame({"sg": [1.02, None], "Blood urea": [np.inf, 2]}), COLUMNS)
    assert rows.ids == ["row 1", "row 2"]
    np.testing.assert_array_equal(rows.values, [[np.nan, 1], [2, np.nan]])


def test_an_absent_column_is_named():
    with pytest.raises(InputError, match=r"lacks the model's column 'Blood urea'.*The table has: sg, urea"):
        read_rows(pd.DataFrame({"sg": [1.02], "urea": [2]}), COLUMNS)


def test_a_column_that_selection_dropped_is_not_needed():
    rows = read_rows(pd.DataFrame({"sg": [1.02]}), COLUMNS, selected=["sg"])
    np.testing.assert_array_equal(rows.values, [[np.nan, 1]])


def test_a_guessed_code_page_is_named_where_the_model_s_own_words_do_not_prove_it(tmp_path):
    text = "\n".join(["name,Blood urea,sg", "Иванов,5,1.01", "Lee,6,1.02", "Kim,7,высокий"])
    (tmp_path / "new.csv").write_bytes(text.encode("cp1251"))
    rows = read_rows(tmp_path / "new.csv", COLUMNS)
    assert rows.ids == ["Иванов", "Lee", "Kim"]
    assert [row for row in range(3) if "read as Windows-1251" in rows.notes.get(row, "")] == [0, 2]
    (tmp_path / "new.csv").write_bytes(text.encode("cp866"))
    assert read_rows(tmp_path / "new.csv", COLUMNS, encoding="cp866").ids[0] == "Иванов"
