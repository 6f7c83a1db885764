"""What ImageJ and OME add to a TIFF: calibrated values, lookup tables, channel names and pixel sizes."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from math import prod
from typing import Any
from xml.etree import ElementTree

import numpy as np

from morphotex.channels import usable_names

_STRAIGHT_LINE = 0
_UNREADABLE = (KeyError, TypeError, ValueError, ZeroDivisionError, StopIteration, ElementTree.ParseError)
#: Bio-Formats labels each plane with its position and its file.
_POSITION = re.compile(r"[czt]:\d+/\d+")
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
    with suppress(*_UNREADABLE):
        sizes = _ome_spacing(page, "YX") if page.parent.is_ome else _imagej_spacing(page)
        return sizes if all(0 < size < np.inf for size in sizes) else None
    return None


def slice_spacing(page: Any) -> float | None:
    """Return the millimetres between slices. ImageJ leaves out a spacing of one unit."""
    with suppress(*_UNREADABLE):
        if page.parent.is_ome:
            (step,) = _ome_spacing(page, "Z")
        else:
            fields = page.parent.imagej_metadata or {}
            step = float(fields.get("spacing", 1)) * _MILLIMETRES[fields.get("zunit", fields["unit"])]
        return abs(step) if 0 < abs(step) < np.inf else None
    return None


def channel_names(page: Any, channels: int, slices: int) -> tuple[str, ...]:
    """Return OME's channel names or ImageJ's labels, or else numbers."""
    names: list[Any] = []
    with suppress(*_UNREADABLE):
        if page.parent.is_ome:
            stated = next(_ome_pixels(page.parent)).iterfind("{*}Channel")
            names = [channel.get("Name") or channel.get("Fluor") for channel in stated]
        elif page.parent.is_imagej:
            labels = np.atleast_1d(page.parent.imagej_metadata["Labels"]).tolist()
            # Each plane has a label, which names its channel only if it is the same in every slice.
            if labels in (labels[:channels], labels[:channels] * slices) and not _POSITION.match(labels[0]):
                names = labels[:channels]
    return usable_names(names, channels)


def stated_planes(file: Any) -> int:
    """Return how many planes an OME header lists."""
    with suppress(*_UNREADABLE):
        return sum(prod(int(each.attrib[f"Size{axis}"]) for axis in "ZCT") for each in _ome_pixels(file))
    return 0


def _ome_pixels(file: Any) -> Iterator[ElementTree.Element]:
    return iter(ElementTree.fromstring(file.ome_metadata).iterfind(".//{*}Pixels"))


def _ome_spacing(page: Any, axes: str) -> tuple[float, ...]:
    fields, names = next(_ome_pixels(page.parent)).attrib, [f"PhysicalSize{axis}" for axis in axes]
    return tuple(float(fields[name]) * _MILLIMETRES[fields.get(f"{name}Unit", "um")] for name in names)


def _imagej_spacing(page: Any) -> tuple[float, ...]:
    unit = _MILLIMETRES[(page.parent.imagej_metadata or {})["unit"]]
    resolutions = map(page.tags.valueof, ("YResolution", "XResolution"))
    return tuple(unit * length / pixels for pixels, length in resolutions)
