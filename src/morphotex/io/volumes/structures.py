"""The structures of RTSTRUCT and SEG files, chosen by name or number."""

from collections.abc import Iterator, Sequence
from typing import Any

from morphotex.errors import ImageError, abridge
from morphotex.image import Image
from morphotex.io import dicom
from morphotex.io.dicom_geometry import text
from morphotex.io.volumes import rtstruct, seg
from morphotex.io.volumes.scan import Scan, Structure, chosen_names

_READERS = {"RTSTRUCT": rtstruct, "SEG": seg}
#: The modalities of masks.
KINDS = tuple(_READERS)
_DAMAGED = "The DICOM mask is damaged or cut short. Export it again."


def referred_to(file: Any) -> tuple[str, ...]:
    """Return the UIDs of the frames of reference and the series that a mask was drawn in."""
    frames = file.get("ReferencedFrameOfReferenceSequence") or ()
    studies = [study for frame in frames for study in frame.get("RTReferencedStudySequence") or ()]
    series = [each for study in studies for each in study.get("RTReferencedSeriesSequence") or ()]
    uids = (
        *(text(each, "FrameOfReferenceUID") for each in frames or [file]),
        *(text(each, "ReferencedFrameOfReferenceUID") for each in file.get("StructureSetROISequence") or ()),
        *(
            text(each, "SeriesInstanceUID")
            for each in (*series, *(file.get("ReferencedSeriesSequence") or ()))
        ),
    )
    return tuple(dict.fromkeys(filter(None, uids)))


def structure_masks(files: Sequence[bytes], image: Image, roi: Sequence[str]) -> Iterator[Scan]:
    """Yield booleans for each structure that ``roi`` names in any of the files, or for each file's one."""
    with dicom.failing_with(_DAMAGED):
        opened = [_opened(data, image) for data in files]
        held = [_READERS[file.Modality].structures(file) for file in opened]
        chosen = _named([each for own in held for each in own], roi) if roi else [*map(_only, held)]
        for file, own in zip(opened, held, strict=True):
            if numbers := [each.number for each in own if each in chosen]:
                yield from _READERS[file.Modality].masks(file, numbers, image)


def _opened(data: bytes, image: Image) -> Any:
    file = dicom.open_file(data, with_pixels=True)
    if text(file, "Modality") not in KINDS:
        raise ImageError(
            "It is a DICOM file, but no RTSTRUCT or SEG. Export the outline as one, or as NIfTI."
        )
    if image.affine is None:
        raise ImageError(
            "It lies in the patient, and its volume states no place there. Give the volume's file."
        )
    if any(image.references[:1]) and (own := referred_to(file)) and set(own).isdisjoint(image.references):
        raise ImageError(
            "It was drawn in another frame of reference than its volume, so its millimetres do not apply. "
            "Give the mask of this scan, or register it to this scan and export it again."
        )
    return file


def _only(structures: Sequence[Structure]) -> Structure:
    if not structures:
        raise ImageError("It holds no structure with a closed outline. Export it with the object's.")
    if len(structures) == 1 and not structures[0].is_body:
        return structures[0]
    held = "several structures" if structures[1:] else "only the outline of the body"
    names = abridge(sorted({each.name for each in structures}), 40)
    raise ImageError(f"It holds {held}. Choose with --roi from: {names}.")


def _named(structures: Sequence[Structure], roi: Sequence[str]) -> list[Structure]:
    names, numbers = sorted({each.name for each in structures}), {str(each.number) for each in structures}
    numbered = {int(name) for name in roi if name in numbers and name not in names}
    worded = [name for name in roi if name not in numbers or name in names]
    wanted = chosen_names(names, worded)
    return [each for each in structures if each.number in numbered or each.name in wanted]
