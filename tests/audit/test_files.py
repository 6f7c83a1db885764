import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import morphotex
from morphotex.audit.baselines import Problem, division
from tests.audit.runs import advice, found
from tests.studies import save_image, texture


def write(root, save, classes=2, count=12):
    """Write one texture under every class; ``save`` is told which images are of the first."""
    rng = np.random.default_rng(0)
    for k, name in enumerate(["no lesion", "b", "c", "d"][:classes]):
        (root / name).mkdir()
        for n in range(count):
            save(root / name / str(n), texture(1, (k, n), side=64), k == 0, rng)
    return root


def png(path, image):
    save_image(f"{path}.png", image)


def jpeg(path, image, quality=90, suffix="jpg"):
    encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    path.with_suffix(f".{suffix}").write_bytes(encoded.tobytes())


def tinted(path, image, first, rng):
    png(path, np.dstack([image, image, image // 2]) if first else image)


SAVED = {
    "format": lambda path, image, first, rng: (jpeg if first else png)(path, image),
    "format, under one suffix": lambda path, image, first, rng: (
        jpeg(path, image, suffix="png") if first else png(path, image)
    ),
    "compression": lambda path, image, first, rng: jpeg(path, image, 70 if first else 95),
    "bit depth": lambda path, image, first, rng: png(path, image * np.uint16(257) if first else image),
    "colour": tinted,
    "colour mode": lambda path, image, first, rng: png(path, np.dstack([image] * 3) if first else image),
    "size": lambda path, image, first, rng: png(path, image[:48] if first else image),
    "size, of two": lambda path, image, first, rng: png(path, image[: 40 + 8 * rng.integers(2) + 4 * first]),
    "size, against any": lambda path, image, first, rng: png(
        path, image[: 50 if first else rng.integers(30, 49)]
    ),
    "width": lambda path, image, first, rng: png(path, image[: rng.integers(30, 64), : 60 + 4 * first]),
}


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("aspect", SAVED)
def test_a_class_that_was_saved_in_its_own_way_is_a_shortcut(tmp_path, aspect, classes):
    (shortcut,) = found(morphotex.check(write(tmp_path, SAVED[aspect], classes)), "shortcut")
    assert f"The files' {aspect.partition(',')[0]} gives the class away" in shortcut.message
    assert "'no lesion'" in shortcut.message


@pytest.mark.parametrize("aspect", SAVED)
def test_ways_of_saving_that_all_classes_share_are_none(tmp_path, aspect):
    write(tmp_path, lambda path, image, _, rng: SAVED[aspect](path, image, rng.random() < 0.5, rng))
    assert not found(morphotex.check(tmp_path), "shortcut")


def test_a_size_that_most_of_a_class_has_is_a_shortcut(tmp_path):
    def mostly(path, image, first, rng):
        png(path, image[:48] if first != (int(path.name) < 3) else image)

    (shortcut,) = found(morphotex.check(write(tmp_path, mostly, count=20)), "shortcut")
    assert "in 85% of 'b' and in 15% of 'no lesion'" in shortcut.message


def test_two_spellings_of_a_suffix_are_one_format(tmp_path):
    write(tmp_path, lambda path, image, first, rng: jpeg(path, image, suffix="jpeg" if first else "JPG"))
    assert not morphotex.check(tmp_path).findings


def test_crops_whose_sizes_vary_are_only_noted(tmp_path):
    def crop(path, image, first, rng):
        rows, columns = rng.integers(24, 40, 2) + 24 * first
        png(path, image[:rows, :columns])

    assert [finding.kind for finding in morphotex.check(write(tmp_path, crop)).findings] == ["metadata"]


@pytest.mark.parametrize("overrides", [(), ("preprocess=median",)])
def test_making_every_image_grey_clears_a_difference_in_colour(tmp_path, overrides):
    (shortcut,) = found(morphotex.check(write(tmp_path, tinted), *overrides), "shortcut")
    assert [finding.kind for finding in morphotex.check(tmp_path, *advice(shortcut)).findings] == ["metadata"]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(("level", "word"), [(0, "empty"), (255, "filled")])
def test_blank_masks_in_one_class_are_a_shortcut_until_the_advice_is_taken(tmp_path, classes, level, word):
    def with_mask(path, image, first, rng):
        png(path, image)
        disc = cv2.circle(np.zeros_like(image), (32, 32), int(rng.integers(8, 20)), 255, -1)
        png(f"{path}_mask", np.full_like(image, level) if first else disc)

    masks = "data.masks='{stem}_mask.png'"
    (shortcut,) = found(morphotex.check(write(tmp_path, with_mask, classes), masks), "shortcut")
    assert f"{word} in 100% of 'no lesion' and in 0% of 'b'" in shortcut.message
    assert len(shortcut.files) == 12
    mended = morphotex.check(tmp_path, masks, *advice(shortcut))
    assert not found(mended, "shortcut")
    assert len(mended.dataset) == 24
    assert not found(morphotex.check(tmp_path, masks, "segment=otsu"), "shortcut")


def test_the_normal_scans_of_busi_have_empty_masks(real_data):
    (shortcut,) = found(morphotex.check(real_data / "busi", "data=busi"), "shortcut")
    assert "empty in 100% of 'normal'" in shortcut.message
    assert not found(morphotex.check(real_data / "busi", "data=busi", *advice(shortcut)), "shortcut")


@given(st.lists(st.integers(10, 40), min_size=2, max_size=6), st.integers(1, 4), st.data())
def test_a_class_with_values_of_its_own_is_found_and_shared_values_are_not(sizes, values, data):
    y, odd = np.repeat(np.arange(len(sizes)), sizes), data.draw(st.integers(0, len(sizes) - 1))
    problem, shared = Problem.of(y, np.arange(len(y)), 0), (np.arange(len(y)) % values).astype(str)
    assert division(shared, problem) is None
    assert division(np.where(y == odd, "own", ""), problem).classes.tolist() == [odd]
