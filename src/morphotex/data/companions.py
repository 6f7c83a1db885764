"""Tell images from the masks that lie among them, above all when nobody has said where those are."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from morphotex.data.image_files import ImageFiles, image_files
from morphotex.data.listings import Listings
from morphotex.data.templates import MaskTemplate, refuse_shared_masks
from morphotex.errors import ImageError, InputError
from morphotex.io.folders import images_among, is_clutter, split_name, walk
from morphotex.io.images import read_image
from morphotex.io.own_outputs import is_own_output
from morphotex.io.volumes.files import is_named_as_volume

_WORDS = (
    r"masks?|seg|segs|segmentations?|segmented|gt|ground[ _-]?truths?|labels?(?-i:T[rs])?|annotations?|annot?"
    r"|rois?|outlines?|manual"
)
MASK_WORD = re.compile(rf"(?<![a-z])(?:{_WORDS})(?![a-z])|masks?(?=/|$)|segmentation", re.IGNORECASE)
_IMAGE_WORD = re.compile(r"images?|imgs?|inputs?|originals?", re.IGNORECASE)
_PLAIN_MASK_AFFIX = re.compile(r"[\W_]*(?:mask|seg|segmentation|gt)[\W_\d]*", re.IGNORECASE)
_BOUNDARY = re.compile(r"[\W_]|(?<=\d)(?=[^\W\d])|(?<=[^\W\d])(?=\d)")
#: How many files are looked at to judge one naming pattern.
_PROBES = 5
#: The most `_detail` of a mask beside a rougher image, and of one that has no image to compare with.
_OUTLINES, _FLAT = 0.3, 0.15
#: So many slices of a volume are looked at. One with more values than `_LABELS` there may be a scan.
_SLICES, _LABELS = 32, 64

Item = TypeVar("Item")


class Found(NamedTuple):
    """An image, the files that it is made of and, by kind, the DICOM masks that refer to it."""

    name: Path
    files: list[Path]
    outlines: dict[str, list[Path]]


def find_images(paths: Iterable[str | os.PathLike[str]], volumes: bool | None = None) -> list[Found]:
    """Return the images that some files make up, and those under each folder, less the masks beside them.

    A path that does not exist is returned too, so that the caller reports it in its place among the rest.
    """
    found: list[Found] = []
    for is_folder, run in groupby(map(Path, paths), Path.is_dir):
        given = list(run)
        found += (
            [i for each in given for i in _under(each, volumes)] if is_folder else _made_of(given, volumes)
        )
    return found


def _made_of(files: Sequence[Path], volumes: bool | None) -> list[Found]:
    """Keep the order given, and any repeats, as a list of masks or regions goes by it."""
    given = [file.as_posix() for file in files]
    images = image_files(Path(), [*dict.fromkeys(given)], volumes)
    starting = {
        image.files[0].as_posix(): image
        for image in _found(Path(), images, images.masks if images.series else ())
    }
    return [starting[file] for file in given if file in starting]


def _under(folder: Path, volumes: bool | None) -> list[Found]:
    names = [n for n in images_among(folder, walk(folder, is_clutter)) if not is_own_output(folder / n)]
    if not names:
        raise InputError(f"There is no image in '{folder}'. Give image files, or a folder that holds some.")
    images = image_files(folder, names, volumes)
    return _found(folder, images, masks_among(folder, [*images.files], images).union(images.masks))


def _found(root: Path, images: ImageFiles, masks: Collection[str]) -> list[Found]:
    return [
        Found(
            root / name,
            [root / file for file in own],
            {kind: [root / mask for mask in pairs.get(name, ())] for kind, pairs in images.outlining.items()},
        )
        for name, own in images.files.items()
        if name not in masks
    ]


def masks_of(images: Sequence[Path], text: str) -> dict[Path, list[Path]]:
    """Return the masks of each image that has any. The data folder may be up to three levels above it."""
    template = MaskTemplate(text, Listings(Path()))
    given = {image: Path(os.path.abspath(image)) for image in images}  # noqa: PTH100
    pairs = {}
    for whole in given.values():
        if masks := template.find(whole.as_posix(), {}, [root.as_posix() for root in whole.parents[1:4]]):
            pairs[whole.as_posix()] = masks
    claimed = set().union(*pairs.values())
    refuse_shared_masks(
        template, {file: own for file, own in pairs.items() if file not in claimed}, "predict them separately"
    )
    # Spelled as the image is, so that a caller can tell the masks among its own paths.
    return {
        image: [Path(os.path.normpath(image.parent / os.path.relpath(mask, whole.parent))) for mask in masks]
        for image, whole in given.items()
        if (masks := pairs.get(whole.as_posix(), []))
    }


def masks_among(root: Path, names: Sequence[str], images: ImageFiles) -> set[str]:
    """Return the files that look like masks, and the series that are named as masks and are flat."""
    suspects = (name for name in images.series if MASK_WORD.search(name))
    flat = [name for name in suspects if all(_detail(root, file) < _FLAT for file in few(images.files[name]))]
    return _recognise_masks(root, names).difference(images.series).union(flat)


def _recognise_masks(root: Path, images: Sequence[str]) -> set[str]:
    """Return the files that are masks.

    Names propose pairs of a mask and its image, and pixels decide: `a_2.png` beside `a.png` may be a second
    photograph, and a folder called `masks` may be a class of medical waste.
    """
    detail = cache(partial(_detail, root))
    masks: dict[str, str] = {}
    for template, pairs in _proposals(images).items():
        plain = _PLAIN_MASK_AFFIX.fullmatch(split_name(template)[1].replace("{stem}", ""))
        if plain or _mostly([detail(mask) < min(_OUTLINES, detail(image) / 2) for mask, image in few(pairs)]):
            masks.update((mask, template) for mask, _ in pairs if mask not in masks)
    for suspects in _unpaired(images, masks):
        if any(detail(suspect) < _FLAT for suspect in few(suspects)):
            masks.update((suspect, "") for suspect in suspects if detail(suspect) < _FLAT)
    return mask_volumes(root, [image for image in images if image not in masks]).union(masks)


def mask_volumes(root: Path, names: Iterable[str]) -> set[str]:
    """Return the volumes that are flat where others are scans. Theirs may be any name, such as `GTV`."""
    volumes, alike = [*filter(is_named_as_volume, names)], defaultdict(list)
    for name in volumes:
        folder, stem, _ = split_name(re.sub(r"\d+", "", name))
        for kind in (f"{folder}/", *re.findall(r"[^\W_]+", stem)):
            alike[kind].append(name)
    is_flat = cache(lambda name: _detail(root, name) < _FLAT)
    kinds = (own for own in alike.values() if len(volumes) / 12 < len(own) < len(volumes))
    masks = {name for own in kinds if is_flat(own[0]) and is_flat(own[-1]) for name in filter(is_flat, own)}
    others = [name for name in volumes if name not in masks]
    return masks if masks and not all(map(is_flat, few(others))) else set()


def few(items: list[Item]) -> list[Item]:
    """Return a handful of the items, evenly spread."""
    return items[:: -(-len(items) // _PROBES) or 1]


def _mostly(votes: list[bool]) -> bool:
    return 2 * sum(votes) > len(votes)


def _detail(root: Path, image: str) -> float:
    """Return the share of pixels that differ from their neighbour: only the outlines, in a mask."""
    try:
        decoded = read_image(root / image)
    except ImageError:
        return 1.0
    if (pixels := decoded.array).shape[1] == 1:
        return 1.0
    if decoded.is_volume:
        pixels = pixels[:: len(pixels) // _SLICES + 1]
    differs = pixels[:, 1:] != pixels[:, :-1]
    if decoded.is_volume and len(np.unique(pixels[:, 1:][differs])) > _LABELS:
        # A skull-stripped scan is mostly background too, so the rest must decide.
        differs = differs[pixels[:, 1:] > np.min(pixels)]
    return float(differs.mean())


def _proposals(images: Sequence[str]) -> dict[str, list[tuple[str, str]]]:
    """Pair each file with those whose mask it could be, by the template that would lead to it."""
    by_folder: dict[tuple[str, str], list[str]] = defaultdict(list)
    by_place: dict[tuple[str | None, str], str] = {}
    in_images_folder: dict[str, str] = {}
    place = cache(_place)
    for image in images:
        folder, stem, _ = split_name(image)
        by_folder[folder, stem].append(image)
        if not MASK_WORD.search(folder):
            by_place[place(folder), stem] = by_place[None, stem] = image
        if _IMAGE_WORD.fullmatch(folder.rpartition("/")[2]):
            in_images_folder[posixpath.join(posixpath.dirname(folder), stem)] = image
    proposals = defaultdict(list)
    for mask in images:
        folder, stem, suffix = split_name(mask)
        apart, outer = MASK_WORD.search(folder), posixpath.dirname(folder)
        for before, core, after in _cores(stem):
            owners = [image for image in by_folder.get((folder, core), ()) if image != mask]
            # A folder that is named as its one file is, `7_lesion/7_lesion.bmp`, belongs to case 7.
            in_case = core != stem and posixpath.basename(folder) == stem
            if (apart or in_case) and not owners and (None, core) in by_place:
                owners = [by_place.get((place(folder), core), by_place[None, core])]
            # `images` is no class, so the folders beside it may hold masks, whatever they are called.
            if not owners and (beside := in_images_folder.get(posixpath.join(outer, core), mask)) != mask:
                owners = [beside]
            for image in owners:
                route = _route(split_name(image)[0], folder).replace(stem, "{mask}")
                proposals[f"{route}{before}{{stem}}{after}{suffix}"].append((mask, image))
    return proposals


def _place(folder: str) -> str:
    """Return what the folders of images and of their masks share: `train` of `train_images`."""
    return " ".join(re.findall(r"[^\W_]+", _IMAGE_WORD.sub("", MASK_WORD.sub("", folder))))


def _cores(stem: str) -> Iterator[tuple[str, str, str]]:
    """Yield the ways to read a stem as another with something put before or after it."""
    yield "", stem, ""
    for match in _BOUNDARY.finditer(stem):
        if match.start() > 0:
            yield "", stem[: match.start()], stem[match.start() :]
        if 0 < match.end() < len(stem):
            yield stem[: match.end()], stem[match.end() :], ""


def _route(image_folder: str, mask_folder: str) -> str:
    """Return the way from an image's folder to its mask's, with the class or patient left as a field."""
    if image_folder == mask_folder:
        return ""
    own = posixpath.basename(image_folder)
    steps = posixpath.relpath("/" + mask_folder, "/" + image_folder).split("/")
    return "".join(("{folder}" if step == own else step) + "/" for step in steps)


def _unpaired(images: Sequence[str], masks: dict[str, str]) -> list[list[str]]:
    """Return sets of files that are named as masks are, though no image has a name to match."""
    endings = {
        template.rpartition("{stem}")[2] for template in masks.values() if template.startswith("{stem}")
    }
    suspects = defaultdict(list)
    for image in images:
        if image not in masks:
            words = MASK_WORD.findall(image.rpartition(".")[0])
            if hints := (*words, *filter(image.endswith, endings)):
                suspects[hints].append(image)
    return list(suspects.values())
