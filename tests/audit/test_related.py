import shutil

import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

import morphotex
from morphotex.audit.related import Pictures
from morphotex.audit.steps import survey
from morphotex.audit.views import picture_links
from morphotex.errors import InputError
from morphotex.extraction.summaries import readable_images, summarise
from morphotex.study.verdict import DO_NOT_RELY, verdict
from tests.audit.runs import QUICK, cell, found, recompressed
from tests.audit.test_copies import LOOK_ALIKES
from tests.audit.views import KINDS, drifting, turned, window, write_views
from tests.studies import cross_validated, opened, save_image, texture, texture_folder


def subject(seed, side=128):
    """Return a picture with its own grain and tone, by which a classifier knows its views."""
    rng = np.random.default_rng(seed)
    fine, coarse = (texture(blur, (seed, n), side) - 128.0 for n, blur in enumerate((rng.uniform(1, 3), 6)))
    return (rng.uniform(90, 160) + rng.uniform(0.3, 0.8) * fine + 0.5 * coarse).clip(0, 255).astype(np.uint8)


def links(images):
    records = np.concatenate([summarise(np.ascontiguousarray(image)) for image in images])
    pictures = Pictures(records["thumbnail"], records["shape"], images.__getitem__)
    return list(pictures.links(records["appearance"]))


def partition(dataset, key=lambda sample: sample.group):
    members = {}
    for sample in dataset.samples:
        members.setdefault(key(sample), set()).add(sample.digest)
    return set(map(frozenset, members.values()))


def surveyed(folder, *overrides, **options):
    with opened(folder, *overrides, **options) as (_, extractor, dataset, _):
        return survey(extractor, dataset)


@given(st.floats(0.65, 1), st.floats(0, 360), st.floats(-0.1, 0.1), st.booleans(), st.integers(0, 7))
def test_a_view_is_found_at_any_angle_zoom_and_shift(share, angle, shift, mirror, which):
    images = [subject(seed, 160)[:120] for seed in range(8)]
    view = recompressed(window(images[which], share, angle, np.array([shift, -shift])), 80)
    assert links([*images, view[::-1] if mirror else view]) == [(which, 8)]


def captioned(rng):
    image = np.pad(texture(2, rng.integers(2**30), 80), 24)
    for top in (14, 122):
        cv2.putText(image, "C5-2 MI 1.1 Gn 60", (2, top), cv2.FONT_HERSHEY_PLAIN, 0.8, 255)
    return image


def dusty(rng):
    return texture(1.5, 0, 96) // 2 + texture(1.5, rng.integers(1, 2**30), 96) // 2


def polygon(rng):
    corners = rng.uniform(15, 30) * np.exp(1j * (rng.uniform(0, 6) + np.arange(4) * np.pi / 2)) + 48 + 48j
    return cv2.fillPoly(np.zeros((96, 96), np.uint8), [np.c_[corners.real, corners.imag].astype(int)], 255)


def grid(rng):
    down, across = np.indices((96, 96)) + rng.integers(12, size=(2, 1, 1))
    return (80 + 90 * ((down // 6 + across // 6) % 2) + rng.normal(0, 5, down.shape)).astype(np.uint8)


STRANGERS = LOOK_ALIKES | {each.__name__: each for each in (captioned, dusty, polygon, grid)}
STRANGERS |= {
    "cells of any size": lambda rng: cell(rng, side=rng.integers(16, 48)),
    "smooth": lambda rng: texture(5, rng.integers(2**30)),
    "slivers": lambda rng: rng.integers(256, size=(rng.integers(1, 4), 300), dtype=np.uint8),
}


@pytest.mark.parametrize("kind", STRANGERS)
def test_what_most_pictures_share_relates_none(kind):
    rng = np.random.default_rng(0)
    assert not links([STRANGERS[kind](rng) for _ in range(40)])


def test_a_view_is_found_under_a_caption_that_all_share():
    rng = np.random.default_rng(0)
    images = [captioned(rng) for _ in range(40)]
    images[-1][24:-24, 24:-24] = np.roll(images[3][24:-24, 24:-24], 6, axis=1)
    assert links(images) == [(3, 39)]


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_view_becomes_a_group_and_none_is_left_out(tmp_path, kind):
    sources = write_views(tmp_path, map(subject, range(10)), KINDS[kind])
    dataset = surveyed(tmp_path)
    assert set(dataset.ids) == set(sources)
    assert partition(dataset) == partition(dataset, lambda sample: sources[sample.id])
    assert "leaves 10 groups" in found(dataset, "related")[0].message


@pytest.mark.parametrize("names", ["P{source}_view{view}.png", "IMG_{number:04}.png"])
def test_turned_views_with_arbitrary_labels_score_at_chance_and_are_refused(workspace, tmp_path, names):
    write_views(tmp_path / "films", map(subject, range(40)), turned, names=names)
    run = morphotex.train(tmp_path / "films", *QUICK)
    assert 36 <= run.record.data.groups <= 40  # Running numbers may join neighbours too.
    assert not run.record.score.beats_chance
    assert not morphotex.promote("films").promoted


def test_drifting_slices_score_at_chance_and_perfectly_if_groups_are_not_inferred(tmp_path):
    write_views(tmp_path, map(subject, range(12)), drifting)
    honest, leaking = (
        cross_validated(tmp_path, "task.importance=none", f"data.infer_groups={infer}")
        for infer in (True, False)
    )
    assert len(set(honest.dataset.groups)) == 12
    assert not honest.score.beats_chance
    assert leaking.score.value > 0.9
    assert not found(leaking, "related")
    assert "not kept together" in verdict(leaking)


@pytest.mark.parametrize(("blur", "noise"), [(1.2, 5), (4, 8)])
def test_slices_of_a_volume_are_grouped_whether_fine_or_smooth(tmp_path, blur, noise):
    def slices(rng, _):
        volume = gaussian_filter(rng.normal(size=(8, 96, 96)), (0.8 * blur, blur, blur))
        return (
            (128 + 30 * volume / volume.std() + rng.normal(0, noise, volume.shape)).clip(0, 255).astype("u1")
        )

    sources = write_views(tmp_path, range(8), slices)
    dataset = surveyed(tmp_path)
    assert partition(dataset) == partition(dataset, lambda sample: sources[sample.id])


def test_views_with_different_labels_are_grouped_and_kept(tmp_path):
    for seed in range(12):
        save_image(tmp_path / "ab"[seed % 2] / f"{seed}.png", subject(seed))
    save_image(tmp_path / "b/other.png", window(subject(0), 0.8, 10))
    dataset = surveyed(tmp_path)
    assert (len(dataset), len(set(dataset.groups))) == (13, 12)
    assert found(dataset, "related")[0].files == ("a/0.png", "b/other.png")


@pytest.mark.parametrize(("pairs", "linked"), [(2, False), (16, True)])
def test_weak_agreement_links_only_where_it_is_common(tmp_path, pairs, linked):
    for number in range(40):
        shared = texture(2, number // 2 if number < 2 * pairs else number, 64)
        mixed = 0.58 * shared + 0.42 * texture(2, 100 + number, 64)
        save_image(tmp_path / "ab"[number // 2 % 2] / f"{number}.png", mixed.astype(np.uint8))
    with opened(tmp_path) as (_, extractor, dataset, _):
        assert bool(picture_links(extractor, *readable_images(extractor, dataset))) == linked


def test_views_within_stated_groups_are_not_reported(tmp_path):
    write_views(tmp_path, map(subject, range(8)), turned, names="P{source}_{view}.png")
    assert not found(surveyed(tmp_path, group_pattern=r"(P\d+)_"), "related")


@pytest.mark.parametrize(("classes", "kind"), [("ab", "few_groups"), ("abcde", "related")])
def test_classes_of_one_specimen_each_are_scored_and_believed_only_if_many(tmp_path, classes, kind):
    rng = np.random.default_rng(0)
    for seed, label in enumerate(classes):
        for view in turned(rng, subject(seed), 8):
            save_image(tmp_path / label / f"{rng.bytes(6).hex()}.png", view)
    result = cross_validated(tmp_path, *QUICK)
    assert "mainly one subject" in found(result, kind)[0].message
    assert verdict(result).startswith(DO_NOT_RELY) == (kind == "few_groups")


def test_three_patients_are_too_few_to_score(tmp_path):
    write_views(tmp_path, map(subject, range(3)), drifting)
    assert "views of 3 subjects" in found(morphotex.check(tmp_path), "related")[0].message
    with pytest.raises(InputError, match="group"):
        cross_validated(tmp_path, *QUICK)


def test_a_link_through_a_sample_that_was_left_out_still_joins(tmp_path):
    strip = texture(2, 99, 256)[:128]
    for name, left in {"coarse/left": 0, "coarse/middle": 56, "fine/middle": 56, "coarse/right": 112}.items():
        save_image(tmp_path / f"{name}.png", strip[:, left : left + 128])
    dataset = morphotex.check(texture_folder(tmp_path, count=6)).dataset
    assert [sample.id for sample in dataset.samples if sample.id != sample.group] == ["coarse/right.png"]
    assert len(dataset) == 14


def test_links_do_not_depend_on_names_or_workers_and_are_cached(tmp_path):
    def linked(folder, workers, *, remove=False):
        with opened(folder, f"compute.workers={workers}", workspace=folder.parent) as (_, extractor, data, _):
            data, records = readable_images(extractor, data)
            if remove:
                records["thumbnail"] = 0
            digests = {sample.id: sample.digest for sample in data.samples}
            return [(digests[a], digests[b]) for a, b in picture_links(extractor, data, records)]

    write_views(first := tmp_path / "one/data", map(subject, range(6)), turned)
    for number, path in enumerate(sorted(first.glob("*/*"), reverse=True)):
        save_image(tmp_path / f"two/data/{'ab'[number // 9]}/{number:02}.png", cv2.imread(str(path), -1))
    assert len(expected := linked(first, 1)) == 12
    assert linked(tmp_path / "two/data", 3) == linked(first, 1, remove=True) == expected


def test_evaluate_leaves_out_views_of_training_images_and_promote_refuses_them(workspace, tmp_path):
    for seed in range(24):
        save_image(tmp_path / "old" / "ab"[seed % 2] / f"{seed}.png", subject(seed))
        save_image(tmp_path / "new" / "ab"[seed % 2] / f"{seed}.png", subject(100 + seed))
        save_image(tmp_path / "trimmed" / "ab"[seed % 2] / f"{seed}.png", subject(seed)[3:-3, 3:-3])
    views = {"a/trimmed.png": subject(0)[3:-3, 3:-3], "b/turned.png": window(subject(1), 0.8, 12)[::-1]}
    for name, view in views.items():
        save_image(tmp_path / "new" / name, view)
    morphotex.train(tmp_path / "old", *QUICK)
    morphotex.export("old/1", tmp_path / "exported")
    shutil.rmtree(tmp_path / "old")
    (left_out,) = found(morphotex.evaluate(tmp_path / "exported", tmp_path / "new").record, "trained_on")
    assert set(left_out.files) == set(views)
    with pytest.raises(InputError, match="trained on all of"):
        morphotex.evaluate("old/1", tmp_path / "trimmed")
    with pytest.raises(InputError, match="trained on 2 of the test samples"):
        morphotex.promote("old", test=tmp_path / "new")


def test_lesions_photographed_twice_are_found_without_their_table(real_data, tmp_path):
    shutil.copytree(real_data / "ham10000", tmp_path / "skin", ignore=shutil.ignore_patterns("*.csv"))
    lesions = pd.read_csv(real_data / "ham10000/labels.csv", index_col="file")["lesion_id"]
    with opened(tmp_path / "skin") as (_, extractor, dataset, _):
        pairs = picture_links(extractor, *readable_images(extractor, dataset))
    assert len(pairs) >= 95
    assert np.mean([lesions[first] == lesions[second] for first, second in pairs]) >= 0.95
