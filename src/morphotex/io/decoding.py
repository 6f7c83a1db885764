"""How a data set's files become images in one set of units. A model keeps it, and reads new files alike."""

from dataclasses import dataclass, replace

import numpy as np

from morphotex.channels import numbered, positions
from morphotex.errors import ImageError, abridge
from morphotex.image import BANDS, Image
from morphotex.masks.legend import Legend
from morphotex.pixels import Scaling
from morphotex.scaling import BELOW_AIR

AIR = -1000
#: Spacings that differ by less than this ratio are the same.
SAME_SPACING = 1.01
#: The ratio past which a spacing is taken for a mistake, such as micrometres that were stored as millimetres.
_MOST_RESAMPLING = 8
#: In MR, what is darker than this share of the brightest tissue is air.
_MR_BACKGROUND = 0.1


@dataclass(frozen=True)
class Decoding:
    """What is the same for all the images of a data set, and for all that its model is given.

    Attributes
    ----------
    scaling : (float, float) or None
        The values that become 0 and 255 in images deeper than 8 bits; ``window`` is as in `Image`.
    roi : tuple of str
        The structures of a volume's masks that are its object; if empty, all.
    modality : str
        CT is freed of padding, and MR is normalised. All else keeps its values.
    shape : tuple of int
        For volumes, their usual shape; else empty.
    spacing : tuple of float or None
        The usual millimetres between pixels, if the files knew them. ``spacing_varies`` if they differed.
    channels : tuple of str
        The named channels that each image has, with their ``channel_scalings``. They are among the
        ``file_channels``, and segmenters see the ``nuclear`` one. If any is a scan, they have
        ``channel_modalities``.
    axes : str
        What the axes of a TIFF's array are, if the user stated it.
    """

    scaling: Scaling | None = None
    mask_legend: Legend = ()
    roi: tuple[str, ...] = ()
    modality: str = ""
    window: Scaling | None = None
    shape: tuple[int, ...] = ()
    spacing: tuple[float, ...] | None = None
    spacing_varies: bool = False
    channels: tuple[str, ...] = ()
    channel_scalings: tuple[Scaling, ...] = ()
    file_channels: tuple[str, ...] = ()
    nuclear: str = ""
    axes: str = ""
    channel_modalities: tuple[str, ...] = ()

    @property
    def dimensions(self) -> int:
        return len(self.shape) or 2

    @property
    def pixel_size(self) -> float | None:
        """The millimetres to which stages that work on a picture see it resampled."""
        return min(self.spacing) if self.spacing else None

    @property
    def by_position(self) -> bool:
        """Whether the channels have numbers and no names."""
        return self.file_channels == numbered(len(self.file_channels))

    @property
    def is_plain(self) -> bool:
        """Whether an image in the standard form holds all that a model reads of its file."""
        return not (self.shape or self.spacing or self.channels)

    def for_masks_of(self, other: "Decoding") -> "Decoding":
        """Return this way to read images, with what another data set says of its masks and its files."""
        roi, axes = other.roi or self.roi, other.axes or self.axes
        return replace(self, mask_legend=other.mask_legend, roi=roi, axes=axes)

    def applied(self, image: Image) -> Image:
        """Return an image in these units. One of another kind is left for `require_like` to refuse."""
        is_alike = image.is_volume == bool(self.shape)
        image = replace(
            image,
            scaling=self.scaling,
            window=self.window,
            spacing=image.spacing or (self.spacing if is_alike and not self.spacing_varies else None),
        )
        own = image.channels if self.file_channels == BANDS else image.named_channels
        if order := positions(self.channels, own, self.file_channels):
            array = image.array
            if order != [*range(len(own))]:
                array = np.moveaxis(np.moveaxis(array, -1, 0)[order], 0, -1)
            image = replace(
                image, array=array, channels=self.channels, channel_scalings=self.channel_scalings
            )
            if modalities := self.channel_modalities:
                parts = map(_converted, map(image.channel, self.channels), modalities)
                array = np.moveaxis(np.stack([*parts]), 0, -1)
                image = replace(image, array=array, channel_modalities=modalities)
        if not self.modality or image.modality not in ("", self.modality):
            return image
        return replace(image, array=_converted(image, self.modality), modality=self.modality)

    def require_like(self, image: Image) -> None:
        """Refuse an image whose measurements would not mean what those of the data set do."""
        if image.is_volume != bool(self.shape):
            kinds = ("a volume", "single pictures") if image.is_volume else ("a single picture", "volumes")
            raise ImageError("It is {}, and the model takes {}.".format(*kinds))
        if image.named_channels != self.channels:
            has, takes = (
                f"the channels {abridge(own, 8)}" if own else "no channels but grey or RGB"
                for own in (image.named_channels, self.file_channels if self.by_position else self.channels)
            )
            raise ImageError(f"It has {has}, and the model takes {takes}.")
        if self.modality and image.modality != self.modality:
            raise ImageError(f"Its modality is {image.modality}, and the model takes {self.modality}.")
        if self.spacing and not image.spacing:
            raise ImageError(
                "It does not state its pixel spacing, and the model measures in millimetres. Give the "
                "original file."
            )
        if self.spacing and image.spacing and (cause := far_spacing(image.spacing, self.spacing)):
            raise ImageError(cause)


def far_spacing(spacing: tuple[float, ...], usual: tuple[float, ...]) -> str | None:
    """Return the complaint about a spacing that is too far from the usual one to resample."""
    if 1 / _MOST_RESAMPLING <= min(spacing) / min(usual) <= _MOST_RESAMPLING:
        return None
    own, others = min(spacing), min(usual)
    return f"Its pixels are {own:.3g} mm, and the usual ones {others:.3g} mm. Check the units in its header."


def _converted(image: Image, modality: str) -> np.ndarray:
    convert = {"CT": _without_padding, "MR": _normalised}.get(modality)
    return convert(image) if convert else image.array


def _without_padding(image: Image) -> np.ndarray:
    """Scanners fill what lies outside their field of view with a value far below air."""
    if image.sampled().min(initial=0) <= BELOW_AIR:
        for part in image.array:  # In place and by slices, as a scan is large.
            part[part <= BELOW_AIR] = AIR
    return image.array


def _normalised(image: Image) -> np.ndarray:
    """MR has no units, so each scan is z-scored over the body."""
    values = image.sampled().ravel()
    low, high = np.percentile(values, (1, 99))
    body = values[values >= low + _MR_BACKGROUND * (high - low)]
    array = np.subtract(image.array, body.mean(dtype=np.float64), dtype=np.float32)
    array /= body.std(dtype=np.float64) or 1
    return array


#: For arrays that are on the 0..255 scale already.
SCALED = Decoding((0, 255))
