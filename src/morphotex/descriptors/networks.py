"""Load a pretrained network, and check that it gives an embedding. Nothing else imports torch."""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from morphotex.descriptors.weights import Weights
from morphotex.errors import ConfigError, abridge
from morphotex.installation import needs_extra

_IMAGENET = {"image_mean": (0.485, 0.456, 0.406), "image_std": (0.229, 0.224, 0.225)}
_WEIGHTS, _SHARDS, _PROCESSING = (
    "model.safetensors",
    "model.safetensors.index.json",
    "preprocessor_config.json",
)
_CLASS_TOKENS = ("cls_token", "class_embedding")
#: Learned tokens that stand between the class token and the patches.
_OTHER_TOKENS = ("distillation_token", "dist_token", "register_tokens", "reg_token")
#: Weights that many files lack, and that the last layer does not depend on.
_UNUSED = ("pooler", "mask_token", "num_batches_tracked")
_POOLER = "pooler.dense.weight"


class Network:
    """A loaded network, shared by every descriptor and thread that names it.

    Attributes
    ----------
    architecture : str
        As its config names it, such as "dinov2" or "resnet".
    width : int
        The length of an embedding.
    """

    def __init__(self, weights: Weights, size: int, device: str, legacy: bool) -> None:
        folder = weights.files[0].parent
        whole, self._missing = _read_module(folder)
        self.weights, self.architecture = weights, whole.config.model_type
        # Of a model of images and text, such as CLIP, only one half sees the image.
        self._module = (whole.vision_model if hasattr(whole, "text_model") else whole).to(device).eval()
        self._size = size
        processing = json.loads(file.read_bytes()) if (file := folder / _PROCESSING).exists() else {}
        self._mean, self._spread = (
            np.array(processing.get(key) or usual, np.float32) * 255 for key, usual in _IMAGENET.items()
        )
        self._processor = None
        self._class_tokens, self._other_tokens = 1, getattr(whole.config, "num_register_tokens", 0)
        if not legacy:
            self._class_tokens, self._other_tokens = map(self._count, (_CLASS_TOKENS, _OTHER_TOKENS))
            self._processor = _read_processor(folder) if processing else None
            self._check()
        self.width = len(self.embed(np.zeros((size, size, 3), np.uint8)))

    def embed(self, square: np.ndarray) -> np.ndarray:
        states = self._last_layer(square)
        if states.ndim == 3:
            return states.mean(axis=(1, 2))
        patches = states[self._class_tokens + self._other_tokens :]
        return np.concatenate([*states[: self._class_tokens], patches.mean(axis=0)])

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
        return self.weights.format_1_digests(loaded, drawn, f"{self._module.base_model_prefix}.")

    def _last_layer(self, square: np.ndarray) -> np.ndarray:
        import torch

        # Threads run across images instead, so that the last digits do not depend on the worker count.
        torch.set_num_threads(1)
        if self._processor:
            scaled = self._processor(square, do_resize=False, do_center_crop=False, return_tensors="pt")
            inputs = {"pixel_values": scaled["pixel_values"]}
        else:
            pixels = torch.from_numpy((square - self._mean) / self._spread)
            inputs = {"pixel_values": pixels.permute(2, 0, 1)[None]}
        if self.architecture == "vit_mae":
            # It shuffles the patches by this noise, and hides a share of them.
            self._module.config.mask_ratio = 0.0
            inputs["noise"] = torch.arange((self._size // self._module.config.patch_size) ** 2.0)[None]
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
        noise = np.random.default_rng(0).integers(0, 256, (self._size, self._size, 3), np.uint8)
        states = self._last_layer(noise)
        patches = len(states) - self._class_tokens - self._other_tokens
        if not (states.shape[1] == states.shape[2] if states.ndim == 3 else math.sqrt(patches).is_integer()):
            raise ValueError(f"Its last layer, of shape {states.shape}, is no map of the image")
        if not np.allclose(states, self._last_layer(noise), atol=1e-3):
            raise ValueError("It answers differently each time")


@cache
def load_network(name: str, size: int, device: str, legacy: bool) -> Network:
    if not (find_spec("torch") and find_spec("transformers")):
        raise ConfigError(needs_extra("A deep embedding", "deep"))
    from safetensors import SafetensorError

    place = _choose_device(device)
    try:
        return Network(_find_weights(name), size, place, legacy)
    except ImportError as error:
        raise ConfigError(
            f"The network '{name}' needs another package. Install it, or choose another network. "
            f"{_first_sentence(error)}."
        ) from error
    except (OSError, SafetensorError) as error:
        raise ConfigError(
            f"The network '{name}' cannot be loaded. {_first_sentence(error)}. Give the hub name of a vision "
            f"model, or a folder with its config.json and {_WEIGHTS}."
        ) from error
    except Exception as error:  # Each architecture fails in its own way.
        raise ConfigError(
            f"The network '{name}' cannot embed an image of {size} x {size} pixels. "
            f"{_first_sentence(error)}. Choose a vision model, and the size that it was trained on."
        ) from error


def _find_weights(name: str) -> Weights:
    """Return a network's weights, in a folder with its settings."""
    from huggingface_hub import try_to_load_from_cache

    # Only a file that is not known on this machine is a reason to use the network.
    with suppress(OSError, ValueError):
        if Path(name).is_dir() or try_to_load_from_cache(name, _PROCESSING):
            return _fetch(name, local_files_only=True)
    return _fetch(name, local_files_only=False)


def _fetch(name: str, *, local_files_only: bool) -> Weights:
    from transformers.utils import cached_file

    def path(file: str) -> Path:
        if found := cached_file(name, file, local_files_only=local_files_only):
            return Path(found)
        raise FileNotFoundError(f"It has no {file}")

    path("config.json")
    with suppress(OSError):
        path(_PROCESSING)
    try:
        return Weights([path(_WEIGHTS)])
    except OSError as absent:
        try:
            shards = json.loads(path(_SHARDS).read_bytes())["weight_map"].values()
        except OSError:
            raise absent from None
    return Weights([path(shard) for shard in sorted(set(shards))])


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


def _first_sentence(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
