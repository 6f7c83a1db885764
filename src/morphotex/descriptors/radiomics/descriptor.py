"""The descriptor: its parameters, what "auto" means for each, and the order of the steps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil, floor, inf, nan, prod
from typing import Annotated, Literal, cast, get_args

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from morphotex.columns import Column, Columns
from morphotex.descriptors.base import Descriptor
from morphotex.descriptors.intensity import Intensity
from morphotex.descriptors.radiomics import (
    histogram,
    local_intensity,
    morphology,
    statistics,
    texture,
    volume_histogram,
)
from morphotex.descriptors.radiomics.discretisation import LOWER_ENDS, Bins, data_set_bins
from morphotex.descriptors.radiomics.grey_levels import MOST_LEVELS
from morphotex.descriptors.radiomics.resampling import automatic_spacing
from morphotex.descriptors.radiomics.roi import Roi, cut_out
from morphotex.descriptors.radiomics.texture import Aggregation
from morphotex.errors import ConfigError, ImageError
from morphotex.image import Image
from morphotex.parameters import Count, Positive
from morphotex.pixels import to_grey

Family = Literal["morph", "loc", "stat", "ih", "ivh", "cm", "rlm", "szm", "dzm", "ngt", "ngl"]
_Auto = Literal["auto"]
_Finite = Annotated[float, Field(allow_inf_nan=False)]
#: IBSI's numbers of bins for arbitrary units.
_TEXTURE_BINS, _FINE_BINS = 32, 1000


@dataclass(eq=False, repr=False)
class Radiomics(Descriptor):
    """IBSI's features of the region in a mask, or of the whole image, in millimetres and the image's units.

    Parameters
    ----------
    spacing : float, "auto" or None
        The side in millimetres of the voxels to resample to; None keeps the image's.
    interpolation : {"linear", "cubic"}
        For the image. The mask is interpolated linearly.
    mask_threshold : float or "auto"
        The share of a new voxel that the mask must cover. "auto" is IBSI's 0.5 with a stated ``spacing``,
        and otherwise keeps the mask's volume.
    intensity_range : (low, high) or None
        Leave out voxels outside it. Either end may be None.
    outliers : float or None
        Then leave out voxels more than this many standard deviations from the mean.
    bin_width, bin_count : float, int or None
        Give one of them, or neither to have it chosen by modality.
    ivh_bin_width, ivh_bin_count : float, int or None
        The same for the intensity-volume histogram.
    aggregation : str, list of str or "auto"
        IBSI's methods, as its tags end. If all are within slices, so is resampling.
    families : list of str or "auto"
        The blocks to compute, as IBSI's tags begin. "auto" is all that the data allows.
    masks, dimensions, usual_spacing, usual_shape
        What the data set is like. A pipeline sets them.
    """

    reach = "objects"
    in_units = True

    spacing: Positive | _Auto | None = "auto"
    interpolation: Literal["linear", "cubic"] = "linear"
    mask_threshold: Annotated[float, Field(gt=0, le=1)] | _Auto = "auto"
    intensity_range: tuple[_Finite | None, _Finite | None] | None = None
    outliers: Positive | None = None
    bin_width: Positive | None = None
    bin_count: Annotated[int, Field(ge=2, le=MOST_LEVELS)] | None = None
    ivh_bin_width: Positive | None = None
    ivh_bin_count: Annotated[int, Field(ge=2)] | None = None
    aggregation: Aggregation | _Auto | Annotated[Sequence[Aggregation], Field(min_length=1)] = "auto"
    families: Family | _Auto | Annotated[Sequence[Family], Field(min_length=1)] = "auto"
    masks: bool = True
    dimensions: Literal[2, 3] = 2
    usual_spacing: Sequence[Positive] | None = None
    usual_shape: Sequence[Count] | None = None

    def columns(self) -> Columns:
        self._refuse_conflicts()
        families = self._families()
        tags = {
            "morph": morphology.TAGS[self.dimensions],
            "loc": local_intensity.TAGS,
            "stat": statistics.TAGS,
            "ih": histogram.TAGS,
            "ivh": volume_histogram.TAGS,
        }
        named = [(family, tag) for family in tags if family in families for tag in tags[family]]
        named += texture.tags(families, self._aggregations())
        return [Column(f"radiomics.{family}_{tag}", f"radiomics.{family}") for family, tag in named]

    def size_feature(self) -> str | None:
        return "radiomics.morph_volume" if self.dimensions == 3 and "morph" in self._families() else None

    def for_channels(self, channels: Sequence[str]) -> list[Descriptor]:
        """Morphology is measured once. Unless families were chosen, `Intensity` adds each channel's total."""
        families = [family for family in self._families() if family != "morph"]
        others = replace(self, families=cast("list[Family]", families))
        return [
            *super().for_channels(channels[:1]),
            *(Descriptor.for_channels(others, channels[1:]) if families else ()),
            *([Intensity(tuple(channels))] if self.families == "auto" else ()),
        ]

    def describe(self, image: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
        return self.measure(Image.of(to_grey(image), scaling=(0, 255)), mask)

    def measure(self, image: Image, mask: np.ndarray | None = None) -> np.ndarray:
        self._refuse_conflicts()
        if image.array.ndim != self.dimensions:
            raise ImageError(
                f"It has {image.array.ndim} dimensions, and radiomics was set up for {self.dimensions}. "
                "Keep volumes and 2-D images in separate data sets."
            )
        if mask is not None and mask.shape != image.array.shape:
            raise ImageError(f"The mask has shape {mask.shape} but its image has {image.array.shape}.")
        families = self._families()
        roi = self._roi(image, mask, with_spheres="loc" in families)
        if self.intensity_range:
            roi = roi.within(*self._range(-inf, inf))
        if self.outliers:
            roi = roi.without_outliers(self.outliers)
        return np.concatenate(list(self._each_family(image, roi, families)))

    def _each_family(self, image: Image, roi: Roi, families: Sequence[str]) -> Iterator[ArrayLike]:
        values, counts = roi.distinct, roi.counts
        if "morph" in families:
            yield morphology.features(roi)
        if "loc" in families:
            yield local_intensity.features(roi) if _fits_spheres(image, roi.spacing) else (nan, nan)
        if "stat" in families:
            yield statistics.features(values, counts)
        if "ih" in families:
            yield histogram.features(self._bins(image, roi).levels(values), counts)
        if "ivh" in families:
            bins, in_units = self._fine_bins(image, roi)
            yield volume_histogram.features(values, counts, bins, in_units=in_units)
        if any(family in families for family in texture.FAMILIES):
            yield from texture.features(roi, self._bins(image, roi), families, self._aggregations())

    def _roi(self, image: Image, mask: np.ndarray | None, *, with_spheres: bool) -> Roi:
        own = image.spacing or (1.0,) * self.dimensions
        spacing = self._spacing(image, own, is_masked=mask is not None)
        with_spheres = with_spheres and _fits_spheres(image, spacing)
        automatic = None if self.spacing == "auto" else 0.5
        return cut_out(
            image,
            mask,
            spacing,
            [new / old for new, old in zip(spacing, own, strict=True)],
            margins=local_intensity.reach(spacing) if with_spheres else [1] * self.dimensions,
            cubic=self.interpolation == "cubic",
            threshold=automatic if self.mask_threshold == "auto" else self.mask_threshold,
        )

    def _spacing(self, image: Image, own: tuple[float, ...], *, is_masked: bool) -> tuple[float, ...]:
        if self.spacing is None:
            return own
        # Texture that is read within slices leaves the first axis of a volume as it is.
        kept = 0 if any(name.startswith("3D") for name in self._aggregations()) else self.dimensions - 2
        if self.spacing == "auto":
            usual = (self.usual_spacing or own) if image.spacing else own
            voxels = 0 if is_masked or self.dimensions == 2 else prod(self.usual_shape or image.array.shape)
            side = automatic_spacing(usual[kept:], voxels)
        elif image.spacing:
            side = self.spacing
        else:
            raise ImageError(
                f"Its file gives no pixel spacing, so it cannot be resampled to {self.spacing:g} mm. "
                "Export it with its spacing, or give descriptor.spacing=null."
            )
        return own[:kept] + (side,) * (self.dimensions - kept)

    def _range(self, low: float, high: float) -> tuple[float, float]:
        """Return ``intensity_range``, with these ends where it is open."""
        start, end = self.intensity_range or (None, None)
        return low if start is None else start, high if end is None else end

    def _bins(self, image: Image, roi: Roi) -> Bins:
        lowest, highest = roi.distinct[0], roi.distinct[-1]
        if self.bin_count or (image.modality == "MR" and not self.bin_width):
            return Bins.counted(lowest, highest, self.bin_count or _TEXTURE_BINS)
        if not self.bin_width:
            usual = data_set_bins(image, whole=roi.whole)
            return replace(usual, low=self._range(usual.low, inf)[0])
        low = self._range(LOWER_ENDS.get(image.modality, lowest), inf)[0]
        if (needed := (highest - low) // self.bin_width + 1) > MOST_LEVELS:
            raise ImageError(
                f"Its values up to {highest:g} need {needed:,.0f} bins of {self.bin_width:g} from {low:g}, "
                f"and radiomics takes up to {MOST_LEVELS:,}. Give a larger descriptor.bin_width, or narrow "
                "descriptor.intensity_range."
            )
        return Bins(low, self.bin_width, MOST_LEVELS)

    def _fine_bins(self, image: Image, roi: Roi) -> tuple[Bins, bool]:
        """Return the bins of the intensity-volume histogram, and whether it keeps the image's units."""
        lowest, highest = roi.distinct[0], roi.distinct[-1]
        low, high = self._range(lowest, highest)
        if width := self.ivh_bin_width:
            return Bins(low, width, max(ceil((high - low) / width), 1)), True
        if self.ivh_bin_count or image.modality == "MR":
            return Bins.counted(lowest, highest, self.ivh_bin_count or _FINE_BINS), False
        if roi.whole:
            return Bins(ceil(low) - 0.5, 1, floor(high) - ceil(low) + 1), True
        return (Bins.counted(low, high, _FINE_BINS) if high > low else Bins(low - 0.5, 1, 1)), True

    def _aggregations(self) -> Sequence[str]:
        if self.aggregation == "auto":
            return ["3D_avg" if self.dimensions == 3 else "2D_avg"]
        return [self.aggregation] if isinstance(self.aggregation, str) else self.aggregation

    def _families(self) -> Sequence[str]:
        if self.families != "auto":
            return [self.families] if isinstance(self.families, str) else self.families
        # Without masks, morphology would measure the field of view.
        unfit = ["morph"] * (not self.masks) + ["loc"] * (self.dimensions == 2)
        return [family for family in get_args(Family) if family not in unfit]

    def _refuse_conflicts(self) -> None:
        for name in ("bin", "ivh_bin"):
            if getattr(self, f"{name}_width") and getattr(self, f"{name}_count"):
                raise ConfigError(f"Give descriptor.{name}_width or descriptor.{name}_count, not both.")
        low, high = self._range(-inf, inf)
        if low > high:
            raise ConfigError(
                f"descriptor.intensity_range runs from {low:g} down to {high:g}. Swap its ends."
            )
        if self.dimensions == 2 and (solid := [name for name in self._aggregations() if "3D" in name]):
            raise ConfigError(f"descriptor.aggregation={solid[0]} needs volumes. Give 2D_avg or 2D_comb.")


def _fits_spheres(image: Image, spacing: Sequence[float]) -> bool:
    return len(image.spacing or ()) == 3 and min(spacing) >= local_intensity.FINEST_SPACING
