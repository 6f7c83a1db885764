import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score

from morphotex.config.catalog import Catalog
from morphotex.config.settings import resolve
from morphotex.descriptors import LBP
from morphotex.errors import ConfigError
from morphotex.filters import Median, Resize
from morphotex.filters.noise import add_noise
from morphotex.folds import splits
from morphotex.io.images import decode_image
from morphotex.learners import NeighboursClassifier
from morphotex.study.noise import with_noise
from tests.studies import cross_validated, texture_folder

SALT_ALONE = ("evaluation=noise", "evaluation.gaussian=[]", "evaluation.speckle=[]")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return texture_folder(tmp_path_factory.mktemp("textures"), ("coarse", "middle", "fine"), 10)


def test_noisy_scores_are_those_of_models_trained_on_clean_images(folder):
    recipe = (
        "preprocess=[resize,median]",
        "preprocess.size=32",
        "descriptor=lbp",
        "classifier=knn",
        "seed=3",
    )
    result = cross_validated(folder, *recipe, *SALT_ALONE, "evaluation.salt_pepper=[0.6,0.2]")
    table, labels = result.exhibits[-1].table, result.dataset.labels

    small = Resize(32).transform(
        decode_image(sample.path.read_bytes()).standard() for sample in result.dataset.samples
    )
    clean, expected = LBP().transform(Median().transform(small)), []
    for level in (0, 0.2, 0.6):
        noisy = LBP().transform(
            Median().transform(add_noise(each, "salt_pepper", level, 3) for each in small)
        )
        predicted = np.empty_like(labels)
        for train, test in splits(result.fold_of):
            model = NeighboursClassifier().fit(clean[train], labels[train], columns=LBP().columns())
            predicted[test] = model.predict(noisy[test])
        expected.append(balanced_accuracy_score(labels, predicted))

    assert expected[0] > expected[2]
    assert table["level"].tolist() == [0, 0.2, 0.6]
    assert table["balanced_accuracy"].tolist() == pytest.approx(expected)
    assert table["loss"].tolist() == pytest.approx(expected[0] - np.array(expected))
    assert result.score.value == pytest.approx(expected[0])
    assert table["loss_low"].iloc[1] < table["loss"].iloc[1] < table["loss_high"].iloc[1]


def test_every_kind_gets_a_table_that_is_the_same_at_any_worker_count(folder):
    study = ("descriptor=lbp", "classifier=knn", "evaluation=noise", "evaluation.salt_pepper=[0.02]")
    one, three = (cross_validated(folder, *study, f"compute.workers={n}").exhibits[-3:] for n in (1, 3))
    assert [exhibit.name for exhibit in one] == ["noise_salt_pepper", "noise_gaussian", "noise_speckle"]
    for first, second in zip(one, three, strict=True):
        pd.testing.assert_frame_equal(first.table, second.table)


@pytest.mark.parametrize(
    ("chain", "expected"),
    [
        ("none", "noise"),
        ("[grey,crop,resize,median]", "grey crop resize noise median"),
        ("[switching_median,resize]", "noise switching_median resize"),
    ],
)
def test_noise_goes_in_before_the_first_filter(chain, expected):
    (settings,) = resolve([f"preprocess={chain}"], Catalog())
    noisy = with_noise(settings.recipe, Catalog(), "speckle", 0.1)
    assert [stage.name for stage in noisy.chain("preprocess")] == expected.split()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["data=table", "evaluation=noise"], "needs images"),
        (["data=textures", *SALT_ALONE, "evaluation.salt_pepper=[]"], "has no level"),
        (["evaluation=noise", "evaluation.salt_pepper=[5,10]"], "less than or equal to 1"),
    ],
)
def test_a_study_that_cannot_be_made_is_refused(overrides, message):
    with pytest.raises(ConfigError, match=message):
        cross_validated(None, *overrides)


def test_the_noise_experiment_crosses_six_descriptors_with_five_filters():
    recipes = [settings.recipe for settings in resolve(["experiment=waste_noise"], Catalog())]
    assert len({recipe.key("descriptor") for recipe in recipes}) == 6
    assert len({recipe.key("descriptor", "preprocess") for recipe in recipes}) == 30
    assert resolve(["experiment=waste"], Catalog())[0].recipe in recipes


def test_the_waste_recipe_keeps_its_score_on_real_textures_at_40_percent_noise(real_data):
    result = cross_validated(
        real_data / "kth_tips", "experiment=waste", *SALT_ALONE, "evaluation.salt_pepper=[0.4]"
    )
    assert result.score.value >= 0.9
    assert result.exhibits[-1].table["loss"].iloc[-1] <= 0.08
