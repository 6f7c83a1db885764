import io

import numpy as np
import pandas as pd
import pytest

from morphotex.audit.fingerprints import seen_before, training_fingerprints
from morphotex.audit.steps import survey
from tests.audit.runs import recompressed
from tests.audit.views import window
from tests.studies import opened, save_image, texture


def write(root, names, first_seed):
    for seed, name in enumerate(names, first_seed):
        save_image(root / name, texture(2, seed, side=64))
    return root


def fingerprints_of(data, **options):
    with opened(data, **options) as (_, extractor, dataset, _):
        np.savez(
            saved := io.BytesIO(),
            allow_pickle=False,
            **training_fingerprints(extractor, survey(extractor, dataset.images)),
        )
    return saved.getvalue()


def seen(data, stored, *overrides, **options):
    with opened(data, *overrides, **options) as (_, extractor, dataset, _):
        rows = seen_before(
            extractor, dataset := survey(extractor, dataset.images), dict(np.load(io.BytesIO(stored)))
        )
        return {dataset.ids[row] for row in rows}


def test_copies_are_recognised_and_equal_names_are_not(tmp_path):
    names = [f"{label}/{n}.png" for label in "ab" for n in range(4)]
    stored = fingerprints_of(write(tmp_path / "old", names, 0))
    new = write(tmp_path / "new", names, 100)
    save_image(new / "a/same.png", texture(2, 0, side=64))
    save_image(new / "b/altered.png", recompressed(texture(2, 5, side=64).T.copy()))
    assert seen(new, stored) == {"a/same.png", "b/altered.png"}


@pytest.mark.parametrize("earlier_release", [False, True])
def test_views_are_recognised_unless_groups_are_not_inferred(tmp_path, earlier_release):
    images = [texture(2, seed, side=160)[:110] for seed in range(16)]
    for seed, image in enumerate(images):
        save_image(tmp_path / ("old", "new")[seed // 8] / "ab"[seed % 2] / f"{seed}.png", image)
    save_image(tmp_path / "new/a/view.png", window(images[2], 0.8, 40))
    stored = dict(np.load(io.BytesIO(fingerprints_of(tmp_path / "old"))))
    if earlier_release:
        del stored["shapes"]
    np.savez(saved := io.BytesIO(), **stored)
    assert seen(tmp_path / "new", saved.getvalue()) == {"a/view.png"}
    assert not seen(tmp_path / "new", saved.getvalue(), "data.infer_groups=false")


def test_patients_are_recognised_but_not_stored(tmp_path):
    pattern = r"(smith\d)"
    stored = fingerprints_of(
        write(tmp_path / "old", ["a/smith1_0.png", "b/smith2_0.png"], 0), group_pattern=pattern
    )
    new = write(tmp_path / "new", ["a/smith1_7.png", "a/smith3_0.png", "b/smith4_0.png"], 100)
    assert seen(new, stored, group_pattern=pattern) == seen(new, stored) == {"a/smith1_7.png"}
    assert "smith1".encode("utf-32-le") not in stored
    assert b"smith1" not in stored


def table(path, values):
    pd.DataFrame(values).add_prefix("x").assign(label=np.resize(["a", "b"], len(values))).to_csv(
        path, index=False
    )
    return path


def test_measured_rows_are_recognised_and_row_numbers_are_not(tmp_path):
    values = np.random.default_rng(0).normal(size=(60, 4)).round(3)
    stored = fingerprints_of(table(tmp_path / "old.csv", values[:32]))
    assert len(seen(table(tmp_path / "new.csv", values[30:]), stored)) == 2


def test_rows_of_a_few_categories_are_recognised_only_in_the_same_file(tmp_path):
    values = np.random.default_rng(0).integers(2, size=(120, 3))
    stored = fingerprints_of(table(tmp_path / "old.csv", values[:60]))
    assert not seen(table(tmp_path / "new.csv", values[60:]), stored)
    assert len(seen(tmp_path / "old.csv", stored)) == 60
