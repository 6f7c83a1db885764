"""A volume as one picture: its axial, coronal and sagittal planes through the object, side by side."""

from math import ceil
from typing import NamedTuple

import cv2
import numpy as np

from morphotex.image import Image, LabelMap

KEY = "From left to right: the axial, coronal and sagittal planes, with any mask outlined in green."
#: The field of view, as a multiple of the object's longest side.
_FIELD = 1.5
_LEAST_SIDE, _MOST_SIDE = 32, 256


def bounds(mask: np.ndarray) -> tuple[slice, ...] | None:
    """Return the bounding box of a volume's mask, or ``None`` if it is empty."""
    if not len(slices := np.flatnonzero(mask.reshape(len(mask), -1).max(axis=1))):
        return None
    shadow = mask[slices[0] : slices[-1] + 1].max(axis=0)
    rows, columns = np.flatnonzero(shadow.max(axis=1)), np.flatnonzero(shadow.max(axis=0))
    return tuple(slice(int(held[0]), int(held[-1]) + 1) for held in (slices, rows, columns))


class Planes(NamedTuple):
    """Three square views, oriented as radiologists read them.

    Attributes
    ----------
    through : tuple of int
        The voxel at which they cross.
    places : tuple of ndarray
        For each axis of the volume, the voxel coordinates that the views' pixels have along it.
    pixel_size : float
        In the units of the volume's spacing.
    """

    through: tuple[int, ...]
    places: tuple[np.ndarray, ...]
    pixel_size: float

    @classmethod
    def of(cls, image: Image, mask: LabelMap | None, pixel_size: float | None = None) -> "Planes":
        """Frame the object, or else the whole volume. A large one gets larger pixels than ``pixel_size``."""
        shape, spacing = image.array.shape[:3], np.array(image.spacing or (1, 1, 1))
        box = bounds(mask.array) if mask else None
        through = _deepest(mask.array, box) if mask and box else tuple(side // 2 for side in shape)
        starts, stops = np.array(
            [(span.start, span.stop) for span in box] if box else [(0, s) for s in shape]
        ).T
        field = float(((stops - starts) * spacing).max()) * (_FIELD if box else 1)
        pixel_size = max(pixel_size or float(spacing.min()), field / _MOST_SIDE)
        side = max(ceil(round(field / pixel_size, 3)), _LEAST_SIDE)
        offsets = (np.arange(side) - (side - 1) / 2) * pixel_size
        places = (starts + stops - 1)[:, None] / 2 + offsets / spacing[:, None]
        return cls(through, tuple(places.astype(np.float32)), pixel_size)

    def show(self, image: Image) -> Image:
        """Return the picture in the volume's units. Past the volume's edge, it repeats that edge."""
        channels = [self.cut(channel) for channel in np.moveaxis(image.with_channel_axis(), -1, 0)]
        array = np.stack(channels, axis=-1) if "C" in image.axes else channels[0]
        return image.flat(array, self.pixel_size if image.spacing else None)

    def for_reading(self, picture: np.ndarray, image: Image) -> np.ndarray:
        """Blank what `show` repeated, which would pass for anatomy, and draw a line between the views."""
        inside = self.cut(np.broadcast_to(np.uint8(1), image.shape), cv2.BORDER_CONSTANT) >= 0.5
        shown = picture.copy()
        shown[~inside], shown[:, len(shown) :: len(shown)] = 0, 255
        return shown

    def outline(self, mask: LabelMap) -> LabelMap:
        return LabelMap((self.cut(mask.array, cv2.BORDER_CONSTANT) >= 0.5).view(np.uint8), mask.names)

    def cut(self, volume: np.ndarray, border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
        """Return the three views of any array on the volume's grid, as ``float32``."""
        z, y, x = self.places
        views = (
            cv2.remap(
                volume[(slice(None),) * axis + (at,)].astype(np.float32),
                *np.meshgrid(across, down),
                cv2.INTER_LINEAR,
                borderMode=border,
            )
            for axis, (at, down, across) in enumerate(
                zip(self.through, (y, z[::-1], z[::-1]), (x, x, y), strict=True)
            )
        )
        return np.hstack([*views])


def _deepest(mask: np.ndarray, box: tuple[slice, ...]) -> tuple[int, ...]:
    """Return a voxel of the object on its largest slice. The centroid may lie between two objects."""
    inside = mask[box]
    z = int(np.count_nonzero(inside, axis=(1, 2)).argmax())
    depth = cv2.distanceTransform(np.pad(inside[z], 1), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[1:-1, 1:-1]
    found = (z, *np.unravel_index(depth.argmax(), depth.shape))
    return tuple(int(span.start + at) for span, at in zip(box, found, strict=True))
