"""Import a workspace's own modules, so that two workspaces in one process can each have a ``mine.py``.

The modules keep their plain names, by which pickles and worker processes find them. So `sys.modules` holds
those of one workspace at a time, and the others' wait until their workspace's code imports or is asked for.
"""

import builtins
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from morphotex.imports import ASKED_AT


@contextmanager
def modules_of(workspace: Path) -> Iterator[None]:
    """Make imports find the modules of ``workspace``, and no other workspace's. That lasts past the block."""
    with _FINDER.lock:
        if _FINDER.workspace != workspace or str(workspace) not in sys.path:
            _FINDER.switch_to(workspace)
        yield


class _Loader(SourceFileLoader):
    """Gives a module an ``import`` statement that finds its own workspace's modules, whenever it runs."""

    workspace: Path

    def exec_module(self, module: ModuleType) -> None:
        def own_import(*arguments: Any, **options: Any) -> ModuleType:
            with modules_of(self.workspace):
                return builtins.__import__(*arguments, **options)

        vars(module)["__builtins__"] = vars(builtins) | {"__import__": own_import}
        super().exec_module(module)


class _Finder:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.workspace: Path | None = None
        self._waiting: dict[Path, dict[str, tuple[ModuleType, float]]] = defaultdict(dict)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not (self.workspace and _holds(self.workspace, name)):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and type(spec.loader) is SourceFileLoader and _home(spec) == self.workspace:
            spec.loader = loader = _Loader(name, str(spec.origin))
            loader.workspace = self.workspace
        return spec

    def switch_to(self, workspace: Path) -> None:
        if self.workspace is None:
            sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
        else:
            with suppress(ValueError):
                sys.path.remove(str(self.workspace))
        # Installed packages come first. Another workspace that is the current folder does not.
        rivals = (place for place, folder in enumerate(sys.path) if _is_workspace(Path(folder)))
        sys.path.insert(next(rivals, len(sys.path)), str(workspace))
        self._set_aside(workspace)
        for name, (module, asked_at) in self._waiting.pop(workspace, {}).items():
            sys.modules[name], ASKED_AT[name] = module, asked_at
        self.workspace = workspace

    def _set_aside(self, workspace: Path) -> None:
        """Take out the packages that were loaded for another workspace, or that hide one of this one's."""
        own = {entry.name.removesuffix(".py") for entry in workspace.glob("*")}
        homes = {}
        for name, module in list(sys.modules.items()):
            # Asking a lazy module for an attribute would import it.
            spec = vars(module).get("__spec__") if type(module) is ModuleType else None
            top, is_ours = name.partition(".")[0], isinstance(getattr(spec, "loader", None), _Loader)
            if spec and spec.has_location and (is_ours or top in own) and top != "morphotex":
                home = _home(spec)
                if home != workspace and (is_ours or _is_workspace(home)):
                    homes[top] = home
        for name in [name for name in sys.modules if name.partition(".")[0] in homes]:
            self._waiting[homes[name.partition(".")[0]]][name] = sys.modules.pop(name), ASKED_AT.get(name, 0)


def _holds(workspace: Path, name: str) -> bool:
    return PathFinder.find_spec(name.partition(".")[0], [str(workspace)]) is not None


def _home(spec: ModuleSpec) -> Path:
    """Return the folder on the path from which a module was imported."""
    return Path(str(spec.origin)).parents[spec.name.count(".") + (spec.parent == spec.name)].resolve()


def _is_workspace(folder: Path) -> bool:
    return any(folder.glob("conf/*/*.y*ml"))


_FINDER = _Finder()
