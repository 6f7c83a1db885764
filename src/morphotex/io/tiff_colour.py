"""TIFF's other colour models to RGB (TIFF 6.0, sections 16, 21 and 23)."""

import struct
from typing import Any

import numpy as np
import PIL.Image

from morphotex.errors import ImageError
from morphotex.io.raster import Raster

_FOUR_INKS = 1


def from_cmyk(page: Any, samples: np.ndarray) -> np.ndarray:
    """Return RGB at the file's own depth, with any alpha last."""
    if page.tags.valueof("InkSet", _FOUR_INKS) != _FOUR_INKS or samples.ndim == 2:
        raise ImageError("The TIFF's inks are not cyan, magenta, yellow and black. Export it as grey or RGB.")
    _require_whole_bytes(page)
    white = np.iinfo(samples.dtype).max
    paper = (white - samples[..., 3]).astype(f"u{2 * samples.itemsize}")
    for ink in np.moveaxis(samples[..., :3], -1, 0):
        ink[:] = (white - ink) * paper // white
    return np.delete(samples, 3, axis=2)


def from_lab(page: Any, samples: np.ndarray, *, is_signed: bool) -> np.ndarray:
    """Return 8-bit sRGB, with any alpha last. libtiff would leave white yellowish."""
    _require_whole_bytes(page)
    samples = (samples >> page.bitspersample - 8).astype(np.uint8, copy=False)
    if not is_signed:
        samples[..., 1:3] ^= 128
    # Strips keep Pillow's copies small.
    for top in range(0, len(samples), step := max(2**22 // samples.shape[1], 1)):
        strip = samples[top : top + step, :, :3]
        strip[:] = PIL.Image.frombytes("LAB", strip.shape[1::-1], strip.tobytes()).convert("RGB")
    return samples


def _require_whole_bytes(page: Any) -> None:
    if page.bitspersample not in (8, 16) or page.dtype.kind != "u":
        raise ImageError("CMYK and Lab are read at 8 or 16 bits, unsigned. Export the TIFF as RGB.")


def from_ycbcr(page: Any, data: bytes, orientation: int) -> np.ndarray:
    """Return RGB through libtiff, which knows subsampling, luma coefficients and reference levels."""
    from imagecodecs import tiff_decode

    # libtiff would fill in what is missing.
    if max(np.add(page.dataoffsets, page.databytecounts)) > len(data):
        raise EOFError("its pixels end early")
    # It is pointed at the page through the file's header.
    pointer = struct.pack(page.parent.tiff.offsetformat, page.offset)
    rgba = tiff_decode(data[: len(pointer)] + pointer + data[2 * len(pointer) :], asrgb=True)
    # It mirrors as the orientation says but never transposes, so that is undone.
    return Raster(rgba[..., :3]).upright((orientation - 1) % 4 + 1).values
