"""File bytes to upright pixels, at the depth that the instrument saved. OpenCV decodes the common formats."""

import struct
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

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
from PIL.ImageFile import ImageFile

from morphotex.errors import ImageError
from morphotex.executors.local import thread_map
from morphotex.image import Image, choose_scaling
from morphotex.io import dicom, tiff
from morphotex.io.limits import require_one_plane
from morphotex.io.raster import TRANSPOSED, Raster
from morphotex.pixels import Scaling

FORMATS = "PNG, JPEG, TIFF, BMP, GIF, PGM, PPM, WebP or DICOM"
_DAMAGED = "The file is damaged or cut short. Copy or export it again."
# Pillow reads only the header. Its readers are called directly, as `open` would apply its own pixel limit.
_HEADERS: dict[bytes | tuple[bytes, ...], type] = {
    b"\x89PNG": PngImagePlugin.PngImageFile,
    b"\xff\xd8\xff": JpegImagePlugin.JpegImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
    b"GIF8": GifImagePlugin.GifImageFile,
    b"RIFF": WebPImagePlugin.WebPImageFile,
    (b"P1", b"P2", b"P3", b"P4", b"P5", b"P6"): PpmImagePlugin.PpmImageFile,
}
_ORIENTATION_TAG = 0x0112
_PNG_DEPTH = 24


def read_file(path: Path) -> bytes:
    """Return an image file's bytes; a file that cannot be opened raises `ImageError`."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise ImageError(f"The file cannot be opened: {error.strerror}.") from None


def decode_image(data: bytes) -> Image:
    """Return a file's upright grey or RGB image."""
    raster = decode_stored(data)
    return Image.of(raster.pixels(), raster.spacing)


def decode_pixels(data: bytes) -> np.ndarray:
    """Return a file's upright pixels in their own type, with any alpha last."""
    return decode_stored(data).pixels()


def decode_stored(data: bytes) -> Raster:
    """Return a file's upright values as they are stored, before any palette, inversion or rescale."""
    if not data:
        raise ImageError("The file is empty. Copy or export it again.")
    read = (
        dicom.read
        if dicom.is_dicom(data)
        else tiff.read
        if data.startswith(tiff.SIGNATURES)
        else _read_common
    )
    raster = read(data)
    if (
        raster.values.shape[2:] not in ((), (2,), (3,), (4,))
        or raster.values.ndim < 2
        or not raster.values.size
    ):
        raise ImageError(_DAMAGED)
    return raster


def image_size(path: Path) -> tuple[int, int]:
    """Return the rows and columns of a file's upright image, from its header where that is certain."""
    data = read_file(path)
    if dicom.is_dicom(data) or data.startswith(tiff.SIGNATURES) or (data[1:4] == b"PNG" and b"eXIf" in data):
        rows, columns = decode_pixels(data).shape[:2]
        return rows, columns
    header = _read_header(data)
    return header.size if _orientation(header) in TRANSPOSED else header.size[::-1]


class Storage(NamedTuple):
    """How a file holds its pixels. What its header does not say is ""."""

    format: str
    mode: str = ""
    compression: str = ""


def storage(data: bytes) -> Storage:
    """Return how a file's bytes hold its pixels, whatever its name says."""
    if dicom.is_dicom(data) or data.startswith(tiff.SIGNATURES):
        return Storage("DICOM" if dicom.is_dicom(data) else "TIFF")
    header = _read_header(data)
    steps = getattr(header, "quantization", {}).get(0)
    return Storage(str(header.format), header.mode, f"JPEG steps of {np.mean(steps):.0f}" if steps else "")


def _orientation(header: ImageFile) -> int:
    # Asked for EXIF that it has not met yet, Pillow would decode a whole PNG in search of it.
    return header.getexif().get(_ORIENTATION_TAG, 1) if "exif" in header.info else 1


def _read_header(data: bytes) -> ImageFile:
    for signature, reader in _HEADERS.items():
        if data.startswith(signature):
            try:
                header = reader(BytesIO(data))
                frames = getattr(header, "n_frames", 1)
            except (OSError, SyntaxError, ValueError, EOFError, IndexError, struct.error):
                raise ImageError(_DAMAGED) from None
            require_one_plane(header.width, header.height, frames)
            return header
    if data.startswith(b"version https://git-lfs"):
        raise ImageError("The file is a Git LFS pointer, not the image. Fetch the images with: git lfs pull")
    raise ImageError(f"The file is not a {FORMATS} image. Export it as one of these.")


def _read_common(data: bytes) -> Raster:
    header = _read_header(data)
    if header.mode in ("1", "P"):
        return _read_indexed(header).upright(_orientation(header))
    # OpenCV turns an image upright unless it is asked to keep the alpha channel.
    alpha = header.has_transparency_data
    flags = cv2.IMREAD_UNCHANGED if alpha else cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
    try:
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:
        pixels = None
    if pixels is None:
        raise ImageError(_DAMAGED)
    if pixels.ndim == 3:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB if pixels.shape[2] == 3 else cv2.COLOR_BGRA2RGBA)
    return Raster(pixels).upright(_orientation(header) if alpha else 1)


def _read_indexed(file: ImageFile) -> Raster:
    """OpenCV gives only the colours of these, and not the indices."""
    try:
        file.load()
    except (OSError, SyntaxError, ValueError, EOFError, IndexError, struct.error):
        raise ImageError(_DAMAGED) from None
    if file.mode == "1":
        return Raster(np.asarray(file).astype(np.uint8), white=1)
    mode = "RGBA" if file.has_transparency_data else "RGB"
    file.apply_transparency()
    colours = np.array(file.getpalette(mode), np.uint8).reshape(-1, len(mode))
    return Raster(np.array(file), np.pad(colours, ((0, 256 - len(colours)), (0, 0))))


def scaling_of(paths: Iterable[Path], workers: int | None = None) -> Scaling | None:
    """Return `choose_scaling` for some files, decoding only those that can be deep and skipping bad ones."""
    return choose_scaling(thread_map(_range_if_deep, paths, workers))


def _range_if_deep(path: Path) -> Scaling | None:
    try:
        with path.open("rb", buffering=0) as file:
            start = file.read(dicom.PREAMBLE)
        shallow_png = start.startswith(b"\x89PNG") and start[_PNG_DEPTH : _PNG_DEPTH + 1] != b"\x10"
        if not dicom.is_dicom(start) and (shallow_png or start.startswith((b"\xff\xd8", b"BM", b"RIFF"))):
            return None
        return decode_image(read_file(path)).value_range()
    except (ImageError, OSError):
        return None
