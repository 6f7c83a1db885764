"""Drawn liver biopsies in which blue fibres cover more or less of the red tissue."""

from collections.abc import Iterator

import numpy as np

from morphotex.data.samples.drawing import grain, png

NOTICE = (
    "These biopsies, measurements and patients are synthetic, drawn by a program to try Morphotex out. "
    "A score on them says nothing about real tissue."
)

_SHAPE = (64, 64)
_PATIENTS, _FIELDS_A_PATIENT = 60, 2
_TISSUE, _FIBRES = np.array([190, 90, 110]), np.array([90, 110, 180])
#: In tenths of a percent: the collagen from which the stages after F0 begin.
_STAGES = (90, 170, 250)


def files() -> Iterator[tuple[str, bytes]]:
    """Yield the fields, and ``labels.csv`` with each patient's collagen in percent, stage and stiffness."""
    random = np.random.RandomState(0)
    rows = ["file,patient,collagen,stage,stiffness"]
    for patient in range(1, _PATIENTS + 1):
        collagen, stain = random.randint(10, 330), random.randint(-15, 16, 3)
        stage = np.searchsorted(_STAGES, collagen + random.randint(-30, 31))
        stiffness = 4 + (collagen + random.randint(0, 140)) // 25
        for field in range(1, _FIELDS_A_PATIENT + 1):
            # A field shows only roughly how much the whole biopsy has.
            image = _field(random, max(collagen + random.randint(-70, 71), 0)) + stain
            yield (name := f"images/patient{patient:02}_field{field}.png"), png(image)
            rows.append(f"{name},P{patient:02},{collagen // 10}.{collagen % 10},F{stage},{stiffness}")
    yield "labels.csv", "".join(f"{row}\n" for row in rows).encode()


def _field(random: np.random.RandomState, permille: int) -> np.ndarray:
    distances = np.abs(grain(random, _SHAPE, 13, 1000))
    fibres = distances < np.sort(distances, axis=None)[distances.size * permille // 1000]
    return np.where(fibres[..., None], _FIBRES, _TISSUE) + grain(random, _SHAPE, 2, 14)[..., None]
