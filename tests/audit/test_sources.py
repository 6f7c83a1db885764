import re

import cv2
import numpy as np
import pytest

import morphotex
from morphotex.study.verdict import verdict
from tests.audit.runs import advice, found
from tests.studies import cross_validated, save_image

RECIPE = ("descriptor=colour", "task.importance=none")


def write(root, name, patients_differ=True):
    """Twenty patients with six tiles each, whose label says nothing of their stain."""
    rng = np.random.default_rng(0)
    for patient in range(20):
        stain = rng.uniform(60, 200, 3)
        for tile in range(6):
            grain = cv2.GaussianBlur(rng.normal(0, 60, (32, 32, 3)), (0, 0), 1.5)
            image = (stain if patients_differ else rng.uniform(60, 200, 3)) + grain
            save_image(
                root / "ab"[patient % 2] / name.format(patient, tile), image.clip(0, 255).astype(np.uint8)
            )
    return root


@pytest.mark.parametrize(
    "name", ["p{}_tile{}.png", "scan-{1}-{0}.png", "case{0}t{1}.png", "img ({0}) {1}.png"]
)
def test_the_option_in_the_finding_gives_the_score_in_the_finding(tmp_path, name):
    leaky = cross_validated(write(tmp_path, name), *RECIPE)
    (finding,) = found(leaky, "forgotten_group")
    option, pattern = advice(finding)
    assert option == "--group-pattern"
    assert verdict(leaky).startswith("Do not rely")
    honest = cross_validated(tmp_path, *RECIPE, group_pattern=pattern)
    assert len(set(honest.dataset.groups)) == 20
    assert not found(honest, "forgotten_group")
    assert re.findall(r"\d\.\d{3}", finding.message) == [f"{r.score.value:.3f}" for r in (leaky, honest)]


def test_names_that_mean_nothing_are_passed_over(tmp_path):
    assert not morphotex.check(write(tmp_path, "p{}_tile{}.png", patients_differ=False), *RECIPE).findings


def test_herlev_source_field_is_pointed_out(real_data):
    checked = morphotex.check(real_data / "herlev")
    pattern = advice(found(checked, "forgotten_group")[0])[1]
    assert re.search(pattern, "normal_columnar/153956040-153956058-001.BMP")[1] == "153956040"
    assert len(checked.dataset) == 180
    assert not found(checked, "shortcut")
