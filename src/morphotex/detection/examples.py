"""Choose the windows of a training image that a detector learns from.

All are windows of the scan itself, so that no trace of another resampling tells objects from background.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from morphotex.detection.boxes import corrections, mostly_inside, overlaps
from morphotex.detection.pyramid import Lattice, Pyramid

#: A window shows an object from the first IoU up, and the background below the second.
_OBJECT_OVERLAP, _BACKGROUND_OVERLAP = 0.65, 0.3
#: Windows from this IoU up may be reported, so they must learn where their object's edges are.
_LOOSE_OVERLAP = 0.45


class ObjectWindows(NamedTuple):
    """Windows on objects: their features, the way to the object's edges, and which fit it closely."""

    features: np.ndarray
    shifts: np.ndarray
    close: np.ndarray


class Marked(NamedTuple):
    """The boxes of an image that are not background."""

    objects: np.ndarray
    ignored: np.ndarray


def mirrored(image: np.ndarray, boxes: np.ndarray, axes: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Flip an image and its boxes along ``axes``."""
    flipped = boxes.copy()
    for axis in axes:
        flipped[:, [axis, axis + 2]] = image.shape[axis] - boxes[:, [axis + 2, axis]]
    return np.ascontiguousarray(np.flip(image, axes)), flipped


def object_windows(
    pyramid: Pyramid, lattices: Sequence[Lattice], boxes: np.ndarray, each: int, rng: np.random.Generator
) -> list[ObjectWindows]:
    """Return up to ``each`` close and as many loose windows for every box."""
    if not lattices or not len(boxes):
        return []
    chosen = np.concatenate([_windows_on(box, lattices, each, rng) for box in boxes])
    found = []
    for number in np.unique(chosen["lattice"]):
        mine = chosen[chosen["lattice"] == number]
        features = pyramid.level(lattices[number]).features(mine["window"])
        found.append(ObjectWindows(features, mine["shift"], mine["close"]))
    return found


_CHOICE = np.dtype([("lattice", np.intp), ("window", np.intp), ("shift", np.float64, 4), ("close", np.bool_)])


def _windows_on(
    box: np.ndarray, lattices: Sequence[Lattice], each: int, rng: np.random.Generator
) -> np.ndarray:
    nearby = [lattice.around(box) for lattice in lattices]
    frames = np.vstack([lattice.boxes(windows) for lattice, windows in zip(lattices, nearby, strict=True)])
    fit = overlaps(frames, box[None])[:, 0]
    choices = np.empty(len(fit), _CHOICE)
    choices["lattice"] = np.repeat(np.arange(len(lattices)), [len(windows) for windows in nearby])
    choices["window"] = np.concatenate(nearby)
    choices["shift"] = corrections(frames, box)
    # An object of an odd shape still gives its best window.
    choices["close"] = fit >= np.clip(fit.max(), _LOOSE_OVERLAP, _OBJECT_OVERLAP)
    loose = (fit >= _LOOSE_OVERLAP) & ~choices["close"]
    picks = [rng.permutation(np.flatnonzero(kind))[:each] for kind in (choices["close"], loose)]
    return choices[np.concatenate(picks)]


def background(lattice: Lattice, windows: np.ndarray, marked: Marked) -> np.ndarray:
    """Return those of ``windows`` that show none of the objects, and lie in no ignored part."""
    frames = lattice.boxes(windows)
    clear = overlaps(frames, marked.objects).max(axis=1, initial=0) < _BACKGROUND_OVERLAP
    return windows[clear & ~mostly_inside(frames, marked.ignored)]
