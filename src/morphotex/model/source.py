"""One input of a model: an image as a file, bytes or an array, with its mask and region."""

import hashlib
from dataclasses import dataclass, field, replace
from math import ceil, floor
from pathlib import Path
from typing import Self

import numpy as np

from morphotex.data.dataset import Box, Decoding, Sample
from morphotex.data.images import decode, scaled
from morphotex.errors import ImageError
from morphotex.pixels import as_image, as_mask

Picture = Path | bytes | np.ndarray


@dataclass(frozen=True)
class Source:
    """Where an image comes from. The digests, when given, are what its files must still hash to."""

    image: Picture
    mask: Picture | None = None
    region: Box | None = None
    digest: str = ""
    mask_digest: str = ""
    #: What `open` returns, once `opened` has read it.
    pixels: tuple[np.ndarray, np.ndarray | None] | None = field(default=None, repr=False)

    @classmethod
    def of(cls, sample: Sample) -> Self:
        assert sample.path is not None, "A table's row is not an image."
        return cls(sample.path, sample.mask, sample.region, sample.digest, sample.mask_digest)

    @property
    def key(self) -> str:
        """Equal for sources with the same content, wherever their files are."""
        return f"{self.digest}{self.mask_digest}{self.region or ''}"

    def image_bytes(self) -> bytes:
        assert not isinstance(self.image, np.ndarray)
        return _content(self.image, self.digest)

    def opened(self, decoding: Decoding) -> Self:
        """Return the source with its pixels in hand, so that several readers share one decoding."""
        return replace(self, pixels=self.open(decoding))

    def open(self, decoding: Decoding) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the image and its mask, cut to the region, in the standard form."""
        if self.pixels:
            return self.pixels
        if not isinstance(self.image, np.ndarray):
            image = decode(self.image_bytes(), decoding.scaling)
        elif decoding.scaling and self.image.dtype != np.uint8:
            image = scaled(self.image, decoding.scaling)
        else:
            image = as_image(self.image)
        mask = self._mask(image, decoding)
        if self.region is None:
            return image, mask
        top, left, bottom, right = self.region
        window = np.s_[max(floor(top), 0) : max(ceil(bottom), 0), max(floor(left), 0) : max(ceil(right), 0)]
        if image[window].size == 0:
            raise ImageError(f"The region lies outside the {image.shape[1]} x {image.shape[0]} image.")
        return image[window].copy(), None if mask is None else mask[window].copy()

    def _mask(self, image: np.ndarray, decoding: Decoding) -> np.ndarray | None:
        if self.mask is None:
            return None
        if isinstance(self.mask, np.ndarray):
            return as_mask(self.mask, image)
        from morphotex.data.masks import decode_mask

        called = f"Its mask '{self.mask.name}'" if isinstance(self.mask, Path) else "Its mask"
        try:
            mask = decode_mask(_content(self.mask, self.mask_digest), decoding.mask_legend)
        except ImageError as error:
            raise ImageError(f"{called} cannot be used. {error}") from error
        if mask.shape != image.shape[:2]:
            raise ImageError(
                f"{called} is {mask.shape[1]} x {mask.shape[0]} but the image is "
                f"{image.shape[1]} x {image.shape[0]}. Export the mask at the image's size."
            )
        return mask


def _content(picture: Path | bytes, digest: str) -> bytes:
    if isinstance(picture, bytes):
        return picture
    try:
        content = picture.read_bytes()
    except OSError as error:
        raise ImageError(f"The file cannot be read: {error.strerror}.") from error
    # Otherwise features of the new content would be cached under the hash of the old.
    if digest and hashlib.md5(content, usedforsecurity=False).hexdigest() != digest:
        raise ImageError("The file changed after it was listed. Run the command again.")
    return content
