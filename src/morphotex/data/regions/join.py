"""Which image each entry of the annotations is about."""

from collections.abc import Iterable
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import NamedTuple

from morphotex.data.matching import FileIndex
from morphotex.errors import InputError, abridge
from morphotex.io.annotations.entries import Annotations, Entry

_RENAMED = "The annotation of {} names another of the images inside it. The file's own name is followed."


class Joined(NamedTuple):
    """The entry of each image that has one, the names that mean no image, and files that share a name."""

    entries: dict[str, Entry]
    strays: list[str]
    namesakes: set[str]


def join_entries(annotations: Annotations, index: FileIndex, path: Path) -> Joined:
    """Match the entries with the images of ``index``, merging those about one image."""
    listed = list(annotations.entries.values())
    context = {str(depth): [entry.folders[-depth:][0] for entry in listed] for depth in range(1, 5)}
    names = [entry.image if index.knows(entry.image) else entry.alias or entry.image for entry in listed]
    images = index.match(names, context)
    # Rows about one image may spell its name differently, and the index gives a file to one spelling only.
    spelt = {_bare(names[row]): image for row, image in images.items()}
    joined = Joined({}, [], set())
    for row, entry in enumerate(listed):
        image = images.get(row) or index.match([names[row]], {}).get(0)
        if image is None and (files := index.candidates(names[row])):
            image = spelt[_bare(names[row])] = _chosen(files, entry, annotations.image_folder, path)
            joined.namesakes.update(files)
        if image is None or (row not in images and spelt.get(_bare(names[row])) != image):
            joined.strays.append(entry.image)
        elif first := joined.entries.get(image):
            first.shapes += entry.shapes
            first.patients |= entry.patients
            first.doubts |= entry.doubts
        else:
            joined.entries[image] = entry
            aliases = index.candidates(PureWindowsPath(entry.alias).name) if entry.alias else []
            if aliases and image not in aliases:
                entry.doubts.add(_RENAMED)
    return joined


def _bare(name: str) -> str:
    return PureWindowsPath(name).stem.casefold()


def _chosen(files: Iterable[str], entry: Entry, image_folder: str, path: Path) -> str:
    """Choose among files of one name by the suffix that the entry gives, and by the format's own layout."""
    paths = list(map(PurePosixPath, files))
    suffix = PureWindowsPath(entry.alias).suffix.casefold()
    meant = [each for each in paths if each.suffix.casefold() == suffix] or paths
    meant = [each for each in meant if image_folder in each.parts] or meant
    if len(meant) > 1:
        raise InputError(
            f"'{path}' names the image '{entry.image}', but several files could be meant: {abridge(meant)}. "
            "Give only the folder that was annotated as the data, or each image's path with its suffix."
        )
    return meant[0].as_posix()
