"""If these fail after a deliberate change, run `dvc exp run` and commit params.yaml and dvc.lock."""

import json
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import yaml
from dvc.utils.hydra import compose_and_dump

from tests.data.files import git

ROOT = Path(__file__).parents[1]
PIPELINE = (".dvc/config", ".dvc/.gitignore", ".dvcignore", ".gitignore", "data.dvc", "dvc.yaml", "dvc.lock")


def test_params_are_what_dvc_composes_from_conf(tmp_path):
    compose_and_dump(tmp_path / "params.yaml", str(ROOT / "conf"), None, "config", str(tmp_path), [])
    composed, committed = (
        yaml.safe_load((folder / "params.yaml").read_text()) for folder in (tmp_path, ROOT)
    )
    assert committed == composed


def test_repro_in_a_fresh_clone_promotes_a_model_and_leaves_git_clean(workspace, cli):
    (workspace / ".dvc").mkdir()
    for name in (*PIPELINE, "params.yaml"):
        shutil.copyfile(ROOT / name, workspace / name)
    for step in (["init"], ["add", "."], ["commit", "-m", "clone"]):
        git(workspace, *step)
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])

    def dvc(*arguments):
        command = [shutil.which("dvc", path=path), *arguments]
        done = subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    dvc("repro")
    assert git(workspace, "status", "--short") == ""
    metrics = json.loads(dvc("metrics", "show", "--json"))[""]["data"]["metrics.json"]["data"]
    assert metrics["low"] > 0.5
    (row,) = cli(
        "predict", "cells", "data/cells/normal/patient01/cell1.png", "--masks", "{stem}_mask.png", "--json"
    )
    assert row["predicted"] == "normal"
