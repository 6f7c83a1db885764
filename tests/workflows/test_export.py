"""An export holds no patient. Each attempt to find one is also shown to succeed where there is one."""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import morphotex
from morphotex.audit.fingerprints import seen_before
from morphotex.audit.secret import SECRETS, Secret
from morphotex.config.catalog import Catalog
from morphotex.config.settings import resolve
from morphotex.errors import InputError, WorkspaceError
from morphotex.learners import FeatureEncoder, RBFNetworkClassifier, rbf_network
from morphotex.model.bundle import load_bundle, save_bundle
from tests.learners.mixed_tables import kidney_table
from tests.patients import write_cases
from tests.stored.make import answers
from tests.stored.test_stored import unpacked
from tests.studies import cross_validated, opened, texture
from tests.workflows.recovery import arrays_in, confirmed_ids, recovered_rows, solved_rows, text_in

QUICK = ("task.importance=none", "evaluation.folds=2")


def findings(run):
    return {finding.kind: finding for finding in run.record.findings}


@pytest.mark.parametrize("table", ["kidney", "embedded"])
def test_a_table_cannot_be_rebuilt_from_a_default_export(table, workspace, cli, request):
    is_real = table == "kidney"
    path = request.getfixturevalue("real_data") / "ckd/chronic_kidney_disease_full.arff" if is_real else None
    data = morphotex.load_dataset(path, "data=ckd" if is_real else "data=table")
    for chosen in ([], ["classifier=kernel_ridge"]):
        morphotex.train(data, *QUICK, *chosen, name="m")
    cli("export", "m/1", "default")
    assert "--keep-rows" in cli("export", "m/2", "kept", status=2).err
    assert not Path("kept").exists()
    assert "holds rows" in cli("export", "m/2", "kept", "--keep-rows").out

    default, kept = (morphotex.load_model(folder) for folder in ("default", "kept"))
    values = data.table.values
    assert len(recovered_rows(Path("kept"), kept, values)) > 0.9 * len(values)
    assert not recovered_rows(Path("default"), default, values)
    assert default.predictor.classifier_.held_out() is None
    assert not [array for array in arrays_in(Path("default")) if len(values) in array.shape]
    if is_real:
        assert not solved_rows(default.predictor.classifier_, default.predictor.pipeline_.encoded(values))
    assert sorted(file.name for file in Path("default").iterdir()) == [
        "arrays.npz",
        "model.json",
        "origin.json",
    ]
    assert [json.loads(Path(f, "origin.json").read_text())["keeps_rows"] for f in ("default", "kept")] == [
        0,
        1,
    ]


@pytest.mark.parametrize("classifier", ["logistic", "naive_bayes", "min_distance", "oner", "garm"])
def test_the_other_classifiers_that_need_no_option_keep_no_row(classifier, tmp_path):
    with opened(None, "data=table") as (_, _, data, _):
        result = cross_validated(data.subset(range(0, len(data), 8)), *QUICK, f"classifier={classifier}")
    save_bundle(result.model, tmp_path)
    assert not result.model.predictor.keeps_rows()
    assert not recovered_rows(tmp_path, result.model, result.dataset.table.values)


@pytest.mark.parametrize("task", ["regress", "grade"])
def test_a_saved_model_of_numbers_or_grades_answers_as_before_and_keeps_no_row(task, tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 8))).add_prefix("x")
    frame.assign(label=frame["x0"].rank() // 21).to_csv(table := tmp_path / "clinic.csv", index=False)
    result = cross_validated(table, f"task={task}", "task.coverage=0.8", *QUICK, label="label")
    save_bundle(result.model, folder := tmp_path / "saved")
    answers = load_bundle(folder, Catalog(tmp_path)).predict(table)
    assert answers == result.model.predict(table)
    assert answers[0].details["coverage"] == 0.8
    assert not [array for array in arrays_in(folder) if len(frame) in array.shape]


def test_the_mean_of_a_class_of_two_is_not_exported(workspace):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["dose", "weight"])
    frame.assign(label=["a", "b"] * 14 + ["rare"] * 2).to_csv("clinic.csv", index=False)
    morphotex.train("clinic.csv", *QUICK)
    with pytest.raises(InputError, match="class 'rare' has under 3 rows"):
        morphotex.export("clinic/1", "shared")


def test_rows_are_solved_for_only_if_a_network_has_far_more_centres(real_data, monkeypatch):
    X, y, columns = kidney_table(real_data)
    rows = FeatureEncoder().fit_transform(X[::20], columns=columns)
    assert not solved_rows(RBFNetworkClassifier(width=0.4).fit(rows, y[::20]), rows)
    monkeypatch.setattr(rbf_network, "_CENTRES_A_ROW", 40)
    monkeypatch.setattr(rbf_network, "_WEIGHTS_A_CELL", 40)
    assert solved_rows(RBFNetworkClassifier(width=0.4).fit(rows, y[::20]), rows)


def test_an_export_of_a_released_model_leaves_out_the_rows_that_it_kept(tmp_path):
    workspace = unpacked("", tmp_path)
    old, new = tmp_path / "exported/rules", tmp_path / "new"
    morphotex.export("rules", new, workspace=workspace)
    before, after = (morphotex.load_model(folder, workspace=workspace) for folder in (old, new))
    values = morphotex.load_dataset(None, "data=table", workspace=workspace).table.values[::4]
    assert len(recovered_rows(old, before, values)) > 50
    assert not recovered_rows(new, after, values)
    assert answers(after, "table", workspace) == answers(before, "table", workspace)
    assert list(map(bool, after.novelty.of_rows(values[:2] * [[1], [9]], after.columns))) == [False, True]
    for name in ("standard", "segmenter", "detector"):
        morphotex.export(name, tmp_path / name, workspace=workspace)
        assert pictures_in(tmp_path / "exported" / name)
        assert not pictures_in(tmp_path / name)


def pictures_in(folder):
    return [array for array in arrays_in(folder) if array.dtype == np.uint8 and array.shape[1:] == (32, 32)]


def test_names_in_a_column_of_remarks_stay_out_of_the_model(workspace):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"dose": random.normal(size=60) + np.arange(60) % 2, "label": ["a", "b"] * 30})
    frame["grade"] = ["low", "low", "high", "high"] * 14 + ["low"] * 3 + ["severe"]
    frame["remark"] = ["none", "none", "smoker"] * 19 + ["none", "sister of Zora Quill", "MRN77012"]
    frame.to_csv("clinic.csv", index=False)
    assert "'remark'" in findings(morphotex.train("clinic.csv", *QUICK))["rare_category"].message
    morphotex.export("clinic/1", "shared")
    text = text_in(Path("shared")).lower()
    assert [word in text for word in (b"smoker", b"severe", b"quill", b"77012")] == [True, True, False, False]
    assert morphotex.reproduce("clinic/1").same


def test_an_export_of_cases_and_columns_holds_no_name_row_or_rare_category(workspace):
    table = write_cases(workspace / "study", cases=30, images=3).drop(columns=["spot", "patient"])
    case, random = np.arange(90) // 3, np.random.default_rng(0)
    table["ward"] = [f"ward{number % 5}" for number in case]
    table["remark"] = np.array(["none", "none", "smoker"] * 9 + ["none"] * 2 + ["sister of Zora Quill"])[case]
    table[["dose", "age", "weight"]] = random.normal(50, 9, (30, 3)).round(2)[case]
    table.to_csv("study/labels.csv", index=False)
    options = {"labels": "labels.csv", "case": "lesion", "group": "ward", "columns": "dose,age,weight,remark"}
    run = morphotex.train("study", *QUICK, "descriptor.blocks=[colour]", **options)
    morphotex.export("study/1", "shared")
    text = text_in(Path("shared"))
    assert b"smoker" in text
    assert not [word for word in ("Quill", *table["lesion"]) if word.encode() in text]
    stored = np.concatenate([array.ravel() for array in arrays_in(Path("shared"))])
    # A column's median, least and greatest may be stored, but never much of it.
    assert np.isclose(table["dose"].unique()[:, None], stored, rtol=1e-7, atol=0).any(axis=1).sum() <= 3
    assert "'remark'" in findings(run)["rare_category"].message

    table.assign(label=np.where(case < 2, "rare", table["label"])).to_csv("study/labels.csv", index=False)
    morphotex.train("study", *QUICK, "descriptor.blocks=[colour]", **options)
    with pytest.raises(InputError, match="class 'rare' has under 3 rows"):
        morphotex.export("study/2", "other")


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ("data=table", "rbf_network"),
        ("data=cells", "kernel_ridge"),
        ("data=table classifier=kernel_ridge", "kernel_ridge"),
        ("data=table experiment=mine", "kernel_ridge"),
        ("experiment=kidney_table", "naive_bayes"),
    ],
)
def test_only_a_default_classifier_gives_way_for_a_table(overrides, expected, tmp_path):
    (tmp_path / "experiments").mkdir()
    (tmp_path / "experiments/mine.yaml").write_text("defaults:\n  - override /classifier: kernel_ridge\n")
    settings = resolve(overrides.split(), Catalog(tmp_path))[0]
    assert settings.recipe.chain("classifier")[0].name == expected


def test_a_workspace_that_copied_the_released_config_gets_the_new_default(tmp_path):
    (settings,) = resolve(["data=table"], Catalog(unpacked("-init", tmp_path)))
    assert settings.recipe.chain("classifier")[0].name == "rbf_network"


PATIENTS = [str(700_100 + 7 * n) for n in range(12)]
GUESSES = [str(number) for number in range(700_100, 700_200)]


def scans(folder, patients, seed):
    from tests.io.scans import scan

    for number, patient in enumerate(patients * 2):
        file = folder / "ab"[number % 2] / f"visit-{seed}-{number:02}.dcm"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(scan(texture(0.7 + number % 2, (seed, number)), PatientID=patient))
    return folder


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    """A workspace with a model of DICOM files, its export, and later scans: four of known patients."""
    pytest.importorskip("pydicom")
    root = tmp_path_factory.mktemp("clinic")
    run = morphotex.train(scans(root / "scans", PATIENTS, 0), *QUICK, workspace=root)
    morphotex.export("scans/1", root / "shared", workspace=root)
    scans(root / "later", PATIENTS[:2] + [f"9{n}" for n in range(8)], 1)
    return root, run


def test_no_dicom_id_is_confirmed_without_the_secret(clinic, tmp_path):
    root, run = clinic
    shutil.copy(run.file("predictions.csv"), tmp_path)
    assert not confirmed_ids(tmp_path, GUESSES)
    assert confirmed_ids(tmp_path, GUESSES, [Secret.of(root).key]) == set(PATIENTS)
    assert not confirmed_ids(root / "shared", GUESSES, [Secret.of(root).key])


def test_the_unkeyed_hashes_of_a_released_model_give_ids_away_and_still_recognise_them(clinic, tmp_path):
    version = "0123456789abcdef" * 2
    names = (hashlib.sha256(f"morphotex patient {each}".encode()).hexdigest()[:12] for each in PATIENTS)
    hashes = (hashlib.blake2b(f"{version}/patient-{name}".encode(), digest_size=8).digest() for name in names)
    stored = {
        "version": version,
        "pattern": "",
        "groups": np.frombuffer(b"".join(hashes), "<u8"),
        "digests": [],
    }
    np.savez(tmp_path / "marks.npz", **stored)
    assert confirmed_ids(tmp_path, GUESSES) == set(PATIENTS)
    with opened(clinic[0] / "later") as (_, extractor, later, _):
        assert len(seen_before(extractor, later, stored)) == 4


def test_an_export_of_images_holds_no_picture_name_or_path(clinic):
    root, run = clinic
    assert pictures_in(run.file("marks.npz").parent)
    assert not pictures_in(root / "shared")
    text = text_in(root / "shared")
    assert not [word for word in ("visit-", str(root), *run.hashes().values()) if word.encode() in text]


def test_known_patients_are_left_out_wherever_the_run_and_the_secret_are(clinic, workspace, monkeypatch):
    root, _ = clinic
    at_home = morphotex.evaluate(root / "shared", root / "later", workspace=root)
    assert len(findings(at_home)["trained_on"].files) == 4
    assert "overlap_unchecked" not in findings(at_home)

    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{root}/mlflow.db")
    assert SECRETS in findings(morphotex.evaluate("scans/1", root / "later"))["overlap_unchecked"].message
    with pytest.raises(InputError, match="trained on all"):
        morphotex.evaluate("scans/1", root / "scans")
    with pytest.raises(InputError, match="lacks the secret"):
        morphotex.promote("scans", test=root / "later")
    shutil.copytree(root / SECRETS, SECRETS, dirs_exist_ok=True)
    with pytest.raises(InputError, match="trained on 4 of the test samples"):
        morphotex.promote("scans", test=root / "later")

    morphotex.promote("scans", force=True, reason="first")
    morphotex.train(root / "later", *QUICK, name="scans")
    shutil.rmtree(SECRETS)
    with pytest.raises(InputError, match="lacks the secret"):
        morphotex.promote("scans")


def test_away_from_its_run_an_export_says_that_it_cannot_check(clinic, workspace, cli):
    root, _ = clinic
    printed = cli("evaluate", root / "shared", "--data", root / "later")
    assert "cannot be checked for overlap" in " ".join((printed.out + printed.err).split())
    assert not Path(SECRETS).exists()
    with pytest.raises(InputError, match="trained on all"):
        morphotex.evaluate(root / "shared", root / "scans")


def test_each_workspace_has_its_own_secret_and_a_damaged_one_is_not_replaced(tmp_path):
    one, other = Secret.of(tmp_path / "one"), Secret.of(tmp_path / "other")
    assert Secret.of(tmp_path / "one") == one != other
    assert one.key.hex() not in repr(one)
    (tmp_path / "one" / SECRETS / one.name).write_text(other.key.hex())
    with pytest.raises(WorkspaceError, match="damaged"):
        Secret.of(tmp_path / "one")
