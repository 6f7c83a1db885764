"""DICOM pixels, and the ids of the patient and study. No other field of a file is passed on."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from types import ModuleType
from typing import Any

from morphotex.errors import ImageError, InputError
from morphotex.installation import needs_extra
from morphotex.io.dicom_units import interpreted
from morphotex.io.dicom_values import stored_values
from morphotex.io.limits import require_one_plane
from morphotex.io.raster import Header, Raster

#: How many of a file's first bytes `is_dicom` needs.
PREAMBLE = 132
#: With no preamble, a file starts at an early field of group 2 or 8: a tag, then a type or a short length.
_FIRST_FIELD = re.compile(rb"[\x02\x08]\0[\0-\x20]\0([A-Z]{2}|.\0\0\0)|\0\x08\0[\0-\x20][A-Z]{2}", re.DOTALL)
#: How much a deflated file may hold beside its pixels.
_MAX_FIELD_BYTES = 2**24
_MAX_READS = 100_000
_COLOUR_MODELS = (
    *("MONOCHROME1", "MONOCHROME2", "PALETTE COLOR", "RGB"),
    *("YBR_FULL", "YBR_FULL_422", "YBR_ICT", "YBR_RCT"),
)


class _CountedReads(BytesIO):
    """Each field takes a read or two, and a hundred times its bytes in memory."""

    _reads = 0

    def read(self, size: int | None = -1) -> bytes:
        self._reads += 1
        if self._reads > _MAX_READS:
            raise ImageError("The DICOM file has far more fields than one image needs. Export one frame.")
        return super().read(size)


def is_dicom(start: bytes) -> bool:
    """Tell a DICOM file by its first bytes; scanners often give it no suffix."""
    return _has_preamble(start) or bool(_FIRST_FIELD.match(start))


def _has_preamble(start: bytes) -> bool:
    return start[PREAMBLE - 4 : PREAMBLE] == b"DICM"


def _pydicom(failure: type[InputError]) -> ModuleType:
    try:
        import pydicom
    except ImportError:
        raise failure(needs_extra("Reading DICOM", "dicom")) from None
    # Its warning about an invalid field quotes the value, which may be a patient's.
    pydicom.config.settings.reading_validation_mode = pydicom.config.IGNORE
    return pydicom


@contextmanager
def _failing_with(message: str) -> Iterator[None]:
    """pydicom's own messages can quote a field's value, so none is repeated."""
    try:
        yield
    except ImageError:
        raise
    except Exception:
        raise ImageError(message) from None


def read_header(data: bytes) -> Header:
    return _open(data, with_pixels=False)[1]


def read(data: bytes) -> Raster:
    """Return the file's one frame."""
    file = _open(data, with_pixels=True)[0]
    if file.get("PhotometricInterpretation") not in _COLOUR_MODELS:
        raise ImageError("The DICOM file's colour model is retired or not stated. Export it as grey or RGB.")
    syntax = file.file_meta.TransferSyntaxUID
    with _failing_with(
        f"The DICOM pixels ({syntax.name}) are damaged or have no decoder. Export it again, uncompressed."
    ):
        return interpreted(stored_values(file), file)


def _open(data: bytes, *, with_pixels: bool) -> tuple[Any, Header]:
    pydicom = _pydicom(ImageError)
    with _failing_with("The DICOM file is damaged or holds no image. Export it again."):
        if deflated := _deflated_fields(data):
            # pydicom would inflate it without a limit. What comes out is a file with no preamble.
            data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(deflated, _MAX_FIELD_BYTES)
            if with_pixels and len(data) == _MAX_FIELD_BYTES:
                limit = _MAX_FIELD_BYTES + _header(_parsed(pydicom, data, with_pixels=False)).nbytes
                data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(deflated, limit)
        file = _parsed(pydicom, data, with_pixels=with_pixels)
        return file, _header(file)


def _deflated_fields(data: bytes) -> bytes | None:
    from pydicom.filereader import read_dataset
    from pydicom.uid import DeflatedExplicitVRLittleEndian as deflated

    if deflated.encode() not in data[:_MAX_FIELD_BYTES]:
        return None
    stream = BytesIO(data)
    stream.seek(PREAMBLE * _has_preamble(data))
    meta = read_dataset(stream, False, True, stop_when=lambda tag, *_: tag.group != 2)
    return stream.read() if meta.get("TransferSyntaxUID") == deflated else None


def _parsed(pydicom: ModuleType, data: bytes, *, with_pixels: bool) -> Any:
    file = pydicom.dcmread(_CountedReads(data), force=True, stop_before_pixels=not with_pixels)
    if not file.file_meta.get("TransferSyntaxUID"):
        is_implicit, is_little_endian = file.original_encoding
        explicit = pydicom.uid.ExplicitVRLittleEndian if is_little_endian else pydicom.uid.ExplicitVRBigEndian
        file.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian if is_implicit else explicit
    return file


def _header(file: Any) -> Header:
    rows, columns = int(file.Rows), int(file.Columns)
    require_one_plane(columns, rows, int(file.get("NumberOfFrames") or 1))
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
