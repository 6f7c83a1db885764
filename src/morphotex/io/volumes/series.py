"""The frames of a DICOM series, in one file or many, as one `Scan`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, SupportsBytes

import numpy as np

from morphotex.errors import ImageError, count
from morphotex.io import dicom, dicom_units
from morphotex.io.decoding import AIR
from morphotex.io.dicom_geometry import Plane, frame_count, planes, references, text
from morphotex.io.dicom_slice import skimmed
from morphotex.io.limits import require_one_volume
from morphotex.io.raster import Header
from morphotex.io.volumes.scan import Scan
from morphotex.scaling import BELOW_AIR

_PROJECTIONS = "CR DX MG IO PX RG XA RF US IVUS SM GM ES XC OP"
#: The modalities whose images are no slices, whatever position they state.
PROJECTIONS = frozenset(_PROJECTIONS.split())
_NO_SLICES = PROJECTIONS | {"RTIMAGE", "RTDOSE", "SEG"}
#: Slices closer than this many millimetres are at the same place.
SAME_PLACE = 1e-3
#: How far a slice may lie from an even grid, in slices and in pixels. Headers round their positions.
_OFF_GRID, _OFF_LINE = 0.15, 0.5
_AS_SLICES = "To take each slice as a sample, set data.volumes=false."


def slice_planes(file: Any) -> list[Plane]:
    """Return the planes of a file's frames, if they can be slices of a volume."""
    is_grey = text(file, "PhotometricInterpretation").startswith("MONOCHROME")
    return planes(file) if is_grey and text(file, "Modality") not in _NO_SLICES else []


def is_stack(data: bytes) -> bool:
    """Say whether one file holds the slices of a volume."""
    if dicom.may_have_frames(data):
        with suppress(ImageError), dicom.failing_with(dicom.DAMAGED):  # The reader of pictures reports it.
            file = dicom.open_file(data, with_pixels=False)
            return len({tuple(plane.position) for plane in slice_planes(file)}) > 1
    return False


def read_header(first: bytes, files: int = 1) -> Header:
    """Return the size of the volume in so many files like this one. Any slice may call for floats."""
    with dicom.failing_with(dicom.DAMAGED):
        file = dicom.open_file(first, with_pixels=False)
        slices, rows, columns = shape = files * frame_count(file), int(file.Rows), int(file.Columns)
    require_one_volume(shape)
    return Header(rows, columns, slices * rows * columns * 4, depth=4, slices=slices)


def read(files: Sequence[SupportsBytes]) -> Scan:
    """Stack the frames by their positions. Files of one frame are read and dropped in turn."""
    opened = _opened(files)
    with dicom.failing_with(dicom.DAMAGED):
        first, _, plane = frame = next(opened)
        frames = [frame, *opened] if frame_count(first) > 1 else None
        shape = len(frames or files), int(first.Rows), int(first.Columns)
        repeats = Counter(tuple(own.position) for _, _, own in frames or [frame])
        require_one_volume(shape, min(repeats.values()))
        values, found = Scan.room(shape, plane.affine(plane.normal), _dtype(first)), []
        for slot, (file, number, own) in enumerate(frames or chain([frame], opened)):
            if not own.is_parallel(plane) or (file.Rows, file.Columns) != shape[1:] or slot == len(values):
                raise ImageError(
                    "Its slices differ in size, pixel spacing or direction, so they make no one volume. "
                    "Export each series by itself."
                )
            pixels = _pixels(file, number, f"Slice {slot + 1} of {len(values)}, in the order of its files,")
            if pixels.dtype != values.dtype and not _fits(pixels, values.dtype):
                values = _as_floats(values, slot)
            values[slot] = pixels
            found.append(own)
        is_inverted = dicom_units.is_inverted(first)
        modality = "" if is_inverted else dicom_units.modality(first, values)
    order, step = _in_order(found)
    _reorder(values, order)
    return Scan(values, found[order[0]].affine(step), modality, references=references(first))


def _opened(files: Sequence[SupportsBytes]) -> Iterator[tuple[Any, int, Plane]]:
    """Yield each frame's file, its number there, and its plane."""
    for source in files:
        file = skimmed(data := bytes(source)) or dicom.open_file(data, with_pixels=True)
        del data  # pydicom has a copy.
        if not (own := slice_planes(file)):
            raise ImageError("One of its files states no position, so it is no slice. Take that file away.")
        yield from ((file, number, plane) for number, plane in enumerate(own))


def _dtype(file: Any) -> np.dtype:
    """Return the smallest type that is likely to hold the values in their units."""
    shift = dicom_units.whole_shift(file, 0)
    if shift is None or file.BitsAllocated > 16 or text(file, "Modality") == "PT":
        return np.dtype(np.float32)
    is_byte = file.BitsAllocated == 8 and not (shift or file.PixelRepresentation)
    return np.dtype(np.uint8 if is_byte else np.int16)


def _pixels(file: Any, frame: int, called: str) -> np.ndarray:
    """Return a frame in its units. Padding becomes air, or else 0."""
    try:
        stored = dicom.frame_values(file, frame)
    except ImageError as error:
        raise ImageError(f"{called} cannot be read. {error}") from None
    if (shift := dicom_units.whole_shift(file, frame)) is None or stored.dtype.char not in "bBhH":
        pixels = dicom_units.in_units(stored, file, frame)
    else:
        pixels = np.add(stored, shift, dtype=np.int32) if shift else stored
    is_ct, padding = text(file, "Modality") == "CT", dicom_units.padding(stored, pixels, file)
    if is_ct and (padding is not None or pixels.min() <= BELOW_AIR):
        # Padding that is near air stays, as it does in a converted file.
        filled = (
            (pixels <= BELOW_AIR) if padding is None else padding & ((pixels <= BELOW_AIR) | (pixels > AIR))
        )
        return np.where(filled, np.int16(AIR), pixels)
    return pixels if padding is None else np.where(padding, 0, pixels)


def _fits(pixels: np.ndarray, dtype: np.dtype) -> bool:
    if dtype.kind == "f" or pixels.dtype.kind == "f":
        return dtype.kind == "f"
    return bool(np.iinfo(dtype).min <= pixels.min() and pixels.max() <= np.iinfo(dtype).max)


def _as_floats(values: np.ndarray, filled: int) -> np.ndarray:
    floats = np.empty_like(values, np.float32)
    floats[:filled] = values[:filled]
    return floats


def _in_order(found: Sequence[Plane]) -> tuple[np.ndarray, np.ndarray]:
    """Return the order of the slices and the step between them, or say why they make no even grid."""
    first, positions = found[0], np.array([plane.position for plane in found])
    order = np.argsort(heights := positions @ first.normal, kind="stable")
    positions, gaps, slices = positions[order], np.diff(heights[order]), len(found)
    if doubled := int((gaps < SAME_PLACE).sum()):
        raise ImageError(
            f"It has {count(doubled, 'doubled slice')}: of its {slices}, by position, slice "
            f"{(at := int(gaps.argmin()) + 1)} lies where slice {at + 1} does. Take the copies away."
        )
    step = (positions[-1] - positions[0]) / (slices - 1)
    off = positions - positions[0] - np.arange(slices)[:, None] * step
    if np.abs(off @ first.normal).max() > _OFF_GRID * gaps.mean():
        raise ImageError(_uneven(gaps, [plane.thickness for plane in found]))
    if np.abs(off @ np.linalg.pinv(first.steps)).max() > _OFF_LINE:
        raise ImageError(f"Its slices are shifted against each other, so they make no grid. {_AS_SLICES}")
    return order, step


def _uneven(gaps: np.ndarray, thicknesses: Sequence[float]) -> str:
    steps = gaps / gaps[gaps < 1.5 * gaps.min()].mean()
    if np.abs(steps - steps.round()).max() < 2 * _OFF_GRID and steps.max() > 1.5 and np.ptp(thicknesses) == 0:
        return (
            f"It has {count(int((steps.round() - 1).sum()), 'missing slice')}: by position, the first gap "
            f"follows slice {int((steps > 1.5).argmax()) + 1} of the {len(thicknesses)} that are there. Copy "
            f"or export the whole series again. {_AS_SLICES}"
        )
    return (
        f"Its slices have uneven spacing, from {gaps.min():.3g} to {gaps.max():.3g} mm. Export it at one "
        f"spacing, or keep only the part that has one. {_AS_SLICES}"
    )


def _reorder(values: np.ndarray, order: np.ndarray) -> None:
    """Do ``values[:] = values[order]`` with room for one slice."""
    source = order.tolist()
    for start in range(len(source)):
        if source[start] != start:
            held, slot = values[start].copy(), start
            while source[slot] != start:
                following = source[slot]
                values[slot], source[slot], slot = values[following], slot, following
            values[slot], source[slot] = held, slot
