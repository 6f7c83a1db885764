import shutil
import sys

import pytest
import yaml
from dvc.repo import Repo

from tests.data.files import contents, git, read, write


@pytest.fixture
def photos(tmp_path):
    return write(tmp_path / "my photos, Öl", "a/1.png a/2.png b/1.png")


@pytest.fixture
def project(tmp_path, cli, monkeypatch):
    cli("init", tmp_path / "project")
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


def test_init_gives_git_a_quiet_dvc_and_an_empty_config(project):
    assert "analytics = False" in git(project, "show", ":.dvc/config")
    assert git(project, "check-ignore", "mlflow.db", "mlruns/1", ".morphotex/cache").count("\n") == 2
    assert list(contents(project / "conf")) == ["README.md"]


def test_init_completes_a_folder_and_replaces_nothing(tmp_path, cli):
    git(tmp_path, "init")
    (root := tmp_path / "inner/conf").mkdir(parents=True)
    (root.parent / ".gitignore").write_text("mine")
    assert cli("init", root.parent, "--json")["created"] == [".dvc", ".dvcignore"]
    assert (root.parent / ".gitignore").read_text().startswith("mine\n/mlflow.db\n")
    before = contents(root.parent)
    assert cli("init", root.parent, "--json")["created"] == []
    assert contents(root.parent) == before


def test_an_init_that_fails_leaves_nothing(tmp_path, cli):
    git(tmp_path, "init")
    (tmp_path / ".gitignore").write_text(".dvc\n")
    assert "ignored" in cli("init", tmp_path / "inner", status=2).err
    assert not (tmp_path / "inner").exists()


def test_a_folder_is_copied_and_has_the_version_that_runs_record(project, photos, cli):
    before = contents(photos)
    added = cli("data", "add", photos, "--json")
    assert contents(project / added["path"]) == contents(photos) == before
    assert added["version"] == read(photos).version
    assert cli("data", "list", "--json") == [added] == [cli("data", "add", photos, "--json")]
    with Repo(str(project)) as repo:
        assert repo.status() == {}


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_is_unwrapped_and_cleaned(project, photos, cli, tmp_path, kind):
    expected = contents(photos)
    (photos / ".DS_Store").touch()
    archive = shutil.make_archive(tmp_path / "batch.1", kind, tmp_path, photos.name)
    assert cli("data", "add", archive, "--json")["name"] == "batch.1"
    assert contents(project / "data/batch.1") == expected


def test_a_table_keeps_its_suffix(project, cli, tmp_path):
    (tmp_path / "t.csv").write_text("a,label\n1,x\n")
    assert cli("data", "add", tmp_path / "t.csv", "--name", "labs", "--json")["path"] == "data/labs.csv"


def test_a_git_source_is_taken_at_its_revision(project, photos, cli):
    for step in (["init"], ["add", "."], ["commit", "-m", "first"], ["branch", "old"]):
        git(photos, *step)
    expected, commit = contents(photos / "a"), git(photos, "rev-parse", "HEAD")
    git(photos, "rm", "a/1.png")
    git(photos, "commit", "-m", "second")
    cli("data", "add", photos.as_uri(), "--rev", "old", "--subfolder", "a")
    assert contents(project / "data/a") == expected
    assert yaml.safe_load((project / "data/a.dvc").read_text())["meta"]["commit"] == commit
    assert "no branch, tag or commit" in cli("data", "add", photos, "--rev=--help", status=2).err


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
def test_a_git_source_cannot_link_to_the_user_s_files(project, photos, cli, tmp_path):
    (tmp_path / "private.txt").write_text("x")
    (photos / "a/3.png").symlink_to(tmp_path / "private.txt")
    for step in (["init"], ["add", "."], ["commit", "-m", "first"]):
        git(photos, *step)
    assert "leads outside" in cli("data", "add", photos.as_uri(), status=2).err
    assert contents(project / "data") == {}


def test_data_is_replaced_only_when_asked_and_when_nothing_is_lost(project, photos, cli):
    def states():
        return [each["state"] for each in cli("data", "list", "--json")]

    cli("data", "add", photos, "--name", "set")
    write(photos, "b/2.png")
    assert "--replace" in cli("data", "add", photos, "--name", "set", status=2).err
    write(project / "data/set", "a/only_here.png")
    assert states() == ["changed"]
    assert "only_here.png" in cli("data", "add", photos, "--name", "set", "--replace", status=2).err
    cli("data", "add", "data/set")
    assert states() == ["unchanged"]
    cli("data", "add", photos, "--name", "set", "--replace")
    assert contents(project / "data/set") == contents(photos)
    shutil.rmtree(project / "data/set")
    assert states() == ["missing"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "does not exist"),
        (["."], "holds the workspace"),
        (["../broken.zip"], "damaged"),
        (["../nothing.git"], "git cannot fetch"),
        (["conf", "--name", "../outside"], "cannot name"),
        (["conf", "--subfolder", "../.dvc", "--name", "x"], "has no folder"),
        (["conf", "--name", "ignored"], "DVC failed"),
    ],
)
def test_a_source_that_cannot_be_added_leaves_nothing(project, cli, arguments, message):
    (project.parent / "broken.zip").write_bytes(b"PK")
    (project / ".gitignore").write_text("ignored.dvc\n")
    assert message in cli("data", "add", *arguments, status=2).err
    assert list(project.glob("data/*")) == []


def test_without_a_project_add_says_how_to_get_one(tmp_path, photos, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "morphotex init" in cli("data", "add", photos, status=2).err
    assert cli("data", "list", "--json") == []


def test_an_import_that_was_not_fetched_is_listed_with_what_to_do(project, photos, cli):
    with Repo(str(project)) as repo:
        repo.imp_url(str(photos), "later", no_exec=True)
    assert "`dvc update`" in cli("data", "list").out
    (listed,) = cli("data", "list", "--json")
    assert (listed["state"], listed["version"], listed["bytes"]) == ("missing", None, None)
    (project / "later").mkdir()
    assert cli("data", "list", "--json")[0]["state"] == "unrecorded"
