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
    assert [finding.kind for finding in morphotex.check(tmp_path, *advice(shortcut)).findings] == ["marks"]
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


def cropped_cell(rng, radius, lobes=0, side=96):
    """Return a grainy cell that fills its crop, with a wavy outline if it has ``lobes``."""
    down, across = np.indices((side, side)) - (side - 1) / 2
    waves = 0.12 * bool(lobes) * np.cos(lobes * np.arctan2(down, across) + rng.uniform(0, 7))
    inside = np.clip(radius * rng.uniform(0.97, 1.03) * side * (1 + waves) - np.hypot(down, across), 0, 1)
    return (200 - 110 * inside + rng.normal(0, 5, inside.shape)).clip(0, 255).astype(np.uint8)


CELLS = {
    "size": lambda ill, rng: cropped_cell(rng, 0.48 if ill else 0.38),
    "size, cut by the crop": lambda ill, rng: cropped_cell(rng, 0.55 if ill else 0.45),
    "outline": lambda ill, rng: cropped_cell(rng, 0.44, lobes=5 * ill),
    "bright": lambda ill, rng: 255 - cropped_cell(rng, 0.46 if ill else 0.3),
}


@pytest.mark.parametrize("kind", CELLS)
def test_the_outline_of_a_tightly_cropped_cell_is_no_shortcut(tmp_path, kind):
    assert not morphotex.check(write(tmp_path, CELLS[kind])).findings


@pytest.mark.parametrize(
    "spoil",
    [
        lambda image: cv2.putText(image, "L", (2, 12), cv2.FONT_HERSHEY_SIMPLEX, 0.4, 255, 2),
        lambda image: np.where(image > 160, image + 25, image),
    ],
    ids=["text", "backdrop"],
)
def test_a_shortcut_beside_such_cells_is_still_found(tmp_path, spoil):
    write(tmp_path, lambda ill, rng: (spoil if ill else np.asarray)(CELLS["size"](ill, rng)))
    assert found(morphotex.check(tmp_path), "shortcut")


@pytest.mark.parametrize("shape", ["frame", "fan"])
def test_a_field_of_view_that_differs_by_class_is_not_taken_for_a_cell(tmp_path, shape):
    def view(ill, rng):
        field = np.zeros((128, 128), np.uint8)
        if shape == "fan":
            cv2.ellipse(field, (64, -20), (140 - 22 * ill,) * 2, 90, -34, 34, 1, -1)
        else:
            field[6 + 7 * ill : -6 - 7 * ill, 8:-8] = 1
        return field * (tissue(rng) + 60)

    assert found(morphotex.check(write(tmp_path, view)), "shortcut")


def test_kidney_scans_are_flagged_and_white_cells_are_not(real_data):
    (shortcut,) = found(morphotex.check(real_data / "kidney_ultrasound"), "shortcut")
    cropped = morphotex.check(real_data / "kidney_ultrasound", *advice(shortcut))
    assert not found(cropped, "shortcut")
    assert "calipers" in found(cropped, "marks")[0].message
    cells = morphotex.check(real_data / "wbc_segmentation", "data=wbc")
    assert not found(cells, "shortcut")
    assert [finding.files for finding in found(cells, "duplicate")] == [("112.bmp", "139.bmp")]
