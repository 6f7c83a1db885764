"""Choose what runs a network, load it once, and explain why it cannot be used."""

import json
import threading
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from morphotex.descriptors.networks.base import Device, Network, Precision
from morphotex.descriptors.networks.hub import CONFIG, WEIGHTS, find_weights
from morphotex.errors import ConfigError, MorphotexError
from morphotex.installation import needs_extra

_LOADING = threading.Lock()


def load_network(
    name: str, size: int, device: Device, precision: Precision, *, levels: int = 1, legacy: bool = False
) -> Network:
    """Return the network of a hub name, a folder or an ONNX file. Only DINOv2 has several ``levels``."""
    with _LOADING:
        return _explained(name, size, device, precision, levels, legacy)


def forget_networks() -> None:
    """Free the loaded networks, so that their files are read again."""
    _explained.cache_clear()


@cache
def _explained(
    name: str, size: int, device: Device, precision: Precision, levels: int, legacy: bool
) -> Network:
    from google.protobuf.message import DecodeError
    from huggingface_hub.errors import HFValidationError
    from safetensors import SafetensorError

    try:
        return _load(name, size, device, precision, levels, legacy)
    except MorphotexError:
        raise
    except ImportError as error:
        raise ConfigError(
            f"The network '{name}' needs another package. Install it, or choose another network. "
            f"{_first_sentence(error)}."
        ) from error
    except (OSError, SafetensorError, DecodeError, json.JSONDecodeError, HFValidationError) as error:
        cause = "There is no such folder" if isinstance(error, HFValidationError) else _first_sentence(error)
        raise ConfigError(
            f"The network '{name}' cannot be loaded. {cause}. Give the hub name of a vision model, a folder "
            f"with its {CONFIG} and {WEIGHTS}, or an .onnx file."
        ) from error
    except Exception as error:  # Each architecture fails in its own way.
        raise ConfigError(
            f"The network '{name}' cannot embed an image of {size} x {size} pixels. "
            f"{_first_sentence(error)}. Choose a vision model, and the size that it was trained on."
        ) from error


def _load(name: str, size: int, device: Device, precision: Precision, levels: int, legacy: bool) -> Network:
    from morphotex.descriptors.networks.dinov2 import Dinov2
    from morphotex.descriptors.networks.onnx_network import OnnxNetwork
    from morphotex.descriptors.networks.runtime import offers
    from morphotex.descriptors.networks.torch_network import TorchNetwork

    only_dinov2 = (
        "precision=int8" if precision == "int8" else "descriptor=dinov2_layers" if levels > 1 else ""
    )
    weights = None if name.lower().endswith(".onnx") else find_weights(name)
    has_torch = bool(find_spec("torch") and find_spec("transformers"))
    if weights and Dinov2.reads(config := json.loads((weights.folder / CONFIG).read_bytes())):
        # torch may reach a GPU that this build of the runtime cannot.
        if offers(device) or only_dinov2 or not has_torch:
            return Dinov2(weights, config, size, device, precision, levels, legacy=legacy)
    elif only_dinov2:
        raise ConfigError(
            f"{only_dinov2} is for DINOv2's own files, and '{name}' is another network. "
            "Use descriptor=dinov2 with precision=float32."
        )
    if not weights:
        return OnnxNetwork(Path(name), size, device)
    if not has_torch:
        raise ConfigError(needs_extra(f"The network '{name}'", "deep"))
    return TorchNetwork(weights, size, device, legacy)


def _first_sentence(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
