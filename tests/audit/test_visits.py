import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

import morphotex
from morphotex.study.verdict import verdict
from tests.audit import planted
from tests.audit.runs import found
from tests.studies import cross_validated

CHARTS = np.random.default_rng(1).choice(9000, 100, replace=False)
IDS = {
    "none": lambda patient: {},
    "visit": lambda patient: {"visit": [f"P{own:03}-V{row % 4}" for row, own in enumerate(patient)]},
    "id": lambda patient: {"id": [f"{own + 1}/{row % 4}" for row, own in enumerate(patient)]},
    "chart": lambda patient: {"chart": CHARTS[patient]},
    "patient_nbr": lambda patient: {"patient_nbr": patient},
    "Пациент": lambda patient: {"Пациент": [f"Ж-{CHARTS[own]}/ж" for own in patient]},
}


def saved(frame, path):
    frame.to_csv(path, index=False)
    return path


def features(dataset):
    return [column.name for column in dataset.table.columns]


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("ids", IDS)
def test_visits_are_grouped_and_score_as_chance(tmp_path, ids, shuffled):
    frame, patient = planted.visits(np.random.default_rng(0))
    frame = frame.assign(**IDS[ids](patient))
    frame = frame.sample(frac=1, random_state=0) if shuffled else frame
    result = cross_validated(saved(frame, tmp_path / "t.csv"), "task.importance=none")
    assert pd.Series(result.dataset.groups).groupby(patient[frame.index]).nunique().max() == 1
    assert len(set(result.dataset.groups)) >= (40 if ids == "none" else 60)
    assert features(result.dataset) == [f"x{n}" for n in range(10)]
    assert found(result, "related")
    assert verdict(result).startswith("No evidence")


def test_a_number_that_keeps_to_a_class_is_no_feature_even_if_visits_differ(tmp_path):
    frame, patient = planted.visits(np.random.default_rng(0), noise=20)
    dataset = morphotex.check(saved(frame.assign(chart=CHARTS[patient]), tmp_path / "t.csv")).dataset
    assert (len(set(dataset.groups)), len(features(dataset))) == (60, 10)


def test_nothing_is_inferred_if_the_user_says_so(tmp_path):
    frame, patient = planted.visits(np.random.default_rng(0))
    path = saved(frame.assign(chart=CHARTS[patient]), tmp_path / "t.csv")
    dataset = morphotex.check(path, "data.infer_groups=false").dataset
    assert (len(set(dataset.groups)), features(dataset)[-1]) == (240, "chart")
    assert "from 60 patients" in found(dataset, "ungrouped")[0].message
    honest = saved(planted.clinic(np.random.default_rng(0)), tmp_path / "honest.csv")
    assert not found(morphotex.check(honest, "data.infer_groups=false"), "ungrouped")


@pytest.mark.parametrize("columns", [["born"], ["height", "weight"]])
def test_traits_that_every_visit_repeats_join_the_visits(tmp_path, columns):
    rng = np.random.default_rng(0)
    frame, patient = planted.visits(rng, noise=0.7 if "born" in columns else 5)
    traits = {
        "born": pd.to_datetime(rng.choice(9000, 60, replace=False), unit="D").strftime("%Y-%m-%d"),
        "height": rng.permutation(np.arange(60) // 3) + 160.5,
        "weight": rng.normal(70, 9, 60).round(1),
    }
    frame = frame.assign(**{name: traits[name][patient] for name in columns}).sample(frac=1, random_state=0)
    groups = morphotex.check(saved(frame, tmp_path / "t.csv")).dataset.groups
    assert len(set(zip(groups, patient[frame.index], strict=True))) == 60
    assert len(set(groups)) >= 55


def test_rows_that_are_sorted_by_a_measurement_are_no_series(tmp_path):
    rng = np.random.default_rng(0)
    size, ill = np.sort(rng.normal(size=200)), rng.integers(2, size=200)
    frame = pd.DataFrame(rng.normal(size[:, None], 0.05, (200, 3))).add_prefix("size")
    frame = frame.assign(marker=rng.normal(2 * ill), label=ill).sort_values("label", kind="stable")
    assert not morphotex.check(saved(frame, tmp_path / "t.csv")).findings


def test_the_order_of_rows_does_not_change_the_clumps(tmp_path):
    frame = planted.visits(np.random.default_rng(0), noise=0.4)[0]
    partitions = []
    for seed in (1, 2):
        dataset = morphotex.check(saved(frame.sample(frac=1, random_state=seed), tmp_path / "t.csv")).dataset
        digests = pd.Series([sample.digest for sample in dataset.samples])
        partitions.append(set(digests.groupby(dataset.groups).agg(frozenset)))
    assert partitions[0] == partitions[1]
    assert len(partitions[0]) < 100


def test_a_large_table_is_searched_in_parts(tmp_path):
    frame, patient = planted.visits(np.random.default_rng(0), 1500, noise=0.1)
    frame = frame.sample(frac=1, random_state=0)
    groups = pd.Series(morphotex.check(saved(frame, tmp_path / "t.csv")).dataset.groups)
    assert (groups.groupby(patient[frame.index]).nunique() > 1).mean() < 0.01
    assert groups.nunique() > 1300


@pytest.mark.parametrize(("patients", "each", "noise"), [(12, 25, 0.25), (15, 20, 0.1), (40, 120, 0.1)])
def test_few_patients_with_many_rows_are_found_with_no_id(tmp_path, patients, each, noise):
    frame, patient = planted.visits(np.random.default_rng(0), patients, each, noise)
    frame = frame.sample(frac=1, random_state=0)
    groups = morphotex.check(saved(frame, tmp_path / "t.csv")).dataset.groups
    assert len(set(zip(groups, patient[frame.index], strict=True))) == patients
    assert len(set(groups)) >= 0.9 * patients


def honest_tables():
    for seed in range(4):
        yield planted.clinic(np.random.default_rng(seed), 100 * (seed + 1))
    yield planted.clinic(np.random.default_rng(0)).sort_values(["label", "years"])
    yield planted.clinic(np.random.default_rng(0)).sort_values(["cluster", "marker0"])
    for load in (datasets.load_iris, datasets.load_wine, datasets.load_digits):
        frame = load(as_frame=True).frame.rename(columns={"target": "label"})
        yield frame.loc[:, frame.nunique() > 1]
    values, cluster = datasets.make_blobs(200, 6, centers=10, random_state=0)
    yield pd.DataFrame(values).add_prefix("x").assign(cluster=cluster, label=cluster % 2)
    values, ring = datasets.make_circles(600, noise=0.02, random_state=0)
    mixtures = values @ np.random.default_rng(0).normal(size=(2, 6))
    yield pd.DataFrame(mixtures).add_prefix("x").assign(label=ring)


@pytest.mark.parametrize("frame", list(honest_tables()))
def test_honest_tables_stay_ungrouped_and_keep_their_features(tmp_path, frame):
    checked = morphotex.check(saved(frame, tmp_path / "t.csv"))
    assert not found(checked, "related")
    assert features(checked.dataset) == list(frame.columns.drop("label"))


def test_repeated_rows_cost_no_feature(tmp_path):
    frame = planted.clinic(np.random.default_rng(0), 150)
    dataset = morphotex.check(
        saved(frame.sample(500, replace=True, random_state=0), tmp_path / "t.csv")
    ).dataset
    assert features(dataset) == list(frame.columns.drop("label"))
    assert len(set(dataset.groups)) == len({sample.digest for sample in dataset.samples})


def test_the_kidney_table_stays_as_it_is(real_data):
    dataset = morphotex.check(real_data / "ckd" / "kidney_disease.csv").dataset
    assert (len(set(dataset.groups)), len(features(dataset))) == (400, 24)


@pytest.mark.parametrize("ids", ["chart", "visit"])
def test_later_visits_are_left_out_of_a_test_and_the_column_is_not_needed_to_predict(tmp_path, ids):
    frame, patient = planted.visits(np.random.default_rng(0), 80)
    frame = frame.assign(**IDS[ids](patient))
    is_last = np.arange(len(frame)) % 4 == 3
    old, new = saved(frame[(patient < 60) & ~is_last], tmp_path / "old.csv"), frame[is_last]
    run = morphotex.train(old, "task.importance=none", workspace=tmp_path)
    tested = morphotex.evaluate("old/1", saved(new, tmp_path / "new.csv"), workspace=tmp_path)
    assert len(found(tested.record, "trained_on")[0].files) == 60
    model = morphotex.load_model("old/1", workspace=tmp_path)
    with_it, without = ([p.probabilities for p in model.predict(t)] for t in (new, new.drop(columns=ids)))
    assert with_it == without
    assert morphotex.reproduce(run.run_id, workspace=tmp_path).same
