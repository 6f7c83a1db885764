"""Compose the config groups with Hydra, with a workspace's files winning over ours."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import hydra
import yaml
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from morphotex.config.catalog import BUILT_IN, Catalog, config_text, read_yaml
from morphotex.config.overrides import NAMING
from morphotex.config.recipe import CHAINED_GROUPS
from morphotex.errors import ConfigError

_HYDRA_IS_GLOBAL = threading.Lock()


class Composer:
    """Turns one choice for each group into a plain config."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._composed: dict[tuple[str, ...], dict[str, Any]] = {}

    def compose(self, choices: Mapping[str, Any]) -> dict[str, Any]:
        """Return the config. Under ``choices`` it says which option each group took."""
        overrides = tuple(f"{group}={self._spelled(group, choice)}" for group, choice in choices.items())
        if overrides not in self._composed:
            self._composed[overrides] = self._compose(list(overrides))
        return self._composed[overrides]

    def _spelled(self, group: str, choice: Any) -> str:
        if group == "experiment" and choice in (None, "none"):
            return "null"
        names = [
            str("none" if name is None else name)
            for name in (choice if isinstance(choice, list) else [choice])
        ]
        for name in names:
            self.catalog.entry(group, name)
        if len(set(names)) < len(names):
            raise ConfigError(f"{group}={choice} names an option twice. Give each once.")
        if len(names) > 1 and group not in CHAINED_GROUPS:
            raise ConfigError(
                f"Options of '{group}' cannot be joined. To try each: {group}={','.join(names)}."
            )
        quoted = [QuotedString(name, Quote.single).with_quotes() for name in names or ["none"]]
        return f"[{','.join(quoted)}]" if len(names) > 1 else quoted[0]

    def _compose(self, overrides: list[str]) -> dict[str, Any]:
        try:
            with self._hydra():
                composed = hydra.compose("config", overrides, return_hydra_config=True)
            chosen = dict(composed.hydra.runtime.choices)
            groups = OmegaConf.masked_copy(composed, [str(key) for key in composed if key != "hydra"])
            config = cast(dict[str, Any], OmegaConf.to_container(groups, resolve=True))
        except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
            cause = " ".join(str(error).split("\n\n")[0].split())
            raise ConfigError(
                f"The config files cannot be composed: {cause}. Check the workspace's conf/."
            ) from error
        return config | {"choices": chosen}

    @contextmanager
    def _hydra(self) -> Iterator[None]:
        # On Hydra's search path the first folder wins, so a user's edited file would be ignored in silence.
        with _HYDRA_IS_GLOBAL, TemporaryDirectory() as overlay:
            for path, file in self.catalog.files.items():
                copy = Path(overlay, f"{path}.yaml")
                copy.parent.mkdir(exist_ok=True)
                # Without this header an experiment could change nothing, so it need not be typed.
                header = "# @package _global_\n" if path.startswith("experiment/") else ""
                text = config_text(file)
                if not file.is_relative_to(BUILT_IN / "conf"):
                    text = _with_names_as_text(text, in_data=path.startswith("data/"))
                    text = _with_every_group(text) if path == "config" else text
                copy.write_text(header + text, encoding="utf-8", newline="")
            with hydra.initialize_config_dir(overlay, version_base="1.3"):
                yield


def _with_every_group(text: str) -> str:
    """Give a workspace's own ``config.yaml`` our default for each group that it does not name."""
    content = yaml.safe_load(text)
    if not isinstance(content, dict) or not isinstance(own := content.get("defaults"), list):
        return text
    named = {group for entry in own if isinstance(entry, dict) for group in entry}
    ours = read_yaml(BUILT_IN / "conf" / "config.yaml")["defaults"]
    missing = [entry for entry in ours if isinstance(entry, dict) and named.isdisjoint(entry)]
    place = own.index("_self_") + 1 if own[:1] == ["_self_"] else 0
    return yaml.safe_dump(content | {"defaults": [*own[:place], *missing, *own[place:]]}) if missing else text


def _with_names_as_text(text: str, *, in_data: bool) -> str:
    """Keep the names of classes and columns as they are typed: YAML would make False of no, and 8 of 010."""
    try:
        document = yaml.compose(text, yaml.SafeLoader)
    except yaml.YAMLError:
        return text  # It is reported if it is used.
    sections = [document] if in_data else _entries(document, "data")
    names = (node for section in sections for entry in _entries(section, *NAMING) for node in _scalars(entry))
    starts = {node.start_mark.index for node in names if node.tag.endswith((":bool", ":int", ":float"))}
    for start in sorted(starts, reverse=True):
        text = text if text[start] == "!" else f"{text[:start]}!!str {text[start:]}"
    return text


def _entries(node: yaml.Node | None, *keys: str) -> list[yaml.Node]:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return [value for key, value in pairs if key.value in keys]


def _scalars(node: yaml.Node) -> list[yaml.Node]:
    """Return a value, or the items of a list, or the keys and values of a mapping."""
    if isinstance(node, yaml.MappingNode):
        items = [item for pair in node.value for item in pair]
    else:
        items = node.value if isinstance(node, yaml.SequenceNode) else [node]
    return [item for item in items if isinstance(item, yaml.ScalarNode)]
