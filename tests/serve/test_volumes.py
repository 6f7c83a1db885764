import base64

import cv2
import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk

from morphotex.io.image_ref import ImageRef
from morphotex.io.images import read_header
from morphotex.model.bundle import save_bundle
from morphotex.serve.answers import image_answer
from morphotex.serve.footprint import Footprint, Kind, dummy_image
from morphotex.serve.limits import Limits
from morphotex.serve.memory import peak_of
from morphotex.tracking.pyfunc import _load_pyfunc
from tests.io.scans import written
from tests.io.series import saved, slices, square, structure_set
from tests.io.test_series import zipped
from tests.studies import cross_validated
from tests.workflows.test_series import QUICK, cohort, scan

USUAL = Limits.usual(True, max_mb=None, queue=2, seconds=60, memory_mb=None)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return cross_validated(
        cohort(tmp_path_factory.mktemp("scans"), range(12)), *QUICK, masks="RTSTRUCT", roi="GTV"
    ).model


@pytest.fixture(scope="module")
def service(client, model):
    return client(model, body_bytes=USUAL.body_bytes, files=USUAL.files)


def ask(service, files, masks=(), query=""):
    parts = [("files", each) for each in files] + [("mask", ("mask", each)) for each in masks]
    return service.post(f"/predict{query}", files=parts).json()["predictions"]


def named(files, folder=""):
    return [(f"{folder}IM{number}", written(file)) for number, file in enumerate(files)]


def test_every_way_to_send_a_scan_gives_the_answer_of_its_folder(service, model, tmp_path):
    files, mask = scan(13)
    volume = sitk.ReadImage(saved(tmp_path / "ct", files))
    (expected,) = model.predict(tmp_path / "ct", masks=[mask])
    series, requests = named(files), []
    for suffix in ".nii.gz", ".nrrd", ".mha":
        sitk.WriteImage(volume, path := tmp_path / f"ct{suffix}")
        requests.append(([(path.name, path.read_bytes())], [mask]))
    requests += [
        (series, [mask]),
        ([("RS", mask), *series[::-1], ("DICOMDIR", b"\0")], []),
        ([("ct.zip", zipped(dict(series)))], [mask]),
        ([("ct.zip", packed := zipped(dict(series) | {"RS": mask}))], []),
    ]
    for request in requests:
        (answer,) = ask(service, *request)
        assert answer["probabilities"] == pytest.approx(expected.probabilities, abs=1e-5)
    save_bundle(model, tmp_path / "bundle")
    table = _load_pyfunc(str(tmp_path / "bundle")).predict(
        pd.DataFrame({"image": [packed], "mask": [packed]})
    )
    assert table["p_dense"].item() == pytest.approx(expected.probabilities["dense"])


def test_several_series_each_get_their_own_mask_and_fail_alone(service):
    (soft, its), (dense, theirs), (torn, mask) = map(scan, (12, 13, 14))
    files = [
        ("RS", theirs),
        ("RS", its),
        ("RS", mask),
        *named(soft, "a/"),
        *named(dense),
        *named(torn[:2] + torn[3:], "c/"),
    ]
    first, second, third = ask(service, files, query="?pictures=true")
    assert [(each["sample"], each["predicted"]) for each in (first, second)] == [
        ("a", "soft"),
        ("IM0", "dense"),
    ]
    assert "no structure 'CTV'" in ask(service, named(soft), [its], "?roi=CTV")[0]["message"]
    assert "1 missing slice" in third["message"]
    picture = cv2.imdecode(np.frombuffer(base64.b64decode(first["picture"].split(",")[1]), np.uint8), 1)
    assert picture.shape[1] > 2.5 * picture.shape[0]


def test_a_series_may_have_more_files_than_a_request_of_pictures(service):
    files = slices(np.random.default_rng(0).normal(100, 40, (260, 12, 12)))
    mask = structure_set(files, {"GTV": [(n, square(2, 2, 10, 10)) for n in (4, 5, 6)]})
    assert ask(service, named(files), [mask])[0]["status"] != "error"
    assert service.get("/model").json()["volumes"]


def test_a_scan_that_does_not_fit_is_refused_from_its_headers(service):
    files = slices(np.zeros((3, 2, 2)), Rows=5000, Columns=6000)
    (answer,) = ask(service, named(files), [scan(0)[1]])
    assert all(words in answer["message"] for words in ("6000 x 5000 x 3 voxels", "--memory-mb"))


@pytest.mark.parametrize("suffix", [".mhd", ".nhdr"])
def test_a_header_cannot_lead_the_service_to_a_file(service, tmp_path, suffix):
    files, mask = scan(13)
    sitk.WriteImage(sitk.ReadImage(saved(tmp_path, files)), path := tmp_path / f"ct{suffix}")
    path.write_bytes(header := path.read_bytes().replace(b"ct.raw", bytes(tmp_path / "ct.raw")))
    assert sitk.ReadImage(path).GetSize() == (32, 32, 6)
    for answer in ask(service, [(str(path), header)], [mask]) + ask(service, named(files), [header]):
        assert "only the volume's header" in answer["message"]


def test_the_dummy_is_answered_and_the_bound_from_the_headers_holds(model, tmp_path):
    assert image_answer(model, "", dummy_image(model, 96**2, Kind()), picture=True)["status"] != "error"
    (units := np.full((40, 400, 400), -3024, np.float32))[:, :50, :50] = np.random.default_rng(0).normal(
        size=(50, 50)
    )
    for name, values in ("ct.nii.gz", units), ("mask.nii.gz", (units > -100).astype(np.int32)):
        (image := sitk.GetImageFromArray(values)).SetSpacing((0.6, 0.8, 2.5))
        sitk.WriteImage(image, tmp_path / name)
    contents = [(tmp_path / name).read_bytes() for name in ("ct.nii.gz", "mask.nii.gz")]
    footprint = Footprint(model)
    held = peak_of(lambda: image_answer(model, "", ImageRef(*contents), picture=True))
    assert held < footprint.to_decode(*map(read_header, contents)) + footprint.least < 3 * held
