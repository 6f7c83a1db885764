"""The frames of a DICOM Segmentation: binary, fractional or a label map (PS3.3 C.8.20)."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from morphotex.errors import ImageError
from morphotex.image import Image
from morphotex.io import dicom
from morphotex.io.dicom_geometry import frame_count, planes
from morphotex.io.dicom_units import functional_group
from morphotex.io.volumes.levels import empty_mask, levels
from morphotex.io.volumes.scan import Scan, Structure


def structures(file: Any) -> list[Structure]:
    """Return the segments. A label map calls its background one too."""
    names = {
        int(each.SegmentNumber): str(each.get("SegmentLabel") or "").strip() for each in file.SegmentSequence
    }
    background = file.get("PixelPaddingValue", 0) if _is_label_map(file) else None
    return [Structure(number, name or str(number)) for number, name in names.items() if number != background]


def masks(file: Any, chosen: Sequence[int], image: Image) -> Iterator[Scan]:
    """Yield the union of some segments, on the file's own grid."""
    if not (found := planes(file)) or not all(map(found[0].is_parallel, found)):
        raise ImageError(
            "Its frames state no place in the patient, or are not parallel. Export it with the scan's "
            "geometry."
        )
    first, positions = found[0], np.array([plane.position for plane in found])
    grid = levels(positions @ first.normal, first.normal, image, abs(first.spacing))
    lowest, highest = positions[grid.slices.argmin()], positions[grid.slices.argmax()]
    step = (highest - lowest) / grid.slices.max() if grid.slices.any() else grid.step * first.normal
    if np.abs((positions - lowest - grid.slices[:, None] * step) @ np.linalg.pinv(first.steps)).max() > 0.5:
        raise ImageError("Its frames are shifted against each other. Export it on the scan's grid.")
    if not (frames := [frame for frame in range(len(found)) if _may_show(file, frame, chosen)]):
        return
    below = grid.slices[frames].min()
    inside = empty_mask((grid.slices[frames].max() - below + 1, file.Rows, file.Columns), image)
    for frame in frames:
        inside[grid.slices[frame] - below] |= _inside(file, frame, chosen)
    yield Scan(inside, first._replace(position=lowest + below * step).affine(step))


def _is_label_map(file: Any) -> bool:
    return bool(file.get("SegmentationType") == "LABELMAP")


def _may_show(file: Any, frame: int, chosen: Sequence[int]) -> bool:
    identity = functional_group(file, "SegmentIdentificationSequence", frame)
    return _is_label_map(file) or identity.ReferencedSegmentNumber in chosen


def _inside(file: Any, frame: int, chosen: Sequence[int]) -> np.ndarray:
    if file.BitsAllocated == 1 and not file.file_meta.TransferSyntaxUID.is_compressed:
        return _bits(file, frame)
    values = dicom.frame_values(file, frame)
    if _is_label_map(file):
        return np.isin(values, chosen)
    return values >= (file.get("MaximumFractionalValue") or 1) / 2


def _bits(file: Any, frame: int) -> np.ndarray:
    """Frames follow each other bit by bit, though some writers start each at a byte."""
    size, count, packed = file.Rows * file.Columns, frame_count(file), np.frombuffer(file.PixelData, np.uint8)
    whole_bytes = -(-size // 8)
    is_padded = len(packed) >= count * whole_bytes > -(-count * size // 16) * 2
    byte, bit = divmod(frame * (8 * whole_bytes if is_padded else size), 8)
    bits = np.unpackbits(packed[byte : byte + whole_bytes + 1], bitorder="little")[bit : bit + size]
    return bits.reshape(file.Rows, file.Columns).view(bool)
