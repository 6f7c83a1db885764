from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

import morphotex
from morphotex.descriptors.surroundings import COLUMNS, surroundings
from morphotex.detection.objects import Objects, paired, repeated
from morphotex.errors import ConfigError, InputError
from morphotex.io.instances import read_instances
from morphotex.segmentation.matching import f1, match
from morphotex.tasks.instances.scores import ObjectScores, classifier_tallies, object_tallies, outcome_table
from morphotex.tasks.instances.trials import f1_parts
from tests.segmentation.scenes import cell_folder
from tests.studies import cross_validated

QUICK = (
    "task=instances",
    "evaluation.folds=2",
    "compute.workers=1",
    "descriptor=colour",
    "classifier=logistic",
)
OTSU = ("segment=otsu", "segment.keep=all")
NOWHERE = np.empty((0, 4))


@pytest.fixture(scope="module")
def fields(tmp_path_factory):
    return morphotex.load_dataset(None, "task=instances", workspace=tmp_path_factory.mktemp("w")).subset(
        range(8)
    )


def unmasked(dataset, mark=lambda name, box: (name, box)):
    return dataset.with_samples(
        replace(s, mask=None, mask_digest="", boxes=tuple(mark(*named) for named in s.boxes))
        for s in dataset.samples
    )


def outlined(*boxes):
    labels = np.zeros((100, 100), np.int32)
    for number, (top, left, bottom, right) in enumerate(boxes, start=1):
        labels[top:bottom, left:right] = number
    return Objects.outlined(labels)


def names(text):
    return np.array(text.split(), object)


def test_the_metrics_of_a_field_worked_out_by_hand():
    true = outlined((0, 0, 10, 10), (0, 20, 10, 30), (20, 0, 30, 10), (20, 20, 30, 30))
    # One is exact, one has an IoU of 0.8 and the wrong class, one an IoU of 0.4, and two are false.
    found = outlined((0, 0, 10, 10), (0, 20, 8, 30), (20, 0, 24, 10), (40, 40, 45, 45), (70, 0, 75, 5))
    tallies = object_tallies(found, names("a b b a a"), true, names("a a b b"), NOWHERE, (100, 100))
    tallies.update({"mean": 6, "mean.a": 2, "mean.b": 3})
    metrics = ObjectScores(outcome_table([[tallies]]).assign(group="g")).metrics()
    expected = {"f1": 2 / 9, "panoptic_quality": 1.8 / 4.5, "detection_f1": 4 / 9, "sensitivity": 1 / 4}
    expected |= {"precision": 1 / 5, "count_error": 1 / 4, "exact_counts": 0}
    expected |= {"f1.a": 2 / 5, "count_error.a": 1 / 2, "exact_counts.a": 0}
    expected |= {"f1.b": 0, "count_error.b": 0, "exact_counts.b": 1}
    assert {name: metric.value for name, metric in metrics.items()} == pytest.approx(expected)
    baselines = [metrics[name].chance for name in ("f1", "count_error", "count_error.a", "count_error.b")]
    assert baselines == [0, 0.5, 0, 0.5]
    assert not metrics["count_error.a"].higher_is_better


def test_an_object_of_unknown_class_and_an_ignored_part_count_against_no_class():
    true, found = outlined((0, 0, 10, 10)), outlined((0, 0, 10, 10), (50, 50, 60, 60))
    tallies = object_tallies(
        found, names("a a"), true, names("object"), np.array([[40, 40, 70, 70]]), (100, 100)
    )
    assert (tallies["right"], tallies["found"], "found.a" in tallies) == (1, 1, False)


def test_chance_is_high_where_objects_tile_the_field():
    grid = outlined(
        *((top, left, top + 10, left + 10) for top in range(0, 100, 10) for left in range(0, 100, 10))
    )
    tallies = object_tallies(grid, names("a " * 100), grid, names("a " * 100), NOWHERE, (100, 100))
    assert not ObjectScores(outcome_table([[tallies]]).assign(group="g")).main().beats_chance


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abc")), min_size=1, max_size=30))
def test_the_classifier_s_f1_equals_scikit_learn_s(pairs):
    calls, classes = np.array(pairs, object).T
    scores = ObjectScores(outcome_table([classifier_tallies(calls[n::2], classes[n::2])] for n in (0, 1)))
    assert scores.value("classifier_f1") == pytest.approx(np.mean(calls == classes))
    for name in set(classes):
        assert scores.value(f"classifier_f1.{name}") == pytest.approx(
            f1_score(classes == name, calls == name)
        )


def test_a_point_finds_one_object_and_an_object_one_point():
    found = outlined((0, 0, 10, 10), (0, 20, 10, 30), (50, 50, 60, 60))
    points = Objects(np.tile([[5, 5], [6, 6], [11, 25], [80, 80]], 2).astype(float))
    pairs = paired(found, points)
    assert (pairs.found.tolist(), pairs.true.tolist()) == ([0, 1], [0, 2])
    assert paired(Objects(found.boxes), points).true.tolist() == [0]


def test_a_box_inside_another_repeats_it_only_if_they_are_of_one_class():
    boxes = np.array([[0, 0, 40, 40], [2, 2, 12, 12], [20, 20, 30, 30], [1, 1, 40, 42]], float)
    assert repeated(boxes, names("a a b b"), np.array([4, 3, 2, 1])).tolist() == [False, True, False, True]


def test_a_trial_s_parts_have_the_pooled_f1_as_their_mean():
    assert f1_parts([1, 20, 0], [4, 44, 0]).mean() == pytest.approx(42 / 48)


def test_surroundings_know_an_object_s_size_colour_and_neighbours():
    objects = outlined((0, 0, 10, 40), (30, 0, 40, 40), (60, 0, 70, 40), (90, 0, 100, 40))
    image = np.uint8([[0, 0, 0], [90, 60, 0], *[[30, 30, 30]] * 3])[objects.labels]
    first = dict(
        zip((c.name for c in COLUMNS), surroundings(image, objects.boxes, objects.labels)[0], strict=True)
    )
    expected = {"object.log_area": np.log(400), "object.lightness": 50, "object.red_green": 30}
    expected |= {
        "neighbours.log_distance.nearest3": np.log1p([30, 60, 90]).mean(),
        "neighbours.lightness.nearest3": 30,
    }
    assert {name: first[name] for name in expected} == pytest.approx(expected, rel=1e-5)
    assert np.isfinite(surroundings(image[:1, :1], np.array([[0, 0, 1, 1]]), None)).all()


@pytest.mark.parametrize(
    "stages",
    [
        ("segment=bayes", "preprocess=resize", "preprocess.size=128"),
        ("segment=kmeans", "descriptor=[lbp,dense_sift]"),
        (*OTSU, "preprocess=crop", "preprocess.margin=0.03", "descriptor=shape"),
    ],
)
def test_any_segmenter_and_descriptor_serves_in_the_file_s_own_pixels(fields, stages):
    result = cross_validated(fields, *QUICK, *stages)
    assert result.metrics["detection_f1"].value > 0.45
    assert result.metrics["classifier_f1"].value > 0.75
    truth = [read_instances(sample.image, fields.decoding).max() for sample in fields.samples]
    assert result.outcomes["true"].tolist() == truth
    others = result.outcomes.query("fold != 0")["true"].mean()
    assert result.outcomes.query("fold == 0")["mean"].to_numpy() == pytest.approx(others)
    (answer,) = result.model.predict(fields.samples[0].path)
    assert (answer.mask.shape, answer.mask.max()) == ((96, 96), answer.details["count"])


def test_a_segmenter_of_nuclei_numbers_the_objects_that_it_was_trained_on(fields):
    pairs = [
        (fields.pixels(row), read_instances(fields.samples[row].image, fields.decoding)) for row in (0, 1, 2)
    ]
    segmenter = morphotex.segmentation.RefinedKMeans(side=96).fit_instances(pairs[:2])
    assert f1([match(segmenter.instances(pairs[2][0]), pairs[2][1]).tally()]) > 0.6


def test_masks_of_whole_cells_make_a_clusterer_number_cells_and_not_nuclei(tmp_path):
    folder = cell_folder(tmp_path, levels=(0, 255, 255))
    result = cross_validated(folder, *QUICK[:3], "segment=kmeans", "segment.k=3", masks="{stem}.png")
    assert result.metrics["panoptic_quality"].value > 0.85


def test_masks_alone_train_no_classifier_and_an_empty_field_counts_none(fields):
    plain = fields.with_samples(replace(sample, boxes=()) for sample in fields.samples)
    result = cross_validated(plain, *QUICK[:3], "segment=bayes")
    assert (str(result.recipe), result.main_metric) == ("bayes", "f1")
    assert not any("." in name for name in result.metrics)
    (answer,) = result.model.predict(np.full((96, 96, 3), (228, 196, 214), np.uint8))
    assert (answer.predicted, answer.details["shares"], answer.details["objects"]) == (
        0,
        {"object": None},
        [],
    )


def test_a_class_of_one_object_and_a_field_of_unknown_classes_do_no_harm(fields):
    first, second, *others = fields.samples
    rare = replace(first, boxes=(("mitosis", first.boxes[0][1]), *first.boxes[1:]))
    result = cross_validated(
        fields.with_samples([rare, replace(second, boxes=()), *others]), *QUICK[:3], *OTSU
    )
    assert (result.metrics["f1.mitosis"].value, result.metrics["count_error.mitosis"].value) == (0, 1)
    assert result.metrics["classifier_f1"].value > 0.85
    assert [finding.files for finding in result.findings if finding.kind == "unlabelled"] == [(second.id,)]


def test_where_one_class_is_marked_in_the_masks_the_rest_are_not_counted_as_it(fields):
    marked = fields.with_samples(
        replace(s, boxes=tuple(each for each in s.boxes if each[0] == "epithelial")) for s in fields.samples
    )
    result = cross_validated(marked, *QUICK, *OTSU)
    assert result.model.predictor.classes_ == ["epithelial", "unmarked"]
    assert result.outcomes["true.epithelial"].sum() == sum(len(sample.boxes) for sample in marked.samples)
    assert result.metrics["classifier_f1.epithelial"].value > 0.85


def test_with_points_on_some_kinds_the_others_are_rejected(fields):
    points = unmasked(fields, lambda name, box: (name, ((box[0] + box[2]) / 2, (box[1] + box[3]) / 2) * 2))
    points = points.with_samples(
        replace(s, boxes=tuple(each for each in s.boxes if each[0] != "lymphocyte")) for s in points.samples
    )
    result = cross_validated(points, *QUICK)
    assert result.recipe.stage("segment").name == "auto"
    assert "panoptic_quality" not in result.metrics
    marked, shown = (sum(len(sample.boxes) for sample in each.samples) for each in (points, fields))
    assert abs(result.outcomes["found"].sum() - marked) < (shown - marked) / 2
    assert result.score.value > 0.7


def test_boxes_train_detectors_and_give_no_outlines(fields):
    result = cross_validated(unmasked(fields), *QUICK, "detector.rounds=20", "detector.mining_passes=1")
    assert result.recipe.stage("segment") is None
    assert result.score.value > 0.6
    (answer,) = result.model.predict(fields.samples[0].path)
    assert answer.mask is None
    assert sum(answer.details["counts"].values()) == len(answer.details["objects"]) > 5
    assert result.model.predict(np.zeros((4, 4, 3), np.uint8))[0].status == "error"


def test_a_search_trains_the_network_once_an_inner_fold(fields, monkeypatch):
    fits, fit = [], morphotex.segmentation.UNetSegmenter.fit_instances

    def counted(self, given):
        fits.append(len(given))
        return fit(self, given)

    monkeypatch.setattr(morphotex.segmentation.UNetSegmenter, "fit_instances", counted)
    result = cross_validated(fields, *QUICK, "segment.steps=2", "search.trials=3", tune=True)
    assert [trial.state for trial in result.trials] == ["complete"] * 3
    assert len(fits) == 3 * (2 + 1)


def test_k_is_searched_and_dask_gives_the_local_result(fields):
    stages = (*QUICK, "segment=kmeans", "segment.k=2,3", "search.trials=2")
    local, remote = (
        cross_validated(fields, *stages, f"compute={name}", tune=True) for name in ("local", "dask")
    )
    assert all("segment.k" in " ".join(trial.params) for trial in local.trials)
    pd.testing.assert_frame_equal(remote.outcomes, local.outcomes, check_exact=True)
    assert remote.trials == local.trials


@pytest.mark.parametrize(
    ("change", "overrides", "message"),
    [
        (lambda data: data, ["detector=hog"], "'detector' would do nothing"),
        (lambda data: data, ["segment=none"], "needs a segmenter"),
        (
            lambda data: data.with_samples(replace(s, boxes=(("a", (0, 0, 90, 90)),)) for s in data.samples),
            [],
            "8 of the 8 boxes or points .* mark no object",
        ),
        (unmasked, ["segment=unet"], "learns from outlines"),
        (
            lambda data: data.with_samples(replace(s, boxes=()) for s in data.samples),
            ["classifier=svm"],
            "of one kind",
        ),
        (
            lambda data: unmasked(data.with_samples(replace(s, boxes=()) for s in data.samples)),
            [],
            "Nothing marks",
        ),
    ],
)
def test_stages_that_the_data_cannot_use_are_refused(fields, change, overrides, message):
    with pytest.raises((ConfigError, InputError), match=message):
        cross_validated(change(fields), "task=instances", *overrides)
