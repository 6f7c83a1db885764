"""Choose a data set's `Decoding` from what its images hold and state."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple, Self, TypeVar

import numpy as np

from morphotex.channels import numbered, positions
from morphotex.errors import abridge
from morphotex.image import BANDS, Image
from morphotex.io.channel_choice import choose_channels
from morphotex.io.decoding import AIR, SAME_SPACING, Decoding, far_spacing
from morphotex.pixels import Scaling
from morphotex.scaling import ValueRange, choose_scaling, out_of_scale

#: From air to dense bone, with the usual window for soft tissue: a width of 400 at 40.
_CT_RANGE, _SOFT_TISSUE = (float(AIR), 2000.0), (-160.0, 240.0)
#: The scalings that do not depend on the data set. MR's is in z-scores.
_FIXED = {"CT": _CT_RANGE, "MR": (-4.0, 4.0)}
#: Lung is the least dense tissue, and nothing but CT holds such values by design.
_LUNG, _DENSEST = -700, 32767
#: MR's voxels are finer than PET's, and coarser than a microscope's.
_MR_SPACINGS, _LEAST_MR_TOP = (0.1, 1.95), 200
_MICROSCOPIC = 0.02
_NAMED = {
    "": "adc",
    "PT": r"pet|suv|pt(?![ _-]?\d)",  # Before a number, `pt` is a patient.
    "MR": r"mri?|t[12](?:w|c|ce|gd|n|f)?|flair|dwi|mprage",
    "CT": "ct|cect|ncct",
}
#: A word that names a modality or one of MR's sequences.
SEQUENCE = re.compile("|".join(_NAMED.values()), re.IGNORECASE)

Kind = TypeVar("Kind", bound=Hashable)


class Measures(NamedTuple):
    """What is known of an image besides its picture. ``ranges`` has one for each named channel, or one."""

    shape: tuple[int, ...] = ()
    spacing: tuple[float, ...] | None = None
    modality: str = ""
    channels: tuple[str, ...] = ()
    ranges: tuple[ValueRange | None, ...] = (None,)

    @classmethod
    def of(cls, image: Image) -> Self:
        parts = map(image.channel, image.named_channels) if image.named_channels else [image]
        ranges = tuple(part.value_range() for part in parts)
        return cls(
            image.shape if image.is_volume else (),
            image.spacing,
            image.modality,
            image.named_channels,
            ranges,
        )

    def with_channels(self, chosen: Decoding) -> Self:
        """Keep the ``chosen`` channels alone, if it has them all."""
        is_picture = chosen.file_channels == BANDS and not self.channels
        own, ranges = (BANDS, self.ranges * 3) if is_picture else (self.channels, self.ranges)
        if not (order := positions(chosen.channels, own, chosen.file_channels)):
            return self
        return self._replace(channels=chosen.channels, ranges=tuple(ranges[at] for at in order))

    @property
    def kind(self) -> str:
        channels = f" with the channels {abridge(sorted(self.channels), 99)}" if self.channels else ""
        return ("a volume" if self.shape else "a single picture") + channels


def choose_decoding(
    images: Sequence[Measures],
    names: Sequence[str],
    modality: str | None = None,
    window: Scaling | None = None,
    channels: Sequence[str] = (),
    nuclear: str = "",
) -> tuple[Decoding, dict[int, str]]:
    """Return the one decoding for some images and, by position, why some of them do not fit it.

    The arguments after ``names`` are what the user stated, if anything.
    """
    if not images:
        return Decoding(), {}
    chosen = choose_channels([image.channels for image in images], channels, nuclear)
    images = [image.with_channels(chosen) for image in images]
    kinds = {image.kind: image for image in images}
    usual = kinds[_commonest(image.kind for image in images if image.channels == chosen.channels)]
    causes = {row: _other_kind(image, usual) for row, image in enumerate(images) if image.kind != usual.kind}
    causes |= _spacing_causes({row: image for row, image in enumerate(images) if row not in causes})
    rows = [row for row in range(len(images)) if row not in causes]
    alike = [images[row] for row in rows]
    shape = tuple(np.median([image.shape for image in alike], axis=0).astype(int).tolist())
    decoding = replace(_with_spacing(chosen, alike), shape=shape)
    paths = [names[row] for row in rows]
    each = [*zip(*(image.ranges for image in alike), strict=True)]
    if chosen.channels:
        modalities = tuple(
            _modality(alike, ranges, [name], paths) if modality is None else modality
            for name, ranges in zip(chosen.channels, each, strict=True)
        )
        scalings = tuple(
            window or _FIXED.get(own) or _channel_scaling(ranges, rows, causes)
            for own, ranges in zip(modalities, each, strict=True)
        )
        known = modalities if any(modalities) else ()
        return replace(decoding, channel_scalings=scalings, channel_modalities=known), causes
    # MR has no units at any depth, whereas 8 bits cannot hold those of CT or PET.
    if not any(ranges := each[0]) and modality != "MR":
        return decoding, causes
    modality = _modality(alike, ranges, paths) if modality is None else modality
    causes |= {
        row: f"Its modality is {image.modality}, and that of the others {modality}. One model takes one."
        for row, image in zip(rows, alike, strict=True)
        if modality and image.modality not in ("", modality)
    }
    fixed = window or _FIXED.get(modality)
    return replace(
        decoding,
        modality=modality,
        scaling=fixed or _scaling(ranges, rows, causes),
        window=_SOFT_TISSUE if modality == "CT" and not window else None,
    ), causes


def _commonest(values: Iterable[Kind]) -> Kind:
    counts = Counter(values)
    return max(sorted(counts, key=str), key=counts.__getitem__)


def _scaling(
    ranges: Sequence[ValueRange | None], rows: Sequence[int], causes: dict[int, str]
) -> Scaling | None:
    """Return one scaling, and add the images that would ruin it to ``causes``."""
    odd = out_of_scale(ranges)
    causes |= {rows[position]: cause for position, cause in odd.items()}
    return choose_scaling(own for n, own in enumerate(ranges) if n not in odd) or choose_scaling(ranges)


def _channel_scaling(
    ranges: Sequence[ValueRange | None], rows: Sequence[int], causes: dict[int, str]
) -> Scaling:
    """A marker may be absent from most fields and fill the camera's range in a few. Those are no outliers."""
    deep = [bounds for bounds in ranges if bounds]
    are_counts = all(0 <= low <= high < 2**16 and high % 1 == 0 for low, high, _ in deep)
    return (choose_scaling(ranges) if are_counts else _scaling(ranges, rows, causes)) or (0.0, 255.0)


def _other_kind(image: Measures, usual: Measures) -> str:
    advice = "One model takes one kind."
    if bool(image.shape) != bool(usual.shape) and (image.channels or usual.channels):
        advice = "If all are z-stacks, set data.axes=ZYX; if all hold channels, data.axes=CYX."
    elif image.channels and set(image.channels) < set(usual.channels):
        advice = "Add the channel that it lacks, or choose those that all have with data.channels."
    elif image.channels and len(image.channels) == len(usual.channels):
        numbers = ",".join(numbered(len(usual.channels)))
        advice = f"If only the names differ, take the channels in their order: 'data.channels=[{numbers}]'."
    return f"It is {image.kind}, and most of the others are each {usual.kind}. {advice}"


def _usual_spacing(images: Iterable[Measures]) -> tuple[float, ...]:
    """Return the median along each axis, as a value that some image has."""
    return tuple(np.quantile([i.spacing for i in images if i.spacing], 0.5, axis=0, method="lower").tolist())


def _spacing_causes(images: dict[int, Measures]) -> dict[int, str]:
    if not (known := {row: image.spacing for row, image in images.items() if image.spacing}):
        return {}
    usual = _usual_spacing(images.values())
    causes = {row: cause for row, spacing in known.items() if (cause := far_spacing(spacing, usual))}
    if _varies([spacing for row, spacing in known.items() if row not in causes]):
        unknown = (
            "It does not state its pixel spacing, which differs among the others. Give the original file."
        )
        causes |= dict.fromkeys(images.keys() - known.keys(), unknown) if 2 * len(known) > len(images) else {}
    return causes


def _varies(spacings: Sequence[tuple[float, ...]]) -> bool:
    return bool(spacings and (np.max(spacings, axis=0) > SAME_SPACING * np.min(spacings, axis=0)).any())


def _with_spacing(decoding: Decoding, images: Sequence[Measures]) -> Decoding:
    """Sizes stay in pixels unless most files know their spacing."""
    known = [image.spacing for image in images if image.spacing]
    if 2 * len(known) <= len(images):
        return decoding
    return replace(decoding, spacing=_usual_spacing(images), spacing_varies=_varies(known))


def _modality(
    images: Sequence[Measures], ranges: Sequence[ValueRange | None], *namings: Sequence[str]
) -> str:
    """Only DICOM states it. Other volumes may show it by their values, or by one of the ``namings``."""
    if stated := [image.modality for image in images if image.modality]:
        return found if (found := _commonest(stated)) in _NAMED else ""
    deep = [bounds[:2] for bounds in ranges if bounds]
    spacings = [min(image.spacing) for image in images if image.spacing]
    if not (images[0].shape and spacings and deep):
        return ""
    low, high = np.median(deep, axis=0)
    if low <= _LUNG and high <= _DENSEST:
        return "CT"
    if np.median(spacings) < _MICROSCOPIC:  # There `t1` is a time point.
        return ""
    for names, (modality, words) in product(namings, _NAMED.items()):
        # It must be one word throughout: the folders T1 and T2 are as often a tumour's stages.
        word = re.compile(rf"(?<![a-z])(?:{words})(?![a-z])")
        if set.intersection(*(set(word.findall(name.casefold())) for name in names)):
            return modality
    # MR's gain differs from scan to scan. Those that end at one value were cut to a window, as CT often is.
    is_windowed = len(deep) > 2 and 2 * sum(top == high for _, top in deep) > len(deep)
    has_air = -1 < low <= 0.02 * high and high >= _LEAST_MR_TOP and not is_windowed
    return "MR" if has_air and _MR_SPACINGS[0] <= np.median(spacings) <= _MR_SPACINGS[1] else ""
