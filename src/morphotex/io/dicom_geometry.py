"""Where a DICOM file's frames lie in the patient (PS3.3 C.7.6.2 and C.7.6.16)."""

from typing import Any, NamedTuple

import numpy as np

from morphotex.io.dicom_units import functional_group

#: Direction cosines that differ by less than this are the same.
_SAME_DIRECTION = 2e-3
_MOST_FRAMES = 2**16


def text(fields: Any, keyword: str) -> str:
    """Return a field as its file spells it, or "". pydicom's conversion takes ten times as long."""
    element = fields.get_item(keyword)
    value = None if element is None else element.value
    if isinstance(value, bytes):
        return value.decode("latin-1").strip(" \0")
    return "" if value is None else "\\".join(map(str, value)) if element.VM > 1 else str(value)


def numbers(fields: Any, keyword: str) -> list[float]:
    """Return a field of decimal strings; nothing if it is absent or damaged."""
    try:
        return [*map(float, text(fields, keyword).split("\\"))]
    except ValueError:
        return []


class Plane(NamedTuple):
    """One frame, in millimetres.

    Attributes
    ----------
    position : ndarray
        Of its first pixel.
    steps : ndarray
        (2, 3): from one row to the next, and from one column to the next.
    thickness, spacing : float
        Of the slice, and from it to the next, or 0 if the file does not say.
    """

    position: np.ndarray
    steps: np.ndarray
    thickness: float
    spacing: float

    @property
    def normal(self) -> np.ndarray:
        return unit_normal(self.steps)

    def is_parallel(self, other: "Plane") -> bool:
        """Say whether both have the same directions and pixel spacing."""
        return bool(np.abs(self.steps - other.steps).max() <= _SAME_DIRECTION * np.abs(self.steps).max())

    def affine(self, step: np.ndarray) -> np.ndarray:
        """Return the map of a stack that starts with this plane."""
        return affine_of(step, self.steps, self.position)


def affine_of(step: np.ndarray, steps: np.ndarray, origin: np.ndarray) -> np.ndarray:
    return np.vstack([np.column_stack([step, *steps, origin]), (0, 0, 0, 1)])


def unit_normal(steps: np.ndarray) -> np.ndarray:
    normal = np.cross(steps[1], steps[0])
    return normal / (np.linalg.norm(normal) or 1)


def frame_count(file: Any) -> int:
    return int(max(numbers(file, "NumberOfFrames") or [1])) or 1


def planes(file: Any) -> list[Plane]:
    """Return each frame's plane, or nothing if the file does not place them all."""
    count = frame_count(file)
    if count > _MOST_FRAMES or not (first := _plane(file, 0)):
        return []
    if count == 1:
        return [first]
    if len(file.get("PerFrameFunctionalGroupsSequence") or ()) == count:
        found = [first, *(_plane(file, frame) for frame in range(1, count))]
        return [plane for plane in found if plane] if all(found) else []
    # Older objects, such as those of SPECT, give the first frame's place and a step.
    step = first.normal * first.spacing
    return [first._replace(position=first.position + n * step) for n in range(count * bool(step.any()))]


def _plane(file: Any, frame: int) -> Plane | None:
    places = [functional_group(file, f"Plane{name}Sequence", frame) for name in ("Position", "Orientation")]
    if "RECON TOMO" in text(file, "ImageType"):
        places = [(file.get("DetectorInformationSequence") or [file])[0]] * 2
    measures = functional_group(file, "PixelMeasuresSequence", frame)
    position, cosines = (
        numbers(places[0], "ImagePositionPatient"),
        numbers(places[1], "ImageOrientationPatient"),
    )
    spacing = numbers(measures, "PixelSpacing")
    if (len(position), len(cosines), len(spacing)) != (3, 6, 2) or not np.isfinite(
        position + cosines + spacing
    ).all():
        return None
    steps = np.array([cosines[3:], cosines[:3]]) * np.array(spacing)[:, None]
    stated = (numbers(measures, name)[:1] for name in ("SliceThickness", "SpacingBetweenSlices"))
    thickness, between = (own[0] if own and abs(own[0]) < 1e4 else 0.0 for own in stated)
    return Plane(np.array(position), steps, abs(thickness), between) if steps.any(axis=1).all() else None


def references(file: Any) -> tuple[str, ...]:
    """Return the UIDs by which a mask may refer to an image: its frame of reference, then its series."""
    return text(file, "FrameOfReferenceUID"), text(file, "SeriesInstanceUID")
