"""The position, shape and intensity of numbered objects."""

import numpy as np

from morphotex.image import BANDS, RGB, Image
from morphotex.jit import kernel
from morphotex.segmentation import geometry
from morphotex.segmentation.runs import Runs, as_labels

Table = dict[str, np.ndarray]

COLOURS = ("red_share", "green_share", "blue_share")
MEASURES = (
    "area",
    "perimeter",
    "circularity",
    "major_axis",
    "minor_axis",
    "eccentricity",
    "solidity",
    "extent",
    "convexity",
    "radius_mean",
    "radius_sd",
    "radius_entropy",
    *(f"hu{number}" for number in range(1, 8)),
)
_STATISTICS = ("mean", "sd", "min", "max", "sum")


def measure_objects(labels: np.ndarray, image: Image | None = None) -> Table:
    """Return columns with a row for each positive number in ``labels``, from the lowest.

    The `MEASURES` are in pixels, and NaN where they have no meaning for a dot. The perimeter is the length of
    the outer chain of pixel centres, summed over an object's parts. The radii run from the centroid to that
    chain, as shares of the longest. Hu's moments are given as −sign(h) log₁₀|h|.

    An ``image`` adds the `COLOURS`, each channel's statistics in its own units, and, if its spacing is known,
    sizes in micrometres.
    """
    if image is not None and image.array.shape[:2] != labels.shape:
        raise ValueError(f"Labels of shape {labels.shape} do not fit an image of shape {image.array.shape}.")
    labels = as_labels(labels)
    runs = Runs.of(labels)
    moments = geometry.moments(runs)
    area, row, column = moments[:, :3].T
    chains = geometry.chains(labels, runs, runs.parts(diagonal=True), moments[:, 1:3].copy())
    hull_perimeter, hull_area = geometry.hulls(runs).T
    top, bottom = runs.rows[runs.first[:-1]], runs.rows[runs.first[1:] - 1] + 1
    left = np.minimum.reduceat(runs.starts, runs.first[:-1])
    right = np.maximum.reduceat(runs.stops, runs.first[:-1])

    _, perimeter, major, minor = geometry.sizes(moments, chains, 1.0, 1.0)
    shape = (
        area,
        perimeter,
        _ratio(4 * np.pi * area, perimeter**2),
        major,
        minor,
        np.sqrt(1 - _ratio(minor, major) ** 2),
        area / hull_area,
        area / ((bottom - top) * (right - left)),
        _ratio(hull_perimeter, perimeter),
        *chains.T[3:],
        *_hu_logs(moments),
    )
    on_border = (top == 0) | (left == 0) | (bottom == labels.shape[0]) | (right == labels.shape[1])
    table = {"object": runs.numbers, "row": row, "column": column, "on_border": on_border}
    table |= dict(zip(MEASURES, shape, strict=True))
    box = {"top": top, "left": left, "bottom": bottom, "right": right}
    if image is None:
        return table | box
    intensities = _intensities(runs, image)
    table |= _colour_shares(image, intensities) | box
    if image.spacing:
        sizes = geometry.sizes(moments, chains, *(1000.0 * step for step in image.spacing))
        table |= dict(zip(("area_um2", "perimeter_um", "major_axis_um", "minor_axis_um"), sizes, strict=True))
    return table | intensities


def measure(shape: np.ndarray, pixels: np.ndarray | None = None) -> dict[str, float]:
    """Return `measure_objects` for the one object of a binary mask, over an image in the standard form."""
    table = measure_objects(shape, None if pixels is None else Image.of(pixels))
    return {name: float(values[0]) for name, values in table.items()}


def _hu_logs(moments: np.ndarray) -> np.ndarray:
    area = moments[:, 0]
    xx, xy, yy = moments[:, 3:6].T / area**2
    xxx, xxy, xyy, yyy = moments[:, 6:].T / area**2.5
    # Flusser's complex moments, of which Hu's invariants are short products.
    c20, c21, c30 = xx - yy + 2j * xy, xxx + xyy + 1j * (xxy + yyy), xxx - 3 * xyy + 1j * (3 * xxy - yyy)
    skew, sixth = c30 * c21.conj() ** 3, c20 * c21.conj() ** 2
    hu = np.array([xx + yy, abs(c20) ** 2, abs(c30) ** 2, abs(c21) ** 2, skew.real, sixth.real, skew.imag])
    return np.where(np.abs(hu) < 1e-12, 0, -np.sign(hu) * np.log10(np.maximum(np.abs(hu), 1e-12)))


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below == 0, np.nan, below)


def _colour_shares(image: Image, intensities: Table) -> Table:
    """Return percentages of red, green and blue: a third each for grey or black, and none for dyes."""
    means = np.array([values for name, values in intensities.items() if name.startswith("mean_")])
    if len(means) > 1 and image.channels not in (RGB, BANDS):
        return dict.fromkeys(COLOURS, np.full(means.shape[1], np.nan))
    means = np.broadcast_to(means, (3, means.shape[1]))
    return dict(zip(COLOURS, np.nan_to_num(_ratio(100 * means, means.sum(axis=0)), nan=100 / 3), strict=True))


def _intensities(runs: Runs, image: Image) -> Table:
    pixels = np.atleast_3d(image.array)
    missing = np.zeros((0, 0), bool) if image.missing is None else image.missing
    found = _statistics(runs, pixels.astype(np.float32) if pixels.dtype.char == "e" else pixels, missing)
    return {
        f"{statistic}_{channel}": values
        for channel, of_channel in zip(image.channels or ("intensity",), found, strict=True)
        for statistic, values in zip(_STATISTICS, of_channel, strict=True)
    }


@kernel
def _statistics(runs: Runs, pixels: np.ndarray, missing: np.ndarray) -> np.ndarray:
    found = np.full((pixels.shape[2], len(_STATISTICS), len(runs.numbers)), np.nan)
    for index in range(len(runs.numbers)):
        first = runs.first[index]
        for channel in range(pixels.shape[2]):
            # Squares of differences from one of the values do not cancel as those of the values do.
            origin = np.float64(pixels[runs.rows[first], runs.starts[first], channel])
            count, total, squares, low, high = 0, 0.0, 0.0, np.inf, -np.inf
            for run in range(first, runs.first[index + 1]):
                for column in range(runs.starts[run], runs.stops[run]):
                    if missing.size and missing[runs.rows[run], column]:
                        continue
                    value = np.float64(pixels[runs.rows[run], column, channel])
                    count, total, squares = count + 1, total + value, squares + (value - origin) ** 2
                    low, high = min(low, value), max(high, value)
            if count:
                mean = total / count
                deviation = np.sqrt(max(squares / count - (mean - origin) ** 2, 0))
                for place, statistic in enumerate((mean, deviation, low, high, total)):
                    found[channel, place, index] = statistic
    return found
