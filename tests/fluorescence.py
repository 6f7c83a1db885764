"""A made-up assay in which a protein lies in the nucleus or round it."""

from pathlib import Path

import numpy as np
import tifffile

NAMES = ("GFP", "DAPI", "actin")
CLASSES = ("cytoplasm", "nucleus")


def field(label, seed, shape=(48, 48)):
    """Return the channels `NAMES`, first, and the mask of the nucleus."""
    random = np.random.default_rng([seed, CLASSES.index(label)])
    offsets = np.moveaxis(np.indices(shape), 0, -1) - np.divide(shape, 2) - random.uniform(-3, 3, len(shape))
    radius = np.linalg.norm(offsets * np.divide(48, shape) * random.uniform(0.8, 1.25, len(shape)), axis=-1)
    nucleus, cell = radius < (size := random.uniform(7, 9)), radius < 2 * size
    stains = np.array([nucleus if label == "nucleus" else cell & ~nucleus, nucleus, cell])
    levels = np.reshape(
        [[300, 9000, 1500] * random.uniform(0.8, 1.2, 3), [100, 400, 200]], (2, 3, *[1] * len(shape))
    )
    return random.poisson(stains * levels[0] + levels[1]).astype(np.uint16), nucleus


def save(path, channels, names=NAMES):
    """Write an OME-TIFF, or with ``{}`` in the path a file for each channel."""
    if "{}" in str(path):
        for name, channel in zip(names, channels, strict=True):
            _write(Path(str(path).format(name)), channel)
    else:
        sizes = {"PhysicalSizeZ": 1.5, "PhysicalSizeY": 0.5, "PhysicalSizeX": 0.5}
        metadata = {"axes": "CZYX" if channels.ndim == 4 else "CYX", "Channel": {"Name": list(names)}}
        _write(path, channels, ome=True, metadata=metadata | (sizes if channels.ndim == 4 else {}))
    return path


def assay(root, name="{n}.tif", seeds=range(8), shape=(48, 48), change=None, masks=False):
    """Write a folder for each class. ``change`` alters the channels of the class `nucleus`."""
    for label in CLASSES:
        for seed in seeds:
            channels, nucleus = field(label, seed, shape)
            stem = f"{label[0]}{seed:02}"
            changed = change(channels) if change and label == "nucleus" else channels
            save(root / label / name.replace("{n}", stem), changed)
            if masks:
                _write(root / label / f"{stem}_mask.tif", nucleus.astype(np.uint8))
    return root


def _write(path, array, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(path, array, photometric="minisblack", **options)
