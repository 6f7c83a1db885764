"""What every decoder of volumes gives, and the one orientation in which volumes are held."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from itertools import permutations
from typing import NamedTuple, Self

import cv2
import numpy as np

from morphotex.errors import ImageError, abridge
from morphotex.image import Image
from morphotex.io.limits import require_one_volume

_ORDERS = np.array(list(permutations(range(3))))
#: A shear that moves no slice by this many pixels is left as it is.
_LEAST_SHEAR = 0.5


class Structure(NamedTuple):
    """One of the things that a DICOM mask outlines."""

    number: int
    name: str
    is_body: bool = False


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
    references : tuple of str
        As in `Image`.
    """

    values: np.ndarray
    affine: np.ndarray
    modality: str = ""
    structures: dict[str, tuple[np.ndarray, int]] = field(default_factory=dict)
    references: tuple[str, ...] = field(default=(), repr=False)

    @staticmethod
    def room(shape: tuple[int, ...], affine: np.ndarray, dtype: np.dtype) -> np.ndarray:
        """Return an empty array that is laid out in memory as `image` wants it, which saves a copy."""
        order, flipped = _orientation(affine)
        return np.flip(np.empty([shape[axis] for axis in order], dtype), flipped).transpose(np.argsort(order))

    def canonical(self) -> Self:
        """Flip and swap the axes to run as nearly as they can to superior, posterior and left."""
        order, flipped = _orientation(self.affine)
        values, affine = self.values.transpose(order), self.affine[:, [*order, 3]]
        for axis in flipped:
            affine[:, 3] += affine[:, axis] * (values.shape[axis] - 1)
            affine[:, axis] *= -1
        return replace(self, values=np.flip(values, flipped), affine=affine)

    def unsheared(self) -> Self:
        """Shift the slices of a tilted gantry to a square grid, widened with the lowest value."""
        _orientation(self.affine)
        drift = np.linalg.pinv(self.affine[:3, 1:3]) @ self.affine[:3, 0]
        if np.abs(whole := drift * (len(self.values) - 1)).max() < _LEAST_SHEAR:
            return self
        corner, affine = np.minimum(whole, 0).round(), self.affine.copy()
        affine[:3, 0] -= affine[:3, 1:3] @ drift
        affine[:3, 3] += affine[:3, 1:3] @ corner
        rows, columns = map(int, self.values.shape[1:] + np.abs(whole).round())
        require_one_volume(shape := (len(self.values), rows, columns))
        dtype = (
            self.values.dtype
            if self.values.dtype in (np.uint8, np.int16, np.uint16)
            else np.dtype(np.float32)
        )
        values, lowest = self.room(shape, affine, dtype), float(np.nanmin(self.values))
        for number, picture in enumerate(self.values):
            down, across = number * drift - corner
            move = np.array([[1, 0, across], [0, 1, down]])
            values[number] = cv2.warpAffine(
                np.ascontiguousarray(picture, dtype), move, (columns, rows), borderValue=lowest
            )
        return replace(self, values=values, affine=affine)

    def image(self) -> Image:
        scan = self.unsheared().canonical()
        # Formats keep a spacing in 32 bits, 64 bits or decimals, and must give the same features.
        spacing = tuple(float(f"{step:.6g}") for step in np.sqrt(np.square(scan.affine[:3, :3]).sum(axis=0)))
        image = Image.of_volume(scan.values, spacing, modality=scan.modality, affine=scan.affine)
        return replace(image, references=scan.references)


def _orientation(affine: np.ndarray) -> tuple[np.ndarray, tuple[int, ...]]:
    """Return the order of the axes that is canonical, and which of them then run backwards."""
    steps = affine[2::-1, :3]
    lengths = np.sqrt(np.square(steps).sum(axis=0))
    if not (np.isfinite(affine).all() and abs(np.linalg.det(steps)) > 0.1 * lengths.prod()):
        raise ImageError("The volume's header gives its voxels no size or direction. Export it again.")
    order = _ORDERS[np.abs(steps / lengths)[range(3), _ORDERS].sum(axis=1).argmax()]
    return order, tuple(axis for axis in range(3) if steps[axis, order[axis]] < 0)


def chosen_names(names: Collection[str], roi: Sequence[str]) -> list[str]:
    """Return those of a file's structures that ``roi`` names, in any letter case. ``*`` is any text."""
    patterns = {text: text.strip().casefold().replace("[", "[[]").replace("?", "[?]") for text in roi}
    found = {
        text: [n for n in names if fnmatchcase(n.strip().casefold(), own)] for text, own in patterns.items()
    }
    if absent := [text for text, own in found.items() if not own]:
        raise ImageError(f"It has no structure '{absent[0]}'. Choose with --roi from: {abridge(names, 40)}.")
    return [name for own in found.values() for name in own]
