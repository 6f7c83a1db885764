"""The real images on which filters and descriptors are timed."""

import numpy as np

from benchmarks.timing import real_data
from morphotex.filters.geometry import resized
from morphotex.io.images import decode_image
from morphotex.pixels import to_grey


def grey_file(path):
    return to_grey(decode_image(path.read_bytes()).standard())


def timing_images():
    """Return textures and a mammogram at two sizes; the large texture is a mosaic of all the classes."""
    tiles = [resized(grey_file(path), 200, 200) for path in sorted(real_data("kth_tips").glob("*/*"))[::20]]
    mosaic = np.block([tiles[start : start + 6] for start in range(0, 36, 6)])
    film = grey_file(real_data("mias") / "mdb001.png")
    return {
        "texture 200²": tiles[5],
        "texture 1024²": mosaic[:1024, :1024].copy(),
        "mammogram 200²": resized(film, 200, 200),
        "mammogram 1024²": film,
    }
