import cv2
import numpy as np
import pytest

import morphotex
from tests.audit import planted
from tests.audit.runs import found
from tests.audit.test_fingerprints import fingerprints_of, seen
from tests.studies import save_image, texture

BY_SLIDE = {"case_pattern": r"(slide\d+)_"}


def blank(case):
    return np.full((48, 48), 255 - case % 2, np.uint8)


def dusty(case):
    noise = np.random.default_rng(case).normal(size=(48, 48))
    return (225 + texture(1.2, 999, 48) / 16 + noise / 2).astype(np.uint8)


def control(case):
    return texture(2, 999 + case % 2, 48)


def slides(root, cases, background):
    for case in cases:
        for tile, image in enumerate([*(texture(2, (case, n), 48) for n in range(2)), background(case)]):
            save_image(root / "ab"[case % 2] / f"slide{case}_{tile}.png", image)
    return root


@pytest.mark.parametrize("background", [blank, dusty, control])
def test_a_background_joins_no_cases_and_is_no_sign_of_a_training_case(tmp_path, background):
    checked = morphotex.check(old := slides(tmp_path / "old", range(14), background), **BY_SLIDE)
    assert len(set(checked.dataset.groups)) == 14
    assert not found(checked, "few_groups")
    assert {name[-6:] for name in found(checked, "background")[0].files} == {"_2.png"}
    new = slides(tmp_path / "new", range(13, 27), background)
    stored = fingerprints_of(old, **BY_SLIDE)
    assert seen(new, stored, **BY_SLIDE) == {f"b/slide13_{tile}.png" for tile in range(3)}


def test_cases_that_are_copies_of_each_other_are_joined_however_many(tmp_path):
    for case, tile in np.ndindex(20, 2):
        image = cv2.flip(texture(2, (case % 4, tile), 48), case % 3 - 1)
        save_image(tmp_path / "ab"[case % 2] / f"slide{case}_{tile}.png", image)
    assert len(set(morphotex.check(tmp_path, **BY_SLIDE).dataset.groups)) == 4


@pytest.mark.parametrize("name", ["patient{patient}_slide{own}", "slide{running}"])
def test_the_cases_of_one_patient_are_kept_together(tmp_path, name):
    rng = np.random.default_rng(1)
    for patient, label in enumerate(planted.coins(rng, 14)):
        film = planted.film(rng, 192)
        for own, tile in np.ndindex(4, 2):
            case = name.format(patient=patient, own=own, running=4 * patient + own)
            save_image(tmp_path / label / f"{case}_{tile}.png", film[48 * own :, 48 * tile :][:48, :48])
    dataset = morphotex.check(tmp_path, case_pattern=r"/(.*)_\d").dataset
    assert len(dataset) == 56
    assert 10 <= len(set(dataset.groups)) <= 16
