import pytest

from morphotex.config.catalog import Catalog
from morphotex.config.settings import resolve
from tests.studies import cross_validated


def test_sputum_runs_each_unrefined_segmenter_and_each_distance():
    stages = [settings.recipe.stage("segment") for settings in resolve(["experiment=sputum"], Catalog())]
    assert {stage.name for stage in stages} == {
        "per_cell",
        "otsu",
        "dye",
        "bayes",
        "kmeans",
        "fcm",
        "mean_shift",
        "hopfield",
    }
    assert [stage.params["distance"] for stage in stages if stage.name == "kmeans"] == [
        "euclidean",
        "cityblock",
        "cosine",
    ]


def test_the_demo_searches_k_and_the_width():
    (settings,) = resolve(["experiment=demo"], Catalog(), tune=True)
    searched = {f"{group}.{name}" for group, stage in settings.recipe.each_stage() for name in stage.space}
    assert searched == {"segment.k", "classifier.width", "pool.statistics"}  # The last only with cases.


@pytest.mark.parametrize(
    "name", ["kmeans", "fcm", "mean_shift", "hopfield", "refined", "unet", "bayes", "otsu", "dye", "per_cell"]
)
def test_a_config_file_has_the_defaults_of_its_class(name):
    catalog = Catalog()
    (settings,) = resolve(["task=segment", f"segment={name}"], catalog)
    defaults = catalog.stage_class("segment", name)().get_params()
    defaults.pop("random_state", None)
    assert settings.recipe.stage("segment").params == defaults


def test_five_features_tell_white_cells_apart_better_than_chance(real_data):
    result = cross_validated(real_data / "wbc_segmentation", "experiment=leukaemia", "data=wbc")
    assert len(result.model.pipeline.descriptors["shape"].columns()) == 5
    assert result.score.low > 2 * result.score.chance
