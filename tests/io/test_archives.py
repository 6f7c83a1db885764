import io
import tarfile
import zipfile

import pytest

from morphotex.errors import InputError
from morphotex.io.archives import unpack
from tests.data.files import contents, noise

FILES = {"a/Öl.png": noise().tobytes(), "b/1.png": noise(seed=1).tobytes()}


def packed(path, files):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            for name, data in files.items():
                archive.writestr(name, data)
        return path
    with tarfile.open(path, "w:gz" if path.suffix == ".tgz" else "w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return path


@pytest.mark.parametrize("name", ["x.zip", "x.tar", "x.tgz"])
def test_files_come_out_as_they_went_in(tmp_path, name):
    unpack(packed(tmp_path / name, FILES), tmp_path / "out")
    assert contents(tmp_path / "out") == FILES


def test_windows_separators_make_folders(tmp_path):
    unpack(packed(tmp_path / "x.zip", {"a\\1.png": b"1"}), tmp_path / "out")
    assert contents(tmp_path / "out") == {"a/1.png": b"1"}


@pytest.mark.parametrize("name", ["x.zip", "x.tar"])
@pytest.mark.parametrize(
    "member", ["../escaped", "a/../../escaped", "..\\escaped", "{}/escaped", "C:escaped"]
)
def test_no_member_leaves_the_folder(tmp_path, name, member):
    with pytest.raises(InputError, match="leads outside"):
        unpack(packed(tmp_path / name, {member.format(tmp_path): b"x"}), tmp_path / "out")
    assert list(contents(tmp_path)) == [name]


def with_header(path, **fields):
    member = tarfile.TarInfo("extra")
    for field, value in fields.items():
        setattr(member, field, value)
    with tarfile.open(packed(path, FILES), "a") as archive:
        archive.fileobj.write(member.tobuf())
    return path


def test_a_hard_link_is_a_copy_and_a_symbolic_one_is_refused(tmp_path):
    unpack(with_header(tmp_path / "hard.tar", type=tarfile.LNKTYPE, linkname="b/1.png"), tmp_path / "out")
    assert (tmp_path / "out/extra").read_bytes() == FILES["b/1.png"]
    with pytest.raises(InputError, match="'extra', a link"):
        unpack(with_header(tmp_path / "soft.tar", type=tarfile.SYMTYPE, linkname=".."), tmp_path / "other")


def test_a_bomb_is_refused_from_its_header(tmp_path):
    with pytest.raises(InputError, match="more than 1 GB"):
        unpack(with_header(tmp_path / "x.tar", size=2**31), tmp_path / "out")
    assert not (tmp_path / "out/extra").exists()


def test_one_member_never_replaces_another(tmp_path):
    with pytest.raises(InputError, match="twice"):
        unpack(packed(tmp_path / "x.zip", {"a/1.png": b"1", "./a/1.png": b"2"}), tmp_path / "out")


@pytest.mark.parametrize(("name", "kept"), [("x.zip", 900), ("x.tgz", 900), ("x.tar", 1800), ("x.tar", 2560)])
def test_an_archive_cut_short_is_refused(tmp_path, name, kept):
    archive = packed(tmp_path / name, FILES)
    archive.write_bytes(archive.read_bytes()[:kept])
    with pytest.raises(InputError, match="cut short"):
        unpack(archive, tmp_path / "out")
