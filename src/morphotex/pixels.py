"""The form in which per-image stages see an image.

An **image** is a C-contiguous, writable array, (rows, columns) or (rows, columns, 3) in RGB order. It is
``uint8``, or ``float32`` on the same 0..255 scale. A **mask** is a ``uint8`` array of `Region` codes with
the image's rows and columns.
"""

from enum import IntEnum
from math import ceil, floor, log2

import cv2
import numpy as np
from numpy.typing import ArrayLike

from morphotex.errors import ImageError, StackError

#: The values that become 0 and 255.
Scaling = tuple[float, float]
#: (top, left, bottom, right) in pixels of the upright image; bottom and right are exclusive.
Box = tuple[float, float, float, float]


class Region(IntEnum):
    """What a mask's pixel belongs to. A mask of one kind of object calls it `OBJECT`."""

    BACKGROUND = 0
    OBJECT = 1
    CYTOPLASM = 1
    NUCLEUS = 2
    DEBRIS = 3
    #: Neither object nor ground: no stage learns from it, and no score counts it.
    IGNORE = 4


def foreground(mask: np.ndarray) -> np.ndarray:
    """Return where a mask shows the object or the whole cell."""
    # NumPy would widen the mask to 64 bits to compare it with a member of the enumeration.
    return (mask == Region.OBJECT.value) | (mask == Region.NUCLEUS.value)


def looked_up(table: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Return ``table[indices]``. ``take`` would first widen all the indices to 64 bits."""
    if indices.dtype != np.uint8 or table.dtype != np.uint8 or table.ndim > 1:
        return table[indices]
    return cv2.LUT(indices, np.concatenate([table, table[-1:].repeat(256)])[:256]).reshape(indices.shape)


def as_image(array: ArrayLike) -> np.ndarray:
    """Bring a caller's array into the standard form.

    Floats that all lie in 0..1 follow scikit-image's convention and are stretched to 0..255; 16-bit
    values are divided by 256, which is exact and so keeps ties. Other ranges are brought inside 0..255.
    Alpha is composited on white.
    """
    image = checked_pixels(array)
    if image.dtype != np.uint8:
        image = to_byte_scale(image, _scaling(image))
    if image.ndim == 3 and image.shape[2] != 3:
        image = on_white(image)
    return np.require(image, requirements=["C", "W"])


def checked_pixels(array: ArrayLike) -> np.ndarray:
    """Return finite grey or colour pixels, with any alpha last, and refuse other arrays."""
    image = np.asarray(array)
    if image.ndim == 3 and image.shape[2] == 1:
        image = image[..., 0]
    shaped = image.ndim == 2 or (image.ndim == 3 and image.shape[2] in (2, 3, 4))
    if not shaped or image.size == 0 or image.dtype.kind not in "buif":
        raise ImageError(
            f"An array of shape {image.shape} and type {image.dtype} is not an image. "
            "Give numbers as (rows, columns) or (rows, columns, channels)."
        )
    if image.dtype.kind == "f" and not np.isfinite(image).all():
        raise ImageError("The image holds NaN or infinite values. Replace them with numbers.")
    if image.shape[2:] in ((2,), (4,)) and image.itemsize > 1:
        require_alpha(image[..., -1])
    return image.astype(np.uint8) * np.uint8(255) if image.dtype == np.bool_ else image


def require_alpha(channel: np.ndarray) -> None:
    """Refuse a last channel that holds a measurement, such as a dye. Alpha is uniform, or mostly opaque."""
    shown = np.count_nonzero(channel)
    opaque = np.count_nonzero(channel == solid_alpha(channel))
    if 2 * opaque <= shown and not (shown and channel.min() == channel.max()):
        raise StackError(
            "The image's last channel holds measurements and not transparency, where grey or RGB is needed. "
            "Export one channel, or three as RGB."
        )


def solid_alpha(alpha: np.ndarray) -> float:
    """Return the alpha of an opaque pixel. Deep types also carry 8- and 12-bit data."""
    scales, top = (1,) * (alpha.dtype.kind == "f") + (255, 4095, 65535), alpha.max()
    return next((scale for scale in scales if top <= scale), top)


def _scaling(image: np.ndarray) -> Scaling:
    low, high = float(image.min()), float(image.max())
    if image.dtype == np.uint16 or (image.dtype.kind != "f" and low >= 0 and 255 < high < 2**16):
        return 0, 255 * 256
    if low > -1 and high < 256:
        return 0, 1 if image.dtype.kind == "f" and low >= 0 and high <= 1 else 255
    # A whole shift and a power of two keep ties.
    low = floor(low)
    return low, low + 255 * 2 ** ceil(log2(max(high - low, 255) / 255))


def to_byte_scale(pixels: np.ndarray, scaling: Scaling) -> np.ndarray:
    """Map ``scaling`` linearly onto 0..255, as ``float32``."""
    low, high = scaling
    image = np.subtract(pixels, low, dtype=np.result_type(pixels.dtype, np.float32))
    image /= (high - low) / 255
    return image.astype(np.float32, copy=False)


def on_white(image: np.ndarray) -> np.ndarray:
    """Composite an image whose last channel is alpha, on the 0..255 scale, on white."""
    flat = np.empty_like(image[..., :-1], np.uint8 if image.dtype == np.uint8 else np.float32, order="C")
    # Strips keep the floats small.
    for top in range(0, len(image), step := max(2**18 // image.shape[1], 1)):
        strip = image[top : top + step]
        opacity = strip[..., -1:].astype(np.float32) / 255
        mixed = strip[..., :-1] * opacity + 255 * (1 - opacity)
        flat[top : top + step] = to_bytes(mixed) if image.dtype == np.uint8 else mixed
    return flat[..., 0] if flat.shape[2] == 1 else flat


def to_grey(image: np.ndarray) -> np.ndarray:
    """Return 0.299 R + 0.587 G + 0.114 B, in the image's own type."""
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def to_rgb(image: np.ndarray) -> np.ndarray:
    """Return three channels, in the image's own type."""
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)


def to_bytes(image: np.ndarray) -> np.ndarray:
    """Round to ``uint8``, for routines that take nothing else."""
    if image.dtype == np.uint8:
        return image
    rounded = np.rint(image)
    return np.clip(rounded, 0, 255, out=rounded).astype(np.uint8)


def require_size(image: np.ndarray, side: int, needed_by: str) -> None:
    """Refuse an image with fewer than ``side`` rows or columns."""
    rows, columns = image.shape[:2]
    if min(rows, columns) < side:
        raise ImageError(
            f"The image is {columns} x {rows} pixels, but {needed_by} needs at least {side} x {side}. "
            "Leave it out, or enlarge it with preprocess=resize."
        )
