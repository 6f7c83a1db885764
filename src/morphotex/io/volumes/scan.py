"""What every decoder of volumes gives, and the one orientation in which volumes are held."""

from dataclasses import dataclass, field, replace
from itertools import permutations
from typing import Self

import numpy as np

from morphotex.errors import ImageError
from morphotex.image import Image

_ORDERS = np.array(list(permutations(range(3))))


@dataclass(frozen=True, eq=False)
class Scan:
    """A volume as its file orders it.

    Attributes
    ----------
    values : ndarray
        Three dimensions, in the units of the modality.
    affine : ndarray
        The 4 x 4 map from an index of ``values`` to DICOM's millimetres: left, posterior and superior.
    modality : str
        DICOM's code, such as CT, MR or PT, if the file states it.
    structures : dict
        For a mask, each structure that the file names: an array like ``values``, and its value there.
    """

    values: np.ndarray
    affine: np.ndarray
    modality: str = ""
    structures: dict[str, tuple[np.ndarray, int]] = field(default_factory=dict)

    def canonical(self) -> Self:
        """Flip and swap the axes to run as nearly as they can to superior, posterior and left."""
        steps = self.affine[2::-1, :3]
        lengths = np.sqrt(np.square(steps).sum(axis=0))
        if not (np.isfinite(self.affine).all() and abs(np.linalg.det(steps)) > 0.1 * lengths.prod()):
            raise ImageError("The volume's header gives its voxels no size or direction. Export it again.")
        order = _ORDERS[np.abs(steps / lengths)[range(3), _ORDERS].sum(axis=1).argmax()]
        values, affine = self.values.transpose(order), self.affine[:, [*order, 3]]
        for axis in range(3):
            if affine[2 - axis, axis] < 0:
                affine[:, 3] += affine[:, axis] * (values.shape[axis] - 1)
                affine[:, axis] *= -1
                values = np.flip(values, axis)
        return replace(self, values=values, affine=affine)

    def image(self) -> Image:
        scan = self.canonical()
        # Formats keep a spacing in 32 bits, 64 bits or decimals, and must give the same features.
        spacing = tuple(float(f"{step:.6g}") for step in np.sqrt(np.square(scan.affine[:3, :3]).sum(axis=0)))
        return Image.of_volume(scan.values, spacing, modality=scan.modality, affine=scan.affine)
