"""TIFF, where instruments put stacks, pyramids, planes, floats and inverted greys."""

from io import BytesIO
from typing import Any

import cv2
import numpy as np
from PIL import TiffImagePlugin

from morphotex.data.limits import require_one_plane
from morphotex.errors import ImageError

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_WHITE_IS_ZERO, _GREY, _RGB, _PALETTE = 0, 1, 2, 3
#: None, the two codes of Deflate, and PackBits: what tifffile decodes with no further package.
_PLAIN_COMPRESSIONS = (1, 8, 32946, 32773)


def read_pixels(data: bytes) -> tuple[np.ndarray, int]:
    """Return the grey or RGB pixels, with any alpha last, and the orientation that is still to be applied."""
    import tifffile

    try:
        with tifffile.TiffFile(BytesIO(data)) as file:
            page = file.pages.first
            # Thumbnails and the levels of a pyramid are further pages of the same picture.
            pages = 1 + sum(not other.aspage().is_reduced for other in file.pages[1:])
            # Some programs put a whole stack behind one page. An OME series also counts other files' planes.
            planes = 1 if file.is_ome else file.series[0].size // page.size
            pages = max(pages, planes, page.imagedepth)
            require_one_plane(page.imagewidth, page.imagelength, pages)
            return _decode(page, data)
    except ImageError:
        raise
    except Exception as error:  # A damaged file can fail anywhere in three decoders.
        raise ImageError(
            f"The TIFF is damaged, cut short or of a rare kind ({error}). Export it again, uncompressed."
        ) from None


def _decode(page: Any, data: bytes) -> tuple[np.ndarray, int]:
    if page.photometric not in (_WHITE_IS_ZERO, _GREY, _RGB) or page.bitspersample < 8:
        return _through_pillow(page, data), 1
    colours = 3 if page.photometric == _RGB else 1
    alpha = len(page.extrasamples) == 1 and page.extrasamples[0] != 0
    if colours == 1 and page.samplesperpixel not in (1 + alpha, 3):
        raise ImageError(f"The file holds {page.samplesperpixel} channels. Export one channel, or RGB.")
    whole_bytes = page.bitspersample % 8 == 0
    if page.compression in _PLAIN_COMPRESSIONS and page.predictor < 3 and whole_bytes:
        pixels = np.moveaxis(page.asarray(), 0, -1) if page.axes == "SYX" else page.asarray()
        if page.photometric == _WHITE_IS_ZERO:
            pixels = -pixels if pixels.dtype.kind == "f" else ~pixels
        if pixels.ndim == 3:
            pixels = pixels[..., : colours + 1] if alpha else pixels[..., :3]
        return pixels, page.tags.valueof("Orientation", 1)
    if page.bitspersample == 8 and page.dtype == np.uint8:
        return _through_pillow(page, data), 1
    return _through_opencv(page, data), 1


def _through_pillow(page: Any, data: bytes) -> np.ndarray:
    """Decode 8-bit data of any compression and colour model. Pillow turns a TIFF upright itself."""
    image = TiffImagePlugin.TiffImageFile(BytesIO(data))
    image.load()
    mode = "L" if page.photometric in (_WHITE_IS_ZERO, _GREY) else "RGB"
    return np.array(image.convert(mode + "A" * image.has_transparency_data))


def _through_opencv(page: Any, data: bytes) -> np.ndarray:
    """Decode deep, compressed data. OpenCV turns it upright, but scrambles separate colour planes."""
    if page.axes == "SYX":
        raise ValueError("compressed deep colour planes")
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if pixels is None or pixels.dtype == np.uint8:
        raise ValueError("its pixels cannot be decoded")
    if page.photometric == _WHITE_IS_ZERO:
        pixels = -pixels if pixels.dtype.kind == "f" else ~pixels
    return pixels[..., ::-1] if pixels.ndim == 3 else pixels
