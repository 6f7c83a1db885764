"""Mask files as other programs write them."""

from io import BytesIO

import numpy as np
import pytest
import tifffile
from PIL import Image

from morphotex.data.legend import infer_legend
from morphotex.io.masks import decode_mask
from tests.data.files import encoded


def tiff(values, **options):
    buffer = BytesIO()
    tifffile.imwrite(buffer, values, **options)
    return buffer.getvalue()


def dicom(values, photometric="MONOCHROME2", **fields):
    pydicom = pytest.importorskip("pydicom")
    header, buffer = pydicom.Dataset(), BytesIO()
    header.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    header.set_pixel_data(values, photometric, 8 * values.itemsize)
    header.update(fields)
    header.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()


def indexed(values, colours, kind="PNG", **options):
    """Write indices with a palette; ``colours`` maps some of them to RGB."""
    palette = np.zeros((max(colours) + 1, 3), int)
    palette[list(colours)] = list(colours.values())
    picture = Image.fromarray(values.astype(np.uint8))
    picture.putpalette(palette.ravel().tolist())
    return encoded(picture, kind, **options)


def random_palette(values, kind="PNG"):
    colours = np.random.default_rng(int(values.sum())).integers(1, 256, (256, 3))
    return indexed(values, dict(enumerate(colours)), kind)


def _typed(dtype, write=tiff, **options):
    return lambda values: write(values.astype(dtype), **options)


def _colour_map(values):
    table = np.random.default_rng(int(values.sum())).integers(0, 2**16, (3, 256), dtype=np.uint16)
    return tiff(values.astype(np.uint8), photometric="palette", colormap=table)


#: Each stores any numbers from 0 to 255.
WRITERS = {
    **{kind: _typed(np.uint8, encoded, kind=kind) for kind in ("PNG", "GIF", "BMP", "TIFF", "PPM")},
    "16-bit PNG": _typed(np.uint16, encoded),
    "RGB PNG": lambda values: encoded(np.dstack([values] * 3).astype(np.uint8)),
    "palette PNG": random_palette,
    "palette BMP": lambda values: random_palette(values, "BMP"),
    "palette TIFF": _colour_map,
    **{f"{dtype} TIFF": _typed(dtype) for dtype in ("int16", "uint32", "int64", "float32", "float64")},
    "big-endian TIFF": _typed(np.int32, byteorder=">", compression="zlib"),
    "inverted TIFF": _typed(np.uint8, photometric="miniswhite"),
    "DICOM": _typed(np.uint8, dicom),
    "rescaled DICOM": _typed(np.int16, dicom, RescaleSlope=1, RescaleIntercept=-1024),
    "inverted DICOM": _typed(np.uint16, dicom, photometric="MONOCHROME1"),
}


def read_together(folder, contents, stated=None):
    """Return the legend of some files, and each one's regions."""
    paths = [folder / f"{number}.img" for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)
    legend = infer_legend(paths, stated)
    return legend, [decode_mask(content, legend).array for content in contents]
