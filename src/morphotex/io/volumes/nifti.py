"""NIfTI-1 and NIfTI-2, gzipped or not. The voxels are inflated once and never copied."""

import gzip
import io
import zlib
from collections.abc import Sequence
from math import isfinite, prod
from typing import Any

import imagecodecs
import numpy as np

from morphotex.errors import ImageError
from morphotex.installation import needs_extra
from morphotex.io.limits import require_one_volume
from morphotex.io.volumes.scan import Scan

_GZIP = b"\x1f\x8b"
_LONGEST_HEADER = 540
#: How much may follow the voxels, or lie between them and the header.
_SPARE_BYTES = 2**24
#: By the unit's code: metres and micrometres.
_MILLIMETRES = {1: 1000, 3: 0.001}
_RAS_TO_LPS = np.array([[-1], [-1], [1], [1]])
_DAMAGED = "The NIfTI file is damaged or cut short. Copy or export it again."
_ANALYZE = "It is an Analyze 7.5 volume, whose header does not say which side is left. Convert it to NIfTI."


def _start(data: bytes) -> bytes:
    if not data.startswith(_GZIP):
        return data[:_LONGEST_HEADER]
    try:
        return zlib.decompressobj(wbits=31).decompress(data[: 2**17], _LONGEST_HEADER)
    except zlib.error:
        return b""


def _version(start: bytes) -> int:
    return 1 if start[344:348] in (b"n+1\0", b"ni1\0") else 2 if start[4:8] in (b"n+2\0", b"ni2\0") else 0


def holds(data: bytes) -> bool:
    """Tell the format by a file's first bytes. No other that is read comes gzipped."""
    return data.startswith(_GZIP) or bool(_version(data)) or _is_analyze(data)


def _is_analyze(data: bytes) -> bool:
    """NIfTI's forerunner begins with the same length of a header, in either byte order."""
    return data[:4] in (b"\x5c\x01\0\0", b"\0\0\x01\x5c") and len(data) == 348


def is_header(data: bytes) -> bool:
    return data[344:348] == b"ni1\0" or data[4:8] == b"ni2\0"


def _header(data: bytes) -> tuple[Any, tuple[int, ...]]:
    try:
        from nibabel import Nifti1Header, Nifti2Header
    except ImportError:
        raise ImageError(needs_extra("Reading NIfTI", "volumes")) from None
    if not (version := _version(start := _start(data))):
        raise ImageError(_ANALYZE if _is_analyze(data) else _DAMAGED)
    kind = Nifti1Header if version == 1 else Nifti2Header
    try:
        header = kind(start[: kind.sizeof_hdr], check=False)
        sides, dtype = header.get_data_shape(), header.get_data_dtype()
    except Exception:
        raise ImageError(_DAMAGED) from None
    if dtype.kind not in "uif":
        raise ImageError("The volume's voxels are colours or complex numbers. Export one value for each.")
    if min(sides, default=0) < 1:
        raise ImageError(_DAMAGED)
    require_one_volume(shape := (*sides, 1, 1)[2::-1], prod(sides[3:]))
    return header, shape


def read_shape(data: bytes) -> tuple[tuple[int, ...], int]:
    """Return the stored shape and the bytes of a decoded voxel."""
    header, shape = _header(data)
    return shape, header.get_data_dtype().itemsize + 4 * _is_rescaled(header)


def _is_rescaled(header: Any) -> bool:
    slope, intercept = float(header["scl_slope"]), float(header["scl_inter"])
    return slope != 0 and isfinite(slope + intercept) and (slope, intercept) != (1, 0)


def read(files: Sequence[bytes]) -> Scan:
    """Read a file, or a header and the file of voxels that follows it."""
    header, shape = _header(files[0])
    dtype, data = header.get_data_dtype(), files[-1]
    if is_header(data) and len(files) == 1:
        raise ImageError("This is only the volume's header. Put its .img file beside it.")
    try:
        offset = header.get_data_offset() or (header.single_vox_offset if len(files) == 1 else 0)
        size = offset + prod(shape) * dtype.itemsize
        if offset > _SPARE_BYTES:
            raise ImageError(_DAMAGED)
        content = _inflated(data, size) if data.startswith(_GZIP) else data
        values = np.frombuffer(content, dtype, prod(shape), offset).reshape(shape)
        affine = _affine(header)
    except ImageError:
        raise
    except Exception:
        raise ImageError(_DAMAGED) from None
    if _is_rescaled(header):
        values = np.multiply(values, header["scl_slope"], dtype=np.float32)
        values += header["scl_inter"]
    return Scan(values, affine)


def _inflated(data: bytes, size: int) -> Any:
    """libdeflate is three times as fast as zlib, but takes one member of a size that it is told."""
    if int.from_bytes(data[-4:], "little") == size % 2**32:
        return imagecodecs.gzip_decode(data, out=np.empty(size, np.uint8).data)
    return gzip.GzipFile(fileobj=io.BytesIO(data)).read(size)


def _affine(header: Any) -> np.ndarray:
    if header["sform_code"] > 0:
        affine = header.get_sform()
    else:
        # Old writers leave the sign of the third axis at 0, which the standard reads as 1.
        header["pixdim"] = [header["pixdim"][0] or 1, *(abs(step) or 1 for step in header["pixdim"][1:])]
        affine = header.get_qform() if header["qform_code"] > 0 else np.diag([*header["pixdim"][1:4], 1.0])
    affine[:3] *= _MILLIMETRES.get(int(header["xyzt_units"]) % 8, 1)
    return (affine * _RAS_TO_LPS)[:, [2, 1, 0, 3]]
