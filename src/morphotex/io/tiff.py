"""TIFF, where instruments put stacks, pyramids, planes, floats and inverted greys."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from itertools import islice
from typing import Any

import numpy as np

from morphotex.errors import ImageError, StackError
from morphotex.io import jpeg, tiff_colour, tiff_metadata
from morphotex.io.limits import COUNTED_PAGES, require_one_plane
from morphotex.io.raster import Header, Raster, covering
from morphotex.pixels import require_alpha, solid_alpha

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_WHITE_IS_ZERO, _GREY, _RGB, _PALETTE, _CMYK, _YCBCR, _LAB, _ICC_LAB = 0, 1, 2, 3, 5, 6, 8, 9
_COLOURS = {_WHITE_IS_ZERO: 1, _GREY: 1, _RGB: 3, _PALETTE: 1, _CMYK: 4, _YCBCR: 3, _LAB: 3, _ICC_LAB: 3}
#: No pyramid has as many levels, masks and thumbnails.
_STACK = 64
_PREMULTIPLIED, _ALPHA = 1, 2
#: A tag is found much faster by its number than by its name.
_PHOTOMETRIC, _ORIENTATION, _GDAL_NODATA = 262, 274, 42113
#: JPEG and JPEG 2000, under their several numbers.
JPEG = (7, 33003, 33004, 33005, 33007, 34712, 34892)


def read_header(data: bytes) -> Header:
    with _picture(data) as page:
        channels = 4 if page.photometric not in (_WHITE_IS_ZERO, _GREY, _RGB) else page.samplesperpixel
        pixels = max(page.imagelength * page.imagewidth, page.tilelength * page.tilewidth)
        depth, copies = page.dtype.itemsize, 6 if page.compression in JPEG else 3
        if _PREMULTIPLIED in page.extrasamples:
            copies = 12
        nbytes = pixels * channels * depth
        return Header(page.imagelength, page.imagewidth, nbytes, orientation(page), depth, copies)


def read(data: bytes) -> Raster:
    """Return the file's one picture, upright."""
    with _picture(data) as page:
        require_sound_segments(page, data)
        values = _grey_or_rgb(page, data)
        if (palette := _palette(page, values)) is not None and values.ndim == 3:
            values, palette = np.dstack([palette[values[..., 0]], values[..., 1]]), None
        raster, masked = as_raster(page, values, palette), _masked(page, values)
        return (raster if masked is None else replace(raster, missing=masked)).upright(orientation(page))


def as_raster(page: Any, values: np.ndarray, palette: np.ndarray | None) -> Raster:
    """Return stored values with what the page's tags say that they mean."""
    values, bits = values.astype(np.uint8) if values.dtype == bool else values, page.bitspersample
    is_narrow = values.dtype.kind == "u" and isinstance(bits, int) and bits % 8
    return Raster(
        values,
        palette,
        white=2**bits - 1 if is_narrow else None,
        white_is_zero=_white_is_zero(page),
        to_pixels=tiff_metadata.measured(page, values, palette),
        missing=_no_data(page, values),
        spacing=tiff_metadata.spacing(page),
    )


def is_photograph(page: Any) -> bool:
    return bool(page.photometric == _RGB and page.samplesperpixel == 3 and page.dtype == np.uint8)


def require_plain_samples(page: Any) -> None:
    """Refuse a colour model whose samples are not intensities."""
    if page.photometric not in (_WHITE_IS_ZERO, _GREY, _RGB, _PALETTE):
        raise ImageError("The TIFF holds several pictures in inks, YCbCr or Lab. Export each as a file.")


@contextmanager
def _picture(data: bytes) -> Iterator[Any]:
    """Give the page that holds the picture."""
    with opened(data) as file:
        yield _checked(_main_page(file))


@contextmanager
def opened(data: bytes) -> Iterator[Any]:
    """Give tifffile's view of a file, and turn its failures into `ImageError`."""
    import tifffile

    try:
        # Pages refer to each other, so an open stream would keep the bytes until the next garbage collection.
        with BytesIO(data) as stream, tifffile.TiffFile(stream) as file:
            yield file
    except ImageError:
        raise
    except Exception as error:  # A damaged file can fail anywhere in the decoder.
        raise ImageError(
            f"The TIFF is damaged, cut short or of a rare kind ({error}). Export it again, uncompressed."
        ) from None


def _pages(file: Any) -> list[Any]:
    """Return each page once, as a damaged file can link them in a loop."""
    return list({page.offset: page.aspage() for page in islice(file.pages, COUNTED_PAGES)}.values())


def require_last_page(file: Any) -> None:
    """Refuse a file whose chain of pages breaks off. tifffile would give those that are left."""
    file.filehandle.seek(file.pages.next_page_offset)
    if any(file.filehandle.read(file.tiff.offsetsize)):
        raise EOFError("its last pages are missing")


def _main_page(file: Any) -> Any:
    first = file.pages.first
    if len(pages := _pages(file)) >= _STACK:
        require_one_plane(first.imagewidth, first.imagelength, len(pages))
    # A thumbnail may come first, with the picture behind or below it.
    pages += (page for page in islice(first.pages or (), _STACK) if page.size > first.size)
    pictures = [page for page in pages if not page.is_mask] or pages
    full = [page for page in pictures if not page.is_reduced]
    page = max(full or pictures, key=lambda page: page.imagelength * page.imagewidth)
    # Some programs put a whole stack behind one page. An OME series also counts other files' planes.
    planes = 1 if file.is_ome or page is not first else file.series[0].size // page.size
    if file.is_imagej and file.imagej_metadata.get("images", 1) > len(pages) == 1:
        require_last_page(file)
    count = max(len(full), planes, page.imagedepth)
    require_one_plane(max(page.imagewidth, page.tilewidth), max(page.imagelength, page.tilelength), count)
    return page


def _checked(page: Any) -> Any:
    if page.photometric not in _COLOURS:
        name = getattr(page.photometric, "name", page.photometric)
        raise ImageError(
            f"The TIFF's samples are {name}, not grey or colour values. Export it as grey or RGB."
        )
    if page.samplesperpixel > (4 if page.photometric != _CMYK else 5):
        raise _too_many_channels(page.samplesperpixel)
    return page


def _too_many_channels(count: int) -> StackError:
    return StackError(f"The file holds {count} channels. Export one channel, or three as RGB.")


def orientation(page: Any) -> int:
    return int(stated) if (stated := page.tags.valueof(_ORIENTATION)) in range(1, 9) else 1


def require_sound_segments(page: Any, data: bytes) -> None:
    if page.compression not in JPEG or page.jpegheader:
        return
    size = (page.tilelength, page.tilewidth) if page.is_tiled else (page.imagelength, page.imagewidth)
    for start, length in zip(page.dataoffsets, page.databytecounts, strict=True):
        if stream := data[start : start + length]:
            jpeg.require_sound(page.jpegtables[:-2] + stream[2:] if page.jpegtables else stream, *size)


def _white_is_zero(page: Any) -> bool:
    # tifffile gives the same number where the tag is absent, which is right for faxes alone.
    is_stated = _PHOTOMETRIC in page.tags
    return page.photometric == _WHITE_IS_ZERO and (is_stated or page.bitspersample == 1)


def _grey_or_rgb(page: Any, data: bytes) -> np.ndarray:
    if page.photometric == _YCBCR:
        return tiff_colour.from_ycbcr(page, data, orientation(page))
    values = _samples(page)
    if page.photometric == _CMYK:
        return tiff_colour.from_cmyk(page, values)
    if page.photometric in (_LAB, _ICC_LAB) and values.ndim == 3:  # Lightness alone is grey.
        return tiff_colour.from_lab(page, values, is_signed=page.photometric == _LAB)
    return values


def _samples(page: Any) -> np.ndarray:
    """Return the colour model's channels, and any alpha."""
    values = page.asarray(maxworkers=1)
    values = np.moveaxis(values, 0, -1) if page.axes == "SYX" else values
    values = values.astype(np.uint8) if values.dtype == bool else values
    if values.ndim == 2:
        return values
    count, kind = values.shape[2], page.extrasamples[-1] if page.extrasamples else 0
    if count == max(_COLOURS[page.photometric], 3) and not kind:
        return values
    colour, extra = values[..., :-1], values[..., -1]
    if count - 1 != _COLOURS[page.photometric]:
        raise _too_many_channels(count)
    if kind == _PREMULTIPLIED:
        return _straight(values)
    if kind == _ALPHA:
        # tifffile declares any fourth channel to be alpha, unless it is told otherwise.
        if values.itemsize > 1 or page.software == "tifffile.py":
            require_alpha(extra)
        return values
    if extra.min() < extra.max():
        raise _too_many_channels(count)
    return colour[..., 0] if count == 2 else colour


def _straight(premultiplied: np.ndarray) -> np.ndarray:
    solid = solid_alpha(premultiplied[..., -1])
    colour, opacity = premultiplied[..., :-1], premultiplied[..., -1:] / np.float32(solid)
    divided = colour / np.where(opacity > 0, opacity, 1)
    colour[:] = divided if colour.dtype.kind == "f" else np.rint(divided).clip(0, solid)
    return premultiplied


def _palette(page: Any, values: np.ndarray) -> np.ndarray | None:
    if page.photometric != _PALETTE:
        return None
    # The entries should span 16 bits, and some programs write 8.
    colours = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
    return covering(colours.astype(np.uint8), values)


def _masked(page: Any, values: np.ndarray) -> np.ndarray | None:
    """Return what a transparency mask excludes."""
    for other in _pages(page.parent) if page.parent.pages.is_multipage else ():
        if other.is_mask and other.offset != page.offset and other.shape == values.shape[:2]:
            return other.asarray(maxworkers=1) == 0
    return None


def _no_data(page: Any, values: np.ndarray) -> np.ndarray | None:
    if not (text := page.tags.valueof(_GDAL_NODATA, "").strip()):
        return None
    with np.errstate(over="ignore"):
        missing = np.isnan(values) if np.isnan(nodata := float(text.replace(",", "."))) else values == nodata
    return missing if missing.ndim == 2 else missing.all(axis=2)
