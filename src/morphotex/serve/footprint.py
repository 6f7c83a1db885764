"""How much memory the answer for an image takes. That depends on the recipe, so it is measured."""

from contextlib import suppress
from math import isqrt
from typing import NamedTuple

import cv2
import numpy as np

from morphotex.errors import ImageError
from morphotex.extraction.memory import size_of
from morphotex.image import LabelMap
from morphotex.io.image_ref import ImageRef
from morphotex.io.raster import Header
from morphotex.masks.values import MOST_VALUES
from morphotex.model.model import Model
from morphotex.pixels import Region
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


class Kind(NamedTuple):
    """Stages take an image of over 8 bits as floats. Grey of 8 bits counts as colour."""

    dtype: type = np.uint8
    channels: int = 3

    @classmethod
    def of(cls, image: Header) -> "Kind":
        return cls(np.float32, 1 if _is_grey(image) else 3) if image.depth > 1 else cls()


class Footprint:
    """The most bytes that a model held at once for dummy images, by their kind and number of pixels.

    Each stage takes a fixed amount and an amount for each pixel, so a larger image takes at most its share.
    That is a loose bound for a much larger one, so larger dummies are tried when such an image first comes.
    """

    def __init__(self, model: Model) -> None:
        self._model, dummy = model, dummy_image(model, isqrt(_SMALL), Kind())
        kinds = Kind(), Kind(np.float32, 1), Kind(np.float32, 3)
        self._peaks = {kind: {_SMALL: self._measured(kind, _SMALL)[0]} for kind in kinds}
        #: Enough for a small image.
        self.least = self._bound(Kind(), _SMALL)
        #: For each further image of a case: its features, and the copies that pooling makes.
        self.features = 0
        with suppress(ImageError):  # A segmenter may find nothing in the dummy.
            self.features = (
                _COPIES * size_of(model.predictor.observe(model.open(dummy))) if model.by_case else 0
            )

    def of(self, image: Header, mask: Header | None) -> int:
        """Return the bytes that are enough to decode an image and answer for it."""
        decoding = max(image.copies * image.nbytes, image.nbytes + (_reading(mask) if mask else 0))
        return max(int(_MARGIN * decoding), self._bound(Kind.of(image), _padded(image)))

    def next_size(self, image: Header, memory: int) -> int | None:
        """Return the pixels of a dummy that fits into ``memory``, and would tighten the image's bound."""
        last = max(self._peaks[kind := Kind.of(image)])
        size = min(4 * last, _padded(image), last * memory // self._bound(kind, last))
        return size if size >= 2 * last and image.copies * image.nbytes <= memory else None

    def tighten(self, image: Header, memory: int) -> None:
        """Try ever larger dummies. Nothing else may run meanwhile."""
        while size := self.next_size(image, memory):
            peak, answered = self._measured(kind := Kind.of(image), size)
            peak = peak if answered else max(peak, self._bound(kind, size))
            # The event loop reads the table meanwhile, so it is replaced whole.
            self._peaks[kind] = self._peaks[kind] | {size: peak}

    def _bound(self, kind: Kind, pixels: int) -> int:
        return int(_MARGIN * min(peak * max(1, pixels / size) for size, peak in self._peaks[kind].items()))

    def _measured(self, kind: Kind, pixels: int) -> tuple[int, bool]:
        ref, answer = dummy_image(self._model, isqrt(pixels), kind), {}
        peak = peak_of(lambda: answer.update(image_answer(self._model, "", ref, picture=True)))
        held = np.asarray(ref.image).nbytes + (pixels if ref.mask else 0)
        return peak + held, answer["status"] != "error"


def dummy_image(model: Model, side: int, kind: Kind) -> ImageRef:
    """Return noisy blobs. If the model needs a mask or a region, that covers nearly all of them."""
    random, (low, high) = np.random.default_rng(0), model.decoding.scaling or (0, 255)
    image = cv2.resize(random.integers(0, 200, (side // 16, side // 16, 3), np.uint8), (side, side))
    image += random.integers(0, 56, (side, side, 1), np.uint8)
    mask = None
    if "mask" in model.needs:
        regions = np.where(image[2:-2, 2:-2, 0] < 128, np.uint8(Region.NUCLEUS), np.uint8(Region.OBJECT))
        mask = LabelMap.of_regions(np.pad(regions, 2))
    if kind.dtype is np.float32:
        levels = np.linspace(low, high, 256, dtype=np.float32)
        image = cv2.LUT(image if kind.channels == 3 else image[..., 0], levels)
    return ImageRef(image, mask, (0, 0, side, side) if "region" in model.needs else None)


def _reading(mask: Header) -> int:
    pixels = mask.rows * mask.columns
    if _is_grey(mask) and mask.depth <= 2:
        return _PER_GREY_PIXEL * pixels + _PER_VALUE * min(pixels, 256**mask.depth)
    return _PER_BYTE * mask.nbytes + _PER_VALUE * min(pixels, MOST_VALUES)


def _is_grey(image: Header) -> bool:
    return image.nbytes == image.rows * image.columns * image.depth


def _padded(image: Header) -> int:
    return (image.rows + _PADDING) * (image.columns + _PADDING)
