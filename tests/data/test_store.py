import shutil
from pathlib import Path

import pandas as pd
import pytest
from dvc.repo import Repo

from morphotex import load_dataset
from morphotex.data.versions.project import create_project, fetch_files, track
from morphotex.data.versions.snapshot import dvc_root, snapshot
from morphotex.errors import InputError
from tests.data.files import contents, write


@pytest.fixture
def data(tmp_path):
    folder = write(tmp_path / "project/photos", "a/1.png a/2.png Öl/1.png")
    create_project(folder.parent)
    track(folder.parent, folder, {})
    return folder


@pytest.mark.parametrize("part", ["", "a"])
def test_an_old_version_comes_back_from_the_cache(tmp_path, data, part):
    recorded, expected = snapshot(data / part), contents(data / part)
    (data / "a/1.png").write_bytes(b"edited")
    (data / "a/2.png").unlink()
    now = contents(data)
    fetch_files(recorded.files, tmp_path / "back", near=[data], intact=data / part)
    assert contents(tmp_path / "back") == expected
    assert contents(data) == now


def test_a_remote_serves_what_the_cache_has_lost(tmp_path, data):
    recorded, expected = snapshot(data), contents(data)
    with Repo(str(data.parent)) as repo, repo.config.edit() as config:
        config["remote"]["shelf"] = {"url": str(tmp_path / "shelf")}
    with Repo(str(data.parent)) as repo:
        repo.push(remote="shelf")
    for lost in (data, data.parent / ".dvc/cache"):
        lost.rename(tmp_path / lost.name)
    fetch_files(recorded.files, tmp_path / "back", near=[data.parent])
    assert contents(tmp_path / "back") == expected


def test_a_damaged_copy_is_no_copy_and_nothing_is_half_written(tmp_path, data):
    files = snapshot(data).files
    stored = data.parent / ".dvc/cache/files/md5" / files["a/2.png"][:2] / files["a/2.png"][2:]
    stored.chmod(0o644)
    stored.write_bytes(b"rot")
    shutil.rmtree(data)
    with pytest.raises(InputError, match=r"1 of the run's files .*: a/2\.png\."):
        fetch_files(files, tmp_path / "back", near=[data.parent])
    assert [path.name for path in tmp_path.iterdir()] == ["project"]


def test_a_record_cannot_write_outside_the_folder(tmp_path, data):
    with pytest.raises(InputError, match="outside"):
        fetch_files({"../x.png": snapshot(data).files["a/1.png"]}, tmp_path / "back", near=[data])
    assert not (tmp_path / "x.png").exists()


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_table_that_links_into_the_cache_keeps_its_name(workspace, cli, suffix):
    create_project(workspace)
    with Repo(str(workspace)) as repo, repo.config.edit() as config:
        config["cache"].update(type="symlink", dir=str(workspace.parent / "cache"))
    frame = pd.DataFrame({"urea": [1.5, 2, 7, 9], "image": list("abcd"), "class": list("wwii")})
    (frame.to_csv if suffix == ".csv" else frame.to_excel)(f"clinic{suffix}", index=False)
    table = Path(f"data/clinic{suffix}")
    for source in (table.name, table):
        assert cli("data", "add", source, "--json")["name"] == table.name
    assert table.is_symlink()
    dataset = load_dataset(table)
    assert (dataset.name, dataset.options.path, dataset.classes) == ("clinic", table, {"i": 2, "w": 2})
    labelled = load_dataset(write(workspace / "photos", "a.png b.png c.png d.png"), labels=table)
    assert (labelled.options.labels, labelled.classes) == (table, dataset.classes)
    assert dvc_root(table) == workspace
