"""Any other vision network of the hub, run by transformers. Nothing else imports torch."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from morphotex.descriptors.networks.base import PROCESSING, Network, Normalisation, pooled
from morphotex.descriptors.networks.weights import Weights, in_order_of_names
from morphotex.errors import ConfigError, abridge

_CLASS_TOKENS = ("cls_token", "class_embedding")
#: Learned tokens that stand between the class token and the patches.
_OTHER_TOKENS = ("distillation_token", "dist_token", "register_tokens", "reg_token")
#: Weights that many files lack, and that the last layer does not depend on.
_UNUSED = ("pooler", "mask_token", "num_batches_tracked")
_POOLER = "pooler.dense.weight"


class TorchNetwork(Network):
    """It is refused unless its last layer is a map of the image."""

    needs_torch = True

    def __init__(self, weights: Weights, size: int, device: str, legacy: bool) -> None:
        folder, device = weights.folder, _choose_device(device)
        whole, self._missing = _read_module(folder)
        self.weights, self.architecture = weights, whole.config.model_type
        # Of a model of images and text, such as CLIP, only one half sees the image.
        self._module = (whole.vision_model if hasattr(whole, "text_model") else whole).to(device).eval()
        self.shape, self._normalised = (size, size), Normalisation(folder, legacy=True)
        self._processor = None
        self._class_tokens, self._other_tokens = 1, getattr(whole.config, "num_register_tokens", 0)
        if not legacy:
            self._class_tokens, self._other_tokens = map(self._count, (_CLASS_TOKENS, _OTHER_TOKENS))
            self._processor = _read_processor(folder) if (folder / PROCESSING).exists() else None
            self._check()
        self.width = len(self.embed(np.zeros((size, size, 3), np.uint8)))

    def embed(self, picture: np.ndarray) -> np.ndarray:
        states = self._last_layer(picture)
        if states.ndim == 3:
            return states.mean(axis=(1, 2))
        return pooled(states, self._class_tokens, self._other_tokens)

    def format_1_digests(self) -> Iterator[str]:
        import torch

        loaded = self._module.state_dict()
        drawn = {name: loaded[name] for name in self._missing & loaded.keys()}
        if self.architecture == "vit" and _POOLER in drawn:  # As transformers 4 drew it, after two others.
            seeded, spread = torch.Generator().manual_seed(0), self._module.config.initializer_range
            for name in ("cls_token", "position_embeddings"):
                torch.randn(loaded[f"embeddings.{name}"].shape, generator=seeded)
            empty = torch.empty(drawn[_POOLER].shape)
            drawn[_POOLER] = torch.nn.init.trunc_normal_(empty, std=spread, generator=seeded)
        yield in_order_of_names(_as_arrays(loaded))
        yield from self.weights.format_1_digests(f"{self._module.base_model_prefix}.", _as_arrays(drawn))

    def _last_layer(self, picture: np.ndarray) -> np.ndarray:
        import torch

        # Threads run across images instead, so that the last digits do not depend on the worker count.
        torch.set_num_threads(1)
        if self._processor:
            scaled = self._processor(picture, do_resize=False, do_center_crop=False, return_tensors="pt")
            inputs = {"pixel_values": scaled["pixel_values"]}
        else:
            pixels = torch.from_numpy(self._normalised(picture))
            inputs = {"pixel_values": pixels.permute(2, 0, 1)[None]}
        if self.architecture == "vit_mae":
            # It shuffles the patches by this noise, and hides a share of them.
            self._module.config.mask_ratio = 0.0
            inputs["noise"] = torch.arange((self.shape[0] // self._module.config.patch_size) ** 2.0)[None]
        with torch.inference_mode():
            outputs = self._module(**{name: each.to(self._module.device) for name, each in inputs.items()})
        return outputs.last_hidden_state[0].cpu().numpy()

    def _count(self, kinds: tuple[str, ...]) -> int:
        """Return how many learned tokens have one of these names."""
        parameters = self._module.named_parameters()
        return sum(each.numel() // each.shape[-1] for name, each in parameters if name.endswith(kinds))

    def _check(self) -> None:
        """Raise `ValueError` unless the last layer is a map of the image, and follows from the file alone."""
        if self._module.config.is_encoder_decoder:
            raise ValueError("Its last layer is a decoder's, and no map of the image")
        if drawn := sorted(name for name in self._missing if not any(part in name for part in _UNUSED)):
            raise ValueError(f"Its file lacks {abridge(drawn, 3)}, which would be drawn at random")
        noise = np.random.default_rng(0).integers(0, 256, (*self.shape, 3), np.uint8)
        states = self._last_layer(noise)
        patches = len(states) - self._class_tokens - self._other_tokens
        if not (states.shape[1] == states.shape[2] if states.ndim == 3 else math.sqrt(patches).is_integer()):
            raise ValueError(f"Its last layer, of shape {states.shape}, is no map of the image")
        if not np.allclose(states, self._last_layer(noise), atol=1e-3):
            raise ValueError("It answers differently each time")


def _as_arrays(tensors: dict[str, Any]) -> dict[str, np.ndarray]:
    return {name: (t.float() if t.is_floating_point() else t).cpu().numpy() for name, t in tensors.items()}


def _read_module(folder: Path) -> tuple[Any, set[str]]:
    """Return the network, and the names of the weights that its file lacks."""
    import torch
    from transformers import AutoModel

    # The hashes of format 1 cover layers that are drawn at random, such as an unused pooler.
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        module, report = AutoModel.from_pretrained(
            folder, use_safetensors=True, trust_remote_code=False, output_loading_info=True
        )
    return module.float(), set(report["missing_keys"])


def _read_processor(folder: Path) -> Any:
    from transformers import AutoImageProcessor

    return AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)


def _choose_device(device: str) -> str:
    import torch

    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if device == "auto":
        return next(name for name, found in present.items() if found)
    if not present[device]:
        raise ConfigError(f"torch finds no '{device}' device. Use device=auto or device=cpu.")
    return device
