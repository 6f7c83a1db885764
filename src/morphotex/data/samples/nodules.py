"""Drawn CT scans of lung nodules at several spacings. Malignant ones are lobed, mottled and larger."""

import struct
from collections.abc import Iterator

import numpy as np

NOTICE = (
    "These scans, outlines and patients are synthetic, drawn by a program to try Morphotex out. "
    "A score on them says nothing about real nodules."
)

_PATIENTS = 60
#: Lengths are in tenths of a millimetre.
_FIELD, _PIXELS, _SLICES = 320, (7, 8, 10), (10, 16, 20)
_LUNG, _TISSUE = -850, 30


def files() -> Iterator[tuple[str, bytes]]:
    """Yield a scan and its mask for each patient, in class folders."""
    random = np.random.RandomState(0)
    for patient in random.permutation(_PATIENTS):
        is_malignant = bool(random.randint(2))
        spacing = (_SLICES[random.randint(3)], *[_PIXELS[random.randint(3)]] * 2)
        units, inside = _scan(random, spacing, is_malignant)
        stem = f"{'malignant' if is_malignant else 'benign'}/patient{patient + 1:02}"
        yield f"{stem}.nii", _nifti(units, spacing)
        yield f"{stem}_mask.nii", _nifti(inside, spacing)


def _scan(
    random: np.random.RandomState, spacing: tuple[int, ...], is_malignant: bool
) -> tuple[np.ndarray, np.ndarray]:
    axes = (np.arange(0, _FIELD, step, dtype=np.int64) - _FIELD // 2 for step in spacing)
    places = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)

    def ball(reach: int, radius: int) -> np.ndarray:
        return np.square(places - random.randint(-reach, reach + 1, 3)).sum(axis=-1) <= radius**2

    radius = random.randint(35, 70) + 8 * is_malignant
    inside = ball(10, radius)
    for _ in range(random.randint(0, 3) + 2 * is_malignant):
        inside |= ball(radius * 6 // 10, radius * 6 // 10)
    units = np.where(inside, _TISSUE + random.randint(-30, 31), _LUNG + random.randint(-60, 61))
    for _ in range(random.randint(0, 4) + 3 * is_malignant):
        units -= random.randint(40, 160) * (inside & ball(radius // 2, radius // 2))
    for _ in range(random.randint(4, 12)):  # Vessels.
        along = np.delete(places - random.randint(-150, 151, 3), random.randint(3), axis=-1)
        units[~inside & (np.square(along).sum(axis=-1) <= random.randint(6, 14) ** 2)] = -150
    return units + random.randint(-25, 26, (3, *units.shape)).sum(axis=0), inside


def _nifti(voxels: np.ndarray, spacing: tuple[int, ...]) -> bytes:
    """Encode 16-bit NIfTI-1 in millimetres. A library's header could change with its version."""
    header = bytearray(352)
    struct.pack_into("<i", header, 0, 348)
    struct.pack_into("<8h", header, 40, 3, *voxels.shape[::-1], 1, 1, 1, 1)
    struct.pack_into("<2h", header, 70, 4, 16)
    struct.pack_into("<4f", header, 76, 1, *(step / 10 for step in spacing[::-1]))
    struct.pack_into("<f11xB", header, 108, len(header), 2)
    struct.pack_into("<h", header, 252, 1)
    header[344:348] = b"n+1\0"
    return bytes(header) + voxels.astype("<i2").tobytes()
