import pytest
import yaml
from dvc.repo import Repo

from morphotex.data.versions.project import create_project
from morphotex.data.versions.snapshot import snapshot
from tests.data.files import read, write

NAMES = [
    "a/1.png",
    "a-b/1.png",
    "a b/Z.png",
    "a.png",
    "B/Öl, [1].png",
    "细胞/x/y.png",
    ".hidden/1.png",
    "raw/1.png",
]


def hash_by_dvc(project, path):
    with Repo(str(project)) as repo:
        repo.add(str(path), no_commit=True)
    return yaml.safe_load(path.with_name(path.name + ".dvc").read_text())["outs"][0]["md5"]


@pytest.mark.parametrize(
    ("outer", "inner", "left_out"),
    [
        ("", "", set()),
        ("*.txt\nraw/\n", "", {"notes.txt", "a/keep.txt", "raw/1.png"}),
        ("*.txt\n!keep.txt\n/a\n", "/set/a-b\n", {"notes.txt", "a-b/1.png"}),
    ],
)
def test_a_folder_s_version_is_dvc_s_hash(tmp_path, outer, inner, left_out):
    create_project(tmp_path)
    data = write(tmp_path / "data/set", NAMES)
    (data / "empty").mkdir()
    (data / "notes.txt").write_bytes(b"one\r\ntwo\r\n")
    (data / "a/keep.txt").touch()
    (tmp_path / ".dvcignore").write_text(outer)
    (tmp_path / "data/.dvcignore").write_text(inner)
    found = snapshot(data)
    assert found.version == hash_by_dvc(tmp_path, data)
    assert set(found.files) == {*NAMES, "notes.txt", "a/keep.txt"} - left_out
    assert not left_out.intersection(read(data).ids)


def test_a_file_s_version_is_dvc_s_hash(tmp_path):
    create_project(tmp_path)
    (table := tmp_path / "t.csv").write_bytes(b"a,b\r\n1,2\r\n" * 30000)
    assert snapshot(table).version == hash_by_dvc(tmp_path, table)


def test_data_that_dvc_is_told_to_overlook_can_still_be_read(tmp_path):
    create_project(tmp_path)
    (tmp_path / ".dvcignore").write_text("scratch/\n")
    assert list(snapshot(write(tmp_path / "scratch/set", "a/1.png")).files) == ["a/1.png"]


def test_the_version_follows_content_and_names_but_not_place_or_workers(tmp_path):
    names = [f"a/{number}.png" for number in range(150)]
    first = snapshot(write(tmp_path / "x", names), workers=1)
    assert snapshot((tmp_path / "x").rename(tmp_path / "y"), workers=3) == first
    (tmp_path / "y/a/7.png").write_bytes(b"other")
    changed = snapshot(tmp_path / "y")
    assert [name for name in names if changed.files[name] != first.files[name]] == ["a/7.png"]
    (tmp_path / "y/a").rename(tmp_path / "y/b")
    assert len({first.version, changed.version, snapshot(tmp_path / "y").version}) == 3
