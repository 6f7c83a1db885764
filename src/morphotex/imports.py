"""Which modules a source file imports, where they are, and when this process imported them."""

import ast
import pkgutil
import sys
import time
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, resolve_name
from typing import NamedTuple

#: These load code by a name or a path that the program may work out as it runs.
_LOADERS = ("import_module", "__import__", "spec_from_file_location", "run_path", "run_module")
#: When each module was asked for, while it was not loaded.
ASKED_AT: dict[str, float] = {}


class Imports(NamedTuple):
    """``names`` has each parent package too, and after ``from a import b`` also ``a.b``, module or not."""

    names: frozenset[str]
    #: Whether the source also loads code that it does not name.
    dynamic: bool


class _ImportWatcher:
    """An import finder that finds nothing, and notes when each new module is asked for."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name not in sys.modules:
            ASKED_AT[name] = time.time()


sys.meta_path.insert(0, _ImportWatcher())


def earliest_import(name: str) -> float:
    """Return a time before which this process had not read the module that it has, or will have."""
    if name not in sys.modules:
        return time.time()
    return ASKED_AT.get(name) or _process_start()


@cache
def _process_start() -> float:
    import psutil

    return psutil.Process().create_time()


@cache
def imports_of(source: bytes, package: str) -> Imports:
    """Return what a module of ``package`` imports, at its top or inside a function."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):
        return Imports(frozenset(), dynamic=False)
    names, dynamic = [], False
    for node in nodes:
        match node:
            case ast.Import():
                names += [alias.name for alias in node.names]
            case ast.ImportFrom():
                with suppress(ImportError):
                    parent = resolve_name("." * node.level + (node.module or ""), package)
                    names += [f"{parent}.{alias.name}" for alias in node.names]
            case ast.Call(ast.Name(called) | ast.Attribute(attr=called)) if called in _LOADERS:
                match node.args:
                    case [ast.Constant(str(name))] if called in _LOADERS[:2] and not node.keywords:
                        names.append(name)
                    case _:
                        dynamic = True
    parents = (name.rsplit(".", up)[0] for name in names for up in range(name.count(".") + 1))
    return Imports(frozenset(parents), dynamic)


def module_spec(name: str) -> ModuleSpec | None:
    """Return where a module was imported from, or would be; ``None`` if it is nowhere."""
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    if not (parent := name.rpartition(".")[0]):
        return find_spec(name) if name else None
    # find_spec would import the parent.
    folders = getattr(module_spec(parent), "submodule_search_locations", None) or ()
    specs = (finder.find_spec(name) for finder in map(pkgutil.get_importer, folders) if finder)
    return next(filter(None, specs), None)
