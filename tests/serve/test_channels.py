import pytest

from tests.fluorescence import NAMES, assay, field, save
from tests.studies import cross_validated


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return cross_validated(
        assay(tmp_path_factory.mktemp("assay"), "{n}_{}.tif"), "descriptor=intensity"
    ).model


@pytest.fixture(scope="module")
def service(client, model):
    return client(model, files=9)


def test_uploaded_files_are_joined_into_fields_as_in_training(service, model, tmp_path):
    save(tmp_path / "a_{}.tif", field("nucleus", 50)[0])
    save(tmp_path / "b_{}.tif", field("cytoplasm", 50)[0])
    save(tmp_path / "whole.tif", field("nucleus", 51)[0])
    (tmp_path / "c_GFP.tif").write_bytes((tmp_path / "a_GFP.tif").read_bytes())
    files = [("files", (path.name, path.read_bytes())) for path in sorted(tmp_path.iterdir(), reverse=True)]
    answers = service.post("/predict?pictures=true", files=files).json()["predictions"][::-1]
    assert [(each["sample"], each["predicted"]) for each in answers] == [
        *[("a.tif", "nucleus"), ("b.tif", "cytoplasm"), ("c.tif", None), ("whole.tif", "nucleus")]
    ]
    for answer, expected in zip(answers, model.predict(tmp_path), strict=True):
        assert answer["probabilities"] == pytest.approx(expected.probabilities)
    assert answers[0]["picture"].startswith("data:image/")
    assert set(service.get("/model").json()["channels"]) == set(NAMES)


def test_fields_whose_files_have_the_same_names_are_not_mixed(service):
    refused = service.post("/predict", files=[("files", (f"{name}.tif", b"x")) for name in NAMES * 2])
    assert (refused.status_code, "cannot be told apart" in refused.text) == (400, True)
