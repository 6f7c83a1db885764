"""JPEG streams, alone or inside a TIFF or DICOM file: what they hold, and whether they are intact."""

import re
import struct
from typing import NamedTuple

import numpy as np
import simplejpeg

from morphotex.errors import ImageError

SIGNATURE = b"\xff\xd8\xff"
_JPEG_2000 = b"\xff\x4f\xff\x51"
#: The markers that start a frame, with that of JPEG-LS.
_FRAMES = {*range(0xC0, 0xD0), 0xF7} - {0xC4, 0xC8, 0xCC}
_JFIF, _ADOBE, _SCAN = 0xE0, 0xEE, 0xDA
_ADOBE_TRANSFORM = 11
_SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
_EXTRANEOUS = re.compile(r"(\d+) extraneous bytes before marker 0x(\w\w)")
#: Some cameras end their data with this many bytes of no meaning.
_STRAY_BYTES = 2


class Frame(NamedTuple):
    """The header of a JPEG, JPEG-LS or JPEG 2000 stream."""

    rows: int
    columns: int
    components: int
    precision: int = 0
    #: Whether its colours are YCbCr, where the stream itself says.
    is_ycbcr: bool | None = None


def read_frame(stream: bytes) -> Frame:
    """Return a stream's header, or raise `ValueError`."""
    try:
        if stream.startswith(SIGNATURE):
            return _jpeg_frame(stream)
        right, bottom, left, top, components = struct.unpack_from(
            ">8x4I16xH", stream, stream.index(_JPEG_2000)
        )
        return Frame(bottom - top, right - left, components)
    except (struct.error, KeyError):
        raise ValueError("a JPEG stream has no header") from None


def _jpeg_frame(stream: bytes) -> Frame:
    segments: dict[int, bytes] = {}
    position = 2
    while (found := _SEGMENT.search(stream, position)) and (marker := found[1][0]) != _SCAN:
        position = found.end() + max(int.from_bytes(found[2]) - 2, 0)
        segments.setdefault(0 if marker in _FRAMES else marker, stream[found.end() : position])
    precision, rows, columns, components = struct.unpack_from(">BHHB", segments[0])
    is_ycbcr = None
    if (adobe := segments.get(_ADOBE, b"")).startswith(b"Adobe") and len(adobe) > _ADOBE_TRANSFORM:
        is_ycbcr = bool(adobe[_ADOBE_TRANSFORM])
    elif segments[0][6::3].upper() == b"RGB":
        is_ycbcr = False
    elif segments.get(_JFIF, b"").startswith(b"JFIF"):
        is_ycbcr = True
    return Frame(rows, columns, components, precision, is_ycbcr)


def require_sound(stream: bytes, rows: int, columns: int) -> Frame:
    """Return the header of a stream in another file, unless it is damaged or larger than that file says."""
    frame = read_frame(stream)
    if frame.rows > rows or frame.columns > columns or frame.components > 4:
        raise ImageError(
            f"The file is damaged: it holds a JPEG of {frame.columns} x {frame.rows} pixels, where its "
            f"header says {columns} x {rows}. Export it again."
        )
    if frame.precision == 8:
        decode_strictly(stream, grey=True)
    return frame


def decode_strictly(stream: bytes, *, grey: bool) -> np.ndarray | None:
    """Return the pixels, and refuse damage that other decoders paint over.

    None stands for a harmless quirk or a rare kind, which only a lenient decoder reads.
    """
    try:
        pixels = simplejpeg.decode_jpeg(stream, "GRAY" if grey else "RGB", strict=True)
    except ValueError as error:
        if _is_harmless(str(error), stream):
            return None
        raise ImageError(
            "The JPEG data is damaged or cut short, so part of the picture would be wrong. "
            "Copy or export the file again."
        ) from None
    return pixels[..., 0] if grey else pixels


def _is_harmless(complaint: str, stream: bytes) -> bool:
    try:
        simplejpeg.decode_jpeg_header(stream, strict=True)
    except (ValueError, KeyError):
        return True
    if found := _EXTRANEOUS.search(complaint):
        # Damage makes the decoder finish early, and leaves coded data behind. Padding is zeros.
        count = int(found[1])
        return count <= _STRAY_BYTES or bytes(count) + bytes.fromhex(f"ff{found[2]}") in stream
    return complaint.startswith(("Invalid SOS parameters", "Unsupported color conversion"))
