"""The embedding of a frozen vision network. Nothing else in Morphotex imports torch."""

import hashlib
import threading
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.util import find_spec
from typing import Annotated, Any, Literal

import numpy as np
from PIL import Image
from pydantic import Field

from morphotex.columns import Columns, block
from morphotex.descriptors.base import Descriptor
from morphotex.errors import ConfigError
from morphotex.pixels import foreground, to_bytes, to_rgb

_IMAGENET = {"image_mean": (0.485, 0.456, 0.406), "image_std": (0.229, 0.224, 0.225)}
_LOADING = threading.Lock()


@dataclass(eq=False, repr=False)
class DeepEmbedding(Descriptor):
    """The class token and mean patch token of a transformer, or the mean last map of a convolutional network.

    It needs the ``deep`` extra. The image is squashed to a square, so its own size is lost.

    Parameters
    ----------
    model : str
        A name on the Hugging Face hub, which is downloaded once, or a folder written by ``save_pretrained``.
        The weights must be safetensors; code that comes with a model is never run.
    size : int
        The side of the square that the network sees.
    device : {"auto", "cpu", "cuda", "mps"}
        "auto" takes a GPU when torch finds one.
    masks : bool
        Whether every image comes with a mask, which the network is then shown as a second picture. A
        pipeline sets this itself.
    """

    model: str = "facebook/dinov2-small"
    size: Annotated[int, Field(ge=28, le=1024)] = 224
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    masks: bool = False

    def describe(self, image: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
        if not self.masks:
            return self._embedded(image)
        if mask is None:
            raise ConfigError("This embedding was made with masks=True, so each image needs its mask.")
        codes = mask * foreground(mask)
        drawn = codes * np.uint8(255 // max(codes.max(), 1))
        return np.concatenate([self._embedded(image), self._embedded(drawn)])

    def columns(self) -> Columns:
        names = ("deep", "deep_mask") if self.masks else ("deep",)
        return [column for name in names for column in block(name, "vector", range(self._network().width))]

    def fingerprint(self) -> str:
        return self._network().digest

    def _embedded(self, image: np.ndarray) -> np.ndarray:
        picture = Image.fromarray(to_rgb(to_bytes(image)))
        return self._network().embed(np.asarray(picture.resize((self.size,) * 2, Image.Resampling.BICUBIC)))

    def _network(self) -> "_Network":
        with _LOADING:
            return _load(self.model, self.size, self.device)


class _Network:
    """A loaded network, shared by every descriptor and thread that names it."""

    def __init__(self, module: Any, processing: dict[str, Any], size: int) -> None:
        self.module = module
        self.mean, self.spread = (
            np.array(processing.get(key) or usual, np.float32) * 255 for key, usual in _IMAGENET.items()
        )
        self.width = len(self.embed(np.zeros((size, size, 3), np.uint8)))

    def embed(self, square: np.ndarray) -> np.ndarray:
        import torch

        # Threads run across images instead, so that the last digits do not depend on the worker count.
        torch.set_num_threads(1)
        batch = torch.from_numpy((square - self.mean) / self.spread).permute(2, 0, 1)[None]
        with torch.inference_mode():
            hidden = self.module(pixel_values=batch.to(self.module.device)).last_hidden_state
        states = hidden[0].cpu().numpy()
        if states.ndim == 3:
            return states.mean(axis=(1, 2))
        first_patch = 1 + getattr(self.module.config, "num_register_tokens", 0)
        return np.concatenate([states[0], states[first_patch:].mean(axis=0)])

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256()
        for _, tensor in sorted(self.module.state_dict().items()):
            digest.update(tensor.cpu().numpy().tobytes())
        return digest.hexdigest()


@cache
def _load(name: str, size: int, device: str) -> _Network:
    if not (find_spec("torch") and find_spec("transformers")):
        raise ConfigError(
            "Deep embeddings need torch and transformers. Install the 'deep' extra: run "
            "`pip install '.[deep]'` or `uv sync --extra deep` in the Morphotex folder."
        )
    from safetensors import SafetensorError

    place = _choose_device(device)
    try:
        try:
            module, processing = _read(name, local_files_only=True)
        except OSError:  # Only a model that is not on this machine is a reason to use the network.
            module, processing = _read(name, local_files_only=False)
    except (OSError, ValueError, SafetensorError) as error:
        raise ConfigError(
            f"The network '{name}' cannot be loaded. Give the hub name of a vision model, or a folder with "
            f"its config.json and model.safetensors. The library said: {_first_line(error)}"
        ) from error
    try:
        return _Network(module.to(place).eval(), processing, size)
    except (ValueError, TypeError, AttributeError, RuntimeError) as error:
        raise ConfigError(
            f"The network '{name}' cannot embed an image of {size} x {size} pixels. Choose a vision model, "
            f"and the size that it was trained on. The library said: {_first_line(error)}"
        ) from error


def _read(name: str, *, local_files_only: bool) -> tuple[Any, dict[str, Any]]:
    import torch
    from transformers import AutoModel, ImageProcessingMixin

    # Layers that the file lacks, such as an unused pooler, are drawn at random and would change the hash.
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        module = AutoModel.from_pretrained(
            name, use_safetensors=True, trust_remote_code=False, local_files_only=local_files_only
        )
    try:
        processing, _ = ImageProcessingMixin.get_image_processor_dict(name, local_files_only=local_files_only)
    except OSError:
        processing = {}
    return module.float(), processing


def _choose_device(device: str) -> str:
    import torch

    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if device == "auto":
        return next(name for name, found in present.items() if found)
    if not present[device]:
        raise ConfigError(f"torch finds no '{device}' device. Use device=auto or device=cpu.")
    return device


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
