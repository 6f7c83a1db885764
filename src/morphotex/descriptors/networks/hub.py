"""Find a network's files in a folder, or in the Hugging Face cache, which is filled on first use."""

import json
from contextlib import suppress
from pathlib import Path

from morphotex.descriptors.networks.base import PROCESSING
from morphotex.descriptors.networks.weights import Weights
from morphotex.errors import ConfigError, VerificationError

DINOV2_SMALL = "facebook/dinov2-small"
CONFIG, WEIGHTS, _SHARDS = "config.json", "model.safetensors", "model.safetensors.index.json"
#: The commit that is fetched, and the SHA-256 of its weights.
_PINNED = {
    DINOV2_SMALL: (
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    )
}


def find_weights(name: str) -> Weights:
    """Return a network's weights, in a folder with its settings."""
    if Path(name).is_dir():
        return _in_folder(Path(name))
    revision, digest = _PINNED.get(name, (None, None))
    weights = _cached(name, revision) or _downloaded(name, revision)
    if digest not in (None, weights.digest):
        raise VerificationError(
            f"'{weights.files[0].resolve()}' is not the published file of '{name}', whose SHA-256 is "
            f"{digest}. Delete it, and it will be downloaded again."
        )
    return weights


def _in_folder(folder: Path) -> Weights:
    names = [WEIGHTS]
    if not (folder / WEIGHTS).exists() and (folder / _SHARDS).exists():
        names = _shards(folder / _SHARDS)
    for name in (CONFIG, *names):
        if not (folder / name).exists():
            raise FileNotFoundError(f"It has no {name}")
    return Weights([folder / name for name in names])


def _shards(index: Path) -> list[str]:
    return sorted(set(json.loads(index.read_bytes())["weight_map"].values()))


def _cached(name: str, revision: str | None) -> Weights | None:
    from huggingface_hub import try_to_load_from_cache

    # The cache also remembers that a network has no such file as PROCESSING.
    config, processing = (
        try_to_load_from_cache(name, file, revision=revision) for file in (CONFIG, PROCESSING)
    )
    with suppress(FileNotFoundError):
        return _in_folder(Path(config).parent) if isinstance(config, str) and processing else None
    return None


def _downloaded(name: str, revision: str | None) -> Weights:
    from huggingface_hub import HfApi, hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    def fetch(file: str) -> Path | None:
        with suppress(RemoteEntryNotFoundError):
            return Path(hf_hub_download(name, file, revision=revision))
        return None

    try:
        # Unlike a download, the question is not retried for half a minute when there is no connection.
        if config := HfApi().file_exists(name, CONFIG, revision=revision) and fetch(CONFIG):
            fetch(PROCESSING)
            for shard in _shards(index) if not fetch(WEIGHTS) and (index := fetch(_SHARDS)) else ():
                fetch(shard)
    except Exception as error:  # The hub's HTTP client has errors of its own.
        raise ConfigError(
            f"The network '{name}' is not on this machine, and cannot be downloaded "
            f"({type(error.__cause__ or error).__name__}). Connect and try again, or copy {CONFIG}, "
            f"{PROCESSING} and {WEIGHTS} from https://huggingface.co/{name} into a folder, and add "
            "descriptor.model=FOLDER."
        ) from error
    if not config:
        raise FileNotFoundError("It is no folder, and no model on the hub")
    return _in_folder(config.parent)
