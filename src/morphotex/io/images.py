"""File bytes to upright pixels, at the depth that the instrument saved. Each format has one decoder."""

from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import NamedTuple, SupportsBytes

import numpy as np

from morphotex.errors import ImageError, StackError
from morphotex.image import Image, opaque
from morphotex.io import common_formats, dicom, tiff, tiff_stacks
from morphotex.io.raster import TRANSPOSED, Header, Raster
from morphotex.io.volumes import files as volumes
from morphotex.io.volumes import series, zipped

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
    if dicom.is_dicom(data):
        return dicom
    return (
        tiff if data.startswith(tiff.SIGNATURES) else volumes if volumes.is_volume(data) else common_formats
    )


def decode_image(*files: SupportsBytes, axes: str = "") -> Image:
    """Return the upright picture or the volume in a file, or in all the files of one image.

    ``axes``, such as "ZYX", say what a TIFF's array holds, whatever the file says.
    """
    if zipped.is_zip(first := bytes(files[0])):
        return series.read(zipped.series_in(first)).image()
    if (decoder := _decoder(first)) is dicom and (files[1:] or series.is_stack(first)):
        del first  # The series holds one file at a time.
        return series.read(files).image()
    if decoder is volumes:
        return volumes.read_scan([first, *map(bytes, files[1:])]).image()
    if decoder is tiff and len(axes) > 2 and tiff_stacks.has_samples(first):
        return tiff_stacks.read(first, axes)
    try:
        raster = decode_stored(first)
    except StackError:
        if decoder is not tiff:
            raise
        return tiff_stacks.read(first, axes)
    image = Image.of(opaque(raster.pixels()), raster.spacing, missing=raster.missing)
    return replace(image, modality=raster.modality) if raster.modality else image


def read_image(path: Path, axes: str = "") -> Image:
    """Decode one file, with its voxels if it is only a header."""
    return decode_image(*map(read_file, volumes.with_voxels(path)), axes=axes)


def decode_pixels(data: bytes) -> np.ndarray:
    """Return a file's upright pixels in their own type, with any alpha last."""
    return decode_stored(data).pixels()


def decode_stored(data: bytes) -> Raster:
    """Return a file's upright values as they are stored, before any palette, inversion or rescale."""
    if (decoder := _decoder(data)) is volumes:
        raise ImageError("It is a volume, where a single picture is needed.")
    values = (raster := decoder.read(data)).values
    if values.shape[2:] not in ((), (2,), (3,), (4,)) or values.ndim < 2 or not values.size:
        raise ImageError(common_formats.DAMAGED)
    return raster


def read_header(data: bytes, files: int = 1) -> Header:
    """Return the size and orientation of what `decode_image` would make of so many files, given the first."""
    if zipped.is_zip(data):
        data, files = bytes((members := zipped.series_in(data))[0]), len(members)
    if (decoder := _decoder(data)) is dicom and (files > 1 or series.is_stack(data)):
        return series.read_header(data, files)
    try:
        return decoder.read_header(data)
    except StackError:
        if decoder is not tiff:
            raise
        return tiff_stacks.read_header(data)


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
    if (decoder := _decoder(data)) is volumes:
        return Storage(volumes.format_name(data))
    if decoder is not common_formats:
        return Storage("DICOM" if decoder is dicom else "TIFF")
    file = common_formats.open_file(data)
    steps = getattr(file, "quantization", {}).get(0)
    return Storage(str(file.format), file.mode, f"JPEG steps of {np.mean(steps):.0f}" if steps else "")


def may_have_units(path: Path) -> bool:
    """Say, from its first bytes, whether a file can hold more than a grey or colour picture of 8 bits."""
    try:
        with path.open("rb", buffering=0) as file:
            start = file.read(dicom.PREAMBLE)
    except OSError:
        return False
    return dicom.is_dicom(start) or not common_formats.is_shallow(start)
