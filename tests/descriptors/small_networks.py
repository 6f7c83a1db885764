"""Tiny networks with random weights, written without torch."""

import json

import numpy as np
from onnx import TensorProto, helper, numpy_helper, save
from safetensors.numpy import save_file

WIDTH, LAYERS = 8, 4


def save_dinov2(folder, seed=0, prefix="", dtype=np.float32):
    """Write the files of a DINOv2 that was trained at 70 pixels, and return the folder's name."""
    layer = {"layer_scale1.lambda1": (WIDTH,), "layer_scale2.lambda1": (WIDTH,)}
    weights = {f"attention.attention.{part}": (WIDTH, WIDTH) for part in ("query", "key", "value")} | {
        "attention.output.dense": (WIDTH, WIDTH),
        "mlp.fc1": (4 * WIDTH, WIDTH),
        "mlp.fc2": (WIDTH, 4 * WIDTH),
        "norm1": (WIDTH,),
        "norm2": (WIDTH,),
    }
    shapes = {
        "embeddings.cls_token": (1, 1, WIDTH),
        "embeddings.mask_token": (1, WIDTH),
        "embeddings.position_embeddings": (1, 26, WIDTH),
    } | _with_biases({"embeddings.patch_embeddings.projection": (WIDTH, 3, 14, 14), "layernorm": (WIDTH,)})
    for number in range(LAYERS):
        shapes |= {f"encoder.layer.{number}.{n}": s for n, s in (layer | _with_biases(weights)).items()}
    random = np.random.default_rng(seed)
    tensors = {
        prefix + name: random.normal(
            0, np.prod(shape[1:]) ** -0.5 if "embeddings.pos" not in name else 1, shape
        )
        for name, shape in shapes.items()
    }
    folder.mkdir(parents=True, exist_ok=True)
    save_file(
        {n: t.astype(dtype) for n, t in tensors.items()}, folder / "model.safetensors", {"format": "pt"}
    )
    config = {"model_type": "dinov2", "hidden_act": "gelu", "use_swiglu_ffn": False, "qkv_bias": True}
    config |= {"hidden_size": WIDTH, "num_hidden_layers": LAYERS, "num_attention_heads": 2}
    (folder / "config.json").write_text(json.dumps(config | {"image_size": 70, "layer_norm_eps": 1e-6}))
    return str(folder)


def _with_biases(weights):
    biases = {f"{name}.bias": shape[:1] for name, shape in weights.items()}
    return biases | {f"{name}.weight": shape for name, shape in weights.items()}


def save_onnx(file, shape, *, kind=TensorProto.FLOAT, gain=2.0, reshaped=None, **saving):
    """Write a model that multiplies its input by ``gain``, and return the file's name."""
    nodes = [
        helper.make_node("Cast", ["image"], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("Mul", ["floats", "gain"], ["product"]),
        helper.make_node("Reshape", ["product", "shape"], ["features"]),
    ]
    constants = [
        numpy_helper.from_array(np.atleast_1d(np.float32(gain)), "gain"),
        numpy_helper.from_array(np.array(reshaped or [0] * len(shape)), "shape"),
    ]
    taken = helper.make_tensor_value_info("image", kind, shape)
    given = helper.make_tensor_value_info("features", TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "test", [taken], [given], constants)
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), file, **saving)
    return str(file)
