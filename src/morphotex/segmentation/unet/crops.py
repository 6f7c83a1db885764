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
_SIDE = 80
_ON_OBJECTS = 0.5
_JITTER = 1


def windows(field: Field, pixels: int, random: np.random.Generator) -> Iterator[Field]:
    """Yield a field, or parts of about so many ``pixels`` in all, with ids from 1 and -1 for ignored."""
    image, labels = field
    parts = [(slice(None), slice(None))]
    if labels.size > pixels:
        parts = list(product(_spans(labels.shape[0]), _spans(labels.shape[1])))
        filled = np.array([np.mean(labels[part] > 0) + 0.01 * np.mean(labels[part] >= 0) for part in parts])
        # Fuller parts are likelier to be kept, and the fullest always is.
        merit = (filled + filled.mean() * (filled > 0)) * random.random(len(parts))
        merit[filled.argmax()] = np.inf
        parts = [
            parts[index]
            for index in np.argsort(-merit, kind="stable")[: len(parts) * pixels // labels.size or 1]
        ]
    for part in parts:
        ids = np.union1d(labels[part].clip(-1), [-1, 0])
        yield image[part], (np.searchsorted(ids, labels[part].clip(-1)) - 1).astype(np.int32)


def _spans(length: int) -> list[slice]:
    count = -(-length // WINDOW_SIDE)
    return [slice(length * index // count, length * (index + 1) // count) for index in range(count)]


class Crops:
    """Draws from `windows` on the common scale of intensity, enlarged ``zoom`` times."""

    def __init__(self, fields: Sequence[Field], zoom: float, random: np.random.Generator) -> None:
        self._fields, self._zoom, self._random = fields, zoom, random
        self._objects = [
            (index, divmod(centre, labels.shape[1]))
            for index, (_, labels) in enumerate(fields)
            for centre in centres(labels)[1:]
        ]
        known = np.array([np.count_nonzero(labels >= 0) for _, labels in fields])
        self._shares = known / known.sum()

    def draw(self) -> Field:
        """Return one input for the network, and its labels; what lies beyond the field is ignored."""
        (image, labels), centre = self._place()
        turn, size = self._turn(centre), (_SIDE, _SIDE)
        linear, nearest = (method | cv2.WARP_INVERSE_MAP for method in (cv2.INTER_LINEAR, cv2.INTER_NEAREST))
        crop = np.atleast_3d(cv2.warpAffine(image, turn, size, flags=linear, borderMode=cv2.BORDER_REFLECT))
        return compressed(self._recoloured(crop)), cv2.warpAffine(
            labels, turn, size, flags=nearest, borderValue=-1
        )

    def _place(self) -> tuple[Field, np.ndarray]:
        """Choose a field and a (row, column): near an object, so that sparse ones are seen, or anywhere."""
        random, side = self._random, _SIDE / self._zoom
        if self._objects and random.random() < _ON_OBJECTS:
            index, near = self._objects[random.integers(len(self._objects))]
            centre = near + random.uniform(-0.4, 0.4, 2) * side
        else:
            index = int(random.choice(len(self._fields), p=self._shares))
            centre = random.random(2) * self._fields[index][1].shape
        last = np.array(self._fields[index][1].shape) - 1
        margin = np.minimum(side, last) / 2
        return self._fields[index], centre.clip(margin, last - margin)

    def _turn(self, centre: np.ndarray) -> np.ndarray:
        """Return the affine map from a crop's (column, row) to the field's."""
        random = self._random
        angle, mirror = random.uniform(0, 2 * np.pi), [1, random.choice([-1, 1])]
        stretch = np.exp(random.uniform(-0.2, 0.2) + random.uniform(-0.1, 0.1, 2)) / self._zoom
        linear = (
            np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * stretch * mirror
        )
        return np.column_stack([linear, centre[::-1] - linear.sum(axis=1) * (_SIDE - 1) / 2])

    def _recoloured(self, crop: np.ndarray) -> np.ndarray:
        random, channels = self._random, crop.shape[2]
        mixture = np.exp(_JITTER * random.uniform(-0.3, 0.3)) * (
            np.eye(channels) + _JITTER * random.normal(0, 0.05, (channels, channels))
        )
        offset = np.full(channels, _JITTER * random.normal(0, 0.03))
        return np.atleast_3d(cv2.transform(crop, np.column_stack([mixture, offset])))
