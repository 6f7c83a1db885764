"""DINOv2's published tensors as an ONNX graph (Oquab et al. 2024)."""

from collections.abc import Mapping, Sequence
from math import isqrt
from typing import Any

import cv2
import numpy as np
from onnx import TensorProto, helper, numpy_helper

Tensors = Mapping[str, np.ndarray]

#: The domain of ONNX Runtime's fused operators, which its CPU and CUDA builds have.
_FUSED = "com.microsoft"
_OPSETS = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]


def dinov2_graph(
    tensors: Tensors, config: Mapping[str, Any], size: int, depths: Sequence[int], *, quantised: bool
) -> bytes:
    """Return a model from normalised (views, 3, size, size) ``pixels`` to the tokens at each depth.

    Each output is (views, 1 + patches, width), behind the network's last normalisation. If ``quantised``,
    the layers' matrices have 8 bits.
    """
    graph = _Graph(tensors, config, quantised)
    tokens, outputs = graph.embedded("pixels", size), {}
    for depth in range(1, max(depths) + 1):
        tokens = graph.layer(tokens, f"encoder.layer.{depth - 1}")
        if depth in depths:
            outputs[depth] = graph.normalised(tokens, "layernorm")
    whole = helper.make_graph(
        graph.nodes,
        "dinov2",
        [helper.make_tensor_value_info("pixels", TensorProto.FLOAT, ["views", 3, size, size])],
        [helper.make_tensor_value_info(outputs[depth], TensorProto.FLOAT, None) for depth in depths],
        graph.constants,
    )
    return helper.make_model(whole, opset_imports=_OPSETS, ir_version=8).SerializeToString()


class _Graph:
    """Each method adds nodes, and returns the name of their result."""

    def __init__(self, tensors: Tensors, config: Mapping[str, Any], quantised: bool) -> None:
        self._tensors, self._config, self._quantised = tensors, config, quantised
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def embedded(self, pixels: str, size: int) -> str:
        kernel, bias = self._pair("embeddings.patch_embeddings.projection")
        width, step = len(kernel), kernel.shape[-1]
        positions = self._tensors["embeddings.position_embeddings"][0]
        maps = self._node("Conv", pixels, kernel, bias, strides=[step, step])
        patches = self._node(
            "Transpose", self._node("Reshape", maps, np.array([0, width, -1])), perm=[0, 2, 1]
        )
        # The class token is the same for every image, so it is added with the positions, to a row of zeros.
        padded = self._node("Pad", patches, np.array([0, 1, 0, 0, 0, 0]))
        first = self._tensors["embeddings.cls_token"][0] + positions[:1]
        return self._node("Add", padded, np.vstack([first, _resampled(positions[1:], size // step)]))

    def layer(self, tokens: str, name: str) -> str:
        normalised = self.normalised(tokens, f"{name}.norm1")
        parts = (self._pair(f"{name}.attention.attention.{part}") for part in ("query", "key", "value"))
        projected = [self._linear(normalised, *part) for part in parts]
        heads = self._config["num_attention_heads"]
        mixed = self._node("MultiHeadAttention", *projected, domain=_FUSED, num_heads=heads)
        tokens = self._residual(tokens, mixed, f"{name}.attention.output.dense", f"{name}.layer_scale1")
        wide = self._linear(self.normalised(tokens, f"{name}.norm2"), *self._pair(f"{name}.mlp.fc1"))
        active = self._node("Gelu", wide, domain=_FUSED)
        return self._residual(tokens, active, f"{name}.mlp.fc2", f"{name}.layer_scale2")

    def normalised(self, tokens: str, name: str) -> str:
        epsilon = self._config["layer_norm_eps"]
        return self._node("LayerNormalization", tokens, *self._pair(name), epsilon=epsilon)

    def _residual(self, tokens: str, branch: str, linear: str, layer_scale: str) -> str:
        (weight, bias), scale = self._pair(linear), self._tensors[f"{layer_scale}.lambda1"]
        return self._node("Add", tokens, self._linear(branch, weight * scale[:, None], bias * scale))

    def _linear(self, tokens: str, weight: np.ndarray, bias: np.ndarray) -> str:
        if not self._quantised:
            return self._node("Add", self._node("MatMul", tokens, weight.T), bias)
        steps = np.maximum(np.abs(weight).max(axis=1) / 127, np.finfo(np.float32).tiny)
        levels = np.rint(weight.T / steps).astype(np.int8)
        zeros = np.zeros(len(steps), np.int8)
        return self._node("DynamicQuantizeMatMul", tokens, levels, steps, zeros, bias, domain=_FUSED)

    def _pair(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        return self._tensors[f"{name}.weight"], self._tensors[f"{name}.bias"]

    def _node(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self.nodes.append(
            helper.make_node(operator, names, [result := f"node_{len(self.nodes)}"], **attributes)
        )
        return result

    def _constant(self, array: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(array, name := f"constant_{len(self.constants)}"))
        return name


def _resampled(positions: np.ndarray, side: int) -> np.ndarray:
    """Interpolate the (patches, width) embeddings of a square grid to another side, bicubically."""
    trained = isqrt(len(positions))
    taps = cv2.resize(np.eye(trained), (trained, side), interpolation=cv2.INTER_CUBIC)
    return (np.kron(taps, taps) @ positions).astype(np.float32)
