"""DICOM series and their masks, written by pydicom and highdicom."""

import numpy as np
from pydicom import uid

from tests.io.scans import frame, item, written

AXIAL = (1, 0, 0, 0, 1, 0)
PATIENT = "Secret^Name"


def uid_of(*words):
    return uid.generate_uid(entropy_srcs=[*map(str, words)])


def phantom(seed=0, shape=(8, 20, 24)):
    """Return Hounsfield units with no symmetry."""
    return np.random.default_rng(seed).integers(-1000, 1000, shape).astype(np.int16)


def slices(units, name="a", *, cosines=AXIAL, step=None, origin=(-11.5, 7.25, 30), series="", **fields):
    """Return a CT series of the patient ``name``. A field may be a list, with a value for each slice."""
    step = 2.5 * np.cross(cosines[:3], cosines[3:]) if step is None else np.array(step)
    files = []
    for number, pixels in enumerate(units):
        common = {
            "SOPClassUID": uid.CTImageStorage,
            "SOPInstanceUID": uid_of(name, series, number, fields),
            "Modality": "CT",
            "PatientID": f"id-of-{name}",
            "PatientName": PATIENT,
            **dict.fromkeys(["PatientBirthDate", "PatientSex", "StudyDate", "StudyTime", "StudyID"], ""),
            "AccessionNumber": "",
            "StudyInstanceUID": uid_of(name, "study"),
            "SeriesInstanceUID": uid_of(name, "series", series),
            "FrameOfReferenceUID": uid_of(name, "frame"),
            "InstanceNumber": number + 1,
            "ImagePositionPatient": [*(origin + number * step).round(4)],
            "ImageOrientationPatient": [*np.round(cosines, 8)],
            "PixelSpacing": [0.8, 0.6],
            "SliceThickness": 2.5,
            "RescaleSlope": 1,
            "RescaleIntercept": -1024,
        }
        own = {key: value[number] if isinstance(value, list) else value for key, value in fields.items()}
        own = {key: [*value] if isinstance(value, tuple) else value for key, value in own.items()}
        files.append(frame((pixels + 1024).astype(np.uint16), **common | own))
    return files


def saved(folder, files, name="{}.dcm"):
    """Write files under names whose order is not theirs, and return their paths."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / name.format(n) for n in np.random.default_rng(0).permutation(len(files))]
    for path, file in zip(paths, files, strict=True):
        path.write_bytes(written(file))
    return paths


def in_patient(file, points):
    """Return the millimetres of (row, column) points of a slice."""
    across, down = np.reshape(file.ImageOrientationPatient, (2, 3)).astype(float)
    return np.array(file.ImagePositionPatient, float) + np.multiply(points, file.PixelSpacing) @ [
        down,
        across,
    ]


def square(top, left, bottom, right):
    """Return the outline round the pixels ``[top:bottom, left:right]``."""
    return np.array([(top, left), (top, right), (bottom, right), (bottom, left)]) - 0.5


def structure_set(files, structures, kinds=None):
    """Return an RTSTRUCT. ``structures`` has, by name, pairs of a slice's number and points on it."""
    first = files[0]
    series = item(RTReferencedSeriesSequence=[item(SeriesInstanceUID=first.SeriesInstanceUID)])
    file = item(
        SOPClassUID=uid.RTStructureSetStorage,
        SOPInstanceUID=uid_of(first.SeriesInstanceUID, *structures),
        Modality="RTSTRUCT",
        PatientID=first.PatientID,
        StudyInstanceUID=first.StudyInstanceUID,
        ReferencedFrameOfReferenceSequence=[
            item(FrameOfReferenceUID=first.FrameOfReferenceUID, RTReferencedStudySequence=[series])
        ],
        StructureSetROISequence=[item(ROINumber=n, ROIName=name) for n, name in enumerate(structures, 1)],
        ROIContourSequence=[
            item(ReferencedROINumber=n, ContourSequence=[_contour(files[at], points) for at, points in own])
            for n, own in enumerate(structures.values(), 1)
        ],
        RTROIObservationsSequence=[
            item(ReferencedROINumber=n, RTROIInterpretedType=kind) for n, kind in (kinds or {}).items()
        ],
    )
    file.ensure_file_meta()
    return written(file, uid.ImplicitVRLittleEndian)


def _contour(file, points):
    kind = "POINT" if len(points) == 1 else "CLOSED_PLANAR"
    return item(ContourGeometricType=kind, ContourData=[*in_patient(file, points).round(3).flat])


def segmentation(files, labels, names, kind="BINARY"):
    """Return a SEG of a label map over the slices, without its empty frames."""
    import highdicom
    from pydicom.sr.codedict import codes

    tissue = codes.SCT.Tissue
    segments = [
        highdicom.seg.SegmentDescription(n, name, tissue, tissue, "MANUAL") for n, name in enumerate(names, 1)
    ]
    file = highdicom.seg.Segmentation(
        files, labels.astype(np.uint8), kind, segments, uid_of(kind), 1, uid_of(kind, 1), 1, *"abcd"
    )
    return written(file)


def enhanced(files):
    """Return the slices as the frames of one object, each with its own place and rescale."""
    first = files[0]
    groups = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=file.ImagePositionPatient)],
            PixelValueTransformationSequence=[
                item(RescaleSlope=file.RescaleSlope, RescaleIntercept=file.RescaleIntercept)
            ],
        )
        for file in files
    ]
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=first.ImageOrientationPatient)],
        PixelMeasuresSequence=[item(PixelSpacing=first.PixelSpacing, SliceThickness=first.SliceThickness)],
    )
    return frame(
        np.stack([file.pixel_array for file in files]),
        SOPClassUID=uid.EnhancedCTImageStorage,
        **{
            name: first.get(name)
            for name in ("Modality", "PatientID", "StudyInstanceUID", "SeriesInstanceUID")
        },
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=groups,
    )
