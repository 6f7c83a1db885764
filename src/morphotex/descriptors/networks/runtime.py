"""Sessions of ONNX Runtime."""

from pathlib import Path
from typing import Any

import onnxruntime
from llvmlite.binding import get_host_cpu_features

from morphotex.descriptors.networks.base import Device
from morphotex.errors import ConfigError

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_FATAL_ONLY = 4


def offers(device: Device) -> bool:
    """Say whether this build of the runtime can work on a device."""
    return device in ("auto", "cpu") or (device == "cuda" and _CUDA in onnxruntime.get_available_providers())


def open_session(model: bytes | Path, device: Device) -> Any:
    """Return a session that threads may share."""
    if not offers(device):
        raise ConfigError(
            f"ONNX Runtime finds no '{device}' device. Use device=auto, or for CUDA install onnxruntime-gpu "
            "in place of onnxruntime."
        )
    onnxruntime.disable_telemetry_events()  # Builds for Windows may not read the environment.
    options = onnxruntime.SessionOptions()
    # Threads run across images instead, so that the last digits do not depend on the worker count.
    options.intra_op_num_threads = 1
    options.log_severity_level = _FATAL_ONLY  # It would print each error that it raises.
    if not any(map(get_host_cpu_features().get, ("avx512vnni", "avxvnni"))):
        # Without VNNI, x86's quick 8-bit products would overflow.
        options.add_session_config_entry("session.x64quantprecision", "1")
    # A GPU would round to TF32's ten bits, and so give other features than a CPU.
    gpu = [(_CUDA, {"use_tf32": 0})] if device != "cpu" and offers("cuda") else []
    return onnxruntime.InferenceSession(model, options, providers=[*gpu, _CPU])
