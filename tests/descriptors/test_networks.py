"""Other networks than DINOv2, and the hash of any network's weights. All are tiny and random."""

import hashlib
import json
from importlib.util import find_spec

import numpy as np
import pytest
from numpy.testing import assert_allclose

import morphotex
from morphotex.descriptors import DeepEmbedding
from morphotex.errors import ConfigError
from morphotex.model.upgrade import classifier_recipe_from_format_1
from tests.studies import texture_folder

torch = pytest.importorskip("torch", reason="the 'deep' extra is not installed")
hub = pytest.importorskip("transformers")
safetensors = pytest.importorskip("safetensors.torch")

IMAGE = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)
PIXELS = (
    torch.tensor((IMAGE / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).permute(2, 0, 1)[None].float()
)
LAYERS = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
VISION = LAYERS | {"image_size": 32, "patch_size": 8}
TEXT = LAYERS | {"vocab_size": 9, "bos_token_id": 0, "eos_token_id": 2}


def swin():
    return hub.SwinModel(
        hub.SwinConfig(image_size=32, embed_dim=8, depths=[1, 1], num_heads=[1, 2], window_size=4)
    )


def resnet():
    return hub.ResNetModel(hub.ResNetConfig(embedding_size=4, hidden_sizes=[8, 12], depths=[1, 1]))


def saved(network, folder, **options):
    network.eval().requires_grad_(False).save_pretrained(folder, **options)
    return DeepEmbedding(str(folder), size=32)


def class_and_patches(outputs):
    tokens = outputs.last_hidden_state[0]
    return np.r_[tokens[0], tokens[-16:].mean(axis=0)]


def pooled(network):
    return network(PIXELS).pooler_output.ravel()


def unmasked(network):
    whole = hub.ViTMAEModel(hub.ViTMAEConfig(**VISION, mask_ratio=0.0)).eval().requires_grad_(False)
    whole.load_state_dict(network.state_dict())
    return class_and_patches(whole(PIXELS))


NETWORKS = {
    "masked autoencoder": (lambda: hub.ViTMAEModel(hub.ViTMAEConfig(**VISION)), unmasked),
    "CLIP": (
        lambda: hub.CLIPModel(hub.CLIPConfig(text_config=TEXT, vision_config=VISION)),
        lambda network: class_and_patches(network.vision_model(PIXELS)),
    ),
    "SigLIP": (
        lambda: hub.SiglipModel(hub.SiglipConfig(text_config=TEXT, vision_config=VISION)),
        lambda network: network.vision_model(PIXELS).last_hidden_state[0].mean(axis=0),
    ),
    "DeiT": (
        lambda: hub.DeiTModel(hub.DeiTConfig(**VISION)),
        lambda network: class_and_patches(network(PIXELS)),
    ),
    "registers": (
        lambda: hub.Dinov2WithRegistersModel(hub.Dinov2WithRegistersConfig(**VISION)),
        lambda network: class_and_patches(network(PIXELS)),
    ),
    "ViT with a head and no pooler": (
        lambda: hub.ViTForImageClassification(hub.ViTConfig(**VISION)),
        lambda network: class_and_patches(network.vit(PIXELS)),
    ),
    "Swin": (swin, pooled),
    "ResNet": (resnet, pooled),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_gives_its_class_token_if_it_has_one_and_the_mean_of_all_its_patches(name, tmp_path):
    make, expected = NETWORKS[name]
    first, again = saved(network := make(), tmp_path).transform([IMAGE, IMAGE])
    assert (first == again).all()
    assert_allclose(first, expected(network), atol=1e-4)


def test_pixels_are_scaled_as_the_network_s_own_settings_say(tmp_path):
    descriptor = saved(network := resnet(), tmp_path)
    settings = {"image_processor_type": "MobileViTImageProcessor", "do_flip_channel_order": True}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(settings))
    blue_first = torch.tensor(IMAGE[..., ::-1] / 255).permute(2, 0, 1)[None].float()
    assert_allclose(descriptor.describe(IMAGE), network(blue_first).pooler_output.ravel(), atol=1e-4)


def test_a_network_that_gives_no_embedding_is_refused_with_the_cause(tmp_path):
    detector = hub.YolosModel(hub.YolosConfig(**VISION | {"image_size": [32, 32]}, num_detection_tokens=5))
    with pytest.raises(ConfigError, match="no map of the image"):
        saved(detector, tmp_path / "detector").columns()

    text = hub.BertModel(hub.BertConfig(**TEXT))
    with pytest.raises(ConfigError, match="Choose a vision model"):
        saved(text, tmp_path / "text").columns()

    partial = saved(hub.Dinov2Model(hub.Dinov2Config(**VISION)), tmp_path / "partial")
    tensors = safetensors.load((file := tmp_path / "partial/model.safetensors").read_bytes())
    del tensors["embeddings.position_embeddings"]
    safetensors.save_file(tensors, file, {"format": "pt"})
    with pytest.raises(ConfigError, match=r"lacks embeddings\.position_embeddings"):
        partial.columns()

    (file.parent / "config.json").write_text(hub.Dinov2Config(**VISION, hidden_act="relu").to_json_string())
    with pytest.raises(ConfigError, match=r"lacks embeddings\.position_embeddings, which would be drawn"):
        partial.columns()

    file.rename(file.with_name("pytorch_model.bin"))
    with pytest.raises(ConfigError, match=r"model\.safetensors"):
        partial.columns()


@pytest.mark.skipif(bool(find_spec("timm")), reason="timm is installed")
def test_a_timm_model_asks_for_timm(tmp_path):
    descriptor = saved(resnet(), tmp_path)
    settings = {"architecture": "resnet18", "num_classes": 2, "pretrained_cfg": {"input_size": [3, 32, 32]}}
    (tmp_path / "config.json").write_text(json.dumps(settings))
    with pytest.raises(ConfigError, match=r"needs another package.*timm library"):
        descriptor.columns()


@pytest.mark.parametrize("shard", ["1GB", "2KB"])
def test_the_hash_is_that_of_the_files(tmp_path, shard):
    descriptor = saved(resnet(), tmp_path, max_shard_size=shard)
    files = sorted(tmp_path.glob("*.safetensors"))
    assert (len(files) > 1) == (shard == "2KB")
    assert (
        descriptor.fingerprint() == hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    )


def test_the_hashes_of_format_1_are_recognised_whichever_transformers_made_them(tmp_path):
    def in_order(tensors):
        return hashlib.sha256(
            b"".join(tensors[name].numpy().tobytes() for name in sorted(tensors))
        ).hexdigest()

    network = hub.Dinov2Model(hub.Dinov2Config(**VISION))
    descriptor = saved(network, tmp_path)
    # transformers 4 calls each tensor as the file does.
    as_stored = safetensors.load_file(tmp_path / "model.safetensors")
    assert descriptor.has_weights(in_order(as_stored))
    assert descriptor.has_weights(in_order(network.state_dict()))
    assert not descriptor.has_weights(in_order(as_stored | {"layernorm.bias": torch.ones(8)}))


def test_a_model_of_format_1_keeps_the_features_that_it_was_trained_on(tmp_path):
    saved(network := swin(), tmp_path)
    stage = {"name": "dinov2", "params": {"model": str(tmp_path), "size": 32, "device": "auto"}}
    recipe = classifier_recipe_from_format_1({"task": {"params": {}}, "stages": {"descriptor": [stage]}})
    tokens = network(PIXELS).last_hidden_state[0]
    descriptor = DeepEmbedding(**recipe["stages"]["descriptor"][0]["params"])
    assert_allclose(descriptor.describe(IMAGE), np.r_[tokens[0], tokens[1:].mean(axis=0)], atol=1e-4)


def test_the_methods_cite_the_network_that_was_used(workspace):
    digest = saved(resnet(), workspace / "nets/mine").fingerprint()
    overrides = (
        "descriptor=dinov2",
        "descriptor.model=nets/mine",
        "descriptor.size=32",
        "evaluation.folds=2",
    )
    report = morphotex.train(texture_folder(workspace / "data", count=6), *overrides).report.read_text()
    assert all(
        words in report for words in ("architecture: ResNet [1]", "Deep residual learning", digest[:12])
    )
    assert not any(words in report for words in ("DINOv2", "Oquab"))
