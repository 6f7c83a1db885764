"""Volumes, written by SimpleITK."""

import numpy as np
import pytest

sitk = pytest.importorskip("SimpleITK")
pytest.importorskip("nibabel")

SPACING, ORIGIN = (0.7, 0.8, 2.5), (-12.5, 30.25, 100.0)


def volume(array, spacing=SPACING, origin=ORIGIN):
    """``spacing`` and ``origin`` are (x, y, z), and the array (z, y, x)."""
    image = sitk.GetImageFromArray(np.asarray(array))
    image.SetSpacing(spacing)
    image.SetOrigin(origin)
    return image


def saved(image, path, compress=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    sitk.WriteImage(image, str(path), compress)
    return path


def lesion(spacing=SPACING, radii=(9, 7, 11), seed=0, field=40):
    """Return CT values with air along one side, and the mask of an ellipsoid that lies off the centre."""
    z, y, x = np.meshgrid(*(np.arange(0, field, step) for step in spacing[::-1]), indexing="ij")
    inside = (
        sum(((at - c) / r) ** 2 for at, c, r in zip((x, y, z), (22.1, 17.3, 19.4), radii, strict=True)) < 1
    )
    units = np.random.default_rng(seed).normal(20, 30, inside.shape) + inside * (60 + 3 * x - 2 * z)
    return np.where(x < 4, -1000, units).astype(np.int16), inside.astype(np.uint8)
