"""What a DICOM frame's stored values mean (PS3.3 C.7.5.1, C.7.6.3, C.7.6.16 and C.11)."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from morphotex.io.raster import Raster
from morphotex.scaling import BELOW_AIR

_CENTIMETRES = 3
_SHARED_GROUPS, _PER_FRAME_GROUPS = 0x52009229, 0x52009230


def interpreted(values: np.ndarray, file: Any) -> Raster:
    """Pair stored values with their meaning. The viewing window is no part of it."""
    raster = Raster(values, spacing=spacing(file))
    if file.PhotometricInterpretation == "PALETTE COLOR":
        return _with_palette(raster, file)
    if values.ndim == 3:
        return raster
    inverse, pixels = is_inverted(file), in_units(values, file)
    raster = replace(raster, white_is_zero=inverse, missing=padding(values, pixels, file))
    if pixels.dtype == np.uint8 and file.BitsStored < 8:
        return replace(raster, white=2**file.BitsStored - 1)
    return replace(raster, to_pixels=lambda _: pixels, modality="" if inverse else modality(file, pixels))


def is_inverted(file: Any) -> bool:
    """INVERSE normally restates MONOCHROME1, so the two make one inversion."""
    return bool(
        file.PhotometricInterpretation == "MONOCHROME1" or file.get("PresentationLUTShape") == "INVERSE"
    )


def modality(file: Any, pixels: np.ndarray) -> str:
    """Return CT, MR or PT for values in those units. A screenshot only keeps its scan's code."""
    code = str(file.get("Modality") or "")
    is_rescaled = "RescaleIntercept" in functional_group(file, "PixelValueTransformationSequence")
    has_units = code in ("MR", "PT") or (code == "CT" and (is_rescaled or pixels.dtype.kind != "u"))
    return code if has_units and file.BitsAllocated > 8 else ""


def functional_group(file: Any, name: str, frame: int = 0) -> Any:
    """Return where an enhanced object keeps some fields for a frame; other objects keep them at the top."""
    for tag, number in ((_PER_FRAME_GROUPS, frame), (_SHARED_GROUPS, 0)):
        if tag in file and len(groups := file[tag].value) > number and (items := groups[number].get(name)):
            return items[0]
    return file


def whole_shift(file: Any, frame: int) -> int | None:
    """Return the whole number that a frame's stored values lack of their units, if that is all."""
    fields = functional_group(file, "PixelValueTransformationSequence", frame)
    slope, intercept = _rescale(fields, file)
    is_shift = slope == 1 and intercept.is_integer() and abs(intercept) < 2**16
    return int(intercept) if is_shift and not (is_inverted(file) or "ModalityLUTSequence" in fields) else None


def _rescale(fields: Any, file: Any) -> tuple[float, float]:
    slope = float(fields.get("RescaleSlope") or file.get("DoseGridScaling") or 1)
    return slope, float(fields.get("RescaleIntercept") or 0)


def in_units(values: np.ndarray, file: Any, frame: int = 0) -> np.ndarray:
    """Apply the Modality LUT or the rescale. An inversion mirrors the result within its possible range."""
    fields, inverse = functional_group(file, "PixelValueTransformationSequence", frame), is_inverted(file)
    if tables := fields.get("ModalityLUTSequence"):
        descriptor = tables[0].LUTDescriptor
        pixels = _look_up(values, descriptor, tables[0].LUTData, file).astype(np.float32)
        return (2 ** descriptor[2] - 1) - pixels if inverse else pixels
    if inverse:
        kind = values.dtype.kind
        values = (2**file.BitsStored - 1) - values if kind == "u" else ~values if kind == "i" else -values
    slope, intercept = _rescale(fields, file)
    if (slope, intercept) == (1, 0):
        return values
    return (values.astype(np.float64) * slope + intercept).astype(np.float32)


def _look_up(values: np.ndarray, descriptor: Any, entries: Any, file: Any) -> np.ndarray:
    count, first, _ = descriptor
    count = count % 2**16 or 2**16
    if isinstance(entries, bytes):
        order = "<" if file.file_meta.TransferSyntaxUID.is_little_endian else ">"
        words = np.frombuffer(entries, f"{order}u2").astype("<u2")
        entries = words if len(words) >= count else words.view(np.uint8)
    table = np.atleast_1d(entries)[:count]
    return table.take(values.astype(np.int32) - int(_as_sample(first, values)), mode="clip")


def _as_sample(number: float, values: np.ndarray) -> float:
    """Writers often give a signed sample's value as the unsigned number with the same bits."""
    return number - 2**16 if values.dtype == np.int16 and number >= 2**15 else number


def _with_palette(raster: Raster, file: Any) -> Raster:
    from pydicom.pixels import apply_color_lut

    def colours(values: np.ndarray) -> np.ndarray:
        if "RedPaletteColorLookupTableData" not in file:
            return apply_color_lut(values, file)[..., :3]
        tables = (file[f"{colour}PaletteColorLookupTableData"].value for colour in ("Red", "Green", "Blue"))
        descriptor = file.RedPaletteColorLookupTableDescriptor
        return np.stack([_look_up(values, descriptor, table, file) for table in tables], axis=-1)

    if raster.values.itemsize > 2:
        raise ValueError("A palette's indices have 16 bits at most.")
    every = colours(np.arange(2**file.BitsStored).astype(raster.values.dtype))
    palette = (every >> 8 if every.max() > 255 else every).astype(np.uint8)
    return replace(raster, palette=palette if raster.values.dtype.kind == "u" else None, to_pixels=colours)


def padding(values: np.ndarray, pixels: np.ndarray, file: Any) -> np.ndarray | None:
    prefix = {"float32": "Float", "float64": "DoubleFloat"}.get(values.dtype.name, "")
    stated = (file.get(f"{prefix}PixelPadding{name}") for name in ("Value", "RangeLimit"))
    if not (ends := [_as_sample(end, values) for end in stated if isinstance(end, int | float)]):
        return None
    if np.isnan(ends).any():
        return np.isnan(values)
    low, high = min(ends), max(ends)
    padded = (values >= low) & (values <= high)
    # Some scanners state a value in the midst of the data, such as 0 for signed CT, which is water.
    if min((values < low).mean(), (values > high).mean()) > 0.01:
        padded[:] = False
    # Lossy compression and resampling smear the value, and some scanners state it rescaled.
    return padded | (pixels <= BELOW_AIR) if file.get("Modality") == "CT" else padded


def spacing(file: Any) -> tuple[float, ...] | None:
    """Return the millimetres between rows and between columns: in the patient, or else at the detector."""
    with suppress(TypeError, ValueError):
        regions = {
            (10 * abs(region.get("PhysicalDeltaY")), 10 * abs(region.get("PhysicalDeltaX")))
            for region in file.get("SequenceOfUltrasoundRegions") or ()
            if region.get("PhysicalUnitsXDirection") == region.get("PhysicalUnitsYDirection") == _CENTIMETRES
        }
        rows, columns = map(
            float,
            functional_group(file, "PixelMeasuresSequence").get("PixelSpacing")
            or file.get("ImagerPixelSpacing")
            or file.get("NominalScannedPixelSpacing")
            or (regions.pop() if len(regions) == 1 else ()),
        )
        return (rows, columns) if min(rows, columns) > 0 else None
    return None
