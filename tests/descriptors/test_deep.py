import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from numpy.testing import assert_allclose

from morphotex.config.catalog import Catalog
from morphotex.descriptors import DeepEmbedding
from morphotex.descriptors.networks import load_network
from morphotex.errors import ConfigError, VerificationError
from morphotex.model.bundle import load_bundle, save_bundle
from tests.studies import cross_validated, texture_folder

needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="the 'deep' extra is not installed")
IMAGE = np.random.default_rng(0).integers(0, 256, (28, 28, 3), np.uint8)


def save_transformer(folder, seed=0):
    import torch
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(seed)
    shape = Dinov2Config(hidden_size=8, num_hidden_layers=1, num_attention_heads=2, image_size=28)
    network = Dinov2Model(shape).eval()
    network.save_pretrained(folder)
    return network


def test_without_the_extra_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ConfigError, match=r"pip install '\.\[deep\]'"):
        DeepEmbedding("not/loaded-before").transform([IMAGE])


@needs_torch
def test_naming_the_descriptor_does_not_import_torch():
    code = "import sys, morphotex.descriptors as d; d.DeepEmbedding(); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@needs_torch
def test_the_embedding_is_the_class_token_and_the_mean_patch(tmp_path):
    import torch

    network = save_transformer(tmp_path)
    (tmp_path / "preprocessor_config.json").write_text(
        '{"image_mean": [0.5, 0.4, 0.3], "image_std": [1, 2, 4]}'
    )
    pixels = torch.tensor((IMAGE / 255 - [0.5, 0.4, 0.3]) / [1, 2, 4]).float().permute(2, 0, 1)[None]
    tokens = network(pixels).last_hidden_state[0].detach().numpy()
    descriptor = DeepEmbedding(str(tmp_path), size=28)
    assert_allclose(descriptor.transform([IMAGE])[0], np.r_[tokens[0], tokens[1:].mean(axis=0)], atol=1e-4)
    assert len(descriptor.columns()) == 16


@needs_torch
def test_a_mask_is_a_second_picture(tmp_path):
    save_transformer(tmp_path)
    mask = np.tri(28, dtype=np.uint8)
    plain, masked = (DeepEmbedding(str(tmp_path), size=28, masks=masks) for masks in (False, True))
    assert_allclose(masked.transform([IMAGE], [mask])[0], plain.transform([IMAGE, mask * 255]).ravel())
    assert np.isfinite(masked.transform([IMAGE], [mask * 0])).all()
    assert [column.block for column in masked.columns()] == ["deep"] * 16 + ["deep_mask"] * 16


@needs_torch
def test_a_convolutional_network_gives_its_mean_map(tmp_path):
    from transformers import ResNetConfig, ResNetModel

    ResNetModel(ResNetConfig(embedding_size=4, hidden_sizes=[8, 12], depths=[1, 1])).save_pretrained(tmp_path)
    assert DeepEmbedding(str(tmp_path), size=32).transform([IMAGE, IMAGE[:1, :, 0]]).shape == (2, 12)


@needs_torch
def test_a_joined_model_refuses_other_weights(tmp_path):
    save_transformer(tmp_path / "network")
    overrides = (f"descriptor.model='{tmp_path / 'network'}'", "descriptor.dinov2.size=28")
    data = texture_folder(tmp_path / "data", count=6)
    model = cross_validated(data, "descriptor=[standard,dinov2]", *overrides, "evaluation.folds=2").model
    assert {"deep", "texture"} < set(model.predictor.classifier_.block_weights_)
    save_bundle(model, tmp_path / "model")
    load_network.cache_clear()
    assert load_bundle(tmp_path / "model", Catalog()).predict(IMAGE) == model.predict(IMAGE)

    save_transformer(tmp_path / "network", seed=1)
    load_network.cache_clear()
    with pytest.raises(VerificationError, match="not those that the model was trained with"):
        load_bundle(tmp_path / "model", Catalog())


@needs_torch
def test_a_folder_without_a_vision_model_is_refused(tmp_path):
    from transformers import BertConfig, BertModel

    with pytest.raises(ConfigError, match="cannot be loaded"):
        DeepEmbedding(str(tmp_path)).columns()
    text = BertConfig(vocab_size=9, hidden_size=4, num_hidden_layers=1, num_attention_heads=1)
    BertModel(text).save_pretrained(tmp_path)
    with pytest.raises(ConfigError, match="Choose a vision model"):
        DeepEmbedding(str(tmp_path)).columns()
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(ConfigError, match="cannot be loaded"):
        DeepEmbedding(str(tmp_path), size=56).columns()
