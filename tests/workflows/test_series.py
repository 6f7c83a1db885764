import numpy as np
import pytest

import morphotex
from tests.data.test_series import put
from tests.io.series import PATIENT, saved, slices, square, structure_set, uid_of

QUICK = ("evaluation.folds=2", "classifier=logistic", "compute.workers=1")


def scan(number):
    """Return a series whose lesion is dense if ``number`` is odd, and its RTSTRUCT."""
    units = np.random.default_rng(number).normal(0, 40, (6, 32, 32))
    units[1:5, 8:24, 8:24] += 100 + 200 * (number % 2)
    lesion = [(n, square(8, 8, 24 - number % 3, 24)) for n in range(1, 5)]
    files = slices(units, number)
    return files, structure_set(files, {"BODY": [(1, square(0, 0, 32, 32))], "GTV": lesion})


def cohort(root, numbers):
    for number in numbers:
        files, mask = scan(number)
        saved(folder := root / ("soft", "dense")[number % 2] / f"p{number}", files)
        put(folder / "RS.dcm", mask)
    return root


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return cohort(tmp_path_factory.mktemp("train"), range(12)), cohort(
        tmp_path_factory.mktemp("test"), range(12, 16)
    )


def test_series_go_from_training_to_prediction_and_leave_no_header_behind(data, tmp_path):
    run = morphotex.train(data[0], *QUICK, masks="RTSTRUCT", roi="GTV", name="m", workspace=tmp_path)
    assert (run.record.data.samples, run.record.settings.recipe.chain("descriptor")[0].name) == (
        12,
        "radiomics",
    )
    model = morphotex.load_model("m/1", workspace=tmp_path)
    assert "no structure 'CTV'" in model.predict(data[1], masks="RTSTRUCT", roi="CTV")[0].message
    answers = model.predict(data[1], masks="RTSTRUCT")
    assert [answer.predicted for answer in answers] == ["dense", "dense", "soft", "soft"]
    assert morphotex.evaluate("m/1", data[1], masks="RTSTRUCT", workspace=tmp_path).record.data.samples == 4
    assert morphotex.reproduce(run.run_id, workspace=tmp_path).same
    kept = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    for secret in (
        PATIENT,
        "id-of-3",
        *(uid_of(3, *words) for words in (["frame"], ["study"], ["series", ""])),
    ):
        assert secret.encode() not in kept


def test_a_model_of_slices_takes_slices(data, tmp_path):
    run = morphotex.train(data[0], *QUICK, "data.volumes=false", name="m", workspace=tmp_path)
    assert (run.record.data.samples, run.record.settings.recipe.chain("descriptor")[0].name) == (
        72,
        "standard",
    )
    assert len(morphotex.load_model("m/1", workspace=tmp_path).predict(data[1])) == 24
    assert morphotex.evaluate("m/1", data[1], workspace=tmp_path).record.data.samples == 24
