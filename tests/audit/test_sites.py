import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score

import morphotex
from morphotex.audit.sites import within_score
from morphotex.report.exhibit_plots import exhibit_plot
from morphotex.study.verdict import verdict
from tests.audit.runs import QUICK, advice, found
from tests.studies import cross_validated, save_image, texture

COUNT = 160
ILL = np.arange(COUNT) % 2 == 1
LABELS = np.where(ILL, "ill", "well")
#: Where each sample comes from: nine in ten of the ill from the first site, and of the well from the second.
FIRST = (np.arange(COUNT) // 2 % 10 == 0) != ILL


def study(root, coarse, labels=LABELS, **columns):
    """Train on textures that are ``coarse`` or fine, with a label table of these further columns."""
    for n in range(COUNT):
        save_image(root / f"data/{n}.png", texture(2 if coarse[n] else 0.7, n, side=24))
    table = {"image": [f"{n}.png" for n in range(COUNT)], "label": labels}
    pd.DataFrame(table | columns).to_csv(root / "labels.csv", index=False)
    return cross_validated(root / "data", *QUICK, labels=root / "labels.csv")


def table_study(root, shift, **columns):
    measures = np.random.default_rng(0).normal(size=(COUNT, 4)) + 3 * shift[:, None]
    frame = pd.DataFrame(measures.round(2), columns=list("abcd")).assign(label=LABELS)
    frame.assign(**columns).to_csv(root / "table.csv", index=False)
    return cross_validated(root / "table.csv", "classifier=logistic", "task.importance=none")


def subgroups(result):
    (exhibit,) = (each for each in result.exhibits if each.name == "subgroups")
    return exhibit


TOWNS = [f"{'north' if first else 'south'} {chr(97 + n // 16)}" for n, first in enumerate(FIRST)]
SITES = {
    "named": {"hospital": np.where(FIRST, "A", "B")},
    "any heading": {"Herkunft": np.where(FIRST, "Kiel", "Ulm")},
    "numbers": {"q": np.where(FIRST, 7, 3)},
    "many": {"q": TOWNS},
}


@pytest.mark.parametrize("columns", SITES.values(), ids=SITES)
def test_a_model_that_knows_only_the_site_is_not_relied_on(tmp_path, columns):
    result = study(tmp_path, FIRST, **columns)
    assert verdict(result).startswith("Do not rely on this score")
    assert f"'{next(iter(columns))}'" in found(result, "shortcut")[0].message
    assert subgroups(result).table["value"][0] == pytest.approx(0.5)


def test_a_site_that_singles_out_one_class_of_several_is_a_shortcut(tmp_path):
    labels = np.resize(list("abcd"), COUNT)
    there = (labels == "a") != (np.arange(COUNT) // 4 % 10 == 0)
    assert found(study(tmp_path, there, labels, q=np.where(there, "Kiel", "Ulm")), "shortcut")


def test_a_few_labels_that_contradict_a_code_do_not_make_it_a_site(tmp_path):
    truth = ILL.copy()
    truth[:3] ^= True
    assert not found(study(tmp_path, truth, q=np.where(truth, "C50", "Z00")), "shortcut")


@pytest.mark.parametrize(("heading", "refused"), [("hospital", True), ("q", False)])
def test_a_column_that_merges_some_classes_is_a_shortcut_only_as_a_site(tmp_path, heading, refused):
    labels = np.resize(list("abc"), COUNT)
    result = study(tmp_path, labels == "a", labels, **{heading: np.where(labels == "a", "K", "U")})
    assert bool(found(result, "shortcut")) == refused


def test_the_advice_for_many_sites_holds_whole_sites_out(tmp_path):
    (shortcut,) = found(study(tmp_path, FIRST, **SITES["many"]), "shortcut")
    assert advice(shortcut) == ["--site", "q", "evaluation=sites"]
    assert not found(morphotex.check(tmp_path / "data", labels=tmp_path / "labels.csv", group="q"), "site")


def test_a_model_that_knows_the_class_keeps_its_score_within_sites(tmp_path):
    result = study(tmp_path, ILL, **SITES["any heading"])
    alone, within = found(result, "site")
    assert "balanced accuracy 0.900 (95% interval" in alone.message
    assert "on 160 samples" in alone.message
    assert "the model scores balanced accuracy 1.000" in within.message
    assert verdict(result).startswith("Better than chance")


@pytest.mark.parametrize("columns", [{"Site": ["A", "B"]}, {"q": ["St Mary's Hospital", "Klinikum Ulm"]}])
def test_a_site_for_each_class_is_a_shortcut_before_any_training(tmp_path, columns):
    study(tmp_path, ILL, **{name: np.where(ILL, *values) for name, values in columns.items()})
    (shortcut,) = found(morphotex.check(tmp_path / "data", labels=tmp_path / "labels.csv"), "shortcut")
    assert "give no other class" in shortcut.message


def test_columns_that_restate_the_class_or_describe_the_patient_refuse_nothing(tmp_path):
    # The images go with these columns more closely than with the label, just as they would with a site.
    result = study(
        tmp_path,
        FIRST,
        finding=np.where(FIRST, "nodule", "clear"),
        q=np.where(ILL, np.resize(["C50.1", "C50.4", "C50.9"], COUNT), "Z00"),
        reading=1 + 2 * FIRST + np.arange(COUNT) // 2 % 2,
        intubated=np.where(FIRST, "Y", "N"),
        location=np.where(FIRST, "upper lobe", "lower lobe"),
        site=np.where(ILL, np.resize(["RUL", "RUL", "LLL", "LLL"], COUNT), ""),
        tumour_site=np.where(FIRST, "colon", "rectum"),
    )
    assert not found(result, "site")
    assert verdict(result).startswith("Better than chance")


def test_a_site_that_says_nothing_of_the_class_is_no_finding(tmp_path):
    assert not study(tmp_path, ILL, site=np.resize(["A", "A", "B", "B"], COUNT)).findings


@pytest.mark.parametrize(
    ("columns", "shift", "kinds"),
    [
        (SITES["named"], np.zeros(COUNT), {"site", "shortcut"}),
        ({"centre": np.where(FIRST, 1, 2)}, FIRST, {"site", "shortcut"}),
        (SITES["any heading"], FIRST, {"site", "shortcut"}),
        (SITES["any heading"], ILL, {"site"}),
        ({"q": np.where(FIRST, "AG", "GG")}, np.zeros(COUNT), {"site"}),
        ({"smoker": np.where(FIRST, "yes", "no")}, FIRST, set()),
    ],
)
def test_a_site_among_the_features_of_a_table(tmp_path, columns, shift, kinds):
    result = table_study(tmp_path, shift, **columns)
    assert {finding.kind for finding in result.findings} & {"site", "shortcut"} == kinds


def test_a_subgroup_with_one_class_has_no_balanced_accuracy(tmp_path):
    exhibit = subgroups(study(tmp_path, ILL, ward=np.where(ILL & (np.arange(COUNT) < 30), "east", "west")))
    rows = exhibit.table.set_index("subgroup")
    assert rows.loc["ward = east", ["value", "low", "high", "chance"]].isna().all()
    assert rows.loc["ward = east", "n"] == 15
    assert rows.loc["ward = west", "value"] == 1
    assert exhibit_plot(exhibit).render().count(b">undefined<") == 1


@settings(max_examples=20, deadline=None)
@given(st.integers(2, 4), st.integers(1, 8), st.integers(0, 999))
def test_answers_that_follow_from_the_site_score_chance_within_sites(classes, sites, seed):
    rng = np.random.default_rng(seed)
    y, site, groups = rng.integers(classes, size=60), rng.integers(sites, size=60), np.arange(60)
    first_seen = pd.Series(y).groupby(site).transform("first").to_numpy()
    score = within_score(first_seen == y, y, site, groups)
    assert score.value == pytest.approx(score.chance)
    guesses = rng.choice(y, 60)
    assert within_score(guesses == y, y, 0 * site, groups).value == pytest.approx(
        balanced_accuracy_score(y, guesses)
    )


def test_the_location_of_covid_films_is_scored_and_their_findings_refuse_nothing(real_data):
    result = cross_validated(real_data / "covid_cxr", *QUICK, labels=real_data / "covid_cxr/labels.csv")
    assert ["'location'" in finding.message for finding in found(result, "site")] == [True, True]
    assert not found(result, "shortcut")


def test_clinical_grades_and_answers_are_no_sites(real_data):
    assert not found(morphotex.check(real_data / "ckd/chronic_kidney_disease_full.arff"), "site")
