"""Small random regions, and their features by tag."""

import numpy as np
from hypothesis import strategies as st

from morphotex.descriptors import Radiomics
from morphotex.image import Image


def measured(array, mask=None, voxel=None, *, modality="", scaling=None, missing=None, **parameters):
    image = Image(array, "ZYX"[-array.ndim :], voxel, scaling=scaling, missing=missing, modality=modality)
    descriptor = Radiomics(dimensions=array.ndim, **parameters)
    values = descriptor.measure(image, None if mask is None else mask.view(np.uint8))
    return dict(
        zip((column.name.removeprefix("radiomics.") for column in descriptor.columns()), values, strict=True)
    )


@st.composite
def regions(draw, dimensions=3, longest=7):
    """Draw whole values from 1 on and a mask, which may be a dot, a sheet, hollow or in pieces."""
    shape = draw(st.tuples(*[st.integers(1, longest)] * dimensions))
    random = np.random.default_rng(draw(st.integers(0, 2**16)))
    levels = random.integers(1, draw(st.sampled_from([2, 3, 4, 12])), shape, np.int16)
    mask = random.random(shape) < draw(st.sampled_from([0.9, 1, 0.6, 0.3, 0]))
    mask.flat[random.integers(mask.size)] = True
    return levels, mask


def ellipsoid(radii, voxel, offset=0.0):
    """Return the voxels whose centres lie in an ellipsoid, with room round it."""
    counts = [2 * int(radius / side) + 8 for radius, side in zip(radii, voxel, strict=True)]
    places = np.ix_(*((np.arange(n) - n / 2 + offset) * side for n, side in zip(counts, voxel, strict=True)))
    return sum((place / radius) ** 2 for place, radius in zip(places, radii, strict=True)) <= 1
