"""Integer drawing and a PNG writer, whose bytes do not depend on any library's version.

Draw random numbers with ``numpy.random.RandomState(seed).randint``, the one stream that NumPy keeps fixed.
"""

import struct
import zlib

import numpy as np

_LARGEST_BLOCK = 0xFFFF


def png(pixels: np.ndarray) -> bytes:
    """Encode grey or RGB values, clipped to 0..255. It does not compress, because zlib builds differ."""
    rows, columns = pixels.shape[:2]
    lines = np.pad(np.clip(pixels, 0, 255).astype(np.uint8).reshape(rows, -1), ((0, 0), (1, 0))).tobytes()
    stream = b"\x78\x01"
    for start in range(0, len(lines), _LARGEST_BLOCK):
        block = lines[start : start + _LARGEST_BLOCK]
        last = start + _LARGEST_BLOCK >= len(lines)
        stream += struct.pack("<?HH", last, len(block), len(block) ^ 0xFFFF) + block
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", columns, rows, 8, 2 if pixels.ndim == 3 else 0, 0, 0, 0),
        b"IDAT" + stream + struct.pack(">I", zlib.adler32(lines)),
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )


def box_sum(values: np.ndarray, side: int) -> np.ndarray:
    """Sum each ``side`` x ``side`` neighbourhood of an integer array, wrapping at the edges."""
    shifts = range(-(side // 2), side - side // 2)
    for axis in (0, 1):
        values = np.sum([np.roll(values, shift, axis) for shift in shifts], axis=0)
    return values


def grain(random: np.random.RandomState, shape: tuple[int, int], size: int, strength: int) -> np.ndarray:
    """Return zero-mean noise with specks ``size`` pixels wide and a deviation of about ``strength``."""
    white = random.randint(-1732, 1733, shape).astype(np.int64)
    return (box_sum(white, size) * strength + 500 * size) // (1000 * size)


def ellipse(
    shape: tuple[int, int],
    centre: tuple[int, int],
    radii: tuple[int, int],
    direction: tuple[int, int] = (0, 1),
) -> np.ndarray:
    """Return where an ellipse lies. Its first radius points along ``direction``, as (row, column)."""
    rows = np.arange(shape[0], dtype=np.int64)[:, None] - centre[0]
    columns = np.arange(shape[1], dtype=np.int64)[None, :] - centre[1]
    down, right = direction
    along, across = rows * down + columns * right, rows * right - columns * down
    long, short = radii
    return (along * short) ** 2 + (across * long) ** 2 <= (long * short) ** 2 * (down**2 + right**2)
