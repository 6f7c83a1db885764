import pytest
from hypothesis import given
from hypothesis import strategies as st

from morphotex.data.matching import FileIndex


def matched(files, cells, **context):
    found = FileIndex(files.split()).match(cells, context)
    return [found.get(row) for row in range(len(cells))]


@pytest.mark.parametrize(
    ("files", "cells", "expected"),
    [
        ("1.bmp 10.bmp 001.bmp", ["001", "10", "1"], ["001.bmp", "10.bmp", "1.bmp"]),
        ("10.bmp 001.bmp", ["1", "10.0"], ["001.bmp", "10.bmp"]),
        ("10.bmp 11.bmp 21.bmp", ["1"], [None]),
        ("01.bmp 001.bmp", ["1"], [None]),
        ("001.bmp", ["1", "001"], [None, "001.bmp"]),
        ("001.bmp", ["1", "01"], [None, None]),
        ("1.bmp 001.bmp", ["1"], ["1.bmp"]),
        ("a/1.png b/1.png", ["1.png", "b/1"], [None, "b/1.png"]),
        ("1.png a/1.png", ["1.png"], ["1.png"]),
        ("a/1.png", ["b/1.png"], [None]),
        ("x.png x.tif", ["x", "x.tif"], [None, "x.tif"]),
        ("1.5.png 15.png 1.png", ["1.5"], ["1.5.png"]),
        ("1200.png", ["1,200"], ["1200.png"]),
    ],
)
def test_a_row_finds_a_file_only_when_nothing_else_could_be_meant(files, cells, expected):
    assert matched(files, cells) == expected


@pytest.mark.parametrize(
    "cell", ["a/Öl.png", "./a/Öl.png", r"C:\study\a\Öl.png", "/mnt/x/a/Öl", "öl.PNG", "Öl.dcm", "Öl"]
)
def test_a_file_is_found_however_its_path_is_written(cell):
    assert matched("a/O\u0308l.png b/x.png", [cell]) == ["a/O\u0308l.png"]


def test_the_rest_of_the_row_chooses_among_folders():
    found = matched("p1/1.png p2/1.png p2/2.png", ["1.png", "1.png", "1.png"], patient=["P2", "p1", "p3"])
    assert found == ["p2/1.png", "p1/1.png", None]


def test_a_numbered_class_is_not_taken_for_a_numbered_folder():
    files = "1/x.png 2/x.png 3/x.png"
    assert matched(files, ["x"] * 3, label=["1", "1", "2"], patient=["3", "2", "1"]) == files.split()[::-1]


@given(st.lists(st.text("01", min_size=1, max_size=4), min_size=1, unique=True))
def test_exact_ids_always_find_their_own_files(stems):
    files = [f"{stem}.png" for stem in stems]
    assert matched(" ".join(sorted(files)), stems) == files
