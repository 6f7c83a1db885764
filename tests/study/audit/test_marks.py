import io

import numpy as np
import pandas as pd

from morphotex.study.audit import seen_before, training_marks
from tests.studies import save_image, texture
from tests.study.audit.runs import audited_store, recompressed


def write(root, names, first_seed):
    for seed, name in enumerate(names, first_seed):
        save_image(root / name, texture(2, seed, side=64))
    return root


def marks_of(data, **options):
    with audited_store(data, **options) as store:
        np.savez(saved := io.BytesIO(), allow_pickle=False, **training_marks(store))
    return saved.getvalue()


def seen(data, marks, **options):
    with audited_store(data, **options) as store:
        rows = seen_before(store, dict(np.load(io.BytesIO(marks))))
        return {store.dataset.ids[row] for row in rows}


def test_copies_are_recognised_and_equal_names_are_not(tmp_path):
    names = [f"{label}/{n}.png" for label in "ab" for n in range(4)]
    marks = marks_of(write(tmp_path / "old", names, 0))
    new = write(tmp_path / "new", names, 100)
    save_image(new / "a/same.png", texture(2, 0, side=64))
    save_image(new / "b/altered.png", recompressed(texture(2, 5, side=64).T.copy()))
    assert seen(new, marks) == {"a/same.png", "b/altered.png"}


def test_patients_are_recognised_but_not_stored(tmp_path):
    pattern = r"(smith\d)"
    marks = marks_of(write(tmp_path / "old", ["a/smith1_0.png", "b/smith2_0.png"], 0), group_pattern=pattern)
    new = write(tmp_path / "new", ["a/smith1_7.png", "a/smith3_0.png", "b/smith4_0.png"], 100)
    assert seen(new, marks, group_pattern=pattern) == seen(new, marks) == {"a/smith1_7.png"}
    assert "smith1".encode("utf-32-le") not in marks
    assert b"smith1" not in marks


def table(path, values):
    pd.DataFrame(values).add_prefix("x").assign(label=np.resize(["a", "b"], len(values))).to_csv(
        path, index=False
    )
    return path


def test_measured_rows_are_recognised_and_row_numbers_are_not(tmp_path):
    values = np.random.default_rng(0).normal(size=(60, 4)).round(3)
    marks = marks_of(table(tmp_path / "old.csv", values[:32]))
    assert len(seen(table(tmp_path / "new.csv", values[30:]), marks)) == 2


def test_rows_of_a_few_categories_are_recognised_only_in_the_same_file(tmp_path):
    values = np.random.default_rng(0).integers(2, size=(120, 3))
    marks = marks_of(table(tmp_path / "old.csv", values[:60]))
    assert not seen(table(tmp_path / "new.csv", values[60:]), marks)
    assert len(seen(tmp_path / "old.csv", marks)) == 60
