"""Random crops of the training fields: turned, mirrored, stretched and recoloured."""

from collections.abc import Iterator, Sequence
from itertools import product

import cv2
import numpy as np

from morphotex.segmentation.unet.flows import centres
from morphotex.segmentation.unet.intensity import compressed

#: An image and its labels: 0 is the ground, a positive id an object, and a negative one ignored.
Field = tuple[np.ndarray, np.ndarray]

WINDOW_SIDE = 256
_SIDE = 64
#: OpenCV warps no longer image.
_LONGEST = 32766
#: The share of the crops that are placed at an object, and of those that are blurred, or made noisy.
_ON_OBJECTS = 0.7
_DEGRADED = 0.15
#: An object is small under this share of the median area.
_SMALL = 0.5
_MOST_WEIGHT = 5


def windows(field: Field, pixels: int, random: np.random.Generator) -> Iterator[Field]:
    """Yield a field, or parts of about so many ``pixels`` in all, with ids from 1 and -1 for ignored."""
    image, labels = field
    parts = [(slice(None), slice(None))]
    if labels.size > pixels or max(labels.shape) > _LONGEST:
        grid = list(product(_spans(labels.shape[0]), _spans(labels.shape[1])))
        count = max(len(grid) * pixels // labels.size, 1)
        # Up to three quarters are chosen for holding an object, and the rest by chance.
        shuffled = [grid[index] for index in random.permutation(len(grid))]
        parts = [part for part in shuffled if labels[part].max() > 0][: count - count // 4]
        parts += [part for part in shuffled if part not in parts][: count - len(parts)]
    for part in parts:
        ids = np.union1d(labels[part].clip(-1), [-1, 0])
        yield image[part], (np.searchsorted(ids, labels[part].clip(-1)) - 1).astype(np.int32)


def _spans(length: int) -> list[slice]:
    count = -(-length // WINDOW_SIDE)
    return [slice(length * index // count, length * (index + 1) // count) for index in range(count)]


class Crops:
    """Draws from `windows` on the common scale of intensity, enlarged ``zoom`` times.

    Every object counts alike in the scores, so small ones are drawn more often and their pixels weigh more.
    """

    def __init__(self, fields: Sequence[Field], zoom: float, random: np.random.Generator) -> None:
        self._fields, self._zoom, self._random = fields, zoom, random
        areas = [np.bincount(labels.ravel() + 1, minlength=2) for _, labels in fields]
        small = _SMALL * np.median(np.concatenate([each[2:] for each in areas]))
        # By id + 1, so that the ignored pixels and the ground come first.
        self._weights = [
            np.r_[0, 1, np.sqrt(small / each[2:]).clip(1, _MOST_WEIGHT)].astype(np.float32) for each in areas
        ]
        self._objects = [
            (index, divmod(centre, labels.shape[1]))
            for index, (_, labels) in enumerate(fields)
            for centre in centres(labels, np.zeros(labels.shape, np.float32))[1:]
        ]
        self._object_odds = np.concatenate([each[2:] ** 2 for each in self._weights]).cumsum(dtype=float)
        self._field_odds = np.cumsum([each[1:].sum() for each in areas])

    def draw(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return an input for the network, its labels, and its pixels' weights: 0 beyond the field."""
        index, centre = self._place()
        (image, labels), turn, size = self._fields[index], self._turn(centre), (_SIDE, _SIDE)
        linear, nearest = (method | cv2.WARP_INVERSE_MAP for method in (cv2.INTER_LINEAR, cv2.INTER_NEAREST))
        crop = cv2.warpAffine(image, turn, size, flags=linear, borderMode=cv2.BORDER_REFLECT)
        ids = cv2.warpAffine(labels, turn, size, flags=nearest, borderValue=-1)
        return compressed(self._recoloured(np.atleast_3d(crop))), ids, self._weights[index].take(ids + 1)

    def _place(self) -> tuple[int, np.ndarray]:
        """Choose a field and a (row, column): near an object, so that sparse ones are seen, or anywhere."""
        random, side = self._random, _SIDE / self._zoom
        if random.random() < _ON_OBJECTS:
            index, near = self._objects[self._chosen(self._object_odds)]
            centre = near + random.uniform(-0.4, 0.4, 2) * side
        else:
            index = self._chosen(self._field_odds)
            centre = random.random(2) * self._fields[index][1].shape
        last = np.array(self._fields[index][1].shape) - 1
        margin = np.minimum(side, last) / 2
        return index, centre.clip(margin, last - margin)

    def _chosen(self, cumulative_odds: np.ndarray) -> int:
        return int(np.searchsorted(cumulative_odds, self._random.random() * cumulative_odds[-1], "right"))

    def _turn(self, centre: np.ndarray) -> np.ndarray:
        """Return the affine map from a crop's (column, row) to the field's."""
        random = self._random
        angle, mirror = random.uniform(0, 2 * np.pi), [1, random.choice([-1, 1])]
        stretch = np.exp(random.normal(0, 0.25) + random.uniform(-0.1, 0.1, 2)) / self._zoom
        rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        linear = rotation * stretch * mirror
        return np.column_stack([linear, centre[::-1] - linear.sum(axis=1) * (_SIDE - 1) / 2])

    def _recoloured(self, crop: np.ndarray) -> np.ndarray:
        random, channels = self._random, crop.shape[2]
        gain = np.exp(random.uniform(-0.3, 0.3))
        mixture = gain * (np.eye(channels) + random.normal(0, 0.05, (channels, channels)))
        offset = np.full(channels, random.normal(0, 0.03))
        changed = cv2.transform(crop, np.column_stack([mixture, offset]))
        if random.random() < _DEGRADED:
            changed = cv2.GaussianBlur(changed, (0, 0), random.uniform(0.4, 1.5))
        if random.random() < _DEGRADED:
            changed += random.uniform(0, 0.06) * random.standard_normal(changed.shape, np.float32)
        return np.atleast_3d(changed)
