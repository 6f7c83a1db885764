import cv2
import numpy as np
import pytest

import morphotex
from morphotex.study.verdict import verdict
from tests.audit.runs import QUICK, advice, cell, found
from tests.studies import cross_validated, save_image, texture


def write(root, draw, count=20):
    rng = np.random.default_rng(0)
    for name in ("ill", "well"):
        for n in range(count):
            save_image(root / name / f"{n}.png", draw(name == "ill", rng))
    return root


def tissue(rng):
    return texture(2, rng.integers(2**30), side=128) // 2


def lettered(ill, rng):
    image = tissue(rng)
    return cv2.putText(image, "L", (100, 122), cv2.FONT_HERSHEY_SIMPLEX, 0.5, 255, 2) if ill else image


def framed(ill, rng):
    return np.pad(tissue(rng)[10:-10, 10:-10], 10, constant_values=rng.integers(20) + 40 * ill)


@pytest.mark.parametrize(
    "overrides", [(), ("preprocess=median",), ("preprocess=crop", "preprocess.margin=0.01")]
)
@pytest.mark.parametrize("draw", [lettered, framed])
def test_the_advised_crop_clears_the_finding(tmp_path, draw, overrides):
    (shortcut,) = found(morphotex.check(write(tmp_path, draw), *overrides), "shortcut")
    assert not found(morphotex.check(tmp_path, *advice(shortcut)), "shortcut")
    assert ("median" in shortcut.message) == ("preprocess=median" in overrides)


@pytest.mark.parametrize(("count", "reported"), [(5, False), (6, True)])
def test_a_mark_on_every_image_of_a_small_class_counts_from_six_a_class(tmp_path, count, reported):
    assert bool(found(morphotex.check(write(tmp_path, lettered, count)), "shortcut")) == reported


def test_the_picture_is_red_at_the_mark_and_the_crop_removes_the_false_score(tmp_path):
    result = cross_validated(write(tmp_path, lettered), "descriptor=hog", *QUICK[1:])
    (shortcut,) = found(result, "shortcut")
    assert "100% of the class 'ill'" in shortcut.message
    picture = cv2.imdecode(np.frombuffer(shortcut.picture, np.uint8), cv2.IMREAD_COLOR).astype(int)[:, -256:]
    rows, columns = np.nonzero(picture[..., 2] - picture[..., 0] > 100)
    assert len(rows)
    assert rows.min() > 200
    assert columns.min() > 180
    assert verdict(result).startswith("Do not rely on this score")
    assert verdict(cross_validated(tmp_path, "descriptor=hog", *QUICK[1:], *advice(shortcut))).startswith(
        "No evidence"
    )


@pytest.mark.parametrize(
    ("descriptor", "centre", "remains"), [("lbp", 50, False), ("standard", 50, False), ("lbp", 105, True)]
)
def test_masks_clear_the_finding_only_if_they_hide_the_mark(tmp_path, descriptor, centre, remains):
    for path in list(write(tmp_path, lettered).glob("*/*.png")):
        mask = cv2.circle(np.zeros((128, 128), np.uint8), (centre, centre), 22, 255, -1)
        save_image(path.with_name(f"{path.stem}_m.png"), mask)
    checked = morphotex.check(tmp_path, f"descriptor={descriptor}", masks="{stem}_m.png")
    assert bool(found(checked, "shortcut")) == remains


@pytest.mark.parametrize(
    "draw",
    [
        lambda ill, rng: texture(1 + 2 * ill, rng.integers(2**30), side=64),
        lambda ill, rng: tissue(rng) + 60 * np.uint8(ill),
        lambda ill, rng: cell(rng, radius=0.36 if ill else 0.2),
        lambda ill, rng: np.rot90(tissue(rng) + np.arange(128, dtype=np.uint8) // 8 % 2 * 90, int(ill)),
        lambda ill, rng: lettered(rng.random() < 0.5, rng),
    ],
    ids=["texture", "brightness", "size of a centred cell", "stripes", "a mark in both classes"],
)
@pytest.mark.parametrize("count", [6, 20])
def test_honest_differences_are_not_shortcuts(tmp_path, draw, count):
    assert not morphotex.check(write(tmp_path, draw, count)).findings


def test_classes_of_different_sizes_are_noted(tmp_path):
    write(tmp_path, lambda ill, rng: texture(2, rng.integers(2**30), side=60 + 20 * ill))
    (note,) = morphotex.check(tmp_path).findings
    assert note.kind == "metadata"
    assert "width and height" in note.message


def test_kidney_scans_are_flagged_and_white_cells_are_not(real_data):
    assert found(morphotex.check(real_data / "kidney_ultrasound"), "shortcut")
    cells = morphotex.check(real_data / "wbc_segmentation", "data=wbc")
    assert not found(cells, "shortcut")
    assert [finding.files for finding in found(cells, "duplicate")] == [("112.bmp", "139.bmp")]
