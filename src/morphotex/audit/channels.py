"""Does a channel give the class away by being empty, or by having changed places with another?"""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from morphotex.audit.baselines import BLANK_GAP, Problem, division
from morphotex.data.findings import Finding
from morphotex.extraction.lazy_images import LazyImages
from morphotex.extraction.open_image import OpenImage
from morphotex.image import Image

#: Channels are swapped if both lie this many deviations from their own, and as many times nearer the other.
_FAR = 3
_LEAST_DEVIATION = 0.05
_MOST_VALUES = 2**18


def channel_findings(images: LazyImages) -> Iterator[Finding]:
    """Check images that can all be read."""
    dataset, rows, names = images.dataset, images.rows, images.dataset.decoding.channels
    if len(names) < 2:
        return
    traits, labels = np.array(images.map("Comparing channels", _traits)), dataset.labels[rows]
    problem, classes = Problem.of(labels, dataset.groups[rows], images.recipe.seed), sorted(set(labels))
    is_empty = np.isnan(traits[..., 0])
    for name, own in zip(names, is_empty.T, strict=True):
        if found := division(np.where(own, "empty", ""), problem, BLANK_GAP):
            message = (
                f"The channel {name} gives the class away: it is {found.describe(classes)}. It may not have "
                "been recorded there. Export it, or leave it out with data.channels."
            )
            yield Finding("shortcut", message, tuple(np.take(dataset.ids, rows[own]).tolist()))
    filled = np.flatnonzero(~is_empty.any(axis=0))
    if swap := _swap(traits[:, filled], problem.y):
        label, (first, second) = classes[swap[0]], (names[filled[at]] for at in swap[1:])
        message = (
            f"In class '{label}', the channel {first} looks as {second} does in the other images, and "
            f"{second} as {first}. If they were saved in another order, that gives the class away: export "
            "all alike."
        )
        yield Finding("shortcut", message, (dataset.ids[rows[problem.y == swap[0]][0]],))


def _swap(traits: np.ndarray, y: np.ndarray) -> Sequence[int]:
    """Return a class, and two channels of it that are each like the other one of the remaining classes."""
    medians = np.array([np.median(traits[y == label], axis=0) for label in range(y.max() + 1)])
    deviations = np.maximum(1.48 * np.median(np.abs(traits - medians[y]), axis=0), _LEAST_DEVIATION)
    for label, own in enumerate(medians):
        others = np.median(np.delete(medians, label, axis=0), axis=0)
        for pair in map(list, combinations(range(len(own)), 2)):
            same, crossed = (
                np.linalg.norm((own[pair] - others[order]) / deviations[pair].max(axis=0), axis=1)
                for order in (pair, pair[::-1])
            )
            if same.min() > _FAR * max(crossed.max(), 1):
                return [label, *pair]
    return []


def _traits(opened: OpenImage) -> np.ndarray:
    return np.array([_of_channel(opened.image.channel(name)) for name in opened.image.channels])


def _of_channel(channel: Image) -> list[float]:
    """Return the background, contrast, sparseness and grain in the file's units; NaN if it is constant."""
    if (span := float(channel.array.max()) - float(channel.array.min())) == 0:
        return [np.nan] * 4
    lines = channel.array.reshape(-1, channel.shape[-1])
    lines = lines[:: -(-lines.size // _MOST_VALUES)].astype(np.float32)
    low, middle, high = np.percentile(lines, (5, 50, 99.5))
    grain, floor = np.abs(np.diff(lines, append=lines[:, -1:])).mean(), span / 100
    return np.log(np.add([abs(low), high - low, middle - low, grain], floor)).tolist()
