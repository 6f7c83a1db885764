import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

import morphotex
from morphotex.data.versions.snapshot import snapshot
from morphotex.errors import InputError, VerificationError
from tests.studies import save_image, texture, texture_folder
from tests.workflows.test_promote import same_process  # noqa: F401

QUICK = ("descriptor=lbp", "classifier=rvm")


@pytest.fixture
def run(workspace):
    return morphotex.train(texture_folder(workspace / "photos"), *QUICK)


@pytest.mark.usefixtures("same_process")
def test_verify_names_the_broken_link(run, cli, workspace):
    assert [link["intact"] for link in cli("verify", "photos/1", "--json")["links"]] == [True] * 6
    files = {
        "images": workspace / "photos/fine/image003.png",
        "hashes": run.file("files.json"),
        "folds": run.file("folds.parquet"),
        "run": run.file("run.json"),
        "bundle": run.file("model/data/bundle/arrays.npz"),
    }
    for link, file in files.items():
        file.write_bytes(file.read_bytes() + b" ")
        found = cli("verify", "photos/1", "--json", status=3)
        assert found["broken"] == link
        assert link == "bundle" or file.name in found["links"][-1]["message"]


def test_reproduce_follows_moved_data_and_lists_what_changed(run, cli, workspace):
    again = cli("reproduce", run.run_id[:8], "--json")
    assert (again["reproduced"], again["metrics"], again["data"]) == (
        True,
        run.metrics,
        vars(run.record.data),
    )
    assert len(morphotex.models()[0]["versions"]) == 1
    shutil.copytree(workspace / "photos", workspace / "moved")
    save_image(workspace / "photos/fine/image003.png", texture(1, 9))
    assert "changed: fine/image003.png" in cli("reproduce", "photos/1", status=2).err
    assert cli("reproduce", "photos/1", "--data", "moved", "--json")["reproduced"]


def test_reproduce_takes_changed_files_from_dvc(workspace, cli, tmp_path):
    cli("init", ".")
    cli("data", "add", texture_folder(tmp_path / "photos"))
    run = morphotex.train("data/photos", *QUICK)
    shutil.rmtree(workspace / "data/photos/fine")
    assert morphotex.reproduce(run.run_id).same


def test_evaluate_leaves_out_what_the_model_was_trained_on(run, cli, workspace):
    site = texture_folder(workspace / "site", ("Coarse", "FINE"), count=6, seed=1)
    shutil.copy(workspace / "photos/fine/image001.png", site / "FINE/known.png")
    tested = cli("evaluate", "photos/1", "--data", site, "--json")
    assert tested["data"]["classes"] == {"coarse": 6, "fine": 6}
    assert tested["metrics"]["balanced_accuracy"]["value"] == 1
    assert [found["files"] for found in tested["findings"] if found["kind"] == "trained_on"] == [
        ["FINE/known.png"]
    ]
    assert "trained on all" in cli("evaluate", "photos/1", "--data", "photos", status=2).err
    (site / "FINE").rename(site / "rough")
    assert "'rough'" in cli("evaluate", "photos/1", "--data", site, status=2).err


def test_an_export_predicts_with_no_workspace_and_no_mlflow(run, cli, workspace, tmp_path):
    elsewhere = tmp_path / "elsewhere"
    image = save_image(elsewhere / "new.png", texture(2, 5))
    cli("export", "photos/1", elsewhere / "model")
    cli("export", "photos/1", elsewhere / "model", status=2)
    expected = cli("predict", "photos/1", image, "--json")
    command = [sys.executable, "-X", "importtime", "-m", "morphotex", "predict", "model", image, "--json"]
    done = subprocess.run(command, cwd=elsewhere, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout) == expected
    assert "mlflow" not in done.stderr
    assert sorted(path.name for path in elsewhere.iterdir()) == ["model", "new.png"]


def labelled_images(folder, table):
    rows = [
        f"{save_image(folder / f'{n}.png', texture(1 + n % 2, n)).name},{'ab'[n % 2]},Name{n},{'xyz'[n % 3]}"
        for n in range(30)
    ]
    table.write_text("\n".join(["file,label,surname,ward", *rows]))
    return table


@pytest.mark.usefixtures("same_process")
@pytest.mark.parametrize("place", ["outer/inner", "."])
def test_a_label_table_is_part_of_the_chain_wherever_it_lies(workspace, place):
    table = labelled_images(workspace / "outer/inner", workspace / place / "labels.csv")
    recipe, options = ("outer", "data.subfolder=inner", *QUICK), {"labels": "labels.csv", "name": "m"}
    first = morphotex.train(*recipe, **options)
    assert (first.record.data.version == snapshot(workspace / "outer/inner").version) == (place != ".")
    assert "unchanged" in morphotex.verify("m/1")[-1].message
    table.write_text(table.read_text().replace("\n0.png,a", "\n0.png,b"))
    assert morphotex.train(*recipe, **options).record.data.version != first.record.data.version
    for change in ("changed", "missing"):
        links = morphotex.verify("m/1")
        assert [link.intact for link in links] == [True] * 6
        assert re.search(rf"{change}: .*labels.csv", links[-1].message)
        again = morphotex.reproduce("m/1")
        assert again.same
        assert again.run.record.data == first.record.data
        table.unlink(missing_ok=True)


@pytest.mark.usefixtures("same_process")
def test_a_run_keeps_its_samples_sealed_and_no_column_that_could_name_a_patient(workspace):
    table = labelled_images(workspace / "photos", workspace / "labels.csv")
    kept = morphotex.train("photos", *QUICK, labels=table).file("samples.json")
    assert [set(sample["extras"]) for sample in json.loads(kept.read_text())["samples"]] == [{"ward"}] * 30
    kept.write_text(kept.read_text().replace('"label": "a"', '"label": "b"', 1))
    assert "samples.json was changed" in morphotex.verify("photos/1")[-1].message
    with pytest.raises(VerificationError, match=r"samples\.json"):
        morphotex.reproduce("photos/1")


def outlined_images(project):
    """Write images with a label table, masks and YOLO boxes, each outside the images' folder."""
    labelled_images(project / "images", project / "labels.csv")
    (project / "boxes").mkdir()
    (project / "classes.txt").write_text("a\nb\n")
    for n in range(30):
        save_image(project / f"masks/{n}.png", np.pad(np.full((20, 20), 255, np.uint8), 10))
        (project / f"boxes/{n}.txt").write_text(f"{n % 2} 0.5 0.5 0.5 0.5\n")
    return {"labels": project / "labels.csv", "masks": "../masks/{stem}.png", "regions": project / "boxes"}


@pytest.mark.parametrize("file", ["labels.csv", "masks/3.png", "boxes/3.txt", "classes.txt"])
def test_the_version_follows_the_content_of_every_file_that_was_read_and_not_its_place(workspace, file):
    def version(project, **options):
        return morphotex.load_dataset(project / "images", **options).version

    here, there = workspace / "here", workspace / "far/there"
    options = outlined_images(here)
    before = version(here, **options)
    assert version(there, **outlined_images(there)) == before
    (here / file).write_bytes((here / file).read_bytes() + b"\n")
    assert version(here, **options) != before


@pytest.mark.usefixtures("same_process")
def test_regions_are_kept_and_masks_outside_are_followed(workspace, tmp_path):
    options = outlined_images(tmp_path / "project")
    morphotex.train(tmp_path / "project/images", *QUICK, **options)
    project = (tmp_path / "project").rename(tmp_path / "moved")
    assert "unchanged" in morphotex.verify("images/1", data=project / "images")[-1].message
    shutil.rmtree(project / "boxes")
    assert morphotex.reproduce("images/1", data=project / "images").same
    save_image(project / "masks/3.png", np.full((40, 40), 255, np.uint8))
    link = morphotex.verify("images/1", data=project / "images")[-1]
    assert not link.intact
    assert f"changed: {project / 'masks/3.png'}" in link.message


def test_evaluate_scores_what_predict_answers_on_deeper_images(run, workspace):
    for n in range(12):
        image = texture(2.0 / (n % 2 + 1) ** 1.5, (5, n)).astype("uint16") * 100 + 9000
        save_image(workspace / "deep" / ("coarse", "fine")[n % 2] / f"{n}.png", image)
    morphotex.train("photos", "descriptor=glcm", "classifier=logistic")
    outcomes, model = morphotex.evaluate("photos/2", "deep").outcomes, morphotex.load_model("photos/2")
    answers = model.predict([f"deep/{sample}" for sample in outcomes["sample"]])
    assert outcomes["p_fine"].tolist() == pytest.approx([a.probabilities["fine"] for a in answers], abs=1e-5)


def test_what_a_pinned_segmenter_was_trained_on_is_no_test_data(workspace):
    cells = morphotex.load_dataset()
    first, second = (
        cells.subset(row for row, g in enumerate(cells.groups) if g in sorted(set(cells.groups))[k::2])
        for k in (0, 1)
    )
    morphotex.train(first, "task=segment", "segment=otsu", "evaluation.folds=2", name="finder")
    morphotex.train(second, "segment=model", "segment.model=finder/1", *QUICK, "evaluation.folds=2", name="m")
    with pytest.raises(InputError, match="trained on all"):
        morphotex.evaluate("m/1", first)
