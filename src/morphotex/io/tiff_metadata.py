"""What ImageJ and OME add to a TIFF: calibrated values, lookup tables and the size of a pixel."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any
from xml.etree import ElementTree

import numpy as np

_STRAIGHT_LINE = 0
#: Neighbouring entries of a lookup table differ by a few levels, and those of a palette by dozens.
_RAMP_STEP = 12
_MILLIMETRES = {"nm": 1e-6, "mm": 1, "cm": 10} | dict.fromkeys(
    ["um", "\u00b5m", "\u03bcm", r"\u00B5m", "micron", "microns"], 1e-3
)


def measured(
    page: Any, values: np.ndarray, palette: np.ndarray | None
) -> Callable[[np.ndarray], np.ndarray] | None:
    """Return the map to measured values of an ImageJ file, where the TIFF tags alone would give others."""
    if not page.is_imagej:
        return None
    if palette is not None:
        # A lookup table only tints intensities. ImageJ stores it as it does the palette of a colour image.
        steps = np.abs(np.diff(palette[values.min() : int(values.max()) + 1].astype(int), axis=0)).max(axis=1)
        return np.asarray if steps.size and np.median(steps) <= _RAMP_STEP else None
    fields = page.parent.imagej_metadata
    # Signed 16-bit data is stored unsigned, with a calibration that shifts it back.
    if fields.get("cf") == _STRAIGHT_LINE and values.dtype == np.uint16 and page.photometric:
        intercept, slope = np.float32(fields.get("c0", 0)), np.float32(fields.get("c1", 1))
        return lambda stored: stored * slope + intercept
    return None


def spacing(page: Any) -> tuple[float, ...] | None:
    """Return the millimetres between rows and between columns.

    The resolution tags alone are not believed, as most programs write 72 or 300 dpi there.
    """
    if not (page.is_imagej or page.parent.is_ome):
        return None
    with suppress(KeyError, TypeError, ValueError, ZeroDivisionError, StopIteration, ElementTree.ParseError):
        sizes = _ome_spacing(page) if page.parent.is_ome else _imagej_spacing(page)
        return sizes if min(sizes) > 0 else None
    return None


def _ome_spacing(page: Any) -> tuple[float, ...]:
    fields = next(ElementTree.fromstring(page.parent.ome_metadata).iterfind(".//{*}Pixels")).attrib
    names = ("PhysicalSizeY", "PhysicalSizeX")
    return tuple(float(fields[name]) * _MILLIMETRES[fields.get(f"{name}Unit", "um")] for name in names)


def _imagej_spacing(page: Any) -> tuple[float, ...]:
    unit = _MILLIMETRES[(page.parent.imagej_metadata or {})["unit"]]
    resolutions = map(page.tags.valueof, ("YResolution", "XResolution"))
    return tuple(unit * length / pixels for pixels, length in resolutions)
