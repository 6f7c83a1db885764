"""Hashes of values and of source code, so that nothing computed outlives the code that made it."""

import hashlib
import inspect
from functools import cache
from pathlib import Path

_NOT_THE_USERS = ("builtins", "morphotex", "sklearn")


def value_hash(*values: object) -> str:
    """Hash values by their ``repr``."""
    return hashlib.sha256(repr(values).encode()).hexdigest()[:32]


def _code_hash(files: list[Path]) -> str:
    # Git on Windows may change line endings, and the code is still the same.
    return hashlib.sha256(b"".join(file.read_bytes().replace(b"\r", b"") for file in files)).hexdigest()


@cache
def package_hash() -> str:
    """Hash the code of Morphotex."""
    return _code_hash(sorted(Path(__file__).parent.rglob("*.py"), key=lambda file: file.parts))


@cache
def own_code_hash(stage_class: type) -> str:
    """Hash the files of a class and its bases, as far as they are the user's own."""
    own = (base for base in stage_class.__mro__ if base.__module__.split(".")[0] not in _NOT_THE_USERS)
    return _code_hash([Path(inspect.getfile(base)) for base in own])
