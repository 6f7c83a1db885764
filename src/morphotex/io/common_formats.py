"""PNG, JPEG, BMP, GIF, WebP and Netpbm.

Pillow reads the headers, and palette indices, which OpenCV does not give. OpenCV decodes the rest, but for
JPEG, whose damage it would pass over.
"""

import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from io import BytesIO
from typing import Any

import cv2
import numpy as np
from PIL import (
    BmpImagePlugin,
    GifImagePlugin,
    JpegImagePlugin,
    PngImagePlugin,
    PpmImagePlugin,
    WebPImagePlugin,
)
from PIL.ExifTags import Base
from PIL.Image import DecompressionBombError, Exif
from PIL.ImageFile import ImageFile

from morphotex.errors import ImageError
from morphotex.io import jpeg
from morphotex.io.limits import require_one_plane
from morphotex.io.raster import Header, Raster, covering
from morphotex.pixels import looked_up

FORMATS = "PNG, JPEG, TIFF, BMP, GIF, PGM, PPM, WebP or DICOM"
DAMAGED = "The file is damaged or cut short. Copy or export it again."
# Pillow's readers are called directly, as `open` would apply its own pixel limit.
_READERS: dict[bytes | tuple[bytes, ...], type] = {
    b"\x89PNG": PngImagePlugin.PngImageFile,
    jpeg.SIGNATURE: JpegImagePlugin.JpegImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
    b"GIF8": GifImagePlugin.GifImageFile,
    b"RIFF": WebPImagePlugin.WebPImageFile,
    (b"P1", b"P2", b"P3", b"P4", b"P5", b"P6"): PpmImagePlugin.PpmImageFile,
}
_PILLOW_ERRORS = (
    OSError,
    SyntaxError,
    ValueError,
    EOFError,
    IndexError,
    struct.error,
    DecompressionBombError,
)
_PNG_DEPTH = 24


def open_file(data: bytes) -> ImageFile:
    """Return Pillow's view of a file's header."""
    for signature, reader in _READERS.items():
        if data.startswith(signature):
            try:
                file = reader(BytesIO(data))
                frames = getattr(file, "n_frames", 1)
            except _PILLOW_ERRORS:
                raise ImageError(_why_unopened(data)) from None
            require_one_plane(file.width, file.height, frames)
            return file
    if data.startswith(b"version https://git-lfs"):
        raise ImageError("The file is a Git LFS pointer, not the image. Fetch the images with: git lfs pull")
    raise ImageError(f"The file is not a {FORMATS} image. Export it as one of these.")


def _why_unopened(data: bytes) -> str:
    with suppress(ValueError):
        if 8 < (bits := jpeg.read_frame(data).precision) <= 16:
            return (
                f"The file is a {bits}-bit JPEG, which is read only inside DICOM. Export it as TIFF or PNG."
            )
    return DAMAGED


def is_shallow(start: bytes) -> bool:
    """Tell by its first bytes that a file has no more than 8 bits a channel."""
    shallow_png = start.startswith(b"\x89PNG") and start[_PNG_DEPTH : _PNG_DEPTH + 1] != b"\x10"
    return shallow_png or start.startswith((jpeg.SIGNATURE, b"BM", b"GIF8", b"RIFF"))


def read_header(data: bytes) -> Header:
    file = open_file(data)
    channels = 4 if file.has_transparency_data else 3 if file.mode == "P" else len(file.getbands())
    depth = 2 if (_white(file, data) or 0) > 255 else 1
    is_baseline = file.format == "JPEG" and file.mode != "CMYK" and not file.info.get("progressive")
    copies = 2 if is_baseline else 5 if file.mode == "P" or depth > 1 or channels == 1 else 3
    nbytes = file.height * file.width * channels * depth
    return Header(file.height, file.width, nbytes, _orientation(file, data), depth, copies)


def read(data: bytes) -> Raster:
    """Return the file's one picture, upright."""
    file = open_file(data)
    raster = _indexed(file) if file.mode == "P" or file.format == "GIF" else _direct(file, data)
    return raster.upright(_orientation(file, data))


def _orientation(file: ImageFile, data: bytes) -> int:
    exif, block = Exif(), file.info.get("exif")
    with suppress(*_PILLOW_ERRORS):  # Viewers, too, pass over EXIF that they cannot read.
        if block is None and file.format == "PNG":
            block = _late_exif(data)
        if block:
            exif.load(block)
            return int(orientation) if (orientation := exif.get(Base.Orientation, 1)) in range(1, 9) else 1
    return 1


def _late_exif(png: bytes) -> bytes:
    """Find EXIF that follows the pixels, for which Pillow would decode them."""
    return next((png[start + 8 : end - 4] for kind, start, end in _chunks(png) if kind == b"eXIf"), b"")


def _chunks(png: bytes) -> Iterator[tuple[bytes, int, int]]:
    """Yield each chunk's kind, and where it starts and ends."""
    start, kind = 8, b""
    while kind != b"IEND" and start + 8 <= len(png):
        length, kind = struct.unpack_from(">I4s", png, start)
        yield kind, start, (start := start + length + 12)


def _without_text(png: bytes) -> bytes | bytearray:
    """OpenCV would inflate and keep all the text, which can be a thousand times the file's size."""
    kept, position = bytearray(), 0
    for kind, start, end in _chunks(png):
        if kind in (b"zTXt", b"iTXt"):
            kept += png[position:start]
            position = end
    return kept + png[position:] if position else png


def _white(file: ImageFile, data: bytes) -> int | None:
    if file.mode == "1":
        return 1
    if file.format == "PNG":
        return 2 ** data[_PNG_DEPTH] - 1
    if file.format == "PPM":
        # Pillow passes the maxval on only to its own slow decoders, which it spares 255 and 65535.
        arguments: Any = file.tile[0].args
        return arguments[-1] if file.tile[0].codec_name != "raw" else 65535 if file.mode == "I" else 255
    return None


def _direct(file: ImageFile, data: bytes) -> Raster:
    if file.format == "JPEG":
        values = jpeg.decode_strictly(data, grey=file.mode == "L")
        if values is not None and file.mode != "CMYK":
            return Raster(values)
    if file.has_transparency_data:
        flags = cv2.IMREAD_UNCHANGED
    else:
        colours = cv2.IMREAD_ANYCOLOR if len(file.getbands()) == 1 else cv2.IMREAD_COLOR_RGB
        flags = colours | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    try:
        values = cv2.imdecode(
            np.frombuffer(_without_text(data) if file.format == "PNG" else data, np.uint8), flags
        )
    except cv2.error:
        values = None
    if values is None:
        raise ImageError(DAMAGED)
    if values.ndim == 3 and flags == cv2.IMREAD_UNCHANGED:
        values = cv2.cvtColor(values, cv2.COLOR_BGR2RGB if values.shape[2] == 3 else cv2.COLOR_BGRA2RGBA)
    white = _white(file, data)
    if white and white < 255 and not data.startswith((b"P5", b"P6")):
        # OpenCV has stretched these to 0..255, rounding down.
        values = looked_up((-(-np.arange(256) * white // 255)).astype(np.uint8), values)
    return Raster(values, white=white)


def _indexed(file: ImageFile) -> Raster:
    try:
        values = np.array(file)
    except _PILLOW_ERRORS:
        raise ImageError(DAMAGED) from None
    mode = "RGBA" if file.has_transparency_data else "RGB"
    # A strip of every index lets Pillow say what each looks like, with its transparency.
    strip = file.crop((0, 0, count := len(file.getpalette() or range(768)) // 3, 1))
    strip.putdata(range(count))
    palette = covering(np.array(strip.convert(mode))[0], values)
    if file.format == "BMP" and not np.ptp(palette, axis=1).any():  # BMP has no other way to hold grey.
        return Raster(values, palette, to_pixels=partial(looked_up, palette[:, 0]))
    return Raster(values, palette)
