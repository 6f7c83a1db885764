import json
import tarfile
from pathlib import Path

import pytest

import morphotex
from tests.stored.make import MODELS, answers


@pytest.mark.parametrize("name", ["format-1"])
def test_what_an_earlier_release_stored_still_opens(name, tmp_path):
    with tarfile.open(Path(__file__).with_name(f"{name}.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    workspace = tmp_path / "workspace"
    for model, expected in json.loads((tmp_path / "expected.json").read_text()).items():
        for reference in (model, tmp_path / "exported" / model):
            found = answers(morphotex.load_model(reference, workspace=workspace), MODELS[model][0], workspace)
            assert found == [
                each | {"numbers": pytest.approx(each["numbers"], abs=5e-3)} for each in expected
            ], model
    assert len(morphotex.compare(workspace=workspace).rows) == 6
    assert [link.intact for link in morphotex.verify("rules", workspace=workspace)] == [True] * 6
    assert morphotex.rollback("rules", workspace=workspace).champion == 1
    assert [entry["champion"] for entry in morphotex.models("rules", workspace=workspace)[0]["history"]] == [
        1,
        2,
        1,
    ]
    assert morphotex.train(None, "data=table", name="rules", workspace=workspace).version == 3
