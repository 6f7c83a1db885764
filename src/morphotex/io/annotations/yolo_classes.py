"""The names of YOLO's class numbers, from a list beside the labels or above them."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml

from morphotex.errors import InputError
from morphotex.io.annotations.files import TextFiles
from morphotex.io.folders import resolved
from morphotex.io.tables.cells import tidy, value_key

_PLAIN_LIST = re.compile(
    r"_?(predefined_)?(classes|(class_?|label_?)?names|labels)\.txt|[^.].*\.(names|labels)", re.IGNORECASE
)
#: A labels.txt may also be a table of images.
_FILE_NAME = re.compile(r"\.(png|jpe?g|tiff?|bmp|dcm)\b", re.IGNORECASE)
_CONFIG = re.compile(r"[^.].*\.(ya?ml|data)", re.IGNORECASE)
_NUMBERED = re.compile(r"(\d+)[\s:,]+(.+)")
#: Lists are sought up to this many folders above the one that was given.
_LEVELS_ABOVE = 2
_LARGEST_CONFIG = 1_000_000


@dataclass(frozen=True)
class ClassList:
    """Names by number, the files that give them, and how many values a line's keypoints take, if stated."""

    names: dict[int, str] = field(default_factory=dict)
    files: tuple[Path, ...] = ()
    keypoints: int | None = None
    notes: tuple[str, ...] = ()

    def differs(self, other: "ClassList", numbers: Collection[int]) -> bool:
        return any(value_key(self.names.get(n, "")) != value_key(other.names.get(n, "")) for n in numbers)


def is_class_list(file: Path) -> bool:
    """Tell a plain list of names, one a line, by what it is called."""
    return bool(_PLAIN_LIST.fullmatch(file.name))


def class_lists(used: Mapping[Path, set[int]], root: Path, reader: TextFiles) -> dict[Path, ClassList]:
    """Return the list for each folder of labels under ``root``, given the class numbers that it uses."""
    lists_in = cache(partial(_lists_in, reader=reader))
    above = root.resolve().parents[:_LEVELS_ABOVE]
    chosen = {}
    for folder, numbers in used.items():
        inside = (place for place in (folder, *folder.parents) if place.is_relative_to(root))
        chosen[folder] = _nearest([lists_in(place) for place in (*inside, *above)], numbers)
    named = [each for each in chosen.values() if each.names]
    for folder in [folder for folder in used if named and not chosen[folder].names]:
        if any(named[0].differs(other, used[folder]) for other in named):
            raise InputError(
                f"'{folder}' has no class list, and those of the other folders differ. Put its own "
                "classes.txt in it."
            )
        chosen[folder] = replace(
            chosen[folder], names=named[0].names, files=named[0].files + chosen[folder].files
        )
    return chosen


def _nearest(levels: list[list[ClassList]], numbers: set[int]) -> ClassList:
    """Choose among the lists of each folder on the way up. One that lacks a number is of other labels."""
    everything = [each for level in levels for each in level]
    complete = ([each for each in level if numbers <= each.names.keys()] for level in levels)
    first, *others = next(filter(None, complete), [e for e in everything if e.names][:1] or [ClassList()])
    if rivals := [other for other in others if first.differs(other, numbers)]:
        raise InputError(
            f"'{first.files[0]}' and '{rivals[0].files[0]}' give the classes different names. Remove the one "
            "that the labels were not made with."
        )
    if overruled := [each.files[0] for each in everything if each.names and first.differs(each, numbers)]:
        own, other = ("/".join(file.parts[-2:]) for file in (first.files[0], overruled[0]))
        first = replace(first, notes=(f"Classes are named as in '{own}', not as in '{other}'.",))
    pose = next((each for each in everything if each.keypoints is not None), first)
    return replace(first, files=first.files + pose.files, keypoints=pose.keypoints)


def _lists_in(folder: Path, reader: TextFiles) -> list[ClassList]:
    files = sorted(file for file in folder.glob("*") if is_class_list(file) or _CONFIG.fullmatch(file.name))
    lists = (
        ClassList(_plain_names(reader.read(file)), (file,)) if is_class_list(file) else _config(file, reader)
        for file in files
        if file.is_file()
    )
    return [each for each in lists if each.names or each.keypoints is not None]


def _plain_names(text: str) -> dict[int, str]:
    """A blank line takes a number, as it does in Darknet and labelImg, unless every second line is blank."""
    if _FILE_NAME.search(text):
        return {}
    lines = list(map(tidy, re.split(r"\r*\n|\r", text.strip())))
    lines = lines if any(lines[1::2]) else lines[::2]
    numbered = {int(match[1]): match[2] for match in map(_NUMBERED.fullmatch, lines) if match}
    if sorted(numbered) == list(range(len(lines))):
        return numbered
    return {number: name for number, name in enumerate(lines) if name}


def _config(file: Path, reader: TextFiles) -> ClassList:
    """Read Ultralytics' data.yaml or Darknet's obj.data. Files of those suffixes may be anything else."""
    try:
        text = reader.read(file) if file.stat().st_size < _LARGEST_CONFIG else ""
    except InputError:
        text = ""
    if not re.search(r"""(^|[{,] *)["']?(names|kpt_shape)["']? *[:=]""", text, re.MULTILINE):
        return ClassList()
    try:
        settings = _settings(text, file)
        shape, names = settings.get("kpt_shape"), settings.get("names") or {}
        keypoints = int(shape[0]) * int(shape[1]) if shape else None
        if not isinstance(names, str):
            pairs = names.items() if isinstance(names, dict) else enumerate(names)
            return ClassList({int(number): tidy(name) for number, name in pairs}, (file,), keypoints)
    except (yaml.YAMLError, RecursionError, LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"The class names in '{file}' cannot be read ({' '.join(str(error).split())}). Write them as "
            "names: [first, second]."
        ) from None
    target = _named_file(names, file)
    return ClassList(_plain_names(reader.read(target)), (target, file), keypoints)


def _settings(text: str, file: Path) -> dict[str, Any]:
    if file.suffix.lower() == ".data":
        return dict(re.findall(r"^(\w+) *= *(.*\S)", text, re.MULTILINE))
    # Every value stays text, so that the classes yes, no and 01 keep their names.
    return dict(yaml.load(text, yaml.BaseLoader))


def _named_file(name: str, config: Path) -> Path:
    """The path is from where the training was started, so only its end may still be right."""
    parts = PureWindowsPath(name).parts
    for start in range(len(parts)):
        for base in (config.parent, resolved(config).parent.parent):
            if (file := base.joinpath(*parts[start:])).is_file():
                return file
    raise InputError(
        f"'{config}' takes its class names from '{name}', which is not there. Put that file beside it, or "
        "write them as names: [first, second]."
    )
