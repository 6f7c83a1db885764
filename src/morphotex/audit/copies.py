"""Find copies of one picture: recompressed, resized, mirrored or turned.

Looking alike is not enough, as centred cells and radiographs all do. Copies also share their finest
detail, differ nowhere in particular, and are far closer to each other than to the rest of the data.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Self

import cv2
import numpy as np

from morphotex.extraction import summaries

SIDE = summaries.SIDE // 2
_CANDIDATES = 8
_CHUNK = 256
#: An image with a shorter side has little detail to go by.
_TINY = 32
_NEIGHBOUR_RANK, _REFERENCE_SIZE = 12, 1000
#: Distances are root mean squares, between images of unit variance.
_SPECTRUM_RADIUS, _FURTHEST = 0.3, 0.35
#: The least correlation of grain, and of spectra in which every frequency counts alike.
_SAME_GRAIN, _SAME_SPECTRUM = 0.3, 0.6


def _blur(sigma: float, side: int) -> np.ndarray:
    weights = np.exp(-np.square(np.subtract.outer(*[np.arange(side)] * 2) / sigma) / 2)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


_SMOOTH, _FINE, _COARSE = _blur(0.6, SIDE), _blur(0.5, summaries.SIDE), _blur(1, summaries.SIDE)
_COSINES = (np.cos(np.pi * np.outer(np.arange(28), np.arange(SIDE) + 0.5) / SIDE) / 4).astype(np.float32)


@dataclass(frozen=True)
class Fingerprints:
    """What is kept of images in order to recognise them: two kilobytes each.

    Attributes
    ----------
    grains : ndarray
        Packed bits: where the finest detail of a larger thumbnail is bright, and where it is dark.
    sums : ndarray
        Equal for the same pixels in any order.
    sides : ndarray
        The shorter side, in pixels.
    """

    thumbnails: np.ndarray
    grains: np.ndarray
    sums: np.ndarray
    sides: np.ndarray

    @classmethod
    def of(cls, records: np.ndarray, rows: np.ndarray) -> Self:
        """Make the fingerprints of some of `Summaries.records`."""
        thumbnails = np.empty((len(rows), SIDE, SIDE), np.uint8)
        grains = np.empty((len(rows), 2, summaries.SIDE, summaries.SIDE // 8), np.uint8)
        for part in _chunks(len(rows)):
            large = records["thumbnail"][rows[part]].astype(np.float32)
            thumbnails[part] = (sum(large[:, i::2, j::2] for i, j in np.ndindex(2, 2)) + 2) / 4
            detail = _both_ways(_FINE, large) - _both_ways(_COARSE, large)
            grains[part] = np.packbits(np.stack([detail > 0.03, detail < -0.03], axis=1), axis=-1)
        return cls(thumbnails, grains, records["sums"][rows], records["shape"][rows].min(axis=1))

    @classmethod
    def among(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(*(arrays[field.name] for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.thumbnails)

    def grain(self, rows: np.ndarray) -> np.ndarray:
        bits = np.unpackbits(self.grains[rows], axis=-1).view(np.int8)
        return bits[:, 0] - bits[:, 1]

    def restored(self, row: int) -> np.ndarray:
        """Return about what the larger thumbnail was: the small one, with the grain at its local strength."""
        small = self.thumbnails[row].astype(np.float32)
        large = cv2.resize(small, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
        strength = _both_ways(_COARSE, np.abs(large - _both_ways(_COARSE, large)))
        return (large + strength * self.grain(np.array([row]))[0]).astype(np.float16)


def copies(fingerprints: Fingerprints, among: Fingerprints | None = None) -> np.ndarray:
    """Return (pairs, 2) numbers of images and of their copies ``among`` others, or else among themselves."""
    others = fingerprints if among is None else among
    pairs = _candidates(fingerprints, others)
    if among is None:
        pairs = np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]], axis=1), axis=0)
    if not len(pairs):
        return pairs
    reference = _reference_sample(others)
    verdicts = [_are_copies(fingerprints, others, pairs[part], reference) for part in _chunks(len(pairs))]
    return pairs[np.concatenate(verdicts)]


def _chunks(count: int) -> Iterator[slice]:
    return (slice(start, start + _CHUNK) for start in range(0, count, _CHUNK))


def _both_ways(matrix: np.ndarray, images: np.ndarray) -> np.ndarray:
    return matrix @ images.astype(np.float32, copy=False) @ matrix.T


def _unit(images: np.ndarray) -> np.ndarray:
    """Return each image as a row of zero mean and unit length; a flat one is zeros."""
    rows = images.reshape(len(images), images.shape[1] * images.shape[2]).astype(np.float32)
    rows -= rows.mean(axis=1, keepdims=True)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-3)


def _correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (_unit(first) * _unit(second)).sum(axis=1)


def _views(images: np.ndarray) -> np.ndarray:
    """Return the eight flips and quarter turns, along a new first axis."""
    sides = (images, images[:, ::-1])
    return np.stack([np.rot90(side, turns, (1, 2)) for side in sides for turns in range(4)])


def _coarse_spectra(fingerprints: Fingerprints) -> np.ndarray:
    """Return coarse spectra that no flip or turn changes: those only change signs and swap the axes."""
    down, across = np.triu_indices(8, 1)
    found = []
    for part in _chunks(len(fingerprints)):
        spectra = np.abs(_both_ways(_COSINES[:8], fingerprints.thumbnails[part]))
        above, below = spectra[:, down, across], spectra[:, across, down]
        diagonal = np.diagonal(spectra, axis1=1, axis2=2).copy()
        # The mean is dropped for a small constant, which gives even a flat image a direction.
        diagonal[:, 0] = 1
        spectrum = np.hstack([np.maximum(above, below), np.minimum(above, below), diagonal])
        found.append(spectrum / np.linalg.norm(spectrum, axis=1, keepdims=True))
    return np.vstack(found)


def _candidates(fingerprints: Fingerprints, others: Fingerprints) -> np.ndarray:
    """Return each image with the few others whose coarse spectra are nearest to its own."""
    if not len(fingerprints) or not len(others):
        return np.empty((0, 2), np.intp)
    own = _coarse_spectra(fingerprints)
    theirs = own if others is fingerprints else _coarse_spectra(others)
    pairs, least = [], 1 - _SPECTRUM_RADIUS**2 / 2
    for part in _chunks(len(own)):
        for row, cosines in enumerate(own[part] @ theirs.T, part.start):
            near = np.flatnonzero(cosines >= least)
            if len(near) > _CANDIDATES:
                near = near[np.argpartition(cosines[near], -_CANDIDATES)[-_CANDIDATES:]]
            pairs += [(row, other) for other in near.tolist()]
    return np.array(pairs, np.intp).reshape(-1, 2)


def _reference_sample(fingerprints: Fingerprints) -> np.ndarray:
    """Return some of the distinct images, as unit rows."""
    distinct = np.unique(fingerprints.sums, axis=0, return_index=True)[1]
    chosen = distinct[:: -(-len(distinct) // _REFERENCE_SIZE)]
    return _unit(_both_ways(_SMOOTH, fingerprints.thumbnails[chosen]))


def _neighbour_distances(images: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return how far each smoothed image is from its look-alikes, passing over the few that may be copies."""
    if len(reference) < 5:
        return np.ones(len(images))
    cosines = np.max([_unit(view) @ reference.T for view in _views(images)], axis=0)
    rank = min(_NEIGHBOUR_RANK, len(reference) * 3 // 4)
    return np.sqrt(np.maximum(2 + 2 * np.partition(-cosines, rank, axis=1)[:, rank], 0))


def _whitened(images: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Return spectra in which all frequencies count alike, up to those that images of ``sides`` can hold."""
    held = np.arange(len(_COSINES)) < np.maximum(sides / 2, 16)[:, None]
    spectra = _both_ways(_COSINES, images) * (held[:, :, None] & held[:, None, :])
    return spectra / np.sqrt(spectra * spectra + 0.5)


def _are_copies(
    fingerprints: Fingerprints, others: Fingerprints, pairs: np.ndarray, reference: np.ndarray
) -> np.ndarray:
    own, other = pairs.T
    first, turned = fingerprints.thumbnails[own].astype(np.float32), _views(others.thumbnails[other])
    view = np.einsum("vpij,pij->vp", turned, first, dtype=np.float64).argmax(axis=0)
    second = turned[view, np.arange(len(pairs))]
    same_sums = np.isclose(fingerprints.sums[own], others.sums[other], rtol=1e-12, atol=0).all(axis=1)
    found = same_sums & (np.abs(first - second).max(axis=(1, 2)) <= 2)

    smooth = _both_ways(_SMOOTH, first)
    residual = _unit(smooth) - _unit(_both_ways(_SMOOTH, second))
    distance, peak = np.linalg.norm(residual, axis=1), np.abs(residual).max(axis=1) * SIDE
    close = np.flatnonzero(~found & (distance <= _FURTHEST))
    grain = fingerprints.grain(own[close])
    their_grain = _views(others.grain(other[close]))[view[close], np.arange(len(close))]
    sides = np.minimum(fingerprints.sides[own[close]], others.sides[other[close]])
    spectrum = _correlations(_whitened(first[close], sides), _whitened(second[close], sides))
    agreeing = (_correlations(grain, their_grain) >= _SAME_GRAIN) & (spectrum >= _SAME_SPECTRUM)

    # A drawing without grain agrees with its look-alikes, and a difference in one place may be the lesion.
    grainy = np.maximum(np.abs(grain).mean(axis=(1, 2)), np.abs(their_grain).mean(axis=(1, 2))) >= 0.5
    ordinary = grainy & (peak[close] <= 7.5 * distance[close])
    generous = np.select([sides < _TINY, spectrum >= 0.9], [0.12, 0.3], 0.2)
    shares = np.where(ordinary, generous, 0.05 * (peak[close] <= 0.3))[agreeing]
    rest = close[agreeing]
    found[rest] = distance[rest] <= shares * _neighbour_distances(smooth[rest], reference)
    return found
