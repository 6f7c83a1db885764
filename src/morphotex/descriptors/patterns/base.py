"""What the patterns that sample rings share: scales, channels, cells and names."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, ClassVar, Literal

import cv2
import numpy as np
from pydantic import Field

from morphotex.columns import Columns, block
from morphotex.descriptors.base import Descriptor
from morphotex.descriptors.patterns.histograms import voting_zones
from morphotex.descriptors.patterns.sampling import Ring
from morphotex.descriptors.support import object_box, plane_prefixes, planes, require_few
from morphotex.errors import ConfigError
from morphotex.filters.geometry import resized, resized_mask
from morphotex.pixels import require_size

_Points = Annotated[int, Field(ge=4, le=32)]
_Radius = Annotated[float, Field(ge=0.5, le=64)]
Points = _Points | Annotated[Sequence[_Points], Field(min_length=1)] | Literal["auto"]
Radii = _Radius | Annotated[Sequence[_Radius], Field(min_length=1)]
Sampling = Literal["circular", "square"]
Cells = Annotated[int, Field(ge=1, le=16)]
Threshold = Annotated[float, Field(ge=1e-6, le=255)]


def rings(points: Points, radius: Radii, sampling: Sampling = "circular") -> tuple[Ring, ...]:
    """Return a ring for each radius; "auto" has 8 points at radius 1, 16 at 2, and 24 beyond."""
    hashable = (tuple(value) if isinstance(value, list | np.ndarray) else value for value in (points, radius))
    return _rings(*hashable, sampling == "square")


@lru_cache(maxsize=256)
def _rings(points: Points, radius: Radii, square: bool) -> tuple[Ring, ...]:
    radii = np.atleast_1d(radius).astype(float).tolist()
    if points == "auto":
        counts = [8 if square else 8 * min(3, max(1, round(each))) for each in radii]
    else:
        counts = [int(count) for count in (points if isinstance(points, Sequence) else [points] * len(radii))]
    if len(counts) != len(radii):
        raise ConfigError(f"There are {len(counts)} point counts for {len(radii)} radii. Give one for each.")
    if square and (set(counts) != {8} or any(each % 1 for each in radii)):
        raise ConfigError("Square sampling takes 8 points and whole radii. Use circular sampling for others.")
    found = tuple(Ring(each, count, square) for each, count in zip(radii, counts, strict=True))
    if len(set(found)) < len(found):
        raise ConfigError(f"The radii {radii} repeat a ring. Give each once.")
    return found


class RingDescriptor(Descriptor):
    """Histograms for each channel, ring and cell, in that order. A subclass describes one ring."""

    reach = "objects"
    name: ClassVar[str]
    size: int | None = None

    points: Points
    radius: Radii
    sampling: Sampling
    colour: bool
    cells: Cells

    def _histograms(self, grey: np.ndarray, ring: Ring, zones: np.ndarray) -> list[np.ndarray]:
        """Return the parts of one ring's features, each as (cells, bins)."""
        raise NotImplementedError

    def _bin_names(self, ring: Ring) -> list[str]:
        """Name the bins of all the parts."""
        raise NotImplementedError

    def describe(self, image: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
        if self.size is not None:
            if mask is not None:
                box = object_box(mask)
                image, mask = image[box], resized_mask(mask[box], self.size, self.size)
            image = resized(np.ascontiguousarray(image), self.size, self.size)
        channels = planes(image, self.colour)
        # The widest ring goes first, so that a small image is told the size that it really needs.
        scales = rings(self.points, self.radius, self.sampling)
        found = {ring: self._describe_ring(channels, mask, ring) for ring in sorted(scales, reverse=True)}
        return np.concatenate([found[ring][index] for index in range(len(channels)) for ring in scales])

    def _describe_ring(
        self, channels: list[np.ndarray], mask: np.ndarray | None, ring: Ring
    ) -> list[np.ndarray]:
        margins = (ring.reach,) * 4
        if self.cells > 1:  # Cells at the edge get as many votes as the rest.
            require_size(channels[0], self.cells, f"{self.name} with {self.cells} cells a side")
            channels = [cv2.copyMakeBorder(grey, *margins, cv2.BORDER_REPLICATE) for grey in channels]
            mask = None if mask is None else cv2.copyMakeBorder(mask, *margins, cv2.BORDER_REPLICATE)
        zones = voting_zones(channels[0], mask, margins, f"{self.name} at radius {ring.radius:g}", self.cells)
        return [np.concatenate(self._histograms(grey, ring, zones), axis=1).ravel() for grey in channels]

    def columns(self) -> Columns:
        prefixes = plane_prefixes(self.colour)
        grid = range(self.cells)
        cells = [f"cell_{row}_{column}." for row in grid for column in grid] if self.cells > 1 else [""]
        scales = {ring: self._bin_names(ring) for ring in rings(self.points, self.radius, self.sampling)}
        require_few(len(prefixes) * len(cells) * sum(map(len, scales.values())), self.name)
        names = (
            f"{prefix}p{ring.points}r{ring.radius:g}.{cell}{name}"
            for prefix in prefixes
            for ring, bin_names in scales.items()
            for cell in cells
            for name in bin_names
        )
        return block(self.name, "histogram", names)
