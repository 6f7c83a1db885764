"""An image in its own units, a map of labels over one, and the adapter to what per-image stages take."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import ceil
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from morphotex.channels import COLOURS, channel_colours
from morphotex.errors import ImageError
from morphotex.pixels import Region, Scaling, checked_pixels, foreground, on_white, solid_alpha, to_byte_scale
from morphotex.scaling import ValueRange, own_scaling, value_range

#: No instrument measures this much. Programs mark "no data" with the far ends of the float types.
_NO_DATA = 1e30
RGB = ("red", "green", "blue")
#: The levels to which the ends of the scaling and of a window go. Below a window for soft tissue lies lung.
_WINDOW_LEVELS = [0.0, 80.0, 220.0, 255.0]
#: The same, as channels that are each measured on their own.
BANDS = ("Red", "Green", "Blue")
_MOST_VALUES = 2**21


@dataclass(frozen=True, eq=False)
class Image:
    """Pixel values as the instrument gave them.

    Attributes
    ----------
    axes : str
        A letter for each dimension of ``array``: Z for slices, Y for rows, X for columns and, last, C for
        channels.
    spacing : tuple of float or None
        Millimetres between pixels along each spatial axis, if known.
    channels : tuple of str
        `RGB` for a colour picture. Any other names are of channels that are each measured on their own.
    scaling : (float, float) or None
        The values that `standard` maps to 0 and 255; by default the smallest sensor range that fits.
    missing : ndarray or None
        True at the pixels that hold no measurement, such as padding. ``array`` has its lowest value there.
    modality : str
        DICOM's code, such as CT, MR or PT, if known.
    affine : ndarray or None
        For a scan, the 4 x 4 map from an index to millimetres in the patient. Its axes run to superior,
        posterior and left.
    window : (float, float) or None
        The part of ``scaling`` to which `standard` gives most of its levels.
    channel_scalings : tuple of (float, float)
        In place of ``scaling``, one for each channel.
    channel_modalities : tuple of str
        In place of ``modality``, one for each channel.
    references : tuple of str
        For a DICOM volume, the UIDs of its frame of reference and series. They may not be stored or shown.
    """

    array: np.ndarray
    axes: str = "YX"
    spacing: tuple[float, ...] | None = None
    channels: tuple[str, ...] = ()
    scaling: Scaling | None = None
    missing: np.ndarray | None = None
    modality: str = ""
    affine: np.ndarray | None = None
    window: Scaling | None = None
    channel_scalings: tuple[Scaling, ...] = ()
    channel_modalities: tuple[str, ...] = ()
    references: tuple[str, ...] = field(default=(), repr=False)

    @classmethod
    def of(
        cls,
        array: ArrayLike,
        spacing: tuple[float, ...] | None = None,
        scaling: Scaling | None = None,
        missing: np.ndarray | None = None,
    ) -> Self:
        """Wrap grey or RGB pixels, with any alpha last."""
        pixels, missing = _filled(np.asarray(array), missing)
        pixels = np.require(opaque(checked_pixels(pixels)), requirements=["C", "W"])
        return cls(pixels, "YXC"[: pixels.ndim], spacing, RGB if pixels.ndim == 3 else (), scaling, missing)

    @classmethod
    def of_volume(
        cls,
        array: ArrayLike,
        spacing: tuple[float, ...] | None = None,
        *,
        modality: str = "",
        affine: np.ndarray | None = None,
    ) -> Self:
        """Wrap (slices, rows, columns) voxels. Those that are NaN or infinite get the lowest value."""
        voxels = np.asarray(array)
        if voxels.ndim != 3 or not voxels.size or voxels.dtype.kind not in "buif":
            raise ImageError(
                f"An array of shape {voxels.shape} and type {voxels.dtype} is not a volume. "
                "Give numbers as (slices, rows, columns)."
            )
        is_float = voxels.dtype.kind == "f"
        dtype = (
            np.uint8 if voxels.dtype == bool else np.float32 if is_float else voxels.dtype.newbyteorder("=")
        )
        voxels = np.require(voxels, dtype, ["W", "A"])  # A flipped view stays one.
        if is_float and not -_NO_DATA < voxels.min() <= voxels.max() < _NO_DATA:
            measured = np.abs(voxels) < _NO_DATA
            voxels = np.where(
                measured, voxels, voxels.min(where=measured, initial=np.inf) if measured.any() else 0
            )
        return cls(voxels, "ZYX", spacing, modality=modality, affine=affine)

    @classmethod
    def of_channels(cls, names: Sequence[str], parts: Sequence["Image"]) -> Self:
        """Join grey pictures, or volumes, of one shape. Each stays in one piece of memory."""
        first, gaps = parts[0], [part.missing for part in parts if part.missing is not None]
        array = np.moveaxis(np.stack([part.array for part in parts]), 0, -1)
        names = BANDS if tuple(names) == RGB else names
        missing = np.all(gaps, axis=0) if len(gaps) == len(parts) else None
        return cls(array, f"{first.axes}C", first.spacing, tuple(names), missing=missing, affine=first.affine)

    @property
    def shape(self) -> tuple[int, ...]:
        """The sizes of the spatial axes."""
        return self.array.shape[: len(self.axes.removesuffix("C"))]

    @property
    def is_volume(self) -> bool:
        return "Z" in self.axes

    @property
    def named_channels(self) -> tuple[str, ...]:
        """The channels that are each measured on their own: none for grey or RGB."""
        return () if self.channels == RGB else self.channels

    def with_channel_axis(self) -> np.ndarray:
        return self.array.reshape(*self.shape, -1)

    def channel(self, name: str) -> Self:
        """Return one channel as a grey image with its own scaling."""
        number = self.channels.index(name)
        return replace(
            self,
            array=np.ascontiguousarray(self.array[..., number]),
            axes=self.axes[:-1],
            channels=(),
            scaling=self.channel_scalings[number] if self.channel_scalings else None,
            channel_scalings=(),
            modality=self.channel_modalities[number] if self.channel_modalities else self.modality,
            channel_modalities=(),
        )

    def flat(self, array: np.ndarray, pixel_size: float | None) -> Self:
        """Return a picture that was made from this image, and has its units and channels."""
        scaling = self.scaling or ((0, 255) if self.array.dtype == np.uint8 else None)
        spacing = (pixel_size, pixel_size) if pixel_size else None
        axes = "YXC"[: array.ndim]
        return replace(
            self, array=array, axes=axes, spacing=spacing, scaling=scaling, missing=None, affine=None
        )

    def cut(self, window: tuple[slice, slice]) -> Self:
        """Return a copy of some rows and columns, which keeps the whole image's scaling."""
        return replace(
            self,
            array=self.array[window].copy(),
            scaling=self.scaling or own_scaling(self.array),
            missing=None if self.missing is None else self.missing[window].copy(),
        )

    def standard(self) -> np.ndarray:
        """Return the 0..255 array of `morphotex.pixels`. What lies outside ``scaling`` is clipped.

        Named channels are laid over each other in colours.
        """
        if self.named_channels:
            return self._composite()
        if self.array.dtype == np.uint8:
            return self.array
        image = to_byte_scale(self.array, self.scaling or own_scaling(self.array))
        if self.window:
            image = np.interp(image, *self._curve()).astype(np.float32)
        if self.missing is not None:
            image[self.missing] = 0
        return np.clip(image, 0, 255, out=image)

    def in_units(self, standard: np.ndarray) -> np.ndarray:
        """Undo `standard` for an array that was made from its result."""
        if self.array.dtype == np.uint8:
            return standard
        low, high = self.scaling or own_scaling(self.array)
        linear = np.interp(standard, *self._curve()[::-1]) if self.window else standard
        return (linear * ((high - low) / 255) + low).astype(np.float32)

    def value_range(self) -> ValueRange | None:
        """Return the range of a deep image's measurements; None for an 8-bit one."""
        if self.array.dtype == np.uint8:
            return None
        measured = self.sampled()
        return value_range(measured) if measured.size else None

    def sampled(self) -> np.ndarray:
        """Return the measurements; of a large volume, an even grid of them."""
        if self.is_volume:
            step = ceil((self.array.size / _MOST_VALUES) ** (1 / 3))
            return self.array[::step, ::step, ::step]
        return self.array if self.missing is None else self.array[~self.missing]

    def _curve(self) -> tuple[list[float], list[float]]:
        linear = [0, *to_byte_scale(np.array(self.window), self.scaling or (0, 255)), 255]
        return linear, _WINDOW_LEVELS

    def _composite(self) -> np.ndarray:
        named = channel_colours(self.channels)
        colours = np.array([COLOURS[colour] for colour in named.values()], np.float32)
        colours /= max(colours.sum(axis=0).max(), 1) ** 0.5
        picture = np.zeros((*self.shape, 3), np.float32)
        for name, colour in zip(self.channels, colours, strict=True):
            channel = self.channel(name).standard()
            if named[name] != "grey":  # On the scale of the brightest field, most stains would be too dim.
                channel = np.sqrt(channel * np.float32(255))
            for band in np.flatnonzero(colour):
                picture[..., band] += channel * colour[band]
        return np.minimum(picture, 255, out=picture)


@dataclass(frozen=True, eq=False)
class LabelMap:
    """An integer for each pixel of an image; ``names`` says what each value stands for."""

    array: np.ndarray
    names: tuple[str, ...]

    @classmethod
    def of_regions(cls, array: np.ndarray, *, cells: bool = False) -> Self:
        """Wrap `Region` codes. They show ``cells`` if any is a nucleus, and else one kind of object."""
        cells = cells or bool((array == Region.NUCLEUS.value).any())
        return cls(
            array, ("background", "cytoplasm", "nucleus", "debris") if cells else ("background", "object")
        )

    def share(self) -> float:
        """Return the share of the pixels, less any to ignore, that are the object or the cell."""
        if self.array.ndim > 2:  # A volume's mask holds nothing else, and is large.
            return float(np.count_nonzero(self.array) / self.array.size)
        counted = np.count_nonzero(self.array != Region.IGNORE.value)
        return float(np.count_nonzero(foreground(self.array)) / (counted or 1))

    @property
    def shows_cells(self) -> bool:
        return "nucleus" in self.names


def _filled(pixels: np.ndarray, missing: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the pixels with black where there is no measurement, and where that is."""
    is_float = pixels.dtype.char in "fd" and pixels.ndim in (2, 3)
    if is_float and not -_NO_DATA < pixels.min(initial=0) <= pixels.max(initial=0) < _NO_DATA:
        marked: Any = np.atleast_3d((np.abs(pixels) >= _NO_DATA) & np.isfinite(pixels)).any(axis=2)
        missing = marked if missing is None else missing | marked
    if missing is None or not missing.any():
        return pixels, None
    filled = pixels.copy()
    filled[missing] = 0 if pixels.dtype == np.uint8 or missing.all() else pixels[~missing].min()
    return filled, missing


def opaque(pixels: np.ndarray) -> np.ndarray:
    """Composite any alpha on white."""
    if pixels.ndim == 2 or pixels.shape[2] == 3:
        return pixels
    colour, alpha = pixels[..., :-1], pixels[..., -1:]
    solid = solid_alpha(alpha)
    if alpha.min() < solid:
        if pixels.dtype == np.uint8:
            return on_white(pixels)
        # Deep data has no fixed white, and the type's largest value would ruin the data set's scaling.
        opacity = (alpha / solid).astype(np.float32)
        colour = colour * opacity + colour.max() * (1 - opacity)
    return colour[..., 0] if colour.shape[2] == 1 else colour
