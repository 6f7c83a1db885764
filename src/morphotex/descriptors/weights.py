"""The safetensors files of a pretrained network, and their hash."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path
from typing import Any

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

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the files, which for one file is what ``sha256sum`` and the hub show."""
        digest = hashlib.sha256()
        for path in self.files:
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        return digest.hexdigest()

    def format_1_digests(
        self, loaded: Mapping[str, Any], drawn: Mapping[str, Any], prefix: str
    ) -> Iterator[str]:
        """Yield the hashes that a model of format 1 may hold for these weights.

        It hashed the ``loaded`` tensors in the order of their names, and those differ between releases of
        transformers: 4 keeps the file's, less the ``prefix`` that parts the network from a task's head.
        It also covered the tensors that the file lacks, which were ``drawn`` at random.
        """
        from safetensors import safe_open

        yield _in_order_of_names(loaded)
        stored: dict[str, Any] = {}
        for path in self.files:
            with safe_open(path, framework="pt") as file:
                stored |= {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        stored = {n.removeprefix(prefix): t for n, t in stored.items() if n.startswith(prefix)} or stored
        stored |= drawn
        yield _in_order_of_names(stored)
        yield _in_order_of_names({_renamed(name): tensor for name, tensor in stored.items()})


def _renamed(name: str) -> str:
    return reduce(lambda text, pair: text.replace(*pair), _RENAMED, name)


def _in_order_of_names(tensors: Mapping[str, Any]) -> str:
    digest = hashlib.sha256()
    for _, tensor in sorted(tensors.items()):
        digest.update((tensor.float() if tensor.is_floating_point() else tensor).cpu().numpy().tobytes())
    return digest.hexdigest()
