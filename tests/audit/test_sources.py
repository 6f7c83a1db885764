import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import morphotex
from morphotex.audit import names
from morphotex.errors import InputError
from morphotex.study.verdict import verdict
from tests.audit import planted
from tests.audit.runs import found
from tests.studies import cross_validated, save_image, texture

RECIPE = ("descriptor=colour", "task.importance=none")
OFF = "data.infer_groups=false"


def write(root, name, patients=24, pictures=planted.tiles, classes=None, seed=0):
    rng = np.random.default_rng(seed)
    films = [planted.film(rng) for _ in range(patients)]
    return planted.write_patients(root, rng, films, pictures, name, classes)


def strangers(rng, _):
    return [planted.film(rng, planted.SIDE) for _ in range(4)]


def patients_split(dataset, patient_of):
    groups = pd.Series(dataset.groups).groupby([patient_of[name] for name in dataset.ids])
    return int((groups.nunique() > 1).sum())


def test_views_named_after_their_patient_score_as_chance(tmp_path):
    write(tmp_path, "P{patient}_{side}", 60, planted.views)
    assert cross_validated(tmp_path, *RECIPE, OFF).score.value > 0.8
    honest = cross_validated(tmp_path, *RECIPE)
    assert set(honest.dataset.groups) == {f"P{number}" for number in range(60)}
    assert verdict(honest).startswith("No evidence")
    assert "P1" in found(honest, "related")[0].message


@pytest.mark.parametrize(
    "name",
    [
        "p{patient}_tile{picture}",
        "scan-{picture}-{patient}",
        "k{patient}t{picture}",
        "t{picture}k{patient}",
        "img ({patient}) {code}",
        "Пациент {patient}.{picture}",
    ],
)
def test_a_part_of_the_name_becomes_the_group_as_its_pattern_would_make_it(tmp_path, name):
    patient_of = write(tmp_path, name)
    dataset = morphotex.check(tmp_path).dataset
    assert (len(set(dataset.groups)), patients_split(dataset, patient_of)) == (24, 0)
    stated = morphotex.check(tmp_path, group_pattern=dataset.options.group_pattern)
    assert stated.dataset.groups.tolist() == dataset.groups.tolist()
    assert not found(stated, "related")


def test_patients_may_be_numbered_afresh_in_each_class(tmp_path):
    for seed, label in enumerate("ab"):
        write(tmp_path, "{patient}_{picture}", 9, classes=[label] * 9, seed=seed)
    assert len(set(morphotex.check(tmp_path).dataset.groups)) == 18


@pytest.mark.parametrize("name", ["p{patient}_tile{picture}", "IMG_{number:04}"])
def test_names_that_mean_nothing_are_passed_over(tmp_path, name):
    write(tmp_path, name, pictures=strangers)
    assert not morphotex.check(tmp_path).findings


@pytest.mark.parametrize(
    "settings",
    [
        ("left", "right"),
        ("a_dense", "a_loose", "a_mixed"),
        ("siteA", "siteB", "siteC"),
        ("S1", "S2", "S3", "S4", "S5", "S6"),
        ("40X", "100X", "200X"),
    ],
)
def test_sides_sites_and_scales_are_no_patients_though_they_show(tmp_path, settings):
    rng = np.random.default_rng(0)
    for setting in settings:
        stain = rng.uniform(60, 200, 3)
        for number in range(24):
            image = 0.8 * stain + 0.2 * planted.film(rng, planted.SIDE)
            name = f"{'ab'[number % 2]}/{setting}_{rng.integers(10**6)}.png"
            save_image(tmp_path / name, image.astype(np.uint8))
    assert not found(morphotex.check(tmp_path), "related")


@pytest.mark.parametrize(
    ("part", "is_setting"),
    [("siteA", True), ("a_Klinik-3", True), ("15-scale_1", True), ("site2_P7", False), ("4_x51", False)],
)
def test_a_part_is_a_setting_by_its_last_word(part, is_setting):
    assert names.name_settings({part}) == is_setting


def test_a_name_that_says_patient_needs_no_resemblance(tmp_path):
    write(tmp_path, "day{picture}_patient{patient}", pictures=strangers)
    assert set(morphotex.check(tmp_path).dataset.groups) == {f"patient{number}" for number in range(24)}


def test_slices_in_running_numbers_are_grouped(tmp_path):
    patient_of = write(tmp_path, "IMG_{number:04}", 12, planted.slices)
    result = cross_validated(tmp_path, *RECIPE)
    assert patients_split(result.dataset, patient_of) == 0
    assert len(set(result.dataset.groups)) >= 9
    assert not verdict(result).startswith("Better")


def test_a_stain_that_drifts_through_all_classes_is_no_series(tmp_path):
    rng = np.random.default_rng(0)
    for number in range(160):
        image = 0.8 * np.array([60 + number, 220 - number, 120]) + 0.2 * planted.film(rng, planted.SIDE)
        save_image(tmp_path / rng.choice(["a", "b"]) / f"{number:03}.png", image.astype(np.uint8))
    assert not found(morphotex.check(tmp_path), "related")


def test_three_patients_cannot_be_scored_and_the_message_says_why(tmp_path):
    write(tmp_path, "pt{patient}_slice{picture}", 3, planted.slices)
    with pytest.raises(InputError, match=r"only one independent.*pt\d.*data.infer_groups=false"):
        cross_validated(tmp_path, *RECIPE)


def test_a_handful_of_patients_is_too_few(tmp_path):
    write(tmp_path, "k{patient}_slice{picture}", 6, planted.slices)
    assert "only 3 independent groups" in found(morphotex.check(tmp_path), "few_groups")[0].message


@pytest.mark.parametrize("options", [{}, {"labels": "list.csv"}])
def test_a_column_of_a_table_becomes_the_group_whatever_its_heading(tmp_path, options):
    patient_of = write(tmp_path, "{code}")
    patients = np.array(list(patient_of.values()))
    table = {"file": list(patient_of), "Akte": patients * 37 % 101, "Klinik": patients % 3}
    pd.DataFrame(table).to_csv(tmp_path / "list.csv", index=False)
    dataset = morphotex.check(tmp_path, **options).dataset
    assert (len(set(dataset.groups)), patients_split(dataset, patient_of)) == (24, 0)
    stated = morphotex.load_dataset(tmp_path, group=dataset.options.group, **options)
    assert stated.groups.tolist() == dataset.groups.tolist()


def test_further_images_of_a_found_patient_are_left_out_of_a_test_and_the_run_repeats(tmp_path):
    write(tmp_path / "old", "P{patient}_{picture}")
    write(tmp_path / "new", "P{patient}_9", 30, lambda _, film: [film], seed=1)
    run = morphotex.train(tmp_path / "old", *RECIPE, workspace=tmp_path)
    tested = morphotex.evaluate("old/1", tmp_path / "new", workspace=tmp_path)
    assert len(found(tested.record, "trained_on")[0].files) == 24
    assert morphotex.reproduce(run.run_id, workspace=tmp_path).same


@given(st.lists(st.text("ab1 2_-.(/é^]\\", min_size=1, max_size=12), min_size=1, max_size=5), st.booleans())
def test_every_pattern_captures_a_part_of_any_name(called, files):
    for pattern in names.patterns(called, files=files):
        assert all(part in name for part, name in zip(names.captures(called, pattern), called, strict=True))


def test_herlev_is_grouped_by_its_source_field(real_data):
    checked = morphotex.check(real_data / "herlev")
    assert all(sample.group in sample.id for sample in checked.dataset.samples)
    assert len(set(checked.dataset.groups)) <= 108
    assert not found(checked, "shortcut")


def test_the_scales_of_kth_tips_are_no_patients(real_data):
    assert morphotex.check(real_data / "kth_tips").dataset.options.group_pattern is None


def test_ham10000_is_grouped_by_the_table_in_its_folder(real_data):
    dataset = morphotex.load_dataset(real_data / "ham10000")
    assert len(set(dataset.groups)) == 336
    assert "'lesion_id' of 'labels.csv'" in found(dataset, "groups")[0].message
    assert list(dataset.samples[0].extras) == ["dx_type", "age", "sex", "localization", "dataset"]


def test_files_that_are_numbered_as_a_lamp_fades_are_no_series(tmp_path):
    for label, number in np.ndindex(2, 50):
        image = texture(1 + label, (label, number), 48) * (1 - number / 100)
        save_image(tmp_path / "ab"[label] / f"img{number}.png", image.astype(np.uint8))
    assert not morphotex.check(tmp_path).findings


def test_stated_groups_are_joined_by_the_patient_that_their_names_give(tmp_path):
    write(tmp_path, "patient{patient}_{side}_{picture}", 12, lambda *_: [*strangers(*_), *strangers(*_)])
    assert len(set(morphotex.check(tmp_path, group_pattern=r"/(.*)_\d").dataset.groups)) == 12
