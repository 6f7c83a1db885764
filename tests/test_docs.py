"""The manual's commands and examples run as they are written. Shell commands are in blocks marked `sh`."""

import re
import shlex
import shutil
import subprocess
import sys
import sysconfig

import pandas as pd
import pytest

from morphotex.config.catalog import Catalog
from tests.manual import ROOT, blocks
from tests.studies import texture_folder

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.md")]


def commands(page):
    lines = (shlex.split(line, comments=True) for block in blocks(page, "sh") for line in block.splitlines())
    return [words[1:] for words in lines if words[:1] == ["morphotex"]]


def test_the_readme_runs_on_the_built_wheel(tmp_path):
    if not (uv := shutil.which("uv", path=sysconfig.get_path("scripts")) or shutil.which("uv")):
        pytest.skip("uv is needed to build the wheel")
    # The wheel is built from the source archive, so both must be complete.
    subprocess.run([uv, "build", "--quiet", "--out-dir", tmp_path / "dist", ROOT], check=True)
    shutil.unpack_archive(next(tmp_path.glob("dist/*.whl")), tmp_path / "site", "zip")
    texture_folder(tmp_path / "photos")
    texture_folder(tmp_path / "new_photos", count=1, seed=1)
    program = f"""
import sys; sys.path.insert(0, "site")
from morphotex.cli import run
from morphotex.config.catalog import BUILT_IN, Catalog
assert BUILT_IN.resolve().parent.name == "site" and sorted(Catalog().files) == {sorted(Catalog().files)}
for command in {commands("README.md")}:
    assert run(command) == 0, command
"""
    printed = subprocess.check_output(
        [sys.executable, "-W", "error::DeprecationWarning:morphotex", "-c", program], cwd=tmp_path, text=True
    )
    assert re.search(r"fine.image000\.png +fine", printed)


def test_the_tutorial_runs_and_says_what_happens(real_data, workspace, cli):
    shutil.copytree(real_data / "wbc_segmentation", "wbc")
    printed = "".join(cli(*command).out for command in commands("docs/tutorial.md"))
    assert all(
        words in printed for words in ("duplicate", "cells/1 is the champion", "worse than the champion")
    )
    assert set(pd.read_csv("answers.csv")["status"]) == {"unfamiliar"}


def test_the_study_runs_and_says_what_happens(real_data, workspace, cli):
    shutil.copytree(real_data / "ham10000", "ham10000")
    (workspace / "conf/data").mkdir(parents=True)
    (workspace / "conf/data/skin.yaml").write_text(*blocks("docs/study.md", "yaml"))
    exec(*blocks("docs/study.md", "python"), {})
    found = [cli(*command, "--json") for command in commands("docs/study.md")]
    gaps = {row["label"]: row["difference"] for each in found for row in each.get("runs", ())}
    assert gaps["elsewhere/1"]["high"] < gaps["clinical/1"]["high"] < 0 < gaps["images/1"]["high"]
    assert len(list(workspace.glob("figures/*"))) == 8


def test_the_python_page_runs(workspace, capsys):
    for block in blocks("docs/python.md", "python"):
        exec(block, {})
    assert "brick" in capsys.readouterr().out


def test_a_stage_written_from_the_manual_is_tuned_promoted_and_served(workspace, cli, monkeypatch):
    from fastapi.testclient import TestClient

    import morphotex
    from morphotex.serve.app import create_app
    from morphotex.serve.current import Current, Served
    from morphotex.serve.limits import Limits
    from morphotex.serve.resources import Resources

    monkeypatch.setattr(sys, "path", sys.path.copy())
    for block in blocks("docs/extending.md", "(?:python|yaml)"):
        file = workspace / block.splitlines()[0].removeprefix("# ")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(block)
    for command in commands("docs/extending.md"):
        cli(*command)
    resources = Resources(Limits(10**6, 1, 30, 10**10), workspace)
    app = create_app(Current(Served(morphotex.load_model("mine"), "mine", 1), resources))
    sample = morphotex.load_dataset(None, "data=textures").samples[0]
    answer = TestClient(app, "http://localhost").post("/predict", content=sample.path.read_bytes()).json()
    assert answer["predictions"][0]["predicted"] == sample.label


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_named_options_exist(page):
    text = page.read_text("utf-8")
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in {
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            }
    for name in re.findall(r"\bexperiment=([a-z_]+)", text):
        assert name in Catalog().options("experiment")


def test_the_lock_file_names_only_the_public_index():
    hosts = set(re.findall(r'"(?:https?|file)://([^/"]*)', (ROOT / "uv.lock").read_text()))
    assert len(hosts) == 2
    assert all(host.endswith(".org") for host in hosts)
