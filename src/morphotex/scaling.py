"""Which values of images deeper than 8 bits become 0 and 255."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from morphotex.pixels import Scaling

#: The brightest value of unit floats and of 8-, 10-, 12-, 14- and 16-bit sensors.
_FULL_SCALES = (1, 255, 1023, 4095, 16383, 65535)
#: Air is -1000 in CT. Padding, such as -2000 or -3024, and no-data values, such as -9999, lie below this.
BELOW_AIR = -1500
#: How many times the usual image's range one image may span. A dim and a bright 16-bit field stay within it.
_MOST_STRETCH = 4096


class ValueRange(NamedTuple):
    """An image's values, less a few dead or hot pixels."""

    low: float
    high: float
    #: Whether ``low`` is no measurement, but fills a part of the image far below the rest.
    is_padded: bool = False


def value_range(values: np.ndarray) -> ValueRange:
    spare = min(values.size // 4000, 16)
    ordered = np.partition(values, (spare, values.size - 1 - spare), axis=None)
    low, high = float(ordered[spare]), float(ordered[-1 - spare])
    if low == high:
        return ValueRange(float(values.min()), float(values.max()))
    if low > BELOW_AIR:
        return ValueRange(low, high)
    # Resampling leaves a thin rim of values between the padding and the rest.
    filled = int(np.count_nonzero(values <= low))
    rim = int(np.count_nonzero(values <= low + (high - low) / 8)) - filled
    return ValueRange(low, high, filled > max(4 * rim, 2 * spare + 8))


def own_scaling(values: np.ndarray) -> Scaling:
    """Return the scaling for an image that belongs to no data set of deep images."""
    low, high = float(values.min()), float(values.max())
    # Filtering makes floats overshoot the byte scale a little.
    overshoots = low > -1 and 1 < high < 256
    return (0, 255) if overshoots else _full_scale(low, high) or (low, high if high > low else low + 1)


def choose_scaling(ranges: Iterable[ValueRange | None]) -> Scaling | None:
    """Return the one scaling for a data set, from each image's range; None if all are 8-bit.

    Data that fills half of a sensor's range gets that range, so that it reads like its 8-bit export.
    Narrower data is stretched, to keep its contrast in the stages that round to bytes.
    """
    deep = [bounds for bounds in ranges if bounds]
    if not deep:
        return None
    low, high = float(min(bounds.low for bounds in deep)), float(max(bounds.high for bounds in deep))
    full = _full_scale(low, high)
    if low == high:
        return full or (low, low + 1)
    return full if full and 2 * (high - low) >= full[1] else (low, high)


def out_of_scale(ranges: Sequence[ValueRange | None]) -> dict[int, str]:
    """Return, by position, why some images would flatten the others if they shared a scaling."""
    deep = {position: bounds for position, bounds in enumerate(ranges) if bounds}
    causes = {
        position: f"Part of the image is filled with {bounds.low:g}, which would flatten the contrast of the "
        "rest. Declare that stored value as DICOM's PixelPaddingValue or TIFF's GDAL_NODATA, or replace it "
        "with the lowest measurement, such as -1000 in CT."
        for position, bounds in deep.items()
        if bounds.is_padded
    }
    others = {position: bounds for position, bounds in deep.items() if position not in causes}
    if not (varied := [bounds for bounds in others.values() if bounds.low < bounds.high]):
        return causes
    usual = sorted(varied, key=lambda bounds: bounds.high - bounds.low)[len(varied) // 2]
    return causes | {
        position: f"Its values lie far outside the other images' {usual.low:g} to {usual.high:g}, which one "
        "scaling would flatten. Export all in the same units, and replace any no-data value."
        for position, (low, high, _) in others.items()
        if max(high, usual.high) - min(low, usual.low) > _MOST_STRETCH * (usual.high - usual.low)
    }


def _full_scale(low: float, high: float) -> Scaling | None:
    return next(((0.0, float(top)) for top in _FULL_SCALES if low >= 0 and high <= top), None)
