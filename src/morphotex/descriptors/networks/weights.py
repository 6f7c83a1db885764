"""The files of a pretrained network, and their hash."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path

import numpy as np

#: What transformers 5 calls the attention layers of DINOv2.
_RENAMED = (
    ("attention.attention.query", "attention.q_proj"),
    ("attention.attention.key", "attention.k_proj"),
    ("attention.attention.value", "attention.v_proj"),
    ("attention.output.dense", "attention.o_proj"),
)


@dataclass
class Weights:
    """One file, or its shards in order."""

    files: list[Path]

    @property
    def folder(self) -> Path:
        return self.files[0].parent

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the files, which for one file is what ``sha256sum`` and the hub show."""
        digest = hashlib.sha256()
        for path in self.files:
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        return digest.hexdigest()

    def tensors(self, prefix: str) -> dict[str, np.ndarray]:
        """Read safetensors, with floats as ``float32``. A ``prefix`` parts the network from a task's head."""
        import ml_dtypes  # noqa: F401  It teaches NumPy bfloat16.
        from safetensors.numpy import load_file

        stored = {name: tensor for path in self.files for name, tensor in load_file(path).items()}
        stored = {n.removeprefix(prefix): t for n, t in stored.items() if n.startswith(prefix)} or stored
        return {
            n: t if t.dtype.kind in "iub" else t.astype(np.float32, copy=False) for n, t in stored.items()
        }

    def format_1_digests(self, prefix: str, drawn: Mapping[str, np.ndarray] | None = None) -> Iterator[str]:
        """Yield hashes that a model of format 1 may hold for these weights.

        It hashed the loaded tensors in the order of their names, and those differ between releases of
        transformers: 4 keeps the file's. It also covered those that the file lacks, ``drawn`` at random.
        """
        stored = self.tensors(prefix) | dict(drawn or {})
        yield in_order_of_names(stored)
        yield in_order_of_names({_renamed(name): tensor for name, tensor in stored.items()})


def _renamed(name: str) -> str:
    return reduce(lambda text, pair: text.replace(*pair), _RENAMED, name)


def in_order_of_names(tensors: Mapping[str, np.ndarray]) -> str:
    """Return the hash of format 1."""
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(tensors[name].tobytes())
    return digest.hexdigest()
