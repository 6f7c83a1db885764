"""DICOM pixels, and a stand-in for the patient's id. No other field of a file is passed on."""

import hashlib
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from morphotex.errors import ImageError, InputError
from morphotex.io.limits import require_one_plane
from morphotex.io.raster import Raster

#: How many of a file's first bytes `is_dicom` needs.
PREAMBLE = 132
_NO_READER = "Reading DICOM needs the dicom extra: pip install 'morphotex[dicom]'."


def is_dicom(start: bytes) -> bool:
    """Tell a DICOM file by its first bytes; scanners often give it no suffix."""
    return start[PREAMBLE - 4 : PREAMBLE] == b"DICM"


def _pydicom(failure: type[InputError]) -> ModuleType:
    try:
        import pydicom
    except ImportError:
        raise failure(_NO_READER) from None
    return pydicom


def read(data: bytes) -> Raster:
    """Return the file's one frame."""
    pydicom = _pydicom(ImageError)
    # pydicom's own messages can quote a field's value, so none is repeated.
    try:
        header = pydicom.dcmread(BytesIO(data))
        size = int(header.Columns), int(header.Rows), int(header.get("NumberOfFrames") or 1)
        syntax = header.file_meta.TransferSyntaxUID
    except Exception:
        raise ImageError("The DICOM file is damaged or holds no image. Export it again.") from None
    require_one_plane(*size)
    spacing = None
    with suppress(TypeError, ValueError):
        spacing = tuple(map(float, header.get("PixelSpacing")))
    try:
        pixels = _in_units(header, header.pixel_array)
        return Raster(header.pixel_array, to_units=lambda _: pixels, spacing=spacing)
    except Exception:
        advice = "Install pylibjpeg[all], or export it" if syntax.is_compressed else "Export it again,"
        raise ImageError(
            f"The DICOM pixels ({syntax.name}) are damaged or have no decoder. {advice} uncompressed."
        ) from None


def _in_units(header: Any, pixels: np.ndarray) -> np.ndarray:
    from pydicom.pixels import apply_color_lut, apply_modality_lut

    if header.PhotometricInterpretation == "PALETTE COLOR":
        return apply_color_lut(pixels, header)
    if header.PhotometricInterpretation == "MONOCHROME1":
        # Mirrored within the stored range, the values land where MONOCHROME2 would have put them.
        pixels = (2**header.BitsStored - 1) - pixels if pixels.dtype.kind == "u" else -1 - pixels
    unchanged = (header.get("RescaleSlope") or 1, header.get("RescaleIntercept") or 0) == (1, 0)
    if unchanged and "ModalityLUTSequence" not in header:
        return pixels
    return apply_modality_lut(pixels, header).astype(np.float32)


def identifiers(path: Path) -> tuple[str, str]:
    """Return a file's patient id and study UID, or "" for what it does not state. Neither may be stored."""
    pydicom = _pydicom(InputError)
    try:
        header = pydicom.dcmread(
            path, specific_tags=["PatientID", "StudyInstanceUID"], stop_before_pixels=True
        )
        patient, study = str(header.get("PatientID") or ""), str(header.get("StudyInstanceUID") or "")
    except Exception:  # Decoding reports a damaged file.
        return "", ""
    return patient.strip(), study.strip()


def pseudonyms(path: Path) -> tuple[str, str]:
    """Return one-way stand-ins for a file's patient and study, or "" for what it does not state."""
    patient, study = identifiers(path)
    return _pseudonym("patient", patient), _pseudonym("study", study)


def _pseudonym(kind: str, value: str) -> str:
    digest = hashlib.sha256(f"morphotex {kind} {value.strip()}".encode()).hexdigest()
    return f"{kind}-{digest[:12]}" if value.strip() else ""
