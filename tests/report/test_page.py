import shutil
from xml.etree import ElementTree

import pandas as pd

import morphotex
from morphotex.config.catalog import Catalog, package_yaml
from tests.browser import browsing
from tests.studies import save_image, texture

HOSTILE = ("<img src=x onerror=alert(1)>", "$a_{b$ & 细胞")


def test_a_report_travels_alone_and_keeps_names_as_text(workspace, tmp_path):
    for n in range(40):
        save_image(workspace / "scans" / HOSTILE[n % 2] / f"<b>{n}.tif", texture(1, n))
    run = morphotex.tune("scans", "descriptor=lbp", "classifier=svm", "search.trials=6")
    for plot in ("confusion", "roc", "precision_recall", "calibration", "search"):
        assert ElementTree.parse(run.file(f"plots/{plot}.svg")).getroot().tag.endswith("svg")
    low, alone = run.record.score.low, shutil.copy(run.report, tmp_path / "sent.html")
    shutil.rmtree(workspace / "scans")
    shutil.rmtree(workspace / "mlruns")
    with browsing(alone.as_uri(), width=375) as page:
        assert "No evidence of signal" in page.inner_text("header")
        assert f"{low:.3f}" in page.inner_text("header")
        assert page.locator("#errors img").count() >= 5
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        text = page.inner_text("body")
    assert all(name in text for name in (*HOSTILE, "<b>", "Ojala", "not a medical device", "only the author"))
    assert "compliant" not in text


def test_every_built_in_stage_has_its_words_and_every_citation_its_reference():
    for group, phrases in package_yaml("report/prose.yaml")["stages"].items():
        options = {name.removesuffix("_ms9") for name in Catalog().options(group)} - {"none"}
        assert options == phrases.keys()
        cited = {part.partition("]")[0] for phrase in phrases.values() for part in phrase.split("[")[1:]}
        assert cited <= package_yaml("report/prose.yaml")["references"].keys()


def test_a_sweep_s_curves_are_joined_and_runs_can_be_plotted(workspace, cli):
    noise = (
        "evaluation=noise",
        "evaluation.salt_pepper=[0.3]",
        "evaluation.gaussian=[]",
        "evaluation.speckle=[]",
    )
    sweep = (
        "preprocess=none,switching_median",
        "descriptor=lbp,ltp",
        "classifier=logistic",
        "evaluation.folds=2",
    )
    assert "switching_median" in cli("train", "data=textures", *noise, *sweep).out
    (table,) = workspace.glob("sweeps/*/noise_salt_pepper.csv")
    noisy = pd.read_csv(table).query("level > 0").groupby("preprocess")["balanced_accuracy"]
    assert noisy.min()["switching_median"] > noisy.max()["none"]
    assert "ltp" in table.with_suffix(".svg").read_text()
    cli("compare", "--plot", "scores.svg")
    assert "textures/4" in (workspace / "scores.svg").read_text()
