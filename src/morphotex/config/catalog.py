"""The options of each config group, and the class behind each.

A stage's name resolves here and nowhere else: through a workspace's own ``conf/`` first, then ours. Nothing
in a model file or an override can name code.
"""

import pkgutil
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import yaml

from morphotex.config.own_modules import modules_of
from morphotex.config.recipe import CHAINED_GROUPS, Recipe, Stage
from morphotex.errors import ConfigError, suggest
from morphotex.io.text import decode_text
from morphotex.parameters import parameter_names

_PACKAGE = Path(__file__).parents[1]
# A wheel carries conf/ inside the package; a checkout has it at its root.
BUILT_IN = _PACKAGE if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1]
_DEFAULT_TARGETS = {"data": "morphotex.data.options.DataOptions"}
#: Where the classes are now that config files of format 1 name. Workspaces hold copies of those files.
_MOVED = {
    "morphotex.cluster.DaskCluster": "morphotex.executors.cluster.DaskCluster",
    "morphotex.model.PinnedModel": "morphotex.extraction.pipeline.PinnedModel",
    "morphotex.parallel.Threads": "morphotex.executors.local.Threads",
    "morphotex.study.tasks.classify.Classification": "morphotex.tasks.classify.task.Classification",
    "morphotex.study.tasks.detect.Detection": "morphotex.tasks.detect.task.Detection",
    "morphotex.study.tasks.segment.Segmentation": "morphotex.tasks.segment.task.Segmentation",
}


class Catalog:
    """The config files in force for ``workspace``, or ours alone."""

    def __init__(self, workspace: Path | None = None) -> None:
        self.workspace = workspace
        self._classes: dict[tuple[str, str], type] = {}
        #: The trained models that stages name, as ``segment=model`` does, by the hash of their bundles.
        self.pinned: dict[str, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        # Another machine has none of these files, so it gets the classes already resolved.
        return {"workspace": None, "_classes": self._classes, "pinned": self.pinned}

    @cached_property
    def files(self) -> dict[str, Path]:
        """Each file by its Hydra path, such as ``classifier/rvm``."""
        found: dict[str, Path] = {}
        for root in filter(None, (BUILT_IN, self.workspace)):
            found |= {f"experiment/{file.stem}": file for file in root.glob("experiments/*.y*ml")}
            found |= {file.stem: file for file in root.glob("conf/*.y*ml")}
            found |= {f"{file.parent.name}/{file.stem}": file for file in root.glob("conf/*/*.y*ml")}
        return found

    def options(self, group: str) -> list[str]:
        return sorted(path.partition("/")[2] for path in self.files if path.startswith(f"{group}/"))

    def file(self, group: str, name: str) -> Path:
        if f"{group}/{name}" not in self.files:
            folder = "experiments" if group == "experiment" else f"conf/{group}"
            raise ConfigError(
                f"There is no {group} '{name}'. {suggest(name, self.options(group))} "
                f"One of your own needs its {folder}/{name}.yaml in the workspace."
            )
        return self.files[f"{group}/{name}"]

    def entry(self, group: str, name: str) -> dict[str, Any]:
        """Return what an option's file says of it."""
        file = self.file(group, name)
        content = read_yaml(file)
        if isinstance(content.get(group), dict) and "defaults" in content:
            return dict(content[group])  # A file that also changes other groups' defaults.
        if group not in CHAINED_GROUPS or not content:
            return content
        if not isinstance(content.get(name), dict):
            raise ConfigError(
                f"'{file}' must begin with the line '{name}:', with its settings indented below, "
                f"so that it can be joined with other options of '{group}'."
            )
        return dict(content[name])

    def target(self, group: str, name: str) -> str | None:
        """Return the import path of an option's class; ``None`` if it has none, as ``none`` has."""
        return target_of(group, self.entry(group, name))

    def stage_class(self, group: str, name: str) -> type:
        if (group, name) not in self._classes:
            self._classes[group, name] = self._import(group, name)
        # Its code is hashed and pickled by module name, and another workspace may have been used since.
        with self._own_modules((found := self._classes[group, name]).__module__):
            return found

    def build(self, group: str, stage: Stage, **offered: Any) -> Any:
        """Make a stage's object. It gets the ``offered`` arguments that it takes and leaves unset."""
        taken = {
            name: value
            for name, value in offered.items()
            if self.takes(group, stage.name, name) and stage.params.get(name) is None
        }
        return self.stage_class(group, stage.name)(**stage.params | taken)

    def build_chain(self, recipe: Recipe, group: str, **offered: Any) -> list[Any]:
        """Make the objects of a recipe's stages in one group, seeded."""
        return [self.build(group, s, random_state=recipe.seed, **offered) for s in recipe.chain(group)]

    def takes(self, group: str, name: str, parameter: str) -> bool:
        return parameter in parameter_names(self.stage_class(group, name))

    def own_options(self) -> list[tuple[str, str]]:
        """Return the (group, name) of each option that the workspace defines."""
        files = self.workspace.glob("conf/*/*.y*ml") if self.workspace else ()
        return sorted((file.parent.name, file.stem) for file in files)

    def built_classes(self) -> dict[tuple[str, str], type]:
        """Return the classes resolved so far, by (group, name)."""
        return dict(self._classes)

    def _own_modules(self, path: str) -> AbstractContextManager[None]:
        if self.workspace is None or path.startswith("morphotex."):
            return nullcontext()
        return modules_of(self.workspace.resolve())

    def _import(self, group: str, name: str) -> type:
        file, target = self.file(group, name), self.target(group, name)
        if target is None:
            raise ConfigError(f"'{file}' does not say which class it is. Add '_target_: module.Class'.")
        try:
            with self._own_modules(target):
                found = pkgutil.resolve_name(target)
        except (ImportError, AttributeError, SyntaxError, ValueError) as error:
            raise ConfigError(
                f"'{file}' names '{target}', which cannot be imported: {error}. "
                "Install its package, or put its module in the workspace folder."
            ) from error
        if not isinstance(found, type):
            raise ConfigError(f"'{file}' names '{target}', which is not a class.")
        return found


def target_of(group: str, entry: Mapping[str, Any]) -> str | None:
    """Return the import path of the class that a config entry names."""
    target = entry.get("_target_", _DEFAULT_TARGETS.get(group))
    return _MOVED.get(str(target), target)


@cache
def package_yaml(name: str) -> dict[str, Any]:
    """Return one of the package's own YAML files."""
    return dict(yaml.load((_PACKAGE / name).read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader)))


def config_text(file: Path) -> str:
    """Return a config file's text, however the editor saved it."""
    try:
        # Text that is pasted from a web page has no-break spaces, which YAML takes for letters.
        return decode_text(file.read_bytes(), str(file)).text.replace("\xa0", " ")
    except OSError as error:
        raise ConfigError(f"Cannot read '{file}': {error.strerror}.") from error


def read_yaml(file: Path) -> dict[str, Any]:
    """Return the mapping in a YAML file, which may be empty."""
    text = config_text(file)
    try:
        content = yaml.safe_load(text) or {}
    except yaml.YAMLError as error:
        if isinstance(error, yaml.MarkedYAMLError) and (mark := error.problem_mark):
            line = "".join(text.splitlines()[mark.line : mark.line + 1])
            raise ConfigError(
                f"Cannot read '{file}', line {mark.line + 1}, {line!r}: {error.problem}. Write "
                "'key: value', indent with spaces and not tabs, and quote a value that holds punctuation."
            ) from error
        raise ConfigError(f"Cannot read '{file}': {' '.join(str(error).split())}") from error
    if not isinstance(content, dict):
        raise ConfigError(f"'{file}' must hold lines of the form 'key: value'.")
    return content
