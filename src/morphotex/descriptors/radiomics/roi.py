"""The region of interest, cut out of its image and resampled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Self

import numpy as np

from morphotex.descriptors.radiomics.resampling import Axis, resample
from morphotex.descriptors.support import object_pixels
from morphotex.errors import ImageError
from morphotex.image import Image
from morphotex.jit import kernel
from morphotex.planes import bounds

#: A scan of 512 x 512 x 512.
MOST_VOXELS = 2**27
#: The longest of `blocks`, and the widest gap in one.
BLOCK, _GAP = 2048, 128

Window = tuple[slice, ...]


@dataclass
class Roi:
    """A box round a region, with a margin of at least one voxel; in 2-D there is none above and below.

    Attributes
    ----------
    values : ndarray
        The box's intensities, (slices, rows, columns).
    mask : ndarray
        IBSI's morphological mask, of the same shape.
    inner, in_image
        The box less its margin, and the part of it that the image covers.
    mask_voxels, voxels : ndarray
        The rising flat indices of ``mask``, and of IBSI's intensity mask, which re-segmentation narrows.
    whole : bool
        Whether the image's values are whole numbers, as Hounsfield units are.
    intensities, distinct, counts : ndarray
        The values at ``voxels``; the different ones among them, rising; and how many voxels have each.
    """

    values: np.ndarray
    mask: np.ndarray
    spacing: tuple[float, ...]
    inner: Window
    in_image: Window
    mask_voxels: np.ndarray
    voxels: np.ndarray
    whole: bool

    @property
    def dimensions(self) -> int:
        return len(self.spacing)

    def __post_init__(self) -> None:
        self.intensities = self.values.take(self.voxels)
        distinct, self.counts = np.unique(self.intensities, return_counts=True)
        self.distinct = distinct.astype(np.float64)

    def within(self, low: float, high: float) -> Self:
        """Re-segment: keep the voxels whose intensity lies in a closed range."""
        kept = (self.intensities >= low) & (self.intensities <= high)
        if not kept.any():
            raise ImageError(
                f"No voxel of its mask has a value from {low:g} to {high:g}. Widen "
                "descriptor.intensity_range or descriptor.outliers, or leave the image out."
            )
        return replace(self, voxels=self.voxels[kept])

    def without_outliers(self, deviations: float) -> Self:
        mean, deviation = self.intensities.mean(dtype=float), self.intensities.std(dtype=float)
        return self.within(mean - deviations * deviation, mean + deviations * deviation)


def cut_out(
    image: Image,
    mask: np.ndarray | None,
    spacing: tuple[float, ...],
    steps: Sequence[float],
    *,
    margins: Sequence[int],
    cubic: bool,
    threshold: float | None,
) -> Roi:
    """Resample the region to ``spacing``, which is ``steps`` of the image's voxels.

    A voxel belongs to the mask if ``threshold`` of it does. With None the mask keeps its volume.
    """
    flat = image.array.ndim == 2
    array, steps, margins = _volume(image.array), (1.0,) * flat + tuple(steps), (0,) * flat + tuple(margins)
    box = tuple(slice(0, size) for size in array.shape)
    if mask is not None:
        box = bounds(_volume(mask)) or (slice(0, 1),) * 3  # An empty mask is refused as it is resampled.
    grid = [Axis.centred(size, step) for size, step in zip(array.shape, steps, strict=True)]
    covered = [axis.covering(part) for axis, part in zip(grid, box, strict=True)]
    _require_few(covered)
    wide = [range(p.start - margin, p.stop + margin) for p, margin in zip(covered, margins, strict=True)]
    inner = tuple(slice(margin, margin + len(p)) for p, margin in zip(covered, margins, strict=True))
    in_image = tuple(
        slice(max(-p.start, 0), min(axis.size - p.start, len(p))) for p, axis in zip(wide, grid, strict=True)
    )
    inner_grid = list(map(Axis.part, grid, covered))

    values = resample(array, list(map(Axis.part, grid, wide)), cubic=cubic)
    whole = image.modality == "CT" or _is_whole(array[box])
    if whole:
        np.rint(values, out=values)
    inside = np.zeros(values.shape, bool)
    inside[inner] = True if mask is None else _resampled_mask(_volume(mask), box, inner_grid, threshold)
    voxels = mask_voxels = np.flatnonzero(inside)
    if image.missing is not None:
        measured = inside.copy()
        measured[inner] &= resample(_volume(image.missing), inner_grid) < 1e-6
        if not len(voxels := np.flatnonzero(measured)):
            raise ImageError("Its mask covers only voxels that hold no measurement. Mend the mask.")
    return Roi(values, inside, spacing, inner, in_image, mask_voxels, voxels, whole)


@kernel
def blocks(voxels: np.ndarray) -> list[tuple[int, int]]:
    """Split rising indices into (first, end) parts that each span a short stretch of the flat box.

    A loop over all of such a stretch, in the region or not, is vectorised and stays in the cache.
    """
    parts, first = [], 0
    for end in range(1, len(voxels)):
        if voxels[end] - voxels[first] >= BLOCK or voxels[end] - voxels[end - 1] > _GAP:
            parts.append((first, end))
            first = end
    parts.append((first, len(voxels)))
    return parts


def _volume(array: np.ndarray) -> np.ndarray:
    return array if array.ndim == 3 else array[None]


def _require_few(points: Sequence[range]) -> None:
    if (voxels := prod(map(len, points))) > MOST_VOXELS:
        raise ImageError(
            f"The box round its region would hold {voxels:,} voxels, and radiomics takes up to "
            f"{MOST_VOXELS:,}. Give a larger descriptor.spacing."
        )


def _is_whole(array: np.ndarray) -> bool:
    return array.dtype.kind != "f" or all(np.array_equal(plane, np.rint(plane)) for plane in array)


def _resampled_mask(
    mask: np.ndarray, box: Window, grid: Sequence[Axis], threshold: float | None
) -> np.ndarray:
    rimmed = tuple(slice(max(part.start - 1, 0), part.stop + 1) for part in box)
    given, grid = object_pixels(mask[rimmed]), list(map(Axis.within, grid, rimmed))
    shares = resample(given, grid)
    largest = shares.max()
    if largest < 1e-6:  # It lies between the points of a coarser grid.
        origins, steps, sizes = np.transpose(grid)
        nearest = np.clip(np.rint((np.argwhere(given)[0] - origins) / steps), 0, sizes - 1)
        shares[tuple(nearest.astype(int))] = 1
        return shares == 1
    if threshold is not None:
        return shares >= min(threshold, largest)
    voxels = np.count_nonzero(given) / prod(axis.step for axis in grid)
    return _fullest(shares, max(round(voxels), 1))


def _fullest(shares: np.ndarray, count: int) -> np.ndarray:
    """Choose about ``count`` voxels: all full ones, then the fullest of those on the edge.

    Many voxels lie exactly halfway between two slices. IBSI's threshold takes them all, which inflates the
    volume; here those nearest to the edge's centre come first.
    """
    chosen = shares == 1
    edge = np.flatnonzero((shares > 1e-6) & ~chosen)
    if (wanted := min(count - int(np.count_nonzero(chosen)), len(edge))) > 0:
        places = np.array(np.unravel_index(edge, shares.shape), float)
        distances = np.square(places - places.mean(axis=1, keepdims=True)).sum(axis=0)
        ranks = distances / (distances.max() + 1) * 1e-3 - shares.take(edge)
        chosen.put(edge[ranks <= np.partition(ranks, wanted - 1)[wanted - 1] + 1e-12], True)
    return chosen
