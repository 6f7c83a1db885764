"""How much of each stain an image holds, and which stains lie together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np

from morphotex.columns import Columns, block
from morphotex.descriptors.base import Descriptor
from morphotex.descriptors.support import neighbourhood
from morphotex.image import Image
from morphotex.pixels import foreground, to_grey

_PERCENTILES = (50, 75, 90, 99)
_LEVELS = ("log_mean", "log_sd", *(f"log_p{p}" for p in _PERCENTILES), "log_max", "log_stained_mean")
#: With no mask, the background is this percentile. A low one still finds it in a crowded field.
_BACKGROUND = 10
#: Levels below this share of a channel's range are noise, which the logarithm must not magnify.
_FLOOR = 1e-4
_MOST_VALUES = 2**18


@dataclass(eq=False, repr=False)
class Intensity(Descriptor):
    """Each channel's integrated intensity and levels above its background, and the channels' correlations.

    It measures inside any mask, in the file's units, so that no value is clipped.

    Parameters
    ----------
    channels : list of str
        The names along the images' last axis; with none, it measures grey. A pipeline sets them.
    """

    reach = "box"
    in_units = True

    channels: Sequence[str] = ()

    def for_channels(self, channels: Sequence[str]) -> list[Self]:
        return [replace(self, channels=tuple(channels))]

    def columns(self) -> Columns:
        columns = []
        for name in [f"{channel}." for channel in self.channels] or [""]:
            # Among other measures, a decisive total would be drowned.
            columns += block(f"{name}total", "numeric", ["log_intensity"])
            columns += block(f"{name}intensity", "numeric", _LEVELS)
        pairs = (f"{first}.with.{second}" for first, second in combinations(self.channels, 2))
        return [*columns, *block("colocalisation", "numeric", pairs)]

    def describe(self, image: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
        if self.channels:
            return self.measure(Image(image, "YXC", channels=tuple(self.channels)), mask)
        return self.measure(Image.of(to_grey(image), scaling=(0, 255)), mask)

    def measure(self, image: Image, mask: np.ndarray | None = None) -> np.ndarray:
        box = None if mask is None else neighbourhood(mask, least=0)
        inside = foreground(mask[box]) if mask is not None and box else None
        features, samples = [], []
        for part in map(image.channel, self.channels) if self.channels else [image]:
            array = part.array[box or ...]
            values = array.ravel() if inside is None else array[inside]
            samples.append(sample := _sampled(values))
            around = None if inside is None or inside.all() else _sampled(array[~inside])
            background = np.percentile(sample, _BACKGROUND) if around is None else np.median(around)
            mean, above = values.mean(dtype=np.float64) - background, sample - background
            # Each pixel counts by its intensity, so the area of the background does not.
            stained = np.square(lit := np.maximum(above, 0)).sum() / (lit.sum() or 1)
            levels = [mean, sample.std(), *np.percentile(above, _PERCENTILES), values.max() - background]
            low, high = part.scaling or (0, 255)
            logs = np.log(np.maximum([*levels, stained], 0) + _FLOOR * (high - low))
            features += [logs[0] + np.log(values.size * np.prod(image.spacing or 1)), *logs]
        return np.r_[features, _correlations(np.array(samples))]


def _sampled(values: np.ndarray) -> np.ndarray:
    """Return at most a few hundred thousand of the values, at places that depend on their number alone."""
    if values.size > _MOST_VALUES:
        values = values[np.sort(np.random.default_rng(0).integers(values.size, size=_MOST_VALUES))]
    return values.astype(np.float32)


def _correlations(samples: np.ndarray) -> np.ndarray:
    """Return Pearson's coefficient of each pair of rows; 0 with one that is constant."""
    samples -= samples.mean(axis=1, keepdims=True, dtype=np.float64)
    lengths = np.linalg.norm(samples, axis=1, keepdims=True)
    samples /= np.where(lengths > 0, lengths, 1)
    return (samples @ samples.T)[np.triu_indices(len(samples), 1)]
