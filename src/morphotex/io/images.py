"""File bytes to upright pixels, at the depth that the instrument saved. Each format has one decoder."""

from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np

from morphotex.errors import ImageError, InputError
from morphotex.executors.local import thread_map
from morphotex.image import Image, opaque
from morphotex.io import common_formats, dicom, tiff
from morphotex.io.raster import TRANSPOSED, Header, Raster
from morphotex.pixels import Scaling
from morphotex.scaling import ValueRange, choose_scaling, out_of_scale

FORMATS = common_formats.FORMATS


def read_file(path: Path) -> bytes:
    """Return an image file's bytes; a file that cannot be opened raises `ImageError`."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise ImageError(f"The file cannot be opened: {error.strerror}.") from None


def _decoder(data: bytes) -> ModuleType:
    if not data:
        raise ImageError("The file is empty. Copy or export it again.")
    # A DICOM file's preamble may make it look like a TIFF.
    return dicom if dicom.is_dicom(data) else tiff if data.startswith(tiff.SIGNATURES) else common_formats


def decode_image(data: bytes) -> Image:
    """Return a file's upright grey or RGB image."""
    raster = decode_stored(data)
    return Image.of(opaque(raster.pixels()), raster.spacing, missing=raster.missing)


def decode_pixels(data: bytes) -> np.ndarray:
    """Return a file's upright pixels in their own type, with any alpha last."""
    return decode_stored(data).pixels()


def decode_stored(data: bytes) -> Raster:
    """Return a file's upright values as they are stored, before any palette, inversion or rescale."""
    values = (raster := _decoder(data).read(data)).values
    if values.shape[2:] not in ((), (2,), (3,), (4,)) or values.ndim < 2 or not values.size:
        raise ImageError(common_formats.DAMAGED)
    return raster


def read_header(data: bytes) -> Header:
    """Return the size and orientation of what `decode_stored` would decode, and decode nothing."""
    return _decoder(data).read_header(data)


def image_size(path: Path) -> tuple[int, int]:
    """Return the rows and columns of a file's upright image."""
    header = read_header(read_file(path))
    return (header.columns, header.rows) if header.orientation in TRANSPOSED else header[:2]


class Storage(NamedTuple):
    """How a file holds its pixels. What its header does not say is ""."""

    format: str
    mode: str = ""
    compression: str = ""


def storage(data: bytes) -> Storage:
    """Return how a file's bytes hold its pixels, whatever its name says."""
    if (decoder := _decoder(data)) is not common_formats:
        return Storage("DICOM" if decoder is dicom else "TIFF")
    file = common_formats.open_file(data)
    steps = getattr(file, "quantization", {}).get(0)
    return Storage(str(file.format), file.mode, f"JPEG steps of {np.mean(steps):.0f}" if steps else "")


def scaling_of(paths: Iterable[Path], workers: int | None = None) -> Scaling | None:
    """Return `choose_scaling` for some files, decoding only those that can be deep and skipping bad ones."""
    paths = list(paths)
    ranges = list(thread_map(_range_if_deep, paths, workers))
    if causes := out_of_scale(ranges):
        first = min(causes)
        more = f" and {len(causes) - 1} more" if len(causes) > 1 else ""
        raise InputError(f"'{paths[first]}'{more} cannot be used. {causes[first]}")
    return choose_scaling(ranges)


def _range_if_deep(path: Path) -> ValueRange | None:
    try:
        with path.open("rb", buffering=0) as file:
            start = file.read(dicom.PREAMBLE)
        if not dicom.is_dicom(start) and common_formats.is_shallow(start):
            return None
        return decode_image(read_file(path)).value_range()
    except (ImageError, OSError):
        return None
