from pathlib import Path

import pandas as pd
import pytest

import morphotex
from tests.study.test_sites import PLAIN, cohort, saved

NAMED = ("--site", "town", "--reader", "first", "--reader", "second", "--name", "m")


def test_a_study_of_sites_is_printed_kept_repeated_and_tested_elsewhere(workspace, cli):
    data = saved(cohort(), workspace / "cohort.csv")
    search = ("search.trials=2", "classifier.C=0.1,1")
    run = cli("tune", "--data", data, *NAMED, *PLAIN, *search, "evaluation=sites", "--json")
    assert {"by_group", "sites", "readers"} <= run["tables"].keys()
    assert run["tables"]["sites"][0]["balanced_accuracy"] is None
    assert "a new one may differ" in run["verdict"]
    page = (folder := Path(run["report"]).parent).joinpath("report.html").read_text()
    assert "holding out each of 4 sites in turn" in page
    assert "The inner folds were made of groups" in page
    assert pd.read_csv(folder / "readers.csv")["reader"].unique().tolist() == ["first", "second"]
    again = cli("reproduce", "m/1", "--json")
    assert (again["reproduced"], again["tables"]) == (True, run["tables"])

    # The readers of training are not asked for, nor is a site that the data lacks.
    elsewhere = saved(cohort(seed=1).drop(columns="town"), workspace / "elsewhere.csv")
    printed = cli("evaluate", "m/1", "--data", elsewhere).out
    assert "agreement_kappa" in printed
    assert "Scores by sample and by group" in printed
    assert "Scores at each" not in printed


def test_the_gate_gives_no_model_the_easier_folds(workspace, cli):
    data = saved(cohort().drop(columns=["first", "second"]), workspace / "cohort.csv")
    unseen, ordinary = (
        morphotex.train(data, *PLAIN, f"evaluation={kind}", site="town", name="m") for kind in ("sites", "cv")
    )
    assert ordinary.record.score.value != pytest.approx(unseen.record.score.value, abs=0.001)
    cli("promote", "m/1", "--force", "--reason", "the first")
    refusal = cli("promote", "m/2", "--json", status=3)
    assert "Train it with: --site town evaluation=sites" in str(refusal)
    cli("promote", "m/2", "--force", "--reason", "the other way")
    assert "+0.000 on 180 samples" in str(cli("promote", "m/1", "--json", status=3))
