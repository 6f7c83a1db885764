from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn.metrics import (
    balanced_accuracy_score,
    cohen_kappa_score,
    mean_absolute_error,
    recall_score,
    roc_auc_score,
)

from morphotex.data.dataset import Dataset
from morphotex.data.sample import Sample
from morphotex.errors import ConfigError, InputError
from morphotex.study.evaluation import SiteSplit
from morphotex.study.metric import UNDEFINED, Metric
from morphotex.study.site_scores import mean_metric
from morphotex.tasks.classify.agreement import cohen_kappa
from morphotex.tasks.regress.agreement import intraclass_correlation
from morphotex.tasks.regress.scores import NumberScores
from tests.audit.runs import found
from tests.patients import QUICK, write_cases
from tests.studies import cross_validated

PLAIN = ("classifier=logistic", "task.importance=none")


def cohort(seed=0, patients=90):
    """Two rows a patient, from three sites with both classes and one with only the well."""
    rng, patient = np.random.default_rng(seed), np.arange(patients).repeat(2)
    site = np.array(["Kiel", "Ulm", "Graz", "Kiel", "Bern"])[patient % 5]
    ill = (rng.random(patients) < 0.4)[patient] & (site != "Bern")
    values = rng.normal(size=(len(patient), 3)) + ill[:, None]
    names = np.array(["well", "ill"])
    return pd.DataFrame(values.round(3), columns=list("abc")).assign(
        patient=[f"P{seed}{n:03}" for n in patient],
        label=names[1 * ill],
        town=site,
        first=names[1 * (ill ^ (rng.random(len(ill)) < 0.15))],
        second=np.where(rng.random(len(ill)) < 0.5, "", np.char.upper(names[rng.integers(2, size=len(ill))])),
    )


def saved(table, path):
    table.to_csv(path, index=False)
    return path


def table_of(result, name):
    (exhibit,) = (each for each in result.exhibits if each.name == name)
    assert exhibit.headline
    return exhibit.table


@pytest.fixture(scope="module")
def held_out(tmp_path_factory):
    path = saved(cohort(), tmp_path_factory.mktemp("sites") / "cohort.csv")
    options = {"site": "town", "reader": "first,second", "positive": "ill"}
    return cross_validated(path, *PLAIN, "evaluation=sites", **options)


def samples(*rows):
    own = (Sample(f"s{n}", label, group, "", site=site) for n, (label, group, site) in enumerate(rows))
    return Dataset("data", Path("data"), "", {}, tuple(own))


def spread(sites, patients=12):
    return [("ab"[n % 2], f"{site}{n}", site) for site in sites for n in range(patients)]


def test_each_site_is_one_fold_and_its_scores_are_scikit_learns(held_out):
    outcomes, table = held_out.outcomes.assign(site=cohort()["town"]), table_of(held_out, "sites")
    assert outcomes.groupby("fold")["site"].nunique().tolist() == [1] * 4
    table = table.set_index("site")
    for site, own in outcomes[outcomes["site"] != "Bern"].groupby("site"):
        truth, answers = own["label"], own["predicted"]
        expected = {
            "n": len(own),
            "groups": len(own) / 2,
            "balanced_accuracy": balanced_accuracy_score(truth, answers),
            "auc": roc_auc_score(truth == "ill", own["p_ill"]),
            "sensitivity": recall_score(truth, answers, pos_label="ill"),
            "specificity": recall_score(truth, answers, pos_label="well"),
        }
        assert table.loc[site, list(expected)].to_dict() == pytest.approx(expected)
    mixed = table.loc[["Graz", "Kiel", "Ulm"]]
    assert table["auc"]["(mean of sites)"] == pytest.approx(np.average(mixed["auc"], weights=mixed["n"]))


def test_a_site_with_one_class_gives_only_the_rate_of_that_class(held_out):
    row = table_of(held_out, "sites").set_index("site").loc["Bern"].dropna()
    assert set(row.index) == {"n", "groups", "specificity", "specificity_low", "specificity_high"}
    answers = held_out.outcomes["predicted"][cohort()["town"] == "Bern"]
    assert row["specificity"] == pytest.approx((answers == "well").mean())


def test_among_three_classes_and_under_ordinary_folds_it_gives_its_sensitivity(tmp_path):
    table = cohort().drop(columns=["first", "second"])
    table.loc[(table["a"] > 1.5) & (table["town"] != "Bern"), "label"] = "grave"
    table.loc[[0, 2, 3], "town"] = ""
    result = cross_validated(saved(table, tmp_path / "three.csv"), *PLAIN, site="town")
    scores = table_of(result, "sites").set_index("site")
    assert not result.holds_out_sites
    assert scores["n"][["Kiel", "(no site)"]].tolist() == [72, 2]
    assert scores.loc["Bern"].dropna().index[2] == "sensitivity.well"
    assert not [each for each in result.exhibits if each.name == "by_group"]


def test_the_mean_of_sites_adds_their_errors_in_squares():
    mean = mean_metric([Metric(0.6, 0.54, 0.84, 10, 0.5), UNDEFINED, Metric(0.8, 0.72, 0.9, 10, 0.5)])
    assert (mean.value, mean.low, mean.high, mean.n) == pytest.approx((0.7, 0.65, 0.83, 20))


def test_readers_are_scored_on_the_samples_that_they_called(held_out):
    table = table_of(held_out, "readers").set_index(["reader", "metric"])
    assert "auc" not in table.index.levels[1]
    for reader in ("first", "second"):
        calls = cohort()[reader].str.lower()
        own, calls = held_out.outcomes[calls != ""], calls[calls != ""]
        for metric, score in {
            "balanced_accuracy": balanced_accuracy_score,
            "sensitivity": lambda *both: recall_score(*both, pos_label="ill"),
            "specificity": lambda *both: recall_score(*both, pos_label="well"),
        }.items():
            row, theirs, ours = (
                table.loc[reader, metric],
                *(score(own["label"], x) for x in (calls, own["predicted"])),
            )
            assert row[["value", "model", "difference"]].tolist() == pytest.approx(
                [theirs, ours, ours - theirs]
            )
            assert row["difference_low"] < ours - theirs < row["difference_high"]
        kappa = table.loc[reader, "agreement_kappa"]
        assert (kappa["value"], kappa["n"]) == pytest.approx(
            (cohen_kappa_score(calls, own["predicted"]), len(own))
        )
    assert table["difference_low"]["second", "balanced_accuracy"] > 0


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("bcd")), min_size=8, max_size=40))
def test_kappa_is_scikit_learns(pairs):
    first, second = np.array(pairs).T
    assume(len({*first, *second}) > 1)
    kappa = cohen_kappa(first, second, np.arange(len(pairs)))
    assert kappa.value == pytest.approx(cohen_kappa_score(first, second))
    assert -1 <= kappa.low <= kappa.value <= kappa.high <= 1 + 1e-9


def test_kappa_is_undefined_for_one_class_and_uncertain_when_perfect():
    assert np.isnan(cohen_kappa(np.array(["a"] * 9), np.array(["a"] * 9), np.arange(9)).value)
    answers = np.array(["a", "b"] * 30)
    singly, by_patient = (cohen_kappa(answers, answers, np.arange(60) // size) for size in (1, 6))
    assert by_patient.low < singly.low < singly.value == 1


@pytest.mark.parametrize("rule", [(), ("task.sensitivity=0.99",), ("task.prevalence=0.02",)])
def test_a_group_gets_the_answer_that_its_samples_would_get_if_they_were_alike(tmp_path, rule):
    table = cohort().drop(columns=["town", "first", "second"])
    table[list("abc")] = table.groupby("patient")[list("abc")].transform("first")
    result = cross_validated(saved(table, tmp_path / "twice.csv"), *PLAIN, *rule, positive="ill")
    by_sample, by_group = table_of(result, "by_group").to_dict("records")
    assert (by_sample["n"], by_group["n"]) == (180, 90)
    for name in ("sensitivity", "specificity"):
        assert by_group[name] == pytest.approx(by_sample[name])


def test_the_score_by_group_is_that_of_its_mean_probabilities(held_out):
    groups = held_out.outcomes.groupby("group").agg({"label": "first", "p_ill": "mean"})
    by_sample, by_group = table_of(held_out, "by_group").to_dict("records")
    assert by_group["auc"] == pytest.approx(roc_auc_score(groups["label"] == "ill", groups["p_ill"]))
    assert by_sample["balanced_accuracy"] == held_out.score.value


def test_cases_have_sites_and_readers_and_no_score_by_group(tmp_path):
    table = write_cases(tmp_path, images=2)
    table = table.assign(
        lab=np.repeat(["A", "B", "C"], 16), reader=table["label"].where(table.index % 2 == 0)
    )
    options = {"labels": saved(table.drop(columns="spot"), tmp_path / "labels.csv"), "case": "lesion"}
    result = cross_validated(tmp_path, *QUICK, "evaluation=sites", site="lab", reader="reader", **options)
    assert table_of(result, "sites")["n"].tolist() == [8, 8, 8, 24]
    assert table_of(result, "readers").loc[0, ["n", "value"]].tolist() == [24, 1]
    assert not [each for each in result.exhibits if each.name == "by_group"]


def measurements(path, **changes):
    table = cohort().drop(columns=["first", "second"])
    truth = table.groupby("patient")["a"].transform("mean") + 5
    reading = (truth + np.random.default_rng(0).normal(0.3, 0.5, len(table))).round(1)
    table = table.assign(label=truth.round(2), reader=reading.mask(table.index % 3 == 0)).assign(**changes)
    table.to_csv(path, index=False, sep=";", decimal=",")
    return table


def test_numbers_have_sites_readers_and_groups(tmp_path):
    table = measurements(path := tmp_path / "numbers.csv")
    result = cross_validated(path, "task=regress", "evaluation=sites", site="town", reader="reader")
    table["model"] = result.outcomes["predicted"]
    errors = (table["model"] - table["label"]).abs()
    assert table_of(result, "sites")["mae"][:4].tolist() == pytest.approx(
        errors.groupby(table["town"]).mean().tolist()
    )
    called, readers = table.dropna(), table_of(result, "readers").set_index("metric")
    theirs, ours = (mean_absolute_error(called["label"], called[name]) for name in ("reader", "model"))
    assert readers.loc["mae", ["value", "difference"]].tolist() == pytest.approx([theirs, ours - theirs])
    assert 0 < readers["low"]["agreement_icc"] < readers["high"]["agreement_icc"] < 1
    means = table.groupby("patient")[["label", "model"]].mean()
    assert table_of(result, "by_group")["mae"][1] == pytest.approx(mean_absolute_error(*means.to_numpy().T))
    few = NumberScores(result.outcomes[:8]).supported()
    assert list(few) == ["mae"]
    assert np.isnan(few["mae"].high)
    measurements(path, reader="high")
    with pytest.raises(InputError, match="column 'reader', holds 'high', which is not a number"):
        cross_validated(path, "task=regress", reader="reader")


def test_the_icc_is_that_of_a_two_way_analysis_of_variance():
    ratings = np.random.default_rng(0).normal([0, 0.8], size=(12, 2)) + np.arange(12)[:, None] / 3
    rows, raters = 2 * ratings.mean(axis=1).var(ddof=1), 12 * ratings.mean(axis=0).var(ddof=1)
    error = (23 * ratings.var(ddof=1) - 11 * rows - raters) / 11
    expected = (rows - error) / (rows + error + 2 * (raters - error) / 12)
    assert intraclass_correlation(*ratings.T, np.arange(12)).value == pytest.approx(expected)


def test_grades_have_sites_readers_and_groups(tmp_path):
    def graded(column):
        return lambda table: table[column].round().clip(4, 7).map("KL{:.0f}".format, na_action="ignore")

    path = tmp_path / "grades.csv"
    table = measurements(
        path, label=graded("label"), reader=lambda table: graded("reader")(table).str.lower()
    )
    result = cross_validated(path, "task=grade", "evaluation=sites", site="town", reader="reader")
    table = table.assign(model=result.outcomes["predicted"], reader=table["reader"].str.upper())
    kappa = partial(cohen_kappa_score, weights="quadratic", labels=["KL4", "KL5", "KL6", "KL7"])
    called, readers = table.dropna(), table_of(result, "readers").set_index("metric")["value"]
    assert readers["kappa"] == pytest.approx(kappa(called["label"], called["reader"]))
    assert readers["agreement_kappa"] == pytest.approx(kappa(called["model"], called["reader"]))
    bern = table[table["town"] == "Bern"]
    assert table_of(result, "sites")["kappa"][0] == pytest.approx(kappa(bern["label"], bern["model"]))
    by_sample, by_group = table_of(result, "by_group")["kappa"]
    assert by_group > by_sample


def test_a_reader_may_call_a_grade_that_no_sample_has_once_the_scale_lists_it(tmp_path):
    path = tmp_path / "grades.csv"
    table = measurements(
        path, label=lambda t: t["label"].round().clip(4, 6), reader=lambda t: t["reader"].round().clip(4, 7)
    )
    with pytest.raises(InputError, match=r"'7', which is no class.*whole scale in task.order"):
        cross_validated(path, "task=grade", reader="reader")
    result = cross_validated(path, "task=grade", "task.order=[4,5,6,7]", reader="reader")
    called = table.dropna()
    expected = cohen_kappa_score(called["label"], called["reader"], weights="quadratic", labels=[4, 5, 6, 7])
    assert table_of(result, "readers").set_index("metric")["value"]["kappa"] == pytest.approx(expected)


def test_a_patient_at_two_sites_stays_with_one_and_a_sample_with_no_site_is_left_out():
    rows = [*spread("XY", 24), ("a", "X0", "X"), ("a", "X0", "Y"), ("b", "Z", "")]
    data, fold_of = SiteSplit().split(samples(*rows), 0)
    assert {each.kind: each.files for each in data.findings} == {
        "split_leak": ("s49",),
        "missing_group": ("s50",),
    }
    assert len(set(zip(data.sites, fold_of, strict=True))) == len(set(fold_of)) == 2


def test_slides_that_two_scanners_saw_are_shared_between_them():
    data = samples(*[("ab"[n % 2], f"slide{n}", scanner) for n in range(40) for scanner in "XY"])
    kept, _ = SiteSplit().split(data, 0)
    assert len(kept) == len(set(kept.groups)) == 40
    assert 10 < np.sum(kept.sites == "X") < 30


def test_many_small_sites_share_folds_and_stay_whole():
    data = samples(*spread(["large"], 60), *spread([f"{n}-" for n in range(30)], 2))
    data, fold_of = SiteSplit(folds=6).split(data, 0)
    assert len(set(fold_of)) == 6
    assert len(set(zip(data.sites, fold_of, strict=True))) == 31
    assert set(data.sites[fold_of == fold_of[0]]) == {"large"}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (spread([""]), "Add --site COLUMN"),
        (spread("X"), "come from the site 'X', so none can be held out"),
        ([*spread("XY"), ("c", "P", "Y"), ("c", "Q", "Y")], "class 'c' comes only from the site 'Y'"),
        ([*spread("XY"), *spread([""])], "6 of the 18 images of class 'a' have no site"),
    ],
)
def test_data_whose_sites_cannot_be_held_out_is_refused(rows, message):
    with pytest.raises((ConfigError, InputError), match=message):
        SiteSplit().split(samples(*rows), 0)


def test_a_stated_site_is_audited_whatever_its_words_and_holding_it_out_answers_the_audit(tmp_path):
    table = cohort().drop(columns=["town", "first", "second"])
    table["stage"] = table["label"] + (table.index // 2 % 3).astype(str)
    path = saved(table, tmp_path / "apart.csv")
    (shortcut,) = found(cross_validated(path, *PLAIN, site="stage"), "shortcut")
    assert shortcut.message.endswith("--site stage evaluation=sites")
    assert not found(cross_validated(path, *PLAIN, "evaluation=sites", site="stage"), "shortcut")
