import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score

from morphotex.study.verdict import verdict
from tests.audit.runs import QUICK, found
from tests.studies import cross_validated, save_image, texture, texture_folder


def test_a_misfiled_image_is_worth_a_second_look(tmp_path):
    clean = cross_validated(texture_folder(tmp_path), *QUICK)
    assert not clean.findings
    assert verdict(clean).startswith("Better than chance")
    (tmp_path / "fine/image004.png").rename(tmp_path / "coarse/misfiled.png")
    assert found(cross_validated(tmp_path, *QUICK), "doubtful_label")[0].files == ("coarse/misfiled.png",)


def test_each_site_gets_its_score_and_one_that_lags_is_named(tmp_path):
    rows = []
    for n in range(140):
        label, site = n % 2, "north" if n < 116 else "south"
        save_image(tmp_path / f"data/{n}.png", texture((0.7, 2)[label ^ (site == "south")], n, side=24))
        rows.append((f"{n}.png", "ab"[label], site))
    table = pd.DataFrame(rows, columns=["image", "label", "site"])
    table.to_csv(tmp_path / "labels.csv", index=False)
    result = cross_validated(tmp_path / "data", *QUICK, labels=tmp_path / "labels.csv")
    (exhibit,) = (each for each in result.exhibits if each.name == "subgroups")
    by_site = result.outcomes.merge(table[["image", "site"]], left_on="sample", right_on="image").groupby(
        "site"
    )
    expected = [balanced_accuracy_score(part["label"], part["predicted"]) for _, part in by_site]
    np.testing.assert_allclose(exhibit.table["value"], expected)
    (weak,) = found(result, "weak_subgroup")
    assert "site = south" in weak.message
