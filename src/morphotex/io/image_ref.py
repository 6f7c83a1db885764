"""One input of a model: an image as a file, bytes or an array, with its mask and region."""

import hashlib
from dataclasses import dataclass, replace
from itertools import chain, repeat
from math import ceil, floor
from pathlib import Path

import numpy as np

from morphotex.errors import ImageError
from morphotex.image import Image, LabelMap
from morphotex.io.images import decode_image, read_file
from morphotex.io.masks import decode_mask
from morphotex.masks.legend import Legend
from morphotex.masks.regions import merged
from morphotex.pixels import Box, Scaling

Picture = Path | bytes | np.ndarray


@dataclass(frozen=True)
class Decoding:
    """How a data set's files become images and masks. A model keeps it, and reads new files the same way."""

    #: The values that become 0 and 255 in images deeper than 8 bits.
    scaling: Scaling | None = None
    mask_legend: Legend = ()


#: For arrays that are on the 0..255 scale already.
SCALED = Decoding((0, 255))


@dataclass(frozen=True)
class ImageRef:
    """Where an image comes from. The digests, when given, are what its files must still hash to.

    A `LabelMap` is a mask that has been read already. ``other_masks`` outline further objects of the image,
    and ``mask_digest`` has a word for each of the `masks`.
    """

    image: Picture
    mask: Picture | LabelMap | None = None
    region: Box | None = None
    digest: str = ""
    mask_digest: str = ""
    other_masks: tuple[Picture, ...] = ()

    @property
    def key(self) -> str:
        """Equal for files with the same content, wherever they are."""
        return f"{self.digest or self.image!a}{self.mask_digest}{self.region or ''}"

    def open(self, decoding: Decoding) -> tuple[Image, LabelMap | None]:
        """Return the image and its mask, cut to the region."""
        given = self.image
        image = (
            Image.of(given)
            if isinstance(given, np.ndarray)
            else decode_image(file_content(given, self.digest))
        )
        image = replace(image, scaling=decoding.scaling)
        mask = self.read_mask(decoding, image.array.shape[:2])
        if self.region is None:
            return image, mask
        top, left, bottom, right = self.region
        window = np.s_[max(floor(top), 0) : max(ceil(bottom), 0), max(floor(left), 0) : max(ceil(right), 0)]
        if image.array[window].size == 0:
            rows, columns = image.array.shape[:2]
            raise ImageError(f"The region lies outside the {columns} x {rows} image.")
        return image.cut(window), mask and replace(mask, array=mask.array[window].copy())

    def pixels(self, decoding: Decoding) -> np.ndarray:
        """Return the image alone, in the standard form."""
        return replace(self, mask=None).open(decoding)[0].standard()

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
            called = f"Its mask '{given.name}'" if isinstance(given, Path) else "Its mask"
            try:
                content = given if isinstance(given, np.ndarray) else file_content(given, digest)
                read.append(mask := decode_mask(content, decoding.mask_legend))
            except ImageError as error:
                raise ImageError(f"{called} cannot be used. {error}") from error
            if mask.array.shape != (shape := shape or mask.array.shape):
                raise ImageError(
                    f"{called} is {mask.array.shape[1]} x {mask.array.shape[0]} but the image is "
                    f"{shape[1]} x {shape[0]}. Export the mask at the image's size."
                )
        return LabelMap.of_regions(merged([each.array for each in read]), cells=read[0].shows_cells)


def file_content(file: Picture, digest: str) -> bytes:
    """Return a file's bytes, unless they no longer have the MD5 ``digest``."""
    if not isinstance(file, Path):
        return bytes(file)
    content = read_file(file)
    # Otherwise features of the new content would be cached under the hash of the old.
    if digest and hashlib.md5(content, usedforsecurity=False).hexdigest() != digest:
        raise ImageError("The file changed after it was listed. Run the command again.")
    return content
