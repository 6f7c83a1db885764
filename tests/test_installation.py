import json
import re

import pytest
from packaging.requirements import Requirement

from morphotex.installation import needs_extra, requirements

ADDRESS = "https://git.example.org/lab/morphotex.git"


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Put the record that an installer would leave in front of the real one."""

    def install(source):
        (folder := tmp_path / "morphotex-9.dist-info").mkdir()
        lines = ["Name: morphotex", "Version: 9", "Requires-Dist: numpy>=2"]
        lines += ["Requires-Dist: pydicom>=3; extra == 'dicom'", 'Requires-Dist: torch; extra == "deep"']
        (folder / "METADATA").write_text("\n".join(lines))
        if source:
            (folder / "direct_url.json").write_text(json.dumps(source))
        monkeypatch.syspath_prepend(tmp_path)

    return install


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ({"url": "file:///opt/morphotex", "dir_info": {"editable": True}}, "file:///opt/morphotex"),
        ({"url": "file:///opt/morphotex-9.tar.gz", "archive_info": {}}, "file:///opt/morphotex-9.tar.gz"),
        (
            {"url": ADDRESS, "vcs_info": {"vcs": "git", "commit_id": "ab12"}, "subdirectory": "py"},
            f"git+{ADDRESS}@ab12#subdirectory=py",
        ),
    ],
)
def test_the_requirement_names_the_source_that_it_was_installed_from(installed, source, expected):
    installed(source)
    (found,) = map(Requirement, requirements(["dicom"]))
    assert (found.name, found.extras, found.url) == ("morphotex", {"dicom"}, expected)


def test_a_logged_model_never_asks_the_package_index_for_morphotex(promoted_twice):
    file, *_ = promoted_twice.glob("mlruns/**/requirements.txt")
    listed = file.read_text().splitlines()
    assert set(requirements()) <= set(listed)
    assert all(each.url for each in map(Requirement, listed) if each.name == "morphotex")


def test_with_no_known_source_only_the_dependencies_are_named(installed):
    installed(None)
    assert requirements(["deep"]) == ["numpy>=2", "torch"]


def test_the_advice_names_the_packages_of_an_extra(installed):
    installed(None)
    assert re.findall("`(.*?)`", needs_extra("It", "dicom")) == [
        "pip install '.[dicom]'",
        "pip install 'pydicom>=3'",
    ]
