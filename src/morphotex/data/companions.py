"""Find the masks that lie among images, above all when nobody has said where they are."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from morphotex.data.folders import split_name
from morphotex.data.images import decode_raw, read_file
from morphotex.data.templates import MaskTemplate
from morphotex.errors import ImageError

_WORDS = r"masks?|seg|segs|segmentations?|segmented|gt|ground[ _-]?truths?|labels?|annotations?|annot?|rois?"
_MASK_WORD = re.compile(rf"(?<![a-z])(?:{_WORDS})(?![a-z])|masks?$|segmentation", re.IGNORECASE)
_PLAIN_MASK_AFFIX = re.compile(r"[\W_]*(?:mask|seg|segmentation|gt)[\W_\d]*", re.IGNORECASE)
_BOUNDARY = re.compile(r"[\W_]|(?<=\d)(?=[^\W\d])|(?<=[^\W\d])(?=\d)")
#: How many pairs of files are looked at to judge one naming pattern.
_PROBES = 5

Pairs = list[tuple[str, str]]


def masks_of(images: Sequence[Path], template: str) -> dict[Path, Path]:
    """Return the mask of each image that has one. The data folder may be up to three levels above it."""
    templates: dict[Path, MaskTemplate] = {}
    masks = {}
    for image in images:
        for root in (whole := image.absolute()).parents[:4]:
            if root not in templates:
                templates[root] = MaskTemplate(template, root)
            if mask := templates[root].find(whole.relative_to(root).as_posix(), {}):
                # Spelled as the image is, so that a caller can tell the masks among its own paths.
                masks[image] = Path(
                    os.path.normpath(image.parent / os.path.relpath(root / mask, whole.parent))
                )
                break
    return masks


def recognise_masks(root: Path, images: Sequence[str]) -> dict[str, str]:
    """Return, for each file that is a mask, the ``--masks`` template that finds it ("" if none does).

    Names propose pairs of a mask and its image, and pixels decide: `a_2.png` beside `a.png` may be a second
    photograph, and a folder called `masks` may be a class of medical waste.
    """
    masks: dict[str, str] = {}
    for template, pairs in _proposals(images).items():
        if _are_masks(root, template, pairs):
            masks.update((mask, template) for mask, _ in pairs if mask not in masks)
    return _strays(root, images, masks) | masks


def _proposals(images: Sequence[str]) -> dict[str, Pairs]:
    """Pair each file with those whose mask it could be, by the template that would lead to it."""
    by_folder: dict[tuple[str, str], list[str]] = defaultdict(list)
    by_stem: dict[str, list[str]] = defaultdict(list)
    for image in images:
        folder, stem, _ = split_name(image)
        by_folder[folder, stem].append(image)
        if not _MASK_WORD.search(folder):
            by_stem[stem].append(image)
    proposals: dict[str, Pairs] = defaultdict(list)
    for mask in images:
        folder, stem, suffix = split_name(mask)
        apart = bool(_MASK_WORD.search(folder))
        for before, core, after in _cores(stem):
            name = f"{before}{{stem}}{after}{suffix}"
            beside = [image for image in by_folder.get((folder, core), ()) if image != mask]
            for image in beside:
                proposals[name].append((mask, image))
            if apart and not beside and core in by_stem:
                image = _nearest(folder, by_stem[core])
                proposals[_route(split_name(image)[0], folder) + name].append((mask, image))
        for word in ("image", "img") if _MASK_WORD.search(stem) else ():
            for image in by_folder.get((folder, _MASK_WORD.sub(word, stem)), ()):
                proposals[""].append((mask, image))
    return proposals


def _cores(stem: str) -> Iterator[tuple[str, str, str]]:
    """Yield the ways to read a stem as another with something put before or after it."""
    yield "", stem, ""
    for match in _BOUNDARY.finditer(stem):
        if match.start() > 0:
            yield "", stem[: match.start()], stem[match.start() :]
        if 0 < match.end() < len(stem):
            yield stem[: match.end()], stem[match.end() :], ""


def _nearest(folder: str, images: list[str]) -> str:
    parts = set(folder.split("/"))
    return max(images[:1000], key=lambda image: len(parts.intersection(image.split("/"))))


def _route(image_folder: str, mask_folder: str) -> str:
    """Return the way from an image's folder to its mask's, with the class or patient left as a field."""
    route = posixpath.relpath("/" + mask_folder, "/" + image_folder).split("/")
    own = posixpath.basename(image_folder)
    return "".join(("{folder}" if part == own else part) + "/" for part in route if part != ".")


def _are_masks(root: Path, template: str, pairs: Pairs) -> bool:
    affix = split_name(template)[1].replace("{stem}", "")
    if _PLAIN_MASK_AFFIX.fullmatch(affix):
        return True
    votes = []
    for mask, image in pairs[:: -(-len(pairs) // _PROBES)]:
        mask_detail, image_detail = _detail(root / mask), _detail(root / image)
        if mask_detail is not None and image_detail is not None:
            votes.append(mask_detail < min(0.3, image_detail / 2))
    return 2 * sum(votes) > len(votes)


def _detail(path: Path) -> float | None:
    """Return the share of pixels that differ from their neighbour: only the outlines, in a mask."""
    try:
        pixels = decode_raw(read_file(path))
    except ImageError:
        return None
    return float(np.mean(pixels[:, 1:] != pixels[:, :-1])) if pixels.shape[1] > 1 else None


def _strays(root: Path, images: Sequence[str], masks: dict[str, str]) -> dict[str, str]:
    """Find the masks whose image is missing: named like the others, and as flat as a mask."""
    folders = {split_name(mask)[0] for mask, template in masks.items() if "/" in template}
    endings = tuple(
        {
            template.rpartition("{stem}")[2]
            for template in set(masks.values())
            if template.startswith("{stem}")
        }
    )
    suspects = [
        image
        for image in images
        if image not in masks and (split_name(image)[0] in folders or image.endswith(endings))
    ]
    return {
        image: "" for image in suspects if (detail := _detail(root / image)) is not None and detail < 0.15
    }
