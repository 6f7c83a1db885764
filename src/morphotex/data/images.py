"""File bytes to upright pixels, at the depth that the instrument saved."""

import struct
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from PIL import BmpImagePlugin, Image, JpegImagePlugin, PngImagePlugin, PpmImagePlugin, WebPImagePlugin

from morphotex.data import dicom, tiff
from morphotex.data.limits import require_one_plane
from morphotex.errors import ImageError
from morphotex.parallel import thread_map
from morphotex.pixels import on_white

Scaling = tuple[float, float]

FORMATS = "PNG, JPEG, TIFF, BMP, PGM, PPM, WebP or DICOM"
_DAMAGED = "The file is damaged or cut short. Copy or export it again."
# Pillow's readers are called directly: `Image.open` would apply a pixel limit of its own, as a warning.
_HEADERS: dict[bytes | tuple[bytes, ...], type] = {
    b"\x89PNG": PngImagePlugin.PngImageFile,
    b"\xff\xd8\xff": JpegImagePlugin.JpegImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
    b"RIFF": WebPImagePlugin.WebPImageFile,
    (b"P1", b"P2", b"P3", b"P4", b"P5", b"P6"): PpmImagePlugin.PpmImageFile,
}
_ORIENTATION_TAG = 0x0112
_PNG_DEPTH = 24
_TURNED = (5, 6, 7, 8)
#: The brightest value of unit floats and of 8-, 10-, 12-, 14- and 16-bit sensors.
_FULL_SCALES = (1, 255, 1023, 4095, 16383, 65535)


def read_file(path: Path) -> bytes:
    """Return an image file's bytes; a file that cannot be opened raises `ImageError`."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise ImageError(f"The file cannot be opened: {error.strerror}.") from None


def decode(data: bytes, scaling: Scaling | None = None) -> np.ndarray:
    """Return a file's image in the standard form of `morphotex.pixels`."""
    return scaled(decode_raw(data), scaling)


def decode_raw(data: bytes) -> np.ndarray:
    """Return a file's upright grey or RGB pixels in their own type, with any alpha composited on white."""
    if not data:
        raise ImageError("The file is empty. Copy or export it again.")
    if dicom.is_dicom(data):
        pixels, orientation = dicom.read_pixels(data), 1
    elif data.startswith(tiff.SIGNATURES):
        pixels, orientation = tiff.read_pixels(data)
    else:
        pixels, orientation = _read_common(data)
    shaped = pixels.ndim == 2 or pixels.shape[2:] in ((2,), (3,), (4,))
    if not shaped or not pixels.size or pixels.dtype.kind not in "uif":
        raise ImageError(_DAMAGED)
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise ImageError("The image holds NaN or infinite values. Replace them with numbers.")
    return np.require(_upright(_opaque(pixels), orientation), requirements=["C", "W"])


def image_size(path: Path) -> tuple[int, int]:
    """Return the rows and columns of a file's upright image, from its header where that is certain."""
    data = read_file(path)
    if dicom.is_dicom(data) or data.startswith(tiff.SIGNATURES) or (data[1:4] == b"PNG" and b"eXIf" in data):
        rows, columns = decode_raw(data).shape[:2]
        return rows, columns
    header = _read_header(data)
    return header.size if _orientation(header) in _TURNED else header.size[::-1]


def _orientation(header: Image.Image) -> int:
    # Asked for EXIF that it has not met yet, Pillow would decode a whole PNG in search of it.
    return header.getexif().get(_ORIENTATION_TAG, 1) if "exif" in header.info else 1


def _read_header(data: bytes) -> Image.Image:
    for signature, reader in _HEADERS.items():
        if data.startswith(signature):
            try:
                return reader(BytesIO(data))
            except (OSError, SyntaxError, ValueError, EOFError, struct.error):
                raise ImageError(_DAMAGED) from None
    if data.startswith(b"version https://git-lfs"):
        raise ImageError("The file is a Git LFS pointer, not the image. Fetch the images with: git lfs pull")
    raise ImageError(f"The file is not a {FORMATS} image. Export it as one of these.")


def _read_common(data: bytes) -> tuple[np.ndarray, int]:
    """Return the pixels and the EXIF orientation that is still to be applied."""
    header = _read_header(data)
    require_one_plane(*header.size, pages=getattr(header, "n_frames", 1))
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
    return pixels, _orientation(header) if alpha else 1


def _opaque(pixels: np.ndarray) -> np.ndarray:
    if pixels.ndim == 2 or pixels.shape[2] == 3:
        return pixels
    colour, alpha = pixels[..., :-1], pixels[..., -1:]
    solid = 1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max
    if alpha.min() < solid:
        if pixels.dtype == np.uint8:
            return on_white(pixels)
        # Deep data has no fixed white, and the type's largest value would ruin the data set's scaling.
        opacity = (alpha / solid).astype(np.float32)
        colour = colour * opacity + colour.max() * (1 - opacity)
    return colour[..., 0] if colour.shape[2] == 1 else colour


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in _TURNED:
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    return pixels[::-1] if orientation in (3, 4, 7, 8) else pixels


def value_range(raw: np.ndarray) -> Scaling | None:
    """Return the range of a deep image, less a few dead or hot pixels; None for an 8-bit one."""
    if raw.dtype == np.uint8:
        return None
    spare = min(raw.size // 4000, 16)
    ordered = np.partition(raw, (spare, raw.size - 1 - spare), axis=None)
    low, high = ordered[spare], ordered[-1 - spare]
    return (float(low), float(high)) if low < high else (float(raw.min()), float(raw.max()))


def _full_scale(low: float, high: float) -> Scaling | None:
    return next(((0.0, float(top)) for top in _FULL_SCALES if low >= 0 and high <= top), None)


def choose_scaling(ranges: Iterable[Scaling | None]) -> Scaling | None:
    """Return the one scaling for a data set, from its images' `value_range`; None if all are 8-bit.

    Data that fills half of a sensor's range gets that range, so that it reads like its 8-bit export.
    Narrower data is stretched, to keep its contrast in the stages that round to bytes.
    """
    deep = [bounds for bounds in ranges if bounds is not None]
    if not deep:
        return None
    low, high = float(min(low for low, _ in deep)), float(max(high for _, high in deep))
    full = _full_scale(low, high)
    if low == high:
        return full or (low, low + 1)
    return full if full and 2 * (high - low) >= full[1] else (low, high)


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
        return value_range(decode_raw(read_file(path)))
    except (ImageError, OSError):
        return None


def scaled(raw: np.ndarray, scaling: Scaling | None) -> np.ndarray:
    """Map deep pixels to ``float32`` in 0..255, clipping what lies outside; 8-bit pixels stay as they are.

    With no ``scaling``, as in a model trained on 8-bit files, the smallest sensor range that fits is used.
    """
    if raw.dtype == np.uint8:
        return raw
    if scaling is None:
        least, most = float(raw.min()), float(raw.max())
        scaling = _full_scale(least, most) or (least, most if most > least else least + 1)
    low, high = scaling
    image = np.subtract(raw, low, dtype=np.result_type(raw.dtype, np.float32))
    image /= (high - low) / 255
    return np.clip(image, 0, 255, out=image).astype(np.float32, copy=False)
