"""The audit on numbers and grades. Each patient's number is arbitrary, so the true score is chance."""

import cv2
import numpy as np
import pandas as pd
import pytest

import morphotex
from morphotex.study.verdict import DO_NOT_RELY, verdict
from tests.audit import planted
from tests.audit.runs import cell, found
from tests.studies import cross_validated, save_image

REGRESS = ("task=regress", "task.importance=none")
CHARTS = np.random.default_rng(1).choice(9000, 100, replace=False)


def saved(frame, folder):
    frame.to_csv(folder / "t.csv", index=False)
    return folder / "t.csv"


def images(folder, named, labels):
    for name, image in named.items():
        save_image(folder / name, image)
    pd.DataFrame({"file": list(named), "label": labels}).to_csv(folder / "labels.csv", index=False)
    return folder


@pytest.mark.parametrize("task", ["regress", "grade"])
@pytest.mark.parametrize("kind", ["in order", "shuffled", "chart", "drifting"])
def test_repeat_visits_score_as_chance(tmp_path, kind, task):
    frame, patient = planted.visits(rng := np.random.default_rng(0))
    numbers = rng.normal(size=60)[patient] + (kind == "drifting") * rng.normal(0, 0.2, len(frame))
    frame["label"] = numbers.round(2) if task == "regress" else np.digitize(numbers, [-0.8, 0, 0.8])
    frame = frame.assign(chart=CHARTS[patient]) if kind == "chart" else frame
    frame = frame if kind == "in order" else frame.sample(frac=1, random_state=0)
    result = cross_validated(saved(frame, tmp_path), f"task={task}", "task.importance=none")
    assert (pd.Series(result.dataset.groups).groupby(patient[frame.index]).nunique() == 1).mean() > 0.9
    assert result.metrics["r2" if task == "regress" else "kappa"].value < 0.3
    assert verdict(result).startswith("No evidence")


@pytest.mark.parametrize("in_order", [False, True])
@pytest.mark.parametrize("measures", [1, 3])
def test_rows_that_are_alike_because_their_numbers_are_stay_apart(tmp_path, measures, in_order):
    rng = np.random.default_rng(0)
    age = rng.uniform(20, 80, 200)
    frame = pd.DataFrame(age[:, None] + rng.normal(0, 1, (200, measures))).round(2).add_prefix("x")
    frame = frame.assign(years=(age + rng.normal(0, 2, 200)).round(), label=age.round(1))
    checked = morphotex.check(saved(frame.sort_values("label") if in_order else frame, tmp_path), *REGRESS)
    assert (len(set(checked.dataset.groups)), checked.findings) == (200, ())


@pytest.mark.parametrize(
    ("pictures", "name"), [(planted.views, "{code}.png"), (planted.tiles, "s{patient:02}_{picture}.png")]
)
def test_a_patients_pictures_stay_together(tmp_path, pictures, name):
    rng, named, patients = np.random.default_rng(0), {}, []
    for patient in range(30):
        for picture, image in enumerate(pictures(rng, planted.film(rng))):
            named[name.format(code=rng.bytes(6).hex(), patient=patient, picture=picture)] = image
            patients.append(patient)
    folder = images(tmp_path, named, rng.normal(50, 10, 30).round(1)[patients])
    result = cross_validated(folder, *REGRESS, "descriptor=colour", labels="labels.csv")
    patient_of = dict(zip(named, patients, strict=True))
    groups = pd.Series(result.dataset.groups).groupby([patient_of[name] for name in result.dataset.ids])
    assert (groups.nunique() == 1).mean() > 0.9
    assert result.metrics["r2"].value < 0.2


@pytest.mark.parametrize(("shortcut", "share"), [("mark", 0.5), ("mark", 0.2), ("format", 0.4), (None, 0)])
def test_a_shortcut_to_the_high_numbers_stops_promotion(tmp_path, shortcut, share):
    rng, named = np.random.default_rng(0), {}
    numbers = rng.normal(50, 10, 100).round(1)
    for number in numbers:
        image, is_high = cell(rng), number > np.quantile(numbers, 1 - share)
        if shortcut == "mark" and is_high:
            cv2.putText(image, "R", (3, 14), cv2.FONT_HERSHEY_SIMPLEX, 0.45, 0, 1)
        named[rng.bytes(6).hex() + (".jpg" if shortcut == "format" and is_high else ".png")] = image
    checked = morphotex.check(images(tmp_path, named, numbers), *REGRESS, labels="labels.csv")
    assert len(found(checked, "shortcut")) == bool(shortcut)


@pytest.mark.parametrize(("shift", "signal", "is_shortcut"), [(3, 0, True), (1, 2, False)])
def test_a_score_that_comes_from_the_site_is_not_relied_on(tmp_path, shift, signal, is_shortcut):
    rng, site = np.random.default_rng(0), np.arange(300) % 2
    frame = pd.DataFrame(rng.normal(size=(300, 4)) + np.outer(site, [4, 4, 0, 0])).round(2).add_prefix("x")
    label = shift * site + signal * frame["x3"] + rng.normal(size=300)
    frame = frame.assign(hospital=np.array(["north", "south"])[site], label=label.round(2))
    result = cross_validated(saved(frame, tmp_path), *REGRESS, site="hospital")
    assert result.score.beats_chance
    assert verdict(result).startswith(DO_NOT_RELY) == is_shortcut


@pytest.mark.parametrize(
    ("column", "kind"),
    [
        (lambda y: 1000 + 7 * y.rank(method="first"), None),
        (lambda y: y.rank(method="first"), "id_column"),
        (lambda y: (y * 0.0555).round(2), "shortcut"),
        (lambda y: pd.cut(y, [0, 85, 120, 999], labels=["low", "normal", "high"]), "shortcut"),
    ],
)
def test_a_column_that_repeats_the_number_is_left_out_or_stops_promotion(tmp_path, column, kind):
    frame = pd.DataFrame(
        np.random.default_rng(0).normal(100, 20, (120, 4)).round(3), columns=[*"abc", "label"]
    )
    checked = morphotex.check(saved(frame.assign(z=column(frame["label"])), tmp_path), *REGRESS)
    (finding,) = checked.findings
    assert "'z'" in finding.message
    assert finding.kind == kind or (kind is None and finding.kind in ("id_column", "shortcut"))


def test_a_subgroup_of_like_grades_is_not_called_weak_for_its_low_kappa(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 8, 400)
    label = (x + rng.normal(0, 0.7, 400)).clip(0, 7).astype(int)
    frame = pd.DataFrame(
        {"x": x.round(3), "label": label, "clinic": np.array(list("abcd"))[(x // 2).astype(int)]}
    )
    result = cross_validated(saved(frame, tmp_path), "task=grade", "task.importance=none", site="clinic")
    (sites,) = (exhibit.table for exhibit in result.exhibits if exhibit.name == "sites")
    assert sites["high"][1] < result.score.low
    assert not found(result, "weak_subgroup")
