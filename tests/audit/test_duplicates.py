import shutil

import cv2
import numpy as np
import pandas as pd
import pytest

import morphotex
from morphotex.config.catalog import Catalog
from morphotex.config.settings import resolve
from morphotex.errors import InputError
from morphotex.extraction.extractor import Extractor
from morphotex.workflows._prepare import audited
from tests.audit.runs import QUICK, found, recompressed
from tests.studies import cross_validated, opened, save_image, texture, texture_folder


@pytest.fixture
def folder(tmp_path):
    for k, name in enumerate("ab"):
        for n in range(10):
            save_image(tmp_path / "data" / name / f"{n}.png", texture(2 + k, (k, n), side=80))
    return tmp_path / "data"


def image(path):
    return cv2.imread(str(path), cv2.IMREAD_UNCHANGED)


def test_copies_are_reported_and_never_cross_a_split(folder):
    changes = [np.copy, np.copy, recompressed, lambda i: cv2.resize(i, (60, 60)), np.fliplr]
    for n, change in enumerate(changes):
        save_image(folder / f"a/copy{n}.png", change(image(folder / f"a/{n}.png")))
    result = cross_validated(folder, *QUICK)
    pairs = [(f"a/{n}.png", f"a/copy{n}.png") for n in range(5)]
    assert [finding.files for finding in found(result, "duplicate")] == pairs
    fold = dict(zip(result.dataset.ids, result.fold_of, strict=True))
    assert all(fold[first] == fold[second] for first, second in pairs)
    assert len(set(result.dataset.groups)) == 20


@pytest.mark.parametrize("change", [np.copy, recompressed, np.rot90])
def test_an_image_under_two_labels_is_named_and_left_out(folder, change):
    save_image(folder / "b/stray.png", change(image(folder / "a/3.png")))
    result = cross_validated(folder, *QUICK)
    (conflict,) = found(result, "label_conflict")
    assert conflict.files == ("a/3.png", "b/stray.png")
    assert all(name in conflict.message and name not in result.dataset.ids for name in conflict.files)
    assert len(result.dataset) == 19


@pytest.mark.parametrize("change", [np.rot90, lambda image: image // 2])
def test_classes_made_by_altering_each_other_are_grouped_and_kept(folder, change):
    for n in range(10):
        save_image(folder / f"b/{n}.png", change(image(folder / f"a/{n}.png")))
    dataset = morphotex.check(folder).dataset
    assert (len(dataset), len(set(dataset.groups))) == (20, 10)


def test_a_class_that_is_wholly_a_copy_stops_training(folder):
    shutil.copytree(folder / "a", folder / "a again")
    with pytest.raises(InputError, match="Nothing is left of the class 'a"):
        cross_validated(folder, *QUICK)


def test_one_file_may_hold_objects_of_two_classes(folder):
    shutil.copy(folder / "a/0.png", folder / "b/0.png")
    for path in list(folder.glob("*/*.png")):
        centre = (20, 20) if path.parent.name == "a" else (60, 60)
        save_image(
            path.with_name(f"{path.stem}_m.png"),
            cv2.circle(np.zeros((80, 80), np.uint8), centre, 12, 255, -1),
        )
    checked = morphotex.check(folder, masks="{stem}_m.png")
    assert not found(checked, "label_conflict")
    assert found(checked, "duplicate")[0].files == ("a/0.png", "b/0.png")


def test_regions_of_copied_files_share_a_group_and_are_not_conflicts(tmp_path):
    for n in range(6):
        save_image(tmp_path / f"data/{n}.png", texture(2, n % 5, side=100))
    boxes = [
        (f"{n}.png", label, at, at, at + 40, at + 40) for n in range(6) for label, at in (("x", 0), ("y", 55))
    ]
    pd.DataFrame(boxes, columns=["image", "class", "xmin", "ymin", "xmax", "ymax"]).to_csv(
        tmp_path / "boxes.csv", index=False
    )
    checked = morphotex.check(tmp_path / "data", regions=tmp_path / "boxes.csv")
    assert (len(checked.dataset), len(set(checked.dataset.groups))) == (12, 5)
    assert len(found(checked, "duplicate")) == 1


def test_unlabelled_copies_are_grouped(folder):
    shutil.copy(folder / "a/0.png", folder / "a/again.png")
    assert found(morphotex.check(folder / "a"), "duplicate")[0].files == ("0.png", "again.png")


def test_a_copy_across_a_given_split_is_a_leak(tmp_path):
    for seed, part in enumerate(("train", "test")):
        texture_folder(tmp_path / part, count=6, seed=seed)
    assert not found(morphotex.check(tmp_path), "split_leak")
    save_image(tmp_path / "test/fine/leak.png", image(tmp_path / "train/fine/image002.png")[::-1])
    (leak,) = found(morphotex.check(tmp_path), "split_leak")
    assert set(leak.files) == {"test/fine/leak.png", "train/fine/image002.png"}


def test_unreadable_files_and_misfit_masks_are_left_out_and_deep_images_share_a_scaling(tmp_path):
    for n in range(4):
        save_image(tmp_path / f"a/{n}.png", texture(2, n).astype(np.uint16) + 1000 + 100 * n)
        save_image(tmp_path / f"a/{n}_m.png", np.pad(np.full((20 - (n == 3), 20), 255, np.uint8), 10))
    (tmp_path / "a/2.png").write_bytes((tmp_path / "a/2.png").read_bytes()[:200])
    checked = morphotex.check(tmp_path, masks="{stem}_m.png")
    assert checked.dataset.ids == ["a/0.png", "a/1.png"]
    assert "is 40 x 39 but the image is 40 x 40" in found(checked, "unreadable")[1].message
    assert checked.dataset.decoding.scaling == (texture(2, 0).min() + 1000.0, texture(2, 1).max() + 1100.0)


def test_large_images_get_the_same_features_from_the_shared_decoding(tmp_path):
    images = [texture(0.5, seed, side=1101) for seed in range(2)]
    for name, large in zip(("a/0", "b/0", "b/1"), [*images, images[1][::-1]], strict=True):
        save_image(tmp_path / f"{name}.png", large)
    (recipe,) = (settings.recipe for settings in resolve(["descriptor=lbp"], Catalog()))
    with opened(tmp_path, "descriptor=lbp") as (_, extractor, dataset, _):
        dataset = audited(extractor, dataset, recipe)[1]
        assert len(set(dataset.groups)) == 2
        expected = Extractor().extract(dataset, recipe).outputs
        for path in tmp_path.glob("*/*.png"):
            path.unlink()
        np.testing.assert_array_equal(extractor.extract(dataset, recipe).outputs, expected)


def test_drawn_shapes_that_are_each_other_turned_are_kept_but_equal_ones_conflict(tmp_path):
    def bar(left, length):
        image = np.zeros((28, 28), np.uint8)
        image[3 : 3 + length, left : left + 2] = 255
        return image

    for n in range(8):
        save_image(tmp_path / "upright" / f"{n}.png", bar(2 + n, 8 + 2 * n))
        save_image(tmp_path / "level" / f"{n}.png", bar(2 + n, 8 + 2 * n + (n > 1)).T)
    save_image(tmp_path / "level" / "misfiled.bmp", bar(2, 8))
    checked = morphotex.check(tmp_path)
    (conflict,) = found(checked, "label_conflict")
    assert sorted(conflict.files) == ["level/misfiled.bmp", "upright/0.png"]
    assert [sorted(each.files) for each in found(checked, "duplicate")] == [["level/1.png", "upright/1.png"]]
    assert len(checked.dataset) == 15
