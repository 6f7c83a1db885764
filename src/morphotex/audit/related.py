"""Find views of one subject: turned, cropped, shifted, mirrored, photographed again, or the next slice.

Thumbnails name the suspects. These are laid over each other, the likeliest first, until the failures show
that no more are related. Only doubtful pairs are read again from their files.
"""

from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from functools import lru_cache

import cv2
import numpy as np

from morphotex.audit.alignment import agreement, refined, rescaling
from morphotex.audit.keypoints import keypoints, local_contrast
from morphotex.audit.matching import neighbours, suspects, transform
from morphotex.extraction.summaries import SIDE
from morphotex.filters.geometry import resized


class _Evidence(IntEnum):
    NONE = 0
    #: Look-alikes now and then agree so well, so such links count only where there are many.
    WEAK = 1
    STRONG = 2


#: For each scale of a thumbnail's detail, the correlation and standard errors of weak and of strong evidence.
_BARS = {1.0: ((0.4, 6), (0.55, 10)), 1.7: ((0.55, 6), (0.72, 8))}
#: A pair that reaches the first is read again, and is related if it reaches the second at twice the size.
_DOUBTFUL, _CONFIRMED = (0.24, 4), (0.28, 13)
_HOPELESS = 0.1
#: So many failures end a search, and one more for every 25 images. Each link earns `_EARNED` more.
_PATIENCE, _EARNED = 20, 4
#: An image that has failed so often merely looks like many.
_TRIES = 3
_CONTROLS = 5
#: In a picture of a shorter side, an outline is all the detail that there is.
_TINY = 22
_SHORTEST, _LONGEST = 12, 3 * SIDE


class Pictures:
    """Square grey thumbnails, the shapes of their images, and any means to ``read`` one again."""

    def __init__(
        self,
        thumbnails: Sequence[np.ndarray] | np.ndarray,
        shapes: np.ndarray,
        read: Callable[[int], np.ndarray] | None = None,
    ) -> None:
        self._thumbnails, self._shapes, self._read = thumbnails, shapes, read
        self._keypoints = [keypoints(self._small(number)) for number in range(len(shapes))]
        self._large = lru_cache(64)(self._reread)
        self._common = lru_cache(None)(self._common_detail)

    def links(self, appearances: np.ndarray) -> dict[tuple[int, int], bool]:
        """Return enough pairs of related images to join each set, and whether the evidence is strong."""
        from scipy.cluster.hierarchy import DisjointSet

        sets, found = DisjointSet(range(len(self._shapes))), dict[tuple[int, int], _Evidence]()

        def search(pairs: np.ndarray, *, in_place: bool = False) -> None:
            for pair, evidence in self._related(pairs, sets.connected, in_place=in_place):
                sets.merge(*pair)
                found[pair] = evidence

        search(suspects(self._keypoints))
        # The next slice of a fine texture keeps its place, but few of its keypoints.
        search(neighbours(np.array([_layout(each) for each in self._thumbnails]), 2), in_place=True)
        if found:  # A second photograph may share few keypoints too.
            search(neighbours(10 * appearances, 8))
        # Look-alikes form one long chain, where views form many small sets.
        chained = max(map(len, sets.subsets())) > len(self._shapes) / 3
        strong = {pair: evidence is _Evidence.STRONG for pair, evidence in found.items()}
        return {pair: sure for pair, sure in strong.items() if sure or not chained}

    def views_of_first(self, known: int, copies: int) -> list[int]:
        """Return those of the other images that are related to one of the first ``known``.

        ``copies`` is the number of further images that were found to be altered copies of those.
        """
        found: dict[int, _Evidence] = {}
        for (_, view), evidence in self._related(suspects(self._keypoints, known), lambda _, n: n in found):
            found[view] = evidence
        many = are_many(len(found) + copies, len(self._shapes) - known + copies)
        return sorted(view for view, evidence in found.items() if many or evidence is _Evidence.STRONG)

    def _related(
        self, pairs: np.ndarray, settled: Callable[[int, int], bool], *, in_place: bool = False
    ) -> Iterator[tuple[tuple[int, int], _Evidence]]:
        patience, failures = _PATIENCE + len(self._shapes) // 25, [0] * len(self._shapes)
        for first, second in pairs.tolist():
            if min(failures[first], failures[second]) >= _TRIES or settled(first, second):
                continue
            if evidence := self._evidence(first, second, in_place=in_place):
                patience += _EARNED
                yield (first, second), evidence
                continue
            failures[first] += 1
            failures[second] += 1
            if (patience := patience - 1) < 0:
                return

    def _evidence(self, first: int, second: int, *, in_place: bool) -> _Evidence:
        own, other = self._small(first), self._small(second)
        rough = (
            rescaling(own, other)[:2]
            if in_place
            else transform(*(self._keypoints[n] for n in (first, second)))
        )
        if rough is None:
            return _Evidence.NONE
        laid, weak, doubtful = refined(own, other, rough), False, False
        for scale, (weak_bar, strong_bar) in _BARS.items():
            found = agreement(own, other, laid, scale)
            if found.correlation < _HOPELESS or own.size < (_TINY * scale) ** 2:
                break
            if found.exceeds(*_DOUBTFUL) and _is_unmoved(own, other, laid):
                found = found.beyond(max(self._common(first, scale), self._common(second, scale)))
            if found.exceeds(*strong_bar):
                return _Evidence.STRONG
            weak |= found.exceeds(*weak_bar)
            doubtful |= scale == 1 and found.exceeds(*_DOUBTFUL)
        if doubtful and self._read:
            large, their_large = self._large(first), self._large(second)
            laid = rescaling(other, their_large)[:2] @ np.vstack([laid, (0, 0, 1)]) @ rescaling(large, own)
            laid = refined(large, their_large, laid.astype(np.float32))
            if agreement(large, their_large, laid).exceeds(*_CONFIRMED):
                return _Evidence.STRONG
        return _Evidence(weak)

    def _common_detail(self, number: int, scale: float) -> float:
        """Return how well an image agrees with most others as they lie: by captions, dust or a backdrop."""
        own, others = self._small(number), np.delete(np.arange(len(self._shapes)), number)
        controls = map(self._small, others[:: -(-len(others) // _CONTROLS)])
        found = [agreement(own, other, rescaling(own, other)[:2], scale).correlation for other in controls]
        return max(0.0, sorted(found)[(len(found) - 1) // 2]) if len(found) > 2 else 0.0

    def _small(self, number: int) -> np.ndarray:
        return _fitted(self._thumbnails[number], self._shapes[number], SIDE)

    def _reread(self, number: int) -> np.ndarray:
        assert self._read
        large = _fitted(self._read(number), self._shapes[number], 2 * SIDE)
        return cv2.normalize(large, large, 0, 255, cv2.NORM_MINMAX)


def are_many(links: int, images: int) -> bool:
    """Tell whether chance cannot explain so many links, so that the weak among them count."""
    return links >= max(5, images / 5)


def _fitted(grey: np.ndarray, shape: np.ndarray, side: int) -> np.ndarray:
    """Resize to the proportions of ``shape`` and the area of a square of ``side``, or its own if less."""
    size = shape * min(1, side / np.sqrt(shape.prod(dtype=float)))
    return resized(grey.astype(np.float32), *size.round().clip(_SHORTEST, _LONGEST).astype(int).tolist())


def _layout(thumbnail: np.ndarray) -> np.ndarray:
    """Return where the detail of a thumbnail is bright and dark, coarsely, as a vector of length 500."""
    detail = resized(local_contrast(resized(thumbnail.astype(np.float32), 32, 32)), 16, 16).ravel()
    return (detail * (500 / (np.linalg.norm(detail) + 1e-6))).clip(-127, 127).astype(np.int8)


def _is_unmoved(first: np.ndarray, second: np.ndarray, laid: np.ndarray) -> bool:
    """Tell whether a transform moves no corner by much more than resizing does."""
    rows, columns = first.shape
    corners = np.array([(0, columns, 0, columns), (0, 0, rows, rows), (1, 1, 1, 1)])
    return bool(np.abs((laid - rescaling(first, second)[:2]) @ corners).max() < 2)
