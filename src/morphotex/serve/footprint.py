"""How much memory the answer for an image takes. That depends on the recipe, so it is measured."""

from contextlib import suppress
from math import isqrt
from typing import NamedTuple

import cv2
import numpy as np

from morphotex.errors import ImageError
from morphotex.extraction.memory import size_of
from morphotex.image import Image, LabelMap
from morphotex.io.decoding import Decoding
from morphotex.io.image_ref import ImageRef
from morphotex.io.raster import Header
from morphotex.masks.values import MOST_VALUES
from morphotex.model.model import Model
from morphotex.pixels import Region, Scaling
from morphotex.planes import bounds
from morphotex.serve.answers import image_answer
from morphotex.serve.memory import peak_of

_SMALL = 512**2
#: For images that take more than the dummy does.
_MARGIN = 1.1
_COPIES = 6
#: Stages pad an image, which counts for a narrow one.
_PADDING = 32
#: The bytes that reading a mask takes: for each pixel of a grey one of up to 16 bits, for each byte of any
#: other, and for each different value.
_PER_GREY_PIXEL, _PER_BYTE, _PER_VALUE = 10, 20, 250
_PER_MASK_VOXEL = 3


class Kind(NamedTuple):
    """Stages take an image of over 8 bits as floats. Grey of 8 bits counts as colour."""

    dtype: type = np.uint8
    channels: int = 3

    @classmethod
    def of(cls, image: Header) -> "Kind":
        return cls(np.float32, 1 if _is_grey(image) else 3) if image.depth > 1 else cls()


_VOLUME = Kind(np.float32, 1)


class Footprint:
    """The most bytes that a model held at once for dummy images, by their kind and number of pixels.

    Each stage takes a fixed amount and an amount for each pixel, so a larger image takes at most its share.
    That is a loose bound for a much larger one, so larger dummies are tried when such an image first comes.
    """

    def __init__(self, model: Model) -> None:
        self._model, dummy = model, dummy_image(model, _SMALL, Kind())
        kinds = [_VOLUME] if model.decoding.shape else [Kind(), Kind(np.float32, 1), Kind(np.float32, 3)]
        self._peaks = {kind: {_SMALL: self._measured(kind, _SMALL)[0]} for kind in kinds}
        #: Enough for a small image.
        self.least = self._bound(kinds[0], _SMALL)
        #: For each further image of a case: its features, and the copies that pooling makes.
        self.features = 0
        with suppress(ImageError):  # A segmenter may find nothing in the dummy.
            self.features = (
                _COPIES * size_of(model.predictor.observe(model.open(dummy))) if model.by_case else 0
            )

    def of(self, image: Header, mask: Header | None) -> int:
        """Return the bytes that are enough to decode an image and answer for it."""
        return max(self.to_decode(image, mask), self.to_answer(image))

    def to_decode(self, image: Header, mask: Header | None) -> int:
        if image.slices > 1:
            # A mask is read on its own grid, chosen from, and laid on the volume's.
            placing = mask.nbytes + _PER_MASK_VOXEL * max(_voxels(image), _voxels(mask)) if mask else 0
            return int(_MARGIN * max(image.copies * image.nbytes, held_by(image) + placing))
        return int(_MARGIN * max(image.copies * image.nbytes, image.nbytes + (_reading(mask) if mask else 0)))

    def to_answer(self, image: Header) -> int:
        return self._bound(self._kind(image), self._size(image))

    def next_size(self, image: Header, memory: int) -> int | None:
        """Return the pixels of a dummy that fits into ``memory``, and would tighten the image's bound."""
        last = max(self._peaks[kind := self._kind(image)])
        size = min(4 * last, self._size(image), last * memory // self._bound(kind, last))
        return size if size >= 2 * last and image.copies * image.nbytes <= memory else None

    def tighten(self, image: Header, memory: int) -> None:
        """Try ever larger dummies. Nothing else may run meanwhile."""
        while size := self.next_size(image, memory):
            peak, answered = self._measured(kind := self._kind(image), size)
            peak = peak if answered else max(peak, self._bound(kind, size))
            # The event loop reads the table meanwhile, so it is replaced whole.
            self._peaks[kind] = self._peaks[kind] | {size: peak}

    def _kind(self, image: Header) -> Kind:
        return _VOLUME if self._model.decoding.shape else Kind.of(image)

    def _size(self, image: Header) -> int:
        return _voxels(image) if self._model.decoding.shape else _padded(image)

    def _bound(self, kind: Kind, pixels: int) -> int:
        return int(_MARGIN * min(peak * max(1, pixels / size) for size, peak in self._peaks[kind].items()))

    def _measured(self, kind: Kind, pixels: int) -> tuple[int, bool]:
        ref, answer = dummy_image(self._model, pixels, kind), {}
        peak = peak_of(lambda: answer.update(image_answer(self._model, "", ref, picture=True)))
        assert isinstance(ref.image, Image)
        held = ref.image.array.nbytes + (pixels if ref.mask else 0)
        return peak + held, answer["status"] != "error"


def held_by(volume: Header) -> int:
    """Return the bytes of a decoded volume, of its copy in the model's units, and of its mask."""
    return volume.nbytes + max(volume.nbytes, 4 * volume.nbytes // volume.depth) + _voxels(volume)


def measured_part(ref: ImageRef, decoding: Decoding) -> Header:
    """Return the size, at the model's spacing, of a decoded volume's object, or else of all of it."""
    image, mask = ref.image, ref.mask
    assert isinstance(image, Image)
    if not image.is_volume:
        return Header(0, 0, 0)
    box = bounds(mask.array) if isinstance(mask, LabelMap) else None
    sides = np.array([span.stop - span.start for span in box] if box else image.shape)
    if image.spacing and decoding.spacing:
        sides = np.ceil(sides * np.maximum(np.divide(image.spacing, decoding.spacing), 1))
    slices, rows, columns = map(int, sides)
    return Header(rows, columns, 0, slices=slices)


def dummy_image(model: Model, pixels: int, kind: Kind) -> ImageRef:
    """Return noisy blobs, as the model takes them. Any mask or region covers nearly all of them."""
    decoding, random = model.decoding, np.random.default_rng(0)
    slices = round(pixels ** (1 / 3)) if decoding.shape else 1
    side = isqrt(pixels // slices)
    rows = slices * side
    blobs = cv2.resize(random.integers(0, 200, (rows // 16, side // 16, 3), np.uint8), (side, rows))
    blobs += random.integers(0, 56, (rows, side, 1), np.uint8)
    mask = None
    if "mask" in model.needs and decoding.shape:
        mask = LabelMap.of_regions(np.pad(np.full((slices - 2, side - 2, side - 2), np.uint8(1)), 1))
    elif "mask" in model.needs:
        regions = np.where(blobs[2:-2, 2:-2, 0] < 128, np.uint8(Region.NUCLEUS), np.uint8(Region.OBJECT))
        mask = LabelMap.of_regions(np.pad(regions, 2))

    def in_units(values: np.ndarray, scaling: Scaling | None) -> Image:
        if kind.dtype is np.float32 or decoding.shape:
            low, high = scaling or (0, 255)
            values = cv2.LUT(values, np.linspace(low, high, 256, dtype=np.float32))
        if decoding.shape:
            return Image.of_volume(values.reshape(slices, side, side), decoding.spacing)
        return Image.of(values, decoding.spacing)

    if decoding.channels:
        parts = [in_units(blobs[..., n % 3], own) for n, own in enumerate(decoding.channel_scalings)]
        image = Image.of_channels(decoding.channels, parts)
    else:
        image = in_units(
            blobs if kind.channels == 3 and not decoding.shape else blobs[..., 0], decoding.scaling
        )
    return ImageRef(image, mask, (0, 0, side, side) if "region" in model.needs else None)


def _voxels(image: Header) -> int:
    return image.slices * image.rows * image.columns


def _reading(mask: Header) -> int:
    pixels = mask.rows * mask.columns
    if _is_grey(mask) and mask.depth <= 2:
        return _PER_GREY_PIXEL * pixels + _PER_VALUE * min(pixels, 256**mask.depth)
    return _PER_BYTE * mask.nbytes + _PER_VALUE * min(pixels, MOST_VALUES)


def _is_grey(image: Header) -> bool:
    return image.nbytes == image.rows * image.columns * image.depth


def _padded(image: Header) -> int:
    return (image.rows + _PADDING) * (image.columns + _PADDING)
