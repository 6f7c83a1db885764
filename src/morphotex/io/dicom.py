"""DICOM files, a frame's pixels, and the ids of the patient and study. No field may be stored or shown."""

import re
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from io import BytesIO
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from morphotex.errors import ImageError, InputError
from morphotex.installation import needs_extra
from morphotex.io.dicom_geometry import frame_count
from morphotex.io.dicom_units import interpreted
from morphotex.io.dicom_values import stored_values
from morphotex.io.limits import require_one_plane, require_one_volume
from morphotex.io.raster import Header, Raster

#: How many of a file's first bytes `is_dicom` needs.
PREAMBLE = 132
#: With no preamble, a file starts at an early field of group 2 or 8: a tag, then a type or a short length.
_FIRST_FIELD = re.compile(rb"[\x02\x08]\0[\0-\x20]\0([A-Z]{2}|.\0\0\0)|\0\x08\0[\0-\x20][A-Z]{2}", re.DOTALL)
#: How much a deflated file may hold beside its pixels.
_MAX_FIELD_BYTES = 2**24
_MAX_META_BYTES = 2**16
_MAX_READS = 100_000
#: The tags of the sequences that have fields for each frame or contour, and so ten times as many.
_LONG_SEQUENCES = (b"\x00\x52\x30\x92", b"\x06\x30\x39\x00")
_NUMBER_OF_FRAMES, _DEFLATED = b"\x28\x00\x08\x00", b"1.2.840.10008.1.2.1.99"
DAMAGED = "The DICOM file is damaged or holds no image. Export it again."
_COLOUR_MODELS = (
    *("MONOCHROME1", "MONOCHROME2", "PALETTE COLOR", "RGB"),
    *("YBR_FULL", "YBR_FULL_422", "YBR_ICT", "YBR_RCT"),
)


class _CountedReads(BytesIO):
    """Each field takes a read or two, and a hundred times its bytes in memory."""

    _reads, _most = 0, _MAX_READS

    def read(self, size: int | None = -1) -> bytes:
        self._reads += 1
        if self._reads == _MAX_READS and any(tag in self.getvalue() for tag in _LONG_SEQUENCES):
            self._most *= 10
        if self._reads > self._most:
            raise ImageError("The DICOM file has far more fields than one image needs. Export one frame.")
        return super().read(size)


def is_dicom(start: bytes) -> bool:
    """Tell a DICOM file by its first bytes; scanners often give it no suffix."""
    return _has_preamble(start) or bool(_FIRST_FIELD.match(start))


def _has_preamble(start: bytes) -> bool:
    return start[PREAMBLE - 4 : PREAMBLE] == b"DICM"


def may_have_frames(data: bytes) -> bool:
    """Rule out, far faster than by parsing, most files of one frame."""
    return _NUMBER_OF_FRAMES in data or _DEFLATED in data[:_MAX_META_BYTES]


def _pydicom(failure: type[InputError]) -> ModuleType:
    try:
        import pydicom
    except ImportError:
        raise failure(needs_extra("Reading DICOM", "dicom")) from None
    # Its warning about an invalid field quotes the value, which may be a patient's.
    pydicom.config.settings.reading_validation_mode = pydicom.config.IGNORE
    return pydicom


@contextmanager
def failing_with(message: str) -> Iterator[None]:
    """pydicom's own messages can quote a field's value, so none is repeated."""
    try:
        yield
    except ImageError:
        raise
    except Exception:
        raise ImageError(message) from None


def read_header(data: bytes) -> Header:
    return _picture(data, with_pixels=False)[1]


def read(data: bytes) -> Raster:
    """Return the file's one frame."""
    file = _picture(data, with_pixels=True)[0]
    if file.get("PhotometricInterpretation") not in _COLOUR_MODELS:
        raise ImageError("The DICOM file's colour model is retired or not stated. Export it as grey or RGB.")
    with _decoding(file):
        return interpreted(stored_values(file), file)


def frame_values(file: Any, frame: int) -> np.ndarray:
    """Return the stored values of one frame of an open file."""
    with _decoding(file):
        return stored_values(file, frame)


def _decoding(file: Any) -> AbstractContextManager[None]:
    syntax = file.file_meta.TransferSyntaxUID.name
    return failing_with(
        f"The DICOM pixels ({syntax}) are damaged or have no decoder. Export it again, uncompressed."
    )


def _picture(data: bytes, *, with_pixels: bool) -> tuple[Any, Header]:
    with failing_with(DAMAGED):
        file = open_file(data, with_pixels=with_pixels)
        header = _header(file)
        require_one_plane(header.columns, header.rows, frame_count(file))
        return file, header


def open_file(data: bytes, *, with_pixels: bool) -> Any:
    """Return pydicom's data set. Its fields are parsed as they are used, so use them `failing_with`."""
    pydicom = _pydicom(ImageError)
    with failing_with(DAMAGED):
        if deflated := _deflated_fields(data):
            # pydicom would inflate it without a limit. What comes out is a file with no preamble.
            data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(deflated, _MAX_FIELD_BYTES)
            if with_pixels and len(data) == _MAX_FIELD_BYTES:
                header = _header(file := _parsed(pydicom, data, with_pixels=False))
                require_one_volume((frames := frame_count(file), header.rows, header.columns))
                limit = _MAX_FIELD_BYTES + frames * header.nbytes
                data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(deflated, limit)
        return _parsed(pydicom, data, with_pixels=with_pixels)


def _deflated_fields(data: bytes) -> bytes | None:
    from pydicom.filereader import read_dataset

    if _DEFLATED not in data[:_MAX_FIELD_BYTES]:
        return None
    stream = BytesIO(data)
    stream.seek(PREAMBLE * _has_preamble(data))
    meta = read_dataset(stream, False, True, stop_when=lambda tag, *_: tag.group != 2)
    return stream.read() if meta.get("TransferSyntaxUID") == _DEFLATED.decode() else None


def _parsed(pydicom: ModuleType, data: bytes, *, with_pixels: bool) -> Any:
    file = pydicom.dcmread(_CountedReads(data), force=True, stop_before_pixels=not with_pixels)
    if not file.file_meta.get("TransferSyntaxUID"):
        is_implicit, is_little_endian = file.original_encoding
        explicit = pydicom.uid.ExplicitVRLittleEndian if is_little_endian else pydicom.uid.ExplicitVRBigEndian
        file.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian if is_implicit else explicit
    return file


def _header(file: Any) -> Header:
    rows, columns = int(file.Rows), int(file.Columns)
    require_one_plane(columns, rows, 1)
    # Grey is rescaled to floats, and a palette gives three channels of 16 bits.
    depth = min(-(-file.BitsAllocated // 8), 8)
    is_grey = str(file.get("PhotometricInterpretation")).startswith("MONOCHROME")
    channels, depth = (1, max(depth, 4)) if is_grey else (3, max(depth, 2))
    return Header(rows, columns, rows * columns * channels * depth, depth=depth, copies=5)


def identifiers(path: Path) -> tuple[str, str]:
    """Return a file's patient id and study UID, or "" for what it does not state. Neither may be stored."""
    pydicom = _pydicom(InputError)
    try:
        header = pydicom.dcmread(
            path, specific_tags=["PatientID", "StudyInstanceUID"], stop_before_pixels=True, force=True
        )
        patient, study = str(header.get("PatientID") or ""), str(header.get("StudyInstanceUID") or "")
    except Exception:  # Decoding reports a damaged file.
        return "", ""
    return patient.strip(), study.strip()
