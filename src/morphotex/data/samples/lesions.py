"""Drawn ultrasound scans: dark lesions in speckle, with masks and patients.

A benign lesion is a smooth oval with a bright zone beneath it; a malignant one has lobes and spikes, and
casts a shadow. The kinds overlap. Every scan also has dark ducts, which a detector must learn to pass over.
"""

from collections.abc import Iterator

import numpy as np

from morphotex.data.samples.drawing import box_sum, ellipse, grain, png

NOTICE = (
    "These scans, lesions and patients are synthetic, drawn by a program to try Morphotex out. "
    "A score on them says nothing about real ultrasound or mammograms."
)

_SHAPE = (128, 160)
_PATIENTS = ("benign", "malignant") * 15 + ("normal",) * 5
_SCANS_A_PATIENT = 2


def files() -> Iterator[tuple[str, bytes]]:
    """Yield ``<class>/<patient>/<scan>.png`` and its mask, and ``boxes.csv`` with every lesion's box."""
    random = np.random.RandomState(0)
    rows = ["image,class,xmin,ymin,xmax,ymax"]
    for patient, label in enumerate(_PATIENTS, start=1):
        gain = random.randint(105, 146)
        for scan in range(1, _SCANS_A_PATIENT + 1):
            image, lesion = _scan(random, label, gain)
            stem = f"{label}/patient{patient:02}/scan{scan}"
            yield f"{stem}.png", png(image)
            yield f"{stem}_mask.png", png(255 * lesion)
            down, across = np.nonzero(lesion)
            box = f"{across.min()},{down.min()},{across.max() + 1},{down.max() + 1}" if len(down) else ",,,"
            rows.append(f"{stem}.png,{label},{box}")
    yield "boxes.csv", "".join(f"{row}\n" for row in rows).encode()


def _place(random: np.random.RandomState, margin: int) -> tuple[int, int]:
    return random.randint(margin, _SHAPE[0] - margin), random.randint(margin, _SHAPE[1] - margin)


def _lesion(random: np.random.RandomState, malignant: bool) -> np.ndarray:
    radius = random.randint(11, 20)
    centre = _place(random, radius + 14)
    stretch = random.randint(0, radius // 3)
    lesion = ellipse(_SHAPE, centre, (radius + stretch, radius - stretch), (random.randint(-2, 3), 5))
    for _ in range(random.randint(1, 7) if malignant else random.randint(0, 2)):
        direction = random.randint(-4, 5), random.randint(1, 5)
        reach = random.choice([-1, 1]) * radius * 2
        steps = 3 * max(map(abs, direction))
        root = centre[0] + reach * direction[0] // steps, centre[1] + reach * direction[1] // steps
        width = random.randint(2, 6) if malignant else radius // 2
        lesion |= ellipse(_SHAPE, root, (radius * 2 // 3, width), direction)
    return lesion


def _scan(random: np.random.RandomState, label: str, gain: int) -> tuple[np.ndarray, np.ndarray]:
    # Echo strengths are percentages of the gain.
    echo = 100 + grain(random, _SHAPE, 15, 12) + grain(random, (_SHAPE[0], 1), 7, 3)
    for _ in range(random.randint(2, 5)):
        radii = random.randint(12, 40), random.randint(3, 7)
        echo[ellipse(_SHAPE, _place(random, 5), radii, (random.randint(-3, 4), 5))] = random.randint(45, 75)
    lesion = np.zeros(_SHAPE, bool) if label == "normal" else _lesion(random, label == "malignant")
    beneath = np.minimum(lesion.cumsum(axis=0), 20) * ~lesion
    echo += beneath * (random.randint(-15, 3) if label == "malignant" else random.randint(-2, 16)) // 10
    echo[lesion] = random.randint(30, 66)
    speckle = 100 + grain(random, _SHAPE, 2, 26)
    return box_sum(echo, 3) * speckle * gain // (9 * 100 * 100), lesion
