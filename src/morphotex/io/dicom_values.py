"""The stored values of a DICOM frame, whatever its transfer syntax. imagecodecs decodes the JPEG family."""

from typing import Any

import numpy as np

from morphotex.io import jpeg
from morphotex.io.dicom_geometry import frame_count
from morphotex.io.dicom_slice import Slice

_ROOT = "1.2.840.10008.1.2.4."
_LOSSY_JPEG = (f"{_ROOT}50", f"{_ROOT}51")
_JPEG = (*_LOSSY_JPEG, f"{_ROOT}57", f"{_ROOT}70")
_JPEG_LS = (f"{_ROOT}80", f"{_ROOT}81")
_JPEG_2000 = tuple(f"{_ROOT}{number}" for number in (90, 91, 201, 202, 203))


def stored_values(file: Any, frame: int = 0) -> np.ndarray:
    """Return (rows, columns) values, or (rows, columns, 3) in RGB."""
    from pydicom.pixels import convert_color_space, pixel_array

    syntax, is_ycbcr = file.file_meta.TransferSyntaxUID, file.PhotometricInterpretation.startswith("YBR_FULL")
    if syntax in (*_JPEG, *_JPEG_LS, *_JPEG_2000):
        values, stream = _decompressed(file, syntax, frame)
        # Converters often leave the header's colour model as it was before they compressed.
        if syntax in _LOSSY_JPEG and stream.is_ycbcr is not None:
            is_ycbcr = stream.is_ycbcr
    elif isinstance(file, Slice) and not syntax.startswith(_ROOT):
        values = np.frombuffer(file.PixelData, f"<u{file.BitsAllocated // 8}", file.Rows * file.Columns)
        values = values.reshape(file.Rows, file.Columns)
    else:
        values = pixel_array(file, index=frame, raw=True, correct_unused_bits=False)
    if values.shape[:2] != (file.Rows, file.Columns) or values.shape[2:] not in ((), (3,)):
        raise ValueError("The pixels do not fit the header.")
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    if values.dtype.kind != "f" and file.BitsAllocated > 1:
        values = _stored_bits(values, file, syntax)
    return convert_color_space(values, "YBR_FULL", "RGB") if is_ycbcr and values.ndim == 3 else values


def _decompressed(file: Any, syntax: str, number: int) -> tuple[np.ndarray, jpeg.Frame]:
    import imagecodecs
    from pydicom.encaps import get_frame

    stream = get_frame(file.PixelData, number, number_of_frames=frame_count(file))
    frame = jpeg.require_sound(stream, file.Rows, file.Columns)
    if syntax in _JPEG_2000:
        return imagecodecs.jpeg2k_decode(stream), frame
    if syntax in _JPEG_LS:
        return imagecodecs.jpegls_decode(stream), frame
    # Given one colour space for both sides, the decoder converts nothing.
    same = "RGB" if frame.components == 3 else None
    return imagecodecs.jpeg_decode(stream, colorspace=same, outcolorspace=same), frame


def _stored_bits(values: np.ndarray, file: Any, syntax: str) -> np.ndarray:
    """Drop the other bits of each sample, where old files keep overlays, and extend its sign."""
    dtype = np.dtype(f"{'ui'[file.PixelRepresentation]}{max(file.BitsAllocated // 8, values.itemsize)}")
    if syntax in (*_JPEG_2000, *_JPEG_LS) and values.dtype.kind == dtype.kind:
        return values.astype(dtype, copy=False)
    width, high_bit = 8 * dtype.itemsize, file.get("HighBit") or 0
    used = (
        high_bit + 1
        if file.BitsStored <= high_bit < width and not syntax.startswith(_ROOT)
        else file.BitsStored
    )
    return values.astype(dtype, copy=False) << (width - used) >> (width - file.BitsStored)
