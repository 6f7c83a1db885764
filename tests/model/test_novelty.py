import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer

from morphotex.extraction.summaries import summarise
from morphotex.model.bundle import load_bundle, save_bundle
from tests.audit.runs import QUICK, cell
from tests.studies import cross_validated, save_image, texture, texture_folder


@given(
    st.integers(1, 300),
    st.integers(1, 300),
    st.sampled_from([(), (3,)]),
    st.sampled_from([np.uint8, np.float32]),
)
def test_any_image_has_a_finite_appearance(rows, columns, channels, dtype):
    image = np.random.default_rng(0).uniform(0, 255, (rows, columns, *channels)).astype(dtype)
    assert np.isfinite(summarise(image)["appearance"]).all()
    assert np.isfinite(summarise(image * 0)["appearance"]).all()


def statuses(model, inputs):
    return np.array([answer.status for answer in model.predict(inputs)])


def test_a_saved_model_knows_its_own_kind_of_image_from_others(tmp_path):
    trained = cross_validated(texture_folder(tmp_path / "data", count=30), *QUICK).model
    save_bundle(trained, tmp_path / "model")
    model, rng = load_bundle(tmp_path / "model", trained.catalog), np.random.default_rng(0)
    own = [texture(2.0 / (k + 1) ** 1.5, (9, k, n)) for k in range(2) for n in range(50)]
    assert np.mean(statuses(model, own) != "ok") <= 0.03
    tinted = (own[0][..., None] * np.array([1, 0.6, 0.8])).astype(np.uint8)
    others = [
        np.full((40, 40), 128, np.uint8),
        rng.integers(256, size=(40, 40), dtype=np.uint8),
        cell(rng, 40),
        tinted,
    ]
    assert (statuses(model, others) == "unfamiliar").all()
    (answer,) = model.predict(tinted)
    assert "it is in colour" in answer.message
    assert answer.predicted in ("coarse", "fine")
    assert sum(array.nbytes for array in model.novelty.space.values()) < 40_000


def test_a_segmenter_marks_unfamiliar_images_too(tmp_path):
    rng = np.random.default_rng(0)
    for n in range(12):
        save_image(tmp_path / f"{n}.png", image := cell(rng, 48))
        save_image(tmp_path / f"{n}_m.png", (cv2.blur(image, (3, 3)) < 135).astype(np.uint8) * 255)
    model = cross_validated(tmp_path, "task=segment", "segment=otsu", masks="{stem}_m.png").model
    assert statuses(
        model, [cell(rng, 48), cv2.merge([cell(rng, 48)] * 3) // np.uint8([1, 2, 1])]
    ).tolist() == ["ok", "unfamiliar"]


@pytest.mark.parametrize("overrides", [(), ("select=columns", "select.names=[x0,x1,x3]")])
def test_a_row_in_the_wrong_unit_is_unfamiliar_and_the_column_is_named(tmp_path, overrides):
    X, y = load_breast_cancer(return_X_y=True)
    frame = pd.DataFrame(X).add_prefix("x")
    frame.assign(label=y)[::2].to_csv(tmp_path / "table.csv", index=False)
    model = cross_validated(tmp_path / "table.csv", "task.importance=none", *overrides).model
    new = frame[1::2][model.predictor.selected_features() or frame.columns]
    assert np.mean(statuses(model, new) != "ok") <= 0.03
    wrong = model.predict(new.assign(x3=new["x3"] * 100))
    assert np.mean([answer.status == "unfamiliar" and "'x3'" in answer.message for answer in wrong]) >= 0.95
