import shutil

import pytest
from dvc.repo import Repo

from morphotex.data.versions.project import create_project, fetch_files, track
from morphotex.data.versions.snapshot import snapshot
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
