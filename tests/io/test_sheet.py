"""However a table was saved, its cells come out the same."""

import csv
import datetime
import io
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from morphotex.errors import InputError
from morphotex.io.tables import formats, grid
from morphotex.io.tables.sheet import as_table, read_sheet

ROWS = [
    ["Patient", "Größe", "Urea (µmol/L)", "Smoker", "Class"],
    ["P01", "1.72", "5", "no", "gesund"],
    ["P02", "1.65", "", "yes", "Nierenschäden"],
    ["P03", "1.8", "7", "no", "gesund"],
    ["P04", "1.59", "12", "yes, daily", "Nierenschäden"],
]
CELLS = {name: tuple(cells) for name, *cells in zip(*ROWS, strict=True)}

LAYOUTS = {
    "plain": ROWS,
    "title": [["Renal clinic, 2024"], [], *ROWS],
    "details": [["Exported:", "2024-05-03"], ["Rows:", "4"], *ROWS],
    "empty rows": [*ROWS[:2], [""] * 5, [" "], *ROWS[2:], [], []],
    "empty columns": [["", *row, ""] for row in ROWS],
    "units": [ROWS[0], ["", "m", "-", "", ""], *ROWS[1:]],
    "dashes for units": [ROWS[0], ["", "-", "-", "", ""], *ROWS[1:]],
    "column groups": [["Who", "Measured", "Measured", "Asked", "Result"], *ROWS],
    "totals and a footnote": [*ROWS, ["Total", "6.76", "24", "", ""], ["Source: the clinic"]],
    "header repeated": [*ROWS[:3], ROWS[0], *ROWS[3:]],
    "padded": [[f" {cell}\xa0" for cell in row] for row in ROWS],
}


def text_of(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.fixture
def read(tmp_path):
    def saved(text, name="t.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return read_sheet(tmp_path / name)

    return saved


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_and_separators(read, layout, separator):
    assert read(text_of(LAYOUTS[layout], delimiter=separator)).cells == CELLS


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_in_a_workbook_beside_a_sheet_of_notes(tmp_path, layout):
    typed = [
        [float(cell) if cell[:1].isdigit() and "-" not in cell else cell for cell in row]
        for row in LAYOUTS[layout]
    ]
    assert read_sheet(workbook(tmp_path / "T.XLSX", notes=[["Read me"]], data=typed)).cells == CELLS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(read, encoding, ending):
    assert read(text_of(ROWS, lineterminator=ending, quoting=csv.QUOTE_ALL), encoding=encoding).cells == CELLS


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        (["Diagnóstico", "lesión pequeña", "niño sano"], "cp1252"),
        (["Résultat", "bénin", "malin"], "cp1252"),
        (["Temp °C", "low", "high"], "cp1252"),
        (["Rozpoznanie", "łagodny", "złośliwy"], "cp1250"),
        (["Диагноз", "здоров", "болен"], "cp1251"),
        (["Διάγνωση", "καλοήθης", "κακοήθης"], "cp1253"),
        (["诊断结果", "健康", "慢性肾病"], "gbk"),
        (["診断", "良性", "悪性"], "shift_jis"),
        (["Диагноз", "здоров", "болен"], "utf-8"),
        (["诊断结果", "健康", "慢性肾病"], "utf-16"),
        (["Class", "ok ✅", "13 ℃, 94 µm, № 5"], "utf-8"),
    ],
)
def test_other_languages(read, words, encoding):
    rows = [["age", words[0]], *([str(30 + row), words[1 + row % 2]] for row in range(40))]
    assert read(text_of(rows), encoding=encoding).cells[words[0]][:2] == tuple(words[1:])


@pytest.mark.parametrize("rows", [5, 600])
@pytest.mark.parametrize("heading", ["Diameter (µm)", "size_µm", "Urea (µmol/L)", "Temp (°C)"])
def test_a_lone_unit_sign_in_western_text_is_kept(read, heading, rows):
    numbers = np.random.default_rng(rows).random((rows, 2)).round(3).tolist()
    assert heading in read(text_of([[heading, "b"], *numbers]), encoding="cp1252").cells


def test_a_guessed_encoding_is_noted(read):
    sheet = read("age,Диагноз\n1,a\n2,b\n", encoding="cp1251")
    assert "'t.csv' was read as Windows-1251" in sheet.notes[0]
    with pytest.raises(InputError, match=r"no column 'Größe'.*read as Windows-1251"):
        sheet.find("Größe")
    assert read("age,Диагноз\n1,a\n2,b\n").notes == []


def test_a_stated_encoding_is_obeyed_or_refused(tmp_path):
    (path := tmp_path / "t.csv").write_bytes(text_of(ROWS).encode("cp850"))
    sheet = read_sheet(path, "CP850")
    assert (sheet.cells, sheet.notes) == (CELLS, [])
    with pytest.raises(InputError, match="is not text in utf-8"):
        read_sheet(path, "utf-8")
    for wrong in ("klingon", "zip"):
        with pytest.raises(InputError, match=f"'{wrong}' is not an encoding"):
            read_sheet(path, wrong)
    path.write_bytes(text_of(ROWS, quoting=csv.QUOTE_ALL).encode("utf-8-sig"))
    assert read_sheet(path, "utf-8").cells == CELLS


def test_rows_keep_their_lines_and_their_text(tmp_path):
    (tmp_path / "t.csv").write_text('sep=;\nid;note\n001;"two\nlines"\n\n10;None\n')
    sheet = read_sheet(tmp_path / "t.csv")
    assert (sheet.lines, sheet.cells) == ([3, 6], {"id": ("001", "10"), "note": ("two lines", "None")})


def test_a_first_row_with_a_worded_grade_is_not_taken_for_units(tmp_path):
    grades = ("normal", "1", "2") * 8
    rows = "".join(f"scan{row},{grade}\n" for row, grade in enumerate(grades))
    (tmp_path / "t.csv").write_text("image,grade\n" + rows)
    assert read_sheet(tmp_path / "t.csv").cells["grade"] == grades


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("5.1,3.5,a\n4.9,3,a\n6,2,b\n", ["column 1", "column 2", "column 3"], 3),
        ("x.png,cat\ny.png,dog\nz.png,cat\n", ["column 1", "column 2"], 3),
        ("file,label\nx.png,cat\ny.png,dog\n", ["file", "label"], 2),
        (",400,500,class\n0,0.1,0.2,a\n1,0.3,0.1,b\n2,0.3,0.4,a\n", ["column 1", "400", "500", "class"], 3),
        ("400,500,class\n0.1,0.2,0\n0.3,0.1,1\n0.3,0.4,0\n", ["400", "500", "class"], 3),
        ("0,1,2\n0.1,0.2,0.7\n0.3,0.1,0.6\n0.3,0.4,0.5\n", ["0", "1", "2"], 3),
        ("age\tclass\nr1\t30\ta\nr2\t40\tb\n", ["column 1", "age", "class"], 2),
        ("age  class\n30   a\n40   b\n", ["age", "class"], 2),
        ("name\nfirst one\nsecond one\n", ["name"], 2),
        ("size,age\nmean,3\nlarge,4\nmean,5\n", ["size", "age"], 3),
    ],
)
def test_where_the_header_is(read, text, names, rows):
    sheet = read(text)
    assert (list(sheet.cells), len(sheet)) == (names, rows)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a;b\n1,5;x\n1.234,5;y\n1.200;x\n", [1.5, 1234.5, 1200]),
        ("a;b\n7.800;1,5\n6.000;2\n", [7800, 6000]),
        ("a;b\n1,020;1,5\n1,005;2\n", [1.02, 1.005]),
        ('a,b\n"7,800",1.5\n"1,234,567",2\n', [7800, 1234567]),
        ("a,b\n1.020,x\n1.005,y\n", [1.02, 1.005]),
        ("a;b\n1\xa0234,5;x\n−2;y\n\uff14;x\n1,5E+02;x\n", [1234.5, -2, 4, 150]),
        ("a,b\n12%,x\n<0.5,y\nn/a,x\n#DIV/0!,y\n-,y\n", [0.12, 0.5, np.nan, np.nan, np.nan]),
        ("a,b\n12 mg,x\n7.5mg,y\n", [12, 7.5]),
    ],
)
def test_numbers_as_they_are_typed(read, text, expected):
    values, worded = read(text).numbers("a")
    np.testing.assert_array_equal(values, expected)
    assert not len(worded)


def test_mixed_units_and_codes_are_not_numbers(read):
    assert read("a,b\n1,1\n2,2\n3,3\n12 mg,1\n1_2,2\n5,2\n6,1\n7,1\n8,1\n").numbers("a")[1].tolist() == [3, 4]


@pytest.mark.parametrize("text", ['a,b\n5,1\n"1,234",2\n', "a;b\n5;1\n1.234;2\n"])
def test_an_ambiguous_number_is_refused_by_its_line(read, text):
    with pytest.raises(
        InputError, match=r"line 3, column 'a', holds '1.234', which may have decimals or thousands"
    ):
        read(text).numbers("a")


@given(st.lists(st.floats(-1e20, 1e20) | st.sampled_from([1.234, 100.001]), min_size=1, max_size=8))
def test_typed_numbers_survive_exactly_beside_decimal_commas(numbers):
    assert read_sheet(pd.DataFrame({"a": numbers, "b": "1,5"})).numbers("a")[0].tolist() == numbers


def test_typed_numbers_neither_settle_nor_follow_the_decimal_mark_of_text(tmp_path):
    rows = [["a", "b"], [1.234, 0.5], ["1,234", "2,5"], [1234, 7]]
    assert read_sheet(workbook(tmp_path / "t.xlsx", s=rows)).numbers("a")[0].tolist() == [1.234, 1.234, 1234]
    rows[2][1] = 2.5
    with pytest.raises(InputError, match="decimals or thousands"):
        read_sheet(workbook(tmp_path / "t.xlsx", s=rows)).numbers("a")


def test_typed_values_keep_their_own_spelling():
    frame = pd.DataFrame(
        {
            "id": [1.234, 20.0],
            "single": np.array([1.02, np.nan], "float32"),
            "grade": pd.Categorical(np.array([1.02, 1.01], "float32")),
            "exact": [Decimal("1.234"), None],
            "stay": pd.to_timedelta(["1 min", "2 days"]),
            "raw": [b"abc", "1,5"],
        }
    )
    sheet = read_sheet(frame)
    assert list(zip(*sheet.cells.values(), strict=True)) == [
        ("1.234", "1.02", "1.02", "1.234", "60", "abc"),
        ("20", "", "1.01", "", "172800", "1,5"),
    ]
    assert sheet.numbers("exact")[0][0] == 1.234


def test_parquet_from_another_program_keeps_every_digit_beside_a_gap(tmp_path):
    parquet.write_table(pyarrow.table({"id": [2**60 + 1, None], "n": [1, 2]}), tmp_path / "t.parquet")
    assert read_sheet(tmp_path / "t.parquet").cells["id"] == (str(2**60 + 1), "")


def test_a_workbook_gives_dates_and_fills_merged_cells(tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["patient", "seen", "n"],
        ["P1", datetime.date(2024, 1, 31), 3],
        [None, datetime.datetime(2024, 2, 1), 4],
    ):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "t.xlsx")
    expected = {"patient": ("P1", "P1"), "seen": ("2024-01-31", "2024-02-01"), "n": ("3", "4")}
    assert read_sheet(tmp_path / "t.xlsx").cells == expected


def test_an_opendocument_sheet(tmp_path):
    cells = (
        '<table:table-cell office:value-type="string"><text:p>urea</text:p></table:table-cell>',
        '<table:table-cell office:value-type="float" office:value="1.5"/>',
    )
    rows = "".join(f"<table:table-row>{cell}</table:table-row>" for cell in cells)
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest></manifest:manifest>")
        archive.writestr("content.xml", f'<table:table table:name="s">{rows}</table:table>')
    assert read_sheet(tmp_path / "t.ods").cells == {"urea": ("1.5",)}


def test_parquet_keeps_its_named_index_and_categories(tmp_path):
    frame = pd.DataFrame(
        {"grade": pd.Categorical([2, None], [1, 2]), "n": pd.array([None, 2**60 + 1], "Int64")}
    )
    frame.set_index(pd.Index(["a", "b"], name="id")).to_parquet(tmp_path / "t.parquet")
    sheet = read_sheet(tmp_path / "t.parquet")
    assert sheet.cells == {"id": ("a", "b"), "grade": ("2", ""), "n": ("", str(2**60 + 1))}


def test_arff_with_quotes_text_attributes_and_stray_commas(read):
    sheet = read(
        "% note\n@RELATION r\n@ATTRIBUTE 'blood pressure' REAL\n@attribute who string\n"
        "@attribute class{'not ill', ill}\n@DATA\n\t80, 'O\\'Neil, A',ill,\n% note\n?,,\"B\",\"not ill\"\n",
        "t.arff",
    )
    assert sheet.cells == {
        "blood pressure": ("80", "?"),
        "who": ("O'Neil, A", "B"),
        "class": ("ill", "not ill"),
    }
    assert sheet.categories == {"class": ["not ill", "ill"]}


def test_arff_with_comments_escapes_weights_and_sparse_rows(read):
    sheet = read(
        r"""@relation r
        @attribute 'patient\'s age' numeric {0.5} % it's in years
        @attribute note string
        @attribute class {none,'Crohn\'s disease',"5% {of} it"} % {a,b}
        @data % rows
        1.234,'1,5','Crohn\'s disease' % seen twice, it's said
        2 'a\tb\\' "5% {of} it", {2}
        {1 é, 2 'Crohn\'s disease'}, {0.5}
        {0 ?,1 '\u00e9\045'}
        {}
        9,x,none,{0}""",
        "t.arff",
    )
    assert sheet.cells == {
        "patient's age": ("1.234", "2", "0", "?", "0"),
        "note": ("1,5", "a b\\", "é", "é%", ""),
        "class": ("Crohn's disease", "5% {of} it", "Crohn's disease", "none", "none"),
    }
    assert sheet.numbers("patient's age")[0][0] == 1.234
    assert sheet.categories == {"class": ["none", "Crohn's disease", "5% {of} it"]}
    assert "weight of 0: line 11" in sheet.notes[0]
    assert "each row counts once" in sheet.notes[1]


@given(st.data(), st.lists(st.text("ab'\"\\%,{}é", min_size=1), min_size=1, max_size=4, unique=True))
def test_arff_rows_survive_quoting_in_plain_and_sparse_form(tmp_path_factory, data, words):
    def quoted(word):
        return "'" + "".join("\\" * (letter in "'\"\\%") + letter for letter in word) + "'"

    rows = data.draw(st.lists(st.tuples(st.floats(-9, 9), st.sampled_from(words)), min_size=1, max_size=5))
    lines = ["@attribute n real", f"@attribute w {{{','.join(map(quoted, words))}}}", "@data"]
    for number, word in rows:
        stated = [f"0 {number}"] * bool(number) + [f"1 {quoted(word)}"] * (word != words[0])
        row = data.draw(st.sampled_from([f"{number},{quoted(word)}", f"{{{','.join(stated)}}}"]))
        lines.append(row + data.draw(st.sampled_from(["", ",{3}", " % it's, so"])))
    (path := tmp_path_factory.mktemp("arff") / "t.arff").write_text("\n".join(lines), "utf-8")
    sheet = read_sheet(path)
    assert list(zip(sheet.numbers("n")[0], sheet.cells["w"], strict=True)) == rows


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", "", "is empty"),
        ("t.csv", "\n \n,,\n", "no rows of data"),
        ("t.csv", "age,class\n", "no rows of data"),
        ("t.csv", "age,class\n1,a\n2,5,b\n3,a\n", "line 3, has 3 cells, but the header has 2"),
        ("t.csv", 'age,class\n1,"a\n2,b\n', "line 2, has a quotation mark"),
        ("t.csv", "age,age,class\n1,2,a\n3,4,b\n", "2 columns called 'age'"),
        ("t.xlsx", "age,class\n1,a\n", "cannot be read as a workbook"),
        ("t.parquet", "age,class\n1,a\n", "cannot be read as Parquet"),
        ("t.arff", "age,class\n1,a\n", "no @data line"),
        ("t.arff", "@attribute a real\n@attribute b real\n@data\n1\n", "line 4, has 1 values for 2"),
        ("t.arff", "@attribute a real\n@data\n{1 1}\n", "line 3, is not a sparse row"),
        ("t.arff", "@attribute a string\n@data\n'open\n", "line 3, has a quotation mark"),
        ("t.arff", "@attribute a real\n@data\n1,{heavy}\n", "line 3, has the weight 'heavy'"),
        ("t.arff", "@attribute bag relational\n@data\n", "bag relational', which is not a column"),
        ("t.arff", "@attribute a {5%,9%}\n@data\n", "quoted if they hold a %"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read(text, name)


def test_a_workbook_of_rival_sheets_or_under_a_wrong_suffix_is_refused(tmp_path):
    path = workbook(tmp_path / "t.xlsx", cases=ROWS + ROWS[1:], controls=ROWS + ROWS[1:])
    with pytest.raises(InputError, match=r"several sheets.*cases, controls"):
        read_sheet(path)
    with pytest.raises(InputError, match="if it is a workbook"):
        read_sheet(path.rename(tmp_path / "t.csv"))


def test_a_table_past_the_limits_is_refused_before_it_is_parsed(read, tmp_path):
    with pytest.raises(InputError, match="the limit is 20,000,000 cells"):
        read(("a," * 1999 + "a\n") * 200 + "1\n" * (grid.MAX_CELLS // 2000))
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(formats.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit for a table is 500 MB"):
        read_sheet(tmp_path / "huge.csv")


@pytest.mark.parametrize("holder", [list, tuple, iter])
def test_rows_given_as_dicts_keep_long_numbers_beside_a_gap(holder):
    sheet = read_sheet(as_table(holder([{"id": 2**60 + 1, "age": 3.0}, {"age": 4}])))
    assert sheet.cells == {"id": (str(2**60 + 1), ""), "age": ("3", "4")}
