import cv2
import numpy as np
import pandas as pd
import pytest

from morphotex.io.image_ref import ImageRef
from morphotex.model.occlusion import CELLS, evidence_map
from morphotex.model.predictors.features import Observed
from tests.studies import cross_validated, save_image, texture

QUICK = ("descriptor.blocks=[colour,palette]", "evaluation.folds=2")
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def picture(seed, spot=None):
    image = cv2.cvtColor(texture(1, seed, 64), cv2.COLOR_GRAY2BGR)
    return image if spot is None else cv2.circle(image, spot, 5, (0, 0, 255), -1)


@pytest.fixture(scope="module")
def spots(tmp_path_factory):
    root, random = tmp_path_factory.mktemp("spots"), np.random.default_rng(0)
    for n in range(8):
        save_image(root / "clear" / f"c{n}.png", picture(n))
        save_image(root / "spot" / f"s{n}.png", picture(n + 8, random.integers(8, 56, 2).tolist()))
    return root


def test_the_evidence_lies_on_the_spot(spots):
    model = cross_validated(spots, *QUICK).model

    def evidence(image, label="spot"):
        return evidence_map(model, model.open(ImageRef(image[..., ::-1])), label, Observed([]))

    for row, column in [(1, 5), (6, 2)]:
        image = picture(99, (8 * column + 4, 8 * row + 4))
        assert divmod(evidence(image).argmax(), CELLS) == (row, column)
    assert evidence(image, "clear") == pytest.approx(-evidence(image))
    assert np.isfinite(evidence(image[:1, :3])).all()


def test_explained_images_and_what_an_export_can_still_say(spots, workspace, cli):
    cli("train", "--data", spots, "--name", "m", *QUICK)
    twin = save_image(workspace / "new" / "s3.png", picture(50))
    (workspace / "new" / "torn.png").write_bytes(b"no image")
    inputs = (spots / "spot" / "s3.png", twin.parent)
    plain = cli("predict", "m/1", *inputs, "--json", status=2)
    known, new, torn = cli("predict", "m/1", *inputs, "--explain", "--json", status=2)

    assert known["probabilities"] == pytest.approx(plain[0]["probabilities"])
    assert known["nearest"][0] == {"sample": "spot/s3.png", "label": "spot", "similarity": pytest.approx(1)}
    assert [each["label"] for each in new["nearest"]] == ["clear"] * 3
    assert known["picture"] != new["picture"]
    assert torn["status"] == "error"
    assert "picture" not in torn

    cli("export", "m/1", "shared")
    (alone,) = cli("predict", "shared", twin, "--explain", "--out", "answers.csv", "--json")
    assert "nearest" not in alone
    assert alone["picture"].startswith("answers_explanations")
    assert cv2.imread(alone["picture"]).shape[1] < cv2.imread(new["picture"]).shape[1] / 2


def test_rows_are_explained_by_neighbours_or_by_the_rule(workspace, cli):
    dose = np.r_[np.arange(15), np.arange(15) + 30.0]
    label = np.where(dose < 20, "low", "high")
    label[2] = "high"  # The cleaner removes this row, and the rows after it must keep their names.
    frame = pd.DataFrame({"id": [f"r{n}" for n in range(30)], "dose": dose + 0.5, "label": label})
    frame.sample(frac=1, random_state=0).to_csv("t.csv", index=False)
    frame.iloc[[20]].to_csv("new.csv", index=False)
    cli("train", "--data", "t.csv", "--name", "m", "clean=kmeans", "classifier=kernel_ridge,oner,rbf_network")
    (by_kernel,), (by_rule,), (by_table,) = (
        cli("predict", f"m/{n}", "new.csv", "--explain", "--json") for n in (1, 2, 3)
    )
    itself = {"sample": "r20", "label": "high", "similarity": pytest.approx(1)}
    assert by_kernel["nearest"][0] == by_table["nearest"][0] == itself
    assert "dose" in by_rule["rule"]
    answers = cli("predict", "m/1", "absent.csv", "new.csv", "--json", status=2)
    assert [answer["status"] for answer in answers] == ["error", "ok"]
    frame[:1].assign(id="Müller").to_csv("dos.csv", index=False, encoding="cp850")
    for more in ([], ["--explain"]):
        assert (
            cli("predict", "m/3", "dos.csv", "--encoding", "cp850", *more, "--json")[0]["sample"] == "Müller"
        )
    frame.assign(dose=-dose).to_csv("t.csv", index=False)
    assert "nearest" not in cli("predict", "m/3", "new.csv", "--explain", "--json")[0]
