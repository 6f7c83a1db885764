"""Where this Morphotex came from, and how to add to it.

The name ``morphotex`` is not ours on the package index, so no advice or requirement may ask for it there.
"""

import json
import re
import shlex
from collections.abc import Sequence
from importlib.metadata import distribution, requires

_NAME = "morphotex"
_EXTRA = re.compile(r""";\s*extra == ["'](\w+)["']""")


def needs_extra(what: str, extra: str) -> str:
    """Say that ``what`` needs an extra, and how to install it."""
    return (
        f"{what} needs the {extra} extra. Install it with `pip install '.[{extra}]'` in the Morphotex "
        f"folder, or anywhere with `pip install {shlex.join(_dependencies(extra))}`."
    )


def requirements(extras: Sequence[str] = ()) -> list[str]:
    """Return what pip needs to install this Morphotex again: its source, as the installer recorded it.

    With no such record, only its dependencies can be named.
    """
    if not (record := distribution(_NAME).read_text("direct_url.json")):
        return _dependencies("", *extras)
    source = json.loads(record)
    address = source["url"]
    if vcs := source.get("vcs_info"):
        address = f"{vcs['vcs']}+{address}@{vcs['commit_id']}"
    if folder := source.get("subdirectory"):
        address += f"#subdirectory={folder}"
    name = f"{_NAME}[{','.join(extras)}]" if extras else _NAME
    return [f"{name} @ {address}"]


def _dependencies(*extras: str) -> list[str]:
    """Return the requirements of ``extras``, among which "" stands for those that are always needed."""
    listed = ([*_EXTRA.split(line), ""][:2] for line in requires(_NAME) or ())
    return [requirement.strip() for requirement, extra in listed if extra in extras]
