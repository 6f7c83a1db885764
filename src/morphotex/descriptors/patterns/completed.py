"""Patterns that add the size of each difference, and the centre's brightness, to its sign."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Literal, Self

import cv2
import numpy as np
from pydantic import Field

from morphotex.columns import Column, Columns
from morphotex.descriptors.base import LearnedDescriptor
from morphotex.descriptors.patterns.base import Cells, Points, Radii, RingDescriptor, Sampling, rings
from morphotex.descriptors.patterns.histograms import Bins, Mapping, bins, histograms, split_zones
from morphotex.descriptors.patterns.sampling import Ring, averaged_codes, completed_codes, sign_codes
from morphotex.errors import ConfigError, InputError

Parts = Literal["CS", "CS_CM", "S_M", "CSM"]


def _brightness(grey: np.ndarray, zones: np.ndarray) -> np.ndarray:
    """Return where a pixel is at least the mean of those that vote."""
    voting = (zones != 0).view(np.uint8)
    mean = cv2.sumElems(cv2.copyTo(grey, voting))[0] / cv2.countNonZero(voting)
    return grey >= (int(np.ceil(mean)) if grey.dtype == np.uint8 else np.float32(mean))


def _joint_histograms(
    parts: Parts, maps: Iterable[np.ndarray], grey: np.ndarray, zones: np.ndarray, layout: Bins, count: int
) -> list[np.ndarray]:
    """Count the sign and magnitude ``maps`` alone, jointly with brightness, or all three jointly."""
    if parts == "S_M":
        return [histograms(codes, zones, layout, count) for codes in maps]
    zones = split_zones(zones, _brightness(grey, zones), 2)
    if parts != "CSM":
        return [histograms(codes, zones, layout, count, 2) for codes in maps]
    signs, magnitudes = maps
    zones = split_zones(zones, layout.table.take(layout.keys(signs)), len(layout.names))
    return [histograms(magnitudes, zones, layout, count, 2 * len(layout.names))]


def _joint_names(parts: Parts, layout: Bins) -> list[str]:
    names = {
        "C": ["dark", "bright"],
        "S": [f"sign_{name}" for name in layout.names],
        "M": [f"magnitude_{name}" for name in layout.names],
    }
    return [".".join(each) for part in parts.split("_") for each in product(*map(names.__getitem__, part))]


@dataclass(eq=False, repr=False)
class CLBP(RingDescriptor):
    """Completed local binary patterns (Guo, Zhang and Zhang 2010).

    S is the LBP code, M says which differences are at least the image's mean difference, and C whether the
    centre is at least the image's mean. In ``parts``, letters written together are counted jointly and an
    underscore joins histograms end to end. The other parameters are as in `LBP`.
    """

    name = "clbp"

    points: Points = "auto"
    radius: Radii = (1, 2, 3)
    parts: Parts = "CS_CM"
    mapping: Mapping = "riu2"
    sampling: Sampling = "circular"
    colour: bool = False
    cells: Cells = 1

    def _histograms(self, grey: np.ndarray, ring: Ring, zones: np.ndarray) -> list[np.ndarray]:
        maps = [sign_codes(grey, ring)] if self.parts == "CS" else completed_codes(grey, ring, zones)
        return _joint_histograms(self.parts, maps, grey, zones, self._layout(ring), self.cells**2)

    def _bin_names(self, ring: Ring) -> list[str]:
        return _joint_names(self.parts, self._layout(ring))

    def _layout(self, ring: Ring) -> Bins:
        if self.parts == "CSM" and self.mapping != "riu2":
            raise ConfigError("The joint histogram 'CSM' is too large for any mapping but 'riu2'. Use that.")
        return bins(ring.points, self.mapping)


@dataclass(eq=False, repr=False)
class BRINT(RingDescriptor):
    """Binary rotation invariant and noise tolerant patterns (Liu et al. 2014), as CS_CM: 144 values per ring.

    Neighbours are averaged over 8 arcs before they are compared, so ``points`` is a multiple of 8. The other
    parameters are as in `LBP`.
    """

    name = "brint"

    points: Points = "auto"
    radius: Radii = (1, 2, 3)
    sampling: Sampling = "circular"
    colour: bool = False
    cells: Cells = 1

    def _histograms(self, grey: np.ndarray, ring: Ring, zones: np.ndarray) -> list[np.ndarray]:
        layout = self._layout(ring)
        return _joint_histograms("CS_CM", averaged_codes(grey, ring), grey, zones, layout, self.cells**2)

    def _bin_names(self, ring: Ring) -> list[str]:
        return _joint_names("CS_CM", self._layout(ring))

    def _layout(self, ring: Ring) -> Bins:
        if ring.points % 8:
            raise ConfigError(f"brint takes 8, 16, 24 or 32 points, not {ring.points}.")
        return bins(8, "ri")


@dataclass(eq=False, repr=False)
class DisSM(LearnedDescriptor):
    """The discriminative sign and magnitude patterns dis(S+M) of Guo, Zhao and Pietikäinen (2012).

    An image's dominant codes are its most frequent ones, up to rotation, that cover ``coverage`` of its
    pixels. The features are the frequencies of the codes that are dominant in every training image of some
    class. ``points`` is at most 16; the other parameters are as in `LBP`.
    """

    reach = "objects"
    learned_parameters = ("coverage",)

    points: Points = "auto"
    radius: Radii = (1, 2)
    coverage: Annotated[float, Field(gt=0, le=1)] = 0.9
    colour: bool = False

    def describe(self, image: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
        return self._all_codes().describe(image, mask).astype(np.float32)

    def learn(self, described: Sequence[np.ndarray], y: np.ndarray | None) -> Self:
        if y is None or len(y) != len(described):
            raise InputError(
                "dis_sm learns its patterns from classes. Give it labelled images, a label each."
            )
        widths = [len(bins(ring.points, "ri").names) for ring in rings(self.points, self.radius)]
        ends = np.cumsum(np.tile(np.repeat(widths, 2), 3 if self.colour else 1))
        parts = np.split(np.asarray(described), ends[:-1], axis=1)
        dominant = np.hstack([self._dominant(part) for part in parts])
        shared = np.any([dominant[y == label].all(axis=0) for label in np.unique(y)], axis=0)
        if not shared.any():
            raise InputError("dis_sm found no pattern common to all images of a class. Raise its coverage.")
        self.kept_ = np.flatnonzero(shared)
        return self

    def encode(self, described: Sequence[np.ndarray]) -> np.ndarray:
        return np.array([frequencies[self.kept_] for frequencies in described], dtype=np.float64)

    def columns(self) -> Columns:
        every = self._all_codes().columns()
        names = (every[index].name.replace("clbp", "dis_sm", 1) for index in self.kept_.tolist())
        return [Column(name, "dis_sm", "histogram") for name in names]

    def _all_codes(self) -> CLBP:
        return CLBP(self.points, self.radius, parts="S_M", mapping="ri", colour=self.colour)

    def _dominant(self, frequencies: np.ndarray) -> np.ndarray:
        order = np.argsort(-frequencies, axis=1, kind="stable")
        falling = np.take_along_axis(frequencies, order, axis=1).astype(np.float64)
        needed = falling.cumsum(axis=1) - falling < self.coverage - 1e-6  # Frequencies are float32.
        dominant = np.empty_like(needed)
        np.put_along_axis(dominant, order, needed & (falling > 0), axis=1)
        return dominant
