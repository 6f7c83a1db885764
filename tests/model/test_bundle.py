import inspect
import json
import pkgutil
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

import morphotex
from morphotex.config.catalog import Catalog
from morphotex.errors import MorphotexError, VerificationError
from morphotex.model import bundle
from morphotex.model.state import stored_classes
from tests.studies import cross_validated, texture, texture_folder

CLASSIFIERS = sorted(set(Catalog().options("classifier")) - {"nucleus_rules"})
IMAGES = [texture(blur, 99) for blur in (0.5, 1, 2)]
LOAD_ALL = """
import json, pathlib, sys, numpy
from morphotex.model.bundle import load_bundle
from morphotex.config.catalog import Catalog
root = pathlib.Path(sys.argv[1])
images = list(numpy.load(root / "images.npy"))
models = {folder.name: load_bundle(folder, Catalog()) for folder in (root / "models").iterdir()}
print(json.dumps({name: [p.probabilities for p in model.predict(images)] for name, model in models.items()}))
assert not {"mlflow", "hydra", "optuna", "skops"} & set(sys.modules)
"""


def test_every_classifier_predicts_alike_in_a_new_process_without_its_data(tmp_path):
    data, expected = texture_folder(tmp_path / "data", "abc", count=8), {}
    recipes = {name: ("descriptor=glcm", f"classifier={name}") for name in CLASSIFIERS}
    recipes["learned"] = ("descriptor=[dense_sift,lbp]", "descriptor.words=4", "select=oner", "clean=kmeans")
    for name, overrides in recipes.items():
        model = cross_validated(
            data, *overrides, "evaluation.folds=2", workspace=tmp_path / "workspace"
        ).model
        bundle.save_bundle(model, tmp_path / "models" / name)
        expected[name] = [prediction.probabilities for prediction in model.predict(IMAGES)]
    shutil.rmtree(data)
    shutil.rmtree(tmp_path / "workspace")
    np.save(tmp_path / "images.npy", IMAGES)
    printed = subprocess.check_output([sys.executable, "-c", LOAD_ALL, tmp_path])
    for name, answers in json.loads(printed).items():
        assert answers == [pytest.approx(each, abs=1e-6) for each in expected.pop(name)], name
    assert not expected


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return cross_validated(
        texture_folder(tmp_path_factory.mktemp("data")), "descriptor=lbp", "classifier=rvm"
    ).model


def rewrite(folder, edit):
    """Edit a bundle as someone would who also mends its checksum."""
    manifest = json.loads((folder / "model.json").read_text())
    edit(manifest)
    manifest["checksum"] = bundle._checksum(manifest["model"], (folder / "arrays.npz").read_bytes())
    (folder / "model.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize(
    "name", ["os.system", "pathlib.Path", "learners.base", "model.Model", "compute/local", "classifier/x"]
)
def test_a_model_file_cannot_name_code(model, tmp_path, name):
    bundle.save_bundle(model, tmp_path)
    rewrite(tmp_path, lambda manifest: manifest["model"]["predictor"].update({"class": name}))
    with pytest.raises(MorphotexError):
        bundle.load_bundle(tmp_path, Catalog())


def test_pickled_arrays_are_refused(model, tmp_path):
    bundle.save_bundle(model, tmp_path)
    np.savez(tmp_path / "arrays.npz", a0=np.array([{}], dtype=object))
    rewrite(tmp_path, lambda manifest: None)
    with pytest.raises(VerificationError, match="allow_pickle"):
        bundle.load_bundle(tmp_path, Catalog())


def test_changed_bytes_are_noticed(model, tmp_path):
    digest = bundle.save_bundle(model, tmp_path)
    rewrite(
        tmp_path, lambda manifest: manifest["model"]["predictor"]["state"].update(classes_=["fine", "coarse"])
    )
    with pytest.raises(VerificationError, match="does not match"):
        bundle.load_bundle(tmp_path, Catalog(), digest)


def test_a_later_format_asks_for_an_upgrade(model, tmp_path):
    bundle.save_bundle(model, tmp_path)
    rewrite(tmp_path, lambda manifest: manifest.update(format=bundle.FORMAT + 1))
    with pytest.raises(VerificationError, match="Upgrade Morphotex"):
        bundle.load_bundle(tmp_path, Catalog())


def test_every_public_stage_has_a_stored_name_whose_fields_it_sets():
    classes = {pkgutil.resolve_name(stored.path): stored for stored in stored_classes().values()}
    for package in ("learners", "descriptors", "filters", "segmentation", "detection"):
        module = getattr(morphotex, package)
        public = [each for name in module.__all__ if isinstance(each := getattr(module, name), type)]
        leaves = {each for each in public if not any(each in other.__mro__[1:] for other in public)}
        assert leaves <= classes.keys()
    for owner, stored in classes.items():
        source = "".join(inspect.getsource(c) for c in owner.__mro__ if c.__module__.startswith("morphotex"))
        fields = set(stored.fields.values()) - {"n_features_in_", "feature_names_in_"}
        assert set(re.findall(r"self\.(\w+_)\b", source)) - {"n_features_in_"} <= fields | {"classes_"}, owner
        assert all(re.search(rf"self\.{field}\b", source) for field in fields), owner
