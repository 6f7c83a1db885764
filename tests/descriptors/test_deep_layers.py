"""The layers of DINOv2, and ``experiment=best``, on a tiny random network."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal.windows import gaussian
from skimage import data

import morphotex
from morphotex.columns import block_indices
from morphotex.config.catalog import Catalog
from morphotex.config.settings import resolve
from morphotex.descriptors import DeepLayers
from morphotex.study.metric import Metric
from morphotex.workflows._advice import try_best
from tests.descriptors.small_networks import save_dinov2
from tests.studies import cross_validated, texture_folder

IMAGE = data.astronaut()[100:170, 200:270]


@pytest.fixture(scope="module")
def layers(tmp_path_factory):
    return DeepLayers(save_dinov2(tmp_path_factory.mktemp("network")), size=70)


def test_the_blocks_are_statistics_of_torch_s_hidden_states(layers):
    torch = pytest.importorskip("torch", reason="the 'deep' extra is not installed")
    network = pytest.importorskip("transformers").Dinov2Model.from_pretrained(layers.model).eval()
    scaled = torch.tensor((IMAGE / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).float()
    with torch.inference_mode():
        states = network(scaled.permute(2, 0, 1)[None], output_hidden_states=True).hidden_states
        tokens = network.layernorm(states[2])[0].numpy()
    found, blocks = replace(layers, mirror=False).describe(IMAGE), block_indices(layers.columns())
    patches, window = tokens[1:], gaussian(5, 0.35 * 2.5)
    assert_allclose(found[blocks["layer2"]], np.r_[tokens[0], patches.mean(0), patches.std(0)], atol=1e-4)
    centre = np.average(patches, axis=0, weights=np.outer(window, window).ravel())
    assert_allclose(found[blocks["layer2_centre"]], centre, atol=1e-4)


@given(rows=st.integers(1, 90), columns=st.integers(1, 90), grey=st.booleans())
def test_an_image_of_any_shape_is_described_as_its_mirror_image_is(layers, rows, columns, grey):
    image = data.astronaut()[100 : 100 + rows, 200 : 200 + columns, 0 if grey else slice(None)]
    one, other = layers.transform([image, image[:, ::-1]])
    assert one.shape == (len(layers.columns()),)
    assert_allclose(one, other, atol=1e-2)


def test_it_sees_the_box_round_a_mask_and_each_plane_of_a_volume(layers):
    field, mask = np.pad(IMAGE, [(50, 50), (90, 0), (0, 0)]), np.zeros((170, 160), np.uint8)
    assert_array_equal(layers.describe(field, mask), layers.describe(field))
    mask[66:104, 106:144] = 1
    assert_array_equal(layers.describe(field, mask), layers.describe(IMAGE))
    planes = [IMAGE, IMAGE[::-1], 255 - IMAGE]
    together = replace(layers, dimensions=3).describe(np.hstack(planes))
    assert_allclose(together, layers.transform(planes).mean(axis=0), atol=1e-4)


def test_of_many_channels_one_is_described(layers):
    assert [each.channel for each in layers.for_channels(["DNA", "actin"])] == ["DNA", "actin"]
    assert layers.for_channels([f"marker{number}" for number in range(30)]) == [layers]


@pytest.mark.parametrize(
    ("overrides", "descriptors", "estimator"),
    [
        ([], ["standard", "dinov2_layers"], "classifier"),
        (["task=grade"], ["standard", "dinov2_layers"], "regressor"),
        (["data=nodules"], ["radiomics", "dinov2_layers"], "classifier"),
        (["data=nodules", "descriptor=[standard,lbp]"], ["standard", "lbp"], "classifier"),
    ],
)
def test_best_suits_the_task_and_the_data(overrides, descriptors, estimator):
    (settings,) = resolve(["experiment=best", *overrides], Catalog())
    assert [stage.name for stage in settings.recipe.chain("descriptor")] == descriptors
    assert settings.recipe.stage(estimator).params["stacked"]


def test_best_is_trained_saved_and_reported(layers, workspace):
    images = texture_folder(workspace / "data", count=8)
    network = f"descriptor.model='{layers.model}'", "descriptor.dinov2_layers.size=28"
    run = morphotex.train(images, "experiment=best", *network, "evaluation.folds=2", name="best")
    model, image = morphotex.load_model("best/1"), next(images.glob("*/*"))
    assert model.predictor.classifier_.solution_["dual"].ndim == 3
    assert model.predict(image)[0].predicted == image.parent.name
    assert all(words in run.report.read_text() for words in ("four depths", "Stacked regressions"))


def test_best_is_advised_only_where_the_default_finds_a_signal_and_leaves_room(tmp_path):
    result = cross_validated(texture_folder(tmp_path, count=6), "evaluation.folds=2")

    def advice(value, low, of=result):
        return try_best(replace(of, metrics={of.main_metric: Metric(value, low, 1, 12, 0.5)}))

    assert "experiment=best" in advice(0.8, 0.7).message
    assert not advice(0.98, 0.9)
    assert not advice(0.6, 0.4)
    assert not advice(0.8, 0.7, cross_validated(tmp_path, "evaluation.folds=2", "descriptor=lbp"))
