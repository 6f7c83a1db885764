"""One input of a model: an image as a file, bytes or an array, with its mask and region."""

import hashlib
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from itertools import chain, product, repeat
from math import ceil, floor
from pathlib import Path
from typing import NamedTuple, SupportsBytes

import numpy as np

from morphotex.errors import ImageError, abridge
from morphotex.image import Image, LabelMap
from morphotex.io import tiff, tiff_stacks
from morphotex.io.channel_files import decode_channels
from morphotex.io.decoding import Decoding
from morphotex.io.images import decode_image, read_file
from morphotex.io.masks import decode_mask
from morphotex.io.room import room_for
from morphotex.io.volumes.masks import volume_mask
from morphotex.masks.regions import merged
from morphotex.pixels import Box
from morphotex.planes import Planes

Picture = Path | bytes | np.ndarray


@dataclass(frozen=True)
class ImageRef:
    """Where an image comes from. The digests, when given, are what its files must still hash to.

    A `LabelMap` is a mask that has been read already. ``other_masks`` outline further objects of the image,
    and ``mask_digest`` has a word for each of the `masks`. An image that is made of several files, as a DICOM
    series is, has them all in ``files`` with a digest each, and if each is a channel, their names in
    ``channels``.
    """

    image: Picture | Image
    mask: Picture | LabelMap | None = None
    region: Box | None = None
    digest: str = ""
    mask_digest: str = ""
    other_masks: tuple[Picture, ...] = ()
    files: tuple[tuple[Path | SupportsBytes, str], ...] = ()
    channels: tuple[str, ...] = ()
    #: The structures of its masks, where they are not called as in training.
    roi: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """Equal for files with the same content, wherever they are."""
        return f"{self.digest or self.image!a}{self.mask_digest}{self.region or ''}"

    def room(self, *, segmenting: bool = False) -> AbstractContextManager[None]:
        """Wait, before opening a large image, until other threads have let go of theirs."""
        images, masks = (
            [file for file, _ in files if isinstance(file, Path)]
            for files in (self.image_files(), self.masks())
        )
        return room_for(
            images, masks, is_series=bool(self.files) and not self.channels, segmenting=segmenting
        )

    def open(self, decoding: Decoding) -> tuple[Image, LabelMap | None]:
        """Return the image and its mask, cut to the region."""
        image = decoding.applied(self._image(decoding))
        mask = (
            self._volume_mask(image, decoding) if image.is_volume else self.read_mask(decoding, image.shape)
        )
        if self.region is None:
            return image, mask
        if image.is_volume:
            raise ImageError(
                "It is a volume, and a region is a box in a picture. Outline the object with --masks."
            )
        top, left, bottom, right = self.region
        window = np.s_[max(floor(top), 0) : max(ceil(bottom), 0), max(floor(left), 0) : max(ceil(right), 0)]
        if image.array[window].size == 0:
            rows, columns = image.array.shape[:2]
            raise ImageError(f"The region lies outside the {columns} x {rows} image.")
        return image.cut(window), mask and replace(mask, array=mask.array[window].copy())

    def pixels(self, decoding: Decoding, *, for_reading: bool = True) -> np.ndarray:
        """Return the image in the standard form: a picture alone, or a volume's planes with any outline."""
        image, mask = (self if decoding.shape else replace(self, mask=None)).open(decoding)
        if not image.is_volume:
            return image.standard()
        picture = (planes := Planes.of(image, mask, decoding.pixel_size)).show(image).standard()
        return drawn_planes(planes, picture, image, mask) if for_reading else picture

    def image_files(self) -> list[tuple[Picture | SupportsBytes, str]]:
        """Return each file of the image, with its digest."""
        return [*self.files] or ([] if isinstance(self.image, Image) else [(self.image, self.digest)])

    def masks(self) -> list[tuple[Picture, str]]:
        """Return each mask that is still to be read, with its digest."""
        if self.mask is None or isinstance(self.mask, LabelMap):
            return []
        digests = chain(self.mask_digest.split(), repeat(""))
        return list(zip((self.mask, *self.other_masks), digests, strict=False))

    def read_mask(self, decoding: Decoding, shape: tuple[int, ...] | None = None) -> LabelMap | None:
        """Return the whole image's masks laid over each other, if all have the image's ``shape``."""
        if self.mask is None or isinstance(self.mask, LabelMap):
            return self.mask
        read = []
        for given, digest in self.masks():
            called = _called(given)
            try:
                read.append(mask := decode_mask(_content(given, digest), decoding.mask_legend))
            except ImageError as error:
                raise ImageError(f"{called} cannot be used. {error}") from error
            if mask.array.shape != (shape := shape or mask.array.shape):
                raise ImageError(
                    f"{called} is {mask.array.shape[1]} x {mask.array.shape[0]} but the image is "
                    f"{shape[1]} x {shape[0]}. Export the mask at the image's size."
                )
        return LabelMap.of_regions(merged([each.array for each in read]), cells=read[0].shows_cells)

    def _image(self, decoding: Decoding) -> Image:
        if isinstance(self.image, Image):
            return replace(self.image, array=self.image.array.copy())  # A decoding may write to it.
        if not isinstance(self.image, np.ndarray):
            files = [_Unread(*file) for file in self.image_files()]
            if self.channels:
                return decode_channels(self.channels, [*map(bytes, files)], decoding.axes)
            return decode_image(*files, axes=decoding.axes)
        wrap = Image.of_volume if decoding.shape else Image.of
        if not decoding.channels or self.image.ndim != decoding.dimensions + 1:
            return wrap(self.image.copy() if decoding.modality else self.image)
        # An array has no names, so it holds the channels in the order of the training files.
        for axis, names in product((-1, 0), (decoding.file_channels, decoding.channels)):
            if self.image.shape[axis] == len(names):
                return Image.of_channels(names, [*map(wrap, np.moveaxis(self.image, axis, 0))])
        raise ImageError(
            f"The array has the shape {self.image.shape}, and the model takes the channels "
            f"{abridge(decoding.channels, 8)}. Give them in that order, along the last axis."
        )

    def _volume_mask(self, image: Image, decoding: Decoding) -> LabelMap | None:
        if self.mask is None or isinstance(self.mask, LabelMap):
            return self.mask
        try:
            files = [_content(*file) for file in self.masks()]
            if image.affine is None:  # A z-stack has no place but its own grid.
                files = [_stack_labels(file, decoding.axes) for file in files]
            laid = volume_mask(files, image, self.roi or decoding.roi)
        except ImageError as error:
            raise ImageError(f"{_called(self.mask)} cannot be used. {error}") from error
        return LabelMap(laid, ("background", "object"))


def drawn_planes(planes: Planes, picture: np.ndarray, image: Image, mask: LabelMap | None) -> np.ndarray:
    from morphotex.segmentation.overlay import (
        overlay,  # It brings in scikit-learn, which readers do not need.
    )

    picture = planes.for_reading(picture, image)
    return overlay(picture, planes.outline(mask).array) if mask else picture


def _stack_labels(mask: bytes | np.ndarray, axes: str) -> bytes | np.ndarray:
    is_tiff = isinstance(mask, bytes) and mask.startswith(tiff.SIGNATURES)
    return tiff_stacks.read_labels(bytes(mask), axes) if is_tiff else mask


class _Unread(NamedTuple):
    file: Picture | SupportsBytes
    digest: str

    def __bytes__(self) -> bytes:
        return file_content(self.file, self.digest)


def _called(mask: Picture) -> str:
    return f"Its mask '{mask.name}'" if isinstance(mask, Path) else "Its mask"


def _content(given: Picture, digest: str) -> bytes | np.ndarray:
    return given if isinstance(given, np.ndarray) else file_content(given, digest)


def file_content(file: Picture | SupportsBytes, digest: str) -> bytes:
    """Return a file's bytes, unless they no longer have the MD5 ``digest``."""
    if not isinstance(file, Path):
        return bytes(file)
    content = read_file(file)
    # Otherwise features of the new content would be cached under the hash of the old.
    if digest and hashlib.md5(content, usedforsecurity=False).hexdigest() != digest:
        raise ImageError("The file changed after it was listed. Run the command again.")
    return content
