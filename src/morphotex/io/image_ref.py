"""One input of a model: an image as a file, bytes or an array, with its mask and region."""

import hashlib
from dataclasses import dataclass, replace
from math import ceil, floor
from pathlib import Path

import numpy as np

from morphotex.errors import ImageError
from morphotex.image import Image, LabelMap
from morphotex.io.images import decode_image, read_file
from morphotex.io.masks import Legend, decode_mask
from morphotex.pixels import Box, Scaling, as_mask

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
    """Where an image comes from. The digests, when given, are what its files must still hash to."""

    image: Picture
    mask: Picture | None = None
    region: Box | None = None
    digest: str = ""
    mask_digest: str = ""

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
        image, mask = replace(image, scaling=decoding.scaling), self._mask(image.array, decoding)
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

    def _mask(self, image: np.ndarray, decoding: Decoding) -> LabelMap | None:
        if self.mask is None:
            return None
        if isinstance(self.mask, np.ndarray):
            return LabelMap.of_regions(as_mask(self.mask, image))
        called = f"Its mask '{self.mask.name}'" if isinstance(self.mask, Path) else "Its mask"
        try:
            mask = decode_mask(file_content(self.mask, self.mask_digest), decoding.mask_legend)
        except ImageError as error:
            raise ImageError(f"{called} cannot be used. {error}") from error
        if mask.array.shape != image.shape[:2]:
            raise ImageError(
                f"{called} is {mask.array.shape[1]} x {mask.array.shape[0]} but the image is "
                f"{image.shape[1]} x {image.shape[0]}. Export the mask at the image's size."
            )
        return mask


def file_content(file: Picture, digest: str) -> bytes:
    """Return a file's bytes, unless they no longer have the MD5 ``digest``."""
    if not isinstance(file, Path):
        return bytes(file)
    content = read_file(file)
    # Otherwise features of the new content would be cached under the hash of the old.
    if digest and hashlib.md5(content, usedforsecurity=False).hexdigest() != digest:
        raise ImageError("The file changed after it was listed. Run the command again.")
    return content
