import numpy as np
import pytest
from numpy.testing import assert_array_equal

from morphotex.errors import ImageError
from morphotex.io.images import decode_pixels
from tests.data.files import finding, noise, partition, read

pydicom = pytest.importorskip("pydicom")
PIXELS = noise(top=4096, dtype=np.uint16)


def scan(path, pixels=PIXELS, photometric="MONOCHROME2", bits=12, compress=False, **fields):
    header = pydicom.Dataset()
    header.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    header.set_pixel_data(pixels, photometric, bits)
    header.update(fields)
    if compress:
        header.compress(pydicom.uid.RLELossless)
    path.parent.mkdir(parents=True, exist_ok=True)
    header.save_as(path, enforce_file_format=True)
    return path.read_bytes()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, PIXELS),
        ({"compress": True}, PIXELS),
        ({"RescaleSlope": 2, "RescaleIntercept": -1024}, 2.0 * PIXELS - 1024),
        ({"pixels": 4095 - PIXELS, "photometric": "MONOCHROME1"}, PIXELS),
        ({"pixels": noise((6, 8, 3)), "photometric": "RGB", "bits": 8}, noise((6, 8, 3))),
    ],
    ids=["plain", "compressed", "rescaled", "inverted", "colour"],
)
def test_pixels_are_in_the_modality_s_units_with_bright_high(tmp_path, options, expected):
    assert_array_equal(decode_pixels(scan(tmp_path / "a.dcm", **options)), expected)


def test_a_loop_is_not_cut_to_its_first_frame(tmp_path):
    with pytest.raises(ImageError, match="4 pages or frames"):
        decode_pixels(scan(tmp_path / "a.dcm", np.stack([PIXELS] * 4)))


def test_a_file_cut_short_is_refused(tmp_path):
    with pytest.raises(ImageError, match="damaged"):
        decode_pixels(scan(tmp_path / "a.dcm")[:-200])


def test_the_patient_is_the_group_and_is_not_named(tmp_path):
    patients = {"a/1.dcm": "MRN-77012", "b/IM0002": "MRN-77012", "a/1.2.840.3": "MRN-5", "b/4.DCM": ""}
    for name, patient in patients.items():
        scan(tmp_path / name, PatientID=patient, PatientName="Secret^Name")
    dataset = read(tmp_path)
    assert dataset.ids == sorted(patients)
    assert partition(dataset) == {"a/1.dcm b/IM0002"}
    told = repr((dataset.samples, dataset.findings))
    assert "MRN" not in told
    assert "Secret" not in told


def test_an_invalid_id_groups_its_files_and_is_quoted_in_no_warning(tmp_path, caplog, recwarn, monkeypatch):
    for name in ("a/1.dcm", "b/2.dcm"):
        written = scan(tmp_path / name, StudyInstanceUID="1.2.33333333")
        (tmp_path / name).write_bytes(written.replace(b"33333333", b"MRN77012"))
    monkeypatch.setattr(pydicom.config.settings, "reading_validation_mode", pydicom.config.WARN)
    assert partition(read(tmp_path)) == {"a/1.dcm b/2.dcm"}
    assert "MRN" not in caplog.text + "".join(str(each.message) for each in recwarn)


def test_studies_are_the_groups_when_an_anonymiser_left_one_patient(tmp_path):
    for name, study in {"a/1.dcm": "1.1", "a/2.dcm": "1.1", "b/3.dcm": "1.2"}.items():
        scan(tmp_path / name, PatientID="ANON", StudyInstanceUID=study)
    dataset = read(tmp_path)
    assert partition(dataset) == {"a/1.dcm a/2.dcm"}
    assert "same patient id" in dataset.findings[0].message


def test_a_patients_group_is_named_after_its_first_file(tmp_path):
    for name, patient in {"a/1.dcm": "7", "a/2.dcm": "7", "b/3.dcm": "8"}.items():
        scan(tmp_path / name, PatientID=patient)
    dataset = read(tmp_path)
    assert dataset.groups.tolist() == ["a/1.dcm", "a/1.dcm", "b/3.dcm"]
    assert "DICOM patient" in finding(dataset, "groups").message
