"""TIFF, where instruments put stacks, pyramids, planes, floats and inverted greys."""

from io import BytesIO
from typing import Any

import numpy as np

from morphotex.errors import ImageError
from morphotex.io.limits import require_one_plane
from morphotex.io.raster import Raster

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_WHITE_IS_ZERO, _GREY, _RGB, _PALETTE = 0, 1, 2, 3


def read(data: bytes) -> Raster:
    """Return the file's one picture, upright."""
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
    except Exception as error:  # A damaged file can fail anywhere in the decoder.
        raise ImageError(
            f"The TIFF is damaged, cut short or of a rare kind ({error}). Export it again, uncompressed."
        ) from None


def _decode(page: Any, data: bytes) -> Raster:
    orientation = page.tags.valueof("Orientation", 1)
    if page.photometric not in (_WHITE_IS_ZERO, _GREY, _RGB, _PALETTE):
        from imagecodecs import tiff_decode

        # This converts CMYK, YCbCr and Lab. It mirrors as the orientation says, but never turns.
        return Raster(tiff_decode(data, asrgb=True)).upright({5: 5, 6: 7, 7: 5, 8: 7}.get(orientation, 1))
    colours = 3 if page.photometric == _RGB else 1
    alpha = len(page.extrasamples) == 1 and page.extrasamples[0] != 0
    if colours == 1 and page.samplesperpixel not in (1 + alpha, 3):
        raise ImageError(f"The file holds {page.samplesperpixel} channels. Export one channel, or RGB.")
    pixels = (
        np.moveaxis(page.asarray(maxworkers=1), 0, -1) if page.axes == "SYX" else page.asarray(maxworkers=1)
    )
    pixels = pixels[..., : colours + 1 if alpha else 3] if pixels.ndim == 3 else pixels
    palette = None
    if page.photometric == _PALETTE:
        palette = (page.colormap.T >> (8 if page.colormap.max() > 255 else 0)).astype(np.uint8)
    return Raster(
        pixels.astype(np.uint8) if pixels.dtype == bool else pixels,
        palette,
        white=2**page.bitspersample - 1 if page.bitspersample < 8 else None,
        white_is_zero=page.photometric == _WHITE_IS_ZERO,
    ).upright(orientation)
