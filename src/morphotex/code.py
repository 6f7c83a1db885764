"""Hashes of source code, so that nothing computed outlives the code that made it."""

import hashlib
import inspect
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parent
_NOT_THE_USERS = ("builtins", "morphotex", "sklearn")


def code_hash(*files: Path) -> str:
    # Git on Windows may change line endings, and the code is still the same.
    return hashlib.sha256(b"".join(file.read_bytes().replace(b"\r", b"") for file in files)).hexdigest()


@cache
def package_hash(*parts: str) -> str:
    """Hash the named modules and folders of Morphotex; by default all of it."""
    paths = [_PACKAGE / part for part in parts or ("",)]
    files = [file for path in paths for file in ([path] if path.is_file() else path.rglob("*.py"))]
    return code_hash(*sorted(files, key=lambda file: file.relative_to(_PACKAGE).parts))


def own_code_hash(stage_class: type) -> str:
    """Hash the files of a class and its bases, as far as they are the user's own."""
    return _modules_hash(
        tuple(base for base in stage_class.__mro__ if base.__module__.split(".")[0] not in _NOT_THE_USERS)
    )


@cache
def _modules_hash(classes: tuple[type, ...]) -> str:
    return code_hash(*(Path(inspect.getfile(each)) for each in classes))
