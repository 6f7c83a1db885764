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


def test_a_nearly_empty_row_is_unfamiliar_and_one_with_usual_gaps_is_not(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(400, 24)) + np.arange(400)[:, None] % 2).add_prefix("x")
    frame = frame.mask(rng.random(frame.shape) < rng.choice([0, 0.05, 0.35], (400, 1)))
    frame.assign(label=np.arange(400) % 2)[:300].to_csv(tmp_path / "table.csv", index=False)
    model = cross_validated(tmp_path / "table.csv", "task.importance=none", "evaluation.folds=2").model
    assert np.mean(statuses(model, frame[300:]) != "ok") <= 0.05
    for answer in model.predict(pd.DataFrame(np.where(np.eye(24), 0.5, np.nan)).add_prefix("x")):
        assert answer.status == "unfamiliar"
        assert "how much is missing" in answer.message


def stained(seed, depth):
    """A smooth disc on a pale ground, dark or light by turns, with a sensor's noise."""
    rng = np.random.default_rng(seed)
    disc = np.hypot(*(np.indices((64, 64)) - rng.uniform(28, 36, (2, 1, 1)))) < rng.uniform(12, 18)
    colour = np.array([0.3, 0.5, 0.4]) + 0.3 * (seed % 2) + rng.normal(0, 0.01, 3)
    image = 0.95 - cv2.GaussianBlur(disc * 1.0, (0, 0), 2)[..., None] * colour
    image += cv2.GaussianBlur(rng.normal(0, 0.02, (64, 64)), (0, 0), 2)[..., None]
    image = (image + rng.normal(0, 0.008, image.shape)).clip(0, 1)
    return (image * depth).round().astype(np.uint8 if depth == 255 else np.uint16)


@pytest.fixture(scope="module")
def stain_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stains")
    for seed in range(60):
        name = f"{'ab'[seed % 2]}/{np.random.default_rng(seed).bytes(6).hex()}.png"
        save_image(folder / "data" / name, stained(seed, depth=4095)[..., ::-1])
    overrides = ("descriptor=standard", "descriptor.blocks=[colour]", "task.importance=none")
    trained = cross_validated(folder / "data", *overrides, "evaluation.folds=2").model
    save_bundle(trained, folder / "model")
    return load_bundle(folder / "model", trained.catalog)


@pytest.mark.parametrize(("depth", "factor"), [(4095, 1), (255, 1), (4095, 2), (255, 2)])
def test_a_harmless_change_of_depth_or_size_is_ok(stain_model, depth, factor):
    images = [stained(n, depth).repeat(factor, 0).repeat(factor, 1) for n in range(100, 140)]
    answers = stain_model.predict(images)
    assert [answer.predicted for answer in answers] == ["a", "b"] * 20
    assert np.mean([answer.status != "ok" for answer in answers]) <= 0.1


def test_the_models_own_features_notice_what_the_general_appearance_does_not(tmp_path):
    for n in range(40):
        save_image(tmp_path / "ab"[n % 2] / f"{n}.png", texture(2 + n % 2, n, 128).clip(8, 247))
    model = cross_validated(tmp_path, "descriptor=lbp", "task.importance=none", "evaluation.folds=2").model
    own = [texture(2 + n % 2, n, 128).clip(8, 247) for n in range(100, 140)]
    chequered = [(image + np.indices(image.shape).sum(axis=0) % 2 * 8 - 4).astype(np.uint8) for image in own]
    assert np.mean([bool(model.novelty.of_image(image)) for image in chequered]) <= 0.2
    assert np.mean(statuses(model, own) != "ok") <= 0.1
    assert (statuses(model, chequered) == "unfamiliar").all()


def test_a_change_of_size_that_changes_the_label_is_unfamiliar(tmp_path):
    overrides = ("descriptor=lbp", "task.importance=none", "evaluation.folds=2")
    model = cross_validated(texture_folder(tmp_path, count=30), *overrides).model
    fine = [cv2.resize(texture(2.0 / 2**1.5, (9, n)), None, fx=3, fy=3) for n in range(20)]
    wrong = [answer for answer in model.predict(fine) if answer.predicted != "fine"]
    assert len(wrong) >= 10
    assert {answer.status for answer in wrong} == {"unfamiliar"}


@pytest.mark.parametrize("more", [(), ("classifier=logistic",), ("clean=kmeans", "task.prevalence={a:0.02}")])
def test_an_unseen_class_between_the_known_ones_is_unfamiliar(tmp_path, more):
    for n in range(60):
        save_image(tmp_path / "ab"[n % 2] / f"{n * 37 % 61}.png", texture((1.0, 2.2)[n % 2], n, 64))
    overrides = ("descriptor=lbp", "task.importance=none", "evaluation.folds=2", *more)
    model = cross_validated(tmp_path, *overrides).model
    own = [texture((1.0, 2.2)[n % 2], n, 64) for n in range(100, 140)]
    assert np.mean(statuses(model, own) != "ok") <= 0.1
    assert np.mean(statuses(model, [texture(1.45, n, 64) for n in range(200, 220)]) == "unfamiliar") >= 0.9
