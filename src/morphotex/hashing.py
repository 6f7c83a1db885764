"""Hashes of values and of source code, so that nothing computed outlives the code that made it.

A file that changed after this process imported it is not the code that runs. Its hash is then one that no
other process has, so that nothing is kept under a text that did not compute it.
"""

import hashlib
import os
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from importlib.machinery import ModuleSpec
from pathlib import Path
from uuid import uuid4

from morphotex.imports import earliest_import, imports_of, module_spec

#: `package_hash` and `libraries_hash` stand for these.
_NOT_THE_USERS = ("builtins", "morphotex", "sklearn")
_STANDARD_LIBRARY = Path(os.__file__).parent
_THIS_PROCESS = uuid4().hex
_IMPORTED_AT = time.time()
_INSTALLED = sorted(
    {sys.version, *(each.name for folder in sys.path for each in Path(folder).glob("*.dist-info"))}
)
#: What each name has stood for in this process. A reload makes a new spec, and a notebook a new class.
_DEFINITIONS: dict[str, list[object]] = defaultdict(list)


def value_hash(*values: object) -> str:
    """Hash values by their ``repr``."""
    return hashlib.sha256(repr(values).encode()).hexdigest()[:32]


@cache
def package_hash() -> str:
    """Hash the code of Morphotex."""
    files = sorted(Path(__file__).parent.rglob("*.py"), key=lambda file: file.parts)
    edited = any(_changed_at(file) > _IMPORTED_AT for file in files)
    return value_hash([_text_hash(file.read_bytes()) for file in files], edited and _THIS_PROCESS)


@cache
def libraries_hash() -> str:
    """Hash the versions of Python and of every installed package, as one library may call any other."""
    return value_hash(_INSTALLED)


def own_code_hash(stage_class: type) -> str:
    """Hash the libraries, the user's files that define a class and its bases, and all that those import."""
    own = [base for base in stage_class.__mro__ if base.__module__.partition(".")[0] not in _NOT_THE_USERS]
    modules = dict(_reached({base.__module__ for base in own}))
    texts = sorted((name, text) for name, (text, _) in modules.items())
    if all(certain for _, certain in modules.values()) and all(base.__module__ in modules for base in own):
        return value_hash(libraries_hash(), texts)
    loads = [_redefinitions(name, module_spec(name)) for name, _ in texts]
    classes = [_redefinitions(f"{base.__module__}:{base.__qualname__}", base) for base in own]
    return value_hash(_THIS_PROCESS, texts, loads, classes)


def _reached(roots: set[str]) -> Iterator[tuple[str, tuple[str, bool]]]:
    """Yield each module that ``roots`` lead to, its hash, and whether that is surely of the code that runs.

    An installed library is not followed further: its list of files, with their hashes, stands for it.
    """
    pending, seen, packages = list(roots), set(roots), {name.partition(".")[0] for name in roots}
    # A stage may still hold what it took from a module that has been imported anew since.
    defined = min(map(earliest_import, roots), default=0)
    while pending:
        name = pending.pop()
        spec, top = module_spec(name), name.partition(".")[0]
        # A script has a file but no spec.
        origin = (
            spec.origin if spec and spec.has_location else getattr(sys.modules.get(name), "__file__", None)
        )
        if not origin or (top in sys.stdlib_module_names and Path(origin).is_relative_to(_STANDARD_LIBRARY)):
            continue
        try:
            file = Path(origin)
            source, certain = file.read_bytes(), _changed_at(file) < min(defined, earliest_import(name))
        except OSError:
            yield name, ("", False)
            continue
        if top not in packages and (record := _record_hash(file, spec)):
            yield name, (record + _text_hash(source), certain)
            continue
        found = imports_of(source, (spec.parent if spec else None) or "")
        names = {each for each in found.names if each.partition(".")[0] != "morphotex"}
        # A function that extends the path can import what cannot be found before it runs.
        hidden = b"sys.path" in source and not all(module_spec(each.partition(".")[0]) for each in names)
        yield name, (_text_hash(source), certain and not found.dynamic and not hidden)
        pending += names - seen
        seen |= names


def _record_hash(file: Path, spec: ModuleSpec | None) -> str | None:
    """Return the hash of the installer's record of the package that ``file`` came with, if one did."""
    if spec is None or (depth := spec.name.count(".") + (spec.parent == spec.name)) >= len(file.parents):
        return None
    return _records(folder := file.parents[depth]).get(file.relative_to(folder).parts[0])


@cache
def _records(folder: Path) -> dict[str, str]:
    """Return, for each file or folder that was installed in ``folder``, a hash of its records."""
    records: dict[str, str] = defaultdict(str)
    for record in sorted(folder.glob("*.dist-info/RECORD")):
        digest = _text_hash(content := record.read_bytes())
        for top in {line.partition(b"/")[0].partition(b",")[0] for line in content.splitlines()}:
            records[os.fsdecode(top)] += digest
    return records


def _redefinitions(name: str, definition: object) -> int:
    known = _DEFINITIONS[name]
    loaded = isinstance(definition, type) or name in sys.modules
    if loaded and not any(each is definition for each in known):
        known.append(definition)
    return next((number for number, each in enumerate(known) if each is definition), 0)


def _changed_at(file: Path) -> float:
    status = file.stat()
    # A copy may keep the modification time of its source, but not its change time.
    return status.st_ctime if os.name == "posix" else max(status.st_mtime, status.st_ctime)


def _text_hash(content: bytes) -> str:
    # Git on Windows may change line endings, and the code is still the same.
    return hashlib.sha256(content.replace(b"\r", b"")).hexdigest()
