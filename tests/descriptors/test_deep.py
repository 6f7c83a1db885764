import hashlib
import json
import os
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto
from skimage import data

from morphotex.config.catalog import Catalog
from morphotex.descriptors import DeepEmbedding
from morphotex.descriptors.networks.loading import forget_networks
from morphotex.descriptors.networks.runtime import offers
from morphotex.errors import ConfigError, VerificationError
from morphotex.model.bundle import load_bundle, save_bundle
from tests.descriptors.small_networks import save_dinov2, save_onnx
from tests.studies import cross_validated, texture_folder

IMAGE = np.random.default_rng(0).integers(0, 256, (28, 28, 3), np.uint8)
SCALED = (IMAGE / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]


def by_torch(folder, scaled):
    torch = pytest.importorskip("torch", reason="the 'deep' extra is not installed")
    network = pytest.importorskip("transformers").Dinov2Model.from_pretrained(folder).float().eval()
    with torch.inference_mode():
        tokens = network(torch.tensor(scaled).float().permute(2, 0, 1)[None]).last_hidden_state[0].numpy()
    return np.r_[tokens[0], tokens[1:].mean(axis=0)]


@pytest.mark.parametrize(
    ("size", "stored"),
    [
        (28, {}),
        (70, {"prefix": "dinov2."}),
        (100, {"dtype": np.float16}),
        (28, {"dtype": ml_dtypes.bfloat16}),
    ],
)
def test_the_embedding_is_torch_s_class_token_and_mean_patch(tmp_path, size, stored):
    folder, image = save_dinov2(tmp_path, **stored), data.astronaut()[:size, 200 : 200 + size]
    settings = {"image_mean": [0.5, 0.4, 0.3], "image_std": [1, 2, 4]}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(settings))
    descriptor = DeepEmbedding(folder, size=size)
    expected = by_torch(folder, (image / 255 - [0.5, 0.4, 0.3]) / [1, 2, 4])
    assert_allclose(descriptor.describe(image), expected, atol=1e-4)
    assert len(descriptor.columns()) == len(expected)
    assert not descriptor.network().needs_torch


def test_the_published_network_gives_torch_s_embedding_and_nearly_so_with_8_bits(dinov2_small):
    image = data.immunohistochemistry()[:224, :224]
    exact, rounded = (DeepEmbedding(precision=each).describe(image) for each in ("float32", "int8"))
    assert 0.98 < np.corrcoef(exact, rounded)[0, 1] < 0.99999
    scaled = (image / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    assert_allclose(exact, by_torch(dinov2_small, scaled), atol=1e-3)


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_a_picture_s_tokens_do_not_depend_on_those_beside_it(tmp_path, precision):
    network = DeepEmbedding(save_dinov2(tmp_path), size=28, device="cpu", precision=precision).network()
    beside = network.tokens(np.stack([IMAGE // 8, IMAGE]))
    assert_array_equal(beside[:, :1], network.tokens(IMAGE[None] // 8))


def test_the_switches_of_the_preprocessor_count_except_in_format_1(tmp_path):
    plain = DeepEmbedding(save_dinov2(tmp_path / "plain"), size=28).describe(IMAGE)
    folder = save_dinov2(tmp_path / "raw")
    (tmp_path / "raw/preprocessor_config.json").write_text('{"do_normalize": false, "rescale_factor": 0.01}')
    assert_array_equal(DeepEmbedding(folder, size=28, legacy=True).describe(IMAGE), plain)
    assert_allclose(DeepEmbedding(folder, size=28).describe(IMAGE), by_torch(folder, IMAGE / 100), atol=1e-4)


def test_dinov2_runs_without_torch_and_with_no_telemetry(tmp_path):
    code = (
        "import os, sys, morphotex.descriptors as d; each = d.DeepEmbedding(sys.argv[1], size=28)\n"
        "print('onnxruntime' in sys.modules, os.environ['ORT_DISABLE_TELEMETRY'])\n"
        "print(len(each.columns()), 'torch' in sys.modules)"
    )
    clean = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    printed = subprocess.check_output(
        [sys.executable, "-c", code, save_dinov2(tmp_path)], env=clean, text=True
    )
    assert printed.split() == ["False", "1", "16", "False"]


def test_a_mask_is_a_second_picture(tmp_path):
    mask = np.tri(28, dtype=np.uint8)
    plain, masked = (DeepEmbedding(save_dinov2(tmp_path), size=28, masks=masks) for masks in (False, True))
    assert_allclose(masked.transform([IMAGE], [mask])[0], plain.transform([IMAGE, mask * 255]).ravel())
    assert np.isfinite(masked.transform([IMAGE], [mask * 0])).all()
    assert [column.block for column in masked.columns()] == ["deep"] * 16 + ["deep_mask"] * 16


def test_a_joined_model_refuses_other_weights(tmp_path):
    overrides = (f"descriptor.model='{save_dinov2(tmp_path / 'network')}'", "descriptor.dinov2.size=28")
    images = texture_folder(tmp_path / "data", count=6)
    model = cross_validated(images, "descriptor=[standard,dinov2]", *overrides, "evaluation.folds=2").model
    assert {"deep", "texture"} < set(model.predictor.classifier_.block_weights_)
    save_bundle(model, tmp_path / "model")
    forget_networks()
    assert load_bundle(tmp_path / "model", Catalog()).predict(IMAGE) == model.predict(IMAGE)

    save_dinov2(tmp_path / "network", seed=1)
    forget_networks()
    with pytest.raises(VerificationError, match="not those that the model was trained with"):
        load_bundle(tmp_path / "model", Catalog())


def test_what_cannot_be_run_is_refused_with_the_cause(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)

    def refused(model, cause, **options):
        with pytest.raises(ConfigError, match=cause):
            DeepEmbedding(str(model), size=28, **options).columns()

    refused(tmp_path, r"cannot be loaded\. It has no config\.json")
    refused(tmp_path / "absent", "no such folder")
    refused(tmp_path / "absent.onnx", r"cannot be loaded\..*No such file")
    save_dinov2(tmp_path)
    if not offers("cuda"):
        refused(tmp_path, "finds no 'cuda' device", device="cuda")
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    refused(tmp_path, "cannot be loaded")
    (tmp_path / "config.json").write_text('{"model_type": "resnet"}')
    refused(tmp_path, r"pip install '\.\[deep\]'")
    refused(tmp_path, "precision=int8 is for DINOv2", precision="int8")
    (tmp_path / "text.onnx").write_text("This is no model.")
    refused(tmp_path / "text.onnx", "cannot be loaded")
    refused(save_onnx(tmp_path / "rows.onnx", ["n", 4]), r"takes 'image' of .* not one batch of pictures")


PLANES = np.moveaxis(SCALED, 2, 0)


@pytest.mark.parametrize(
    ("shape", "options", "expected"),
    [
        (["n", 3, "rows", "columns"], {}, PLANES.mean(axis=(1, 2))),
        ([4, 28, 28, 3], {}, PLANES.mean(axis=(1, 2))),
        ([1, 1, 28, 28], {"reshaped": [1, -1]}, PLANES.mean(axis=0).ravel()),
        ([1, 28, 28, 3], {"reshaped": [1, -1], "kind": TensorProto.UINT8}, IMAGE.ravel()),
        ([1, 28, 28, 3], {"reshaped": [1, -1, 3], "kind": TensorProto.DOUBLE}, PLANES.mean(axis=(1, 2))),
        ([1, 3, 28, 28], {"reshaped": [1, 3, -1]}, np.r_[PLANES[0].ravel(), PLANES[1:].mean(axis=0).ravel()]),
    ],
    ids=["maps", "channels last and a fixed batch", "grey", "bytes", "patches", "a class token"],
)
def test_an_onnx_file_is_fed_as_it_asks_and_its_output_is_pooled(tmp_path, shape, options, expected):
    descriptor = DeepEmbedding(save_onnx(tmp_path / "mine.onnx", shape, **options), size=28)
    assert_allclose(descriptor.describe(IMAGE), 2.0 * expected, atol=1e-5)
    assert len(descriptor.columns()) == len(expected)


def test_an_onnx_file_sets_the_size_and_its_hash_covers_the_tensors_beside_it(tmp_path):
    outside = {"save_as_external_data": True, "location": "mine.data", "size_threshold": 100}
    model = save_onnx(tmp_path / "mine.onnx", [1, 3, 9, 40], gain=np.ones(40), reshaped=[1, -1], **outside)
    descriptor = DeepEmbedding(model)
    assert descriptor.describe(IMAGE).shape == (3 * 9 * 40,)
    content = (tmp_path / "mine.onnx").read_bytes() + (tmp_path / "mine.data").read_bytes()
    assert descriptor.fingerprint() == hashlib.sha256(content).hexdigest()
