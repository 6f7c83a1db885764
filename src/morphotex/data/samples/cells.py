"""Drawn, stained cells with masks and patients.

The classes differ in the size, outline and grain of the nucleus and in the granules of the cytoplasm, and
they overlap in each. Stain and noise belong to the patient, and say nothing of the class.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from morphotex.data.samples.drawing import box_sum, ellipse, grain, png

NOTICE = (
    "These cells and patients are synthetic, drawn by a program to try Morphotex out. "
    "A score on them says nothing about real cells."
)

_SHAPE = (80, 80)
_PATIENTS_A_CLASS = 12
_CELLS_A_PATIENT = 5
_GLASS, _RED_CELL, _CYTOPLASM, _NUCLEUS = (232, 224, 228), (222, 178, 180), (178, 160, 208), (98, 62, 146)


@dataclass(frozen=True)
class _Kind:
    """Each pair is a range that includes both ends."""

    nucleus_radius: tuple[int, int]
    lobes: tuple[int, int]
    chromatin: tuple[int, int]
    granules: tuple[int, int]


_KINDS = {
    "normal": _Kind(nucleus_radius=(9, 14), lobes=(0, 0), chromatin=(2, 9), granules=(0, 5)),
    "reactive": _Kind(nucleus_radius=(11, 17), lobes=(0, 1), chromatin=(4, 14), granules=(3, 14)),
    "abnormal": _Kind(nucleus_radius=(14, 20), lobes=(0, 3), chromatin=(8, 20), granules=(0, 6)),
}


def files() -> Iterator[tuple[str, bytes]]:
    """Yield ``<class>/<patient>/<cell>.png`` and its mask: 255 nucleus, 128 cytoplasm, 0 background."""
    random = np.random.RandomState(0)
    labels = list(_KINDS) * _PATIENTS_A_CLASS
    for patient, label in enumerate(labels, start=1):
        stain, noise = random.randint(-10, 11, 3) + _draw(random, -12, 8), _draw(random, 2, 3)
        for cell in range(1, _CELLS_A_PATIENT + 1):
            image, mask = _cell(random, _KINDS[label])
            image += stain + grain(random, _SHAPE, 1, noise)[..., None]
            stem = f"{label}/patient{patient:02}/cell{cell}"
            yield f"{stem}.png", png(image)
            yield f"{stem}_mask.png", png(mask)


def _draw(random: np.random.RandomState, least: int, most: int) -> int:
    return int(random.randint(least, most + 1))


def _near(random: np.random.RandomState, centre: tuple[int, int], reach: int) -> tuple[int, int]:
    return centre[0] + _draw(random, -reach, reach), centre[1] + _draw(random, -reach, reach)


def _blob(random: np.random.RandomState, centre: tuple[int, int], radius: int) -> np.ndarray:
    stretch = _draw(random, 0, radius // 6)
    direction = _draw(random, -4, 4), _draw(random, 1, 4)
    return ellipse(_SHAPE, centre, (radius + stretch, radius - stretch), direction)


def _cell(random: np.random.RandomState, kind: _Kind) -> tuple[np.ndarray, np.ndarray]:
    centre = _near(random, (_SHAPE[0] // 2, _SHAPE[1] // 2), 4)
    radius = _draw(random, *kind.nucleus_radius)
    nucleus = _blob(random, _near(random, centre, 3), radius)
    for _ in range(_draw(random, *kind.lobes)):
        nucleus |= _blob(random, _near(random, centre, radius * 2 // 3), radius * 3 // 5)
    body = _blob(random, centre, _draw(random, 24, 30)) | nucleus

    image = np.full((*_SHAPE, 3), _GLASS, dtype=np.int64)
    for _ in range(_draw(random, 1, 4)):
        image[_blob(random, _near(random, centre, 44), _draw(random, 9, 12))] = _RED_CELL
    image[body] = _CYTOPLASM
    image[nucleus] = np.add(_NUCLEUS, _draw(random, -12, 22))
    image = box_sum(np.pad(image, ((1, 1), (1, 1), (0, 0)), mode="edge"), 3)[1:-1, 1:-1] // 9

    granules = grain(random, _SHAPE, 2, _draw(random, *kind.granules))
    chromatin = grain(random, _SHAPE, _draw(random, 3, 4), _draw(random, *kind.chromatin))
    image += np.where(nucleus, chromatin, granules * body)[..., None]
    return image, np.where(nucleus, 255, 128 * body)
