import shutil
import signal
import sys
from pathlib import Path

import pandas as pd
import pytest

import morphotex
from morphotex.errors import WorkspaceError
from morphotex.study.journal import open_journal
from tests.programs import finish, start, wait_until
from tests.studies import texture, texture_folder

STALLING = """
import pathlib, time
from morphotex.learners import RVMClassifier

class Stalling(RVMClassifier):
    '''Counts the splits that it is tried on, and hangs at the one that a file names.'''

    def holdout_scores(self, holdout):
        with open("tried", "a") as log:
            log.write(".")
        stall = pathlib.Path("stall")
        if stall.exists() and len(pathlib.Path("tried").read_text()) >= int(stall.read_text()):
            stall.rename("stalled")
            time.sleep(600)
        return super().holdout_scores(holdout)
"""
TUNE = (
    "tune",
    "data=table",
    "classifier=stalling",
    "search.trials=20",
    "evaluation.folds=2",
    "compute.workers=1",
)


@pytest.fixture
def stalling(workspace, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (workspace / "stalling.py").write_text(STALLING)
    (workspace / "conf/classifier").mkdir(parents=True)
    (workspace / "conf/classifier/stalling.yaml").write_text(
        "_target_: stalling.Stalling\nspace:\n  width: interval(0.5, 4)\n"
    )
    return workspace


def stop_at(split, how):
    Path("stall").write_text(str(split))
    process = start(*TUNE)
    wait_until(lambda: Path("stalled").exists() or process.poll() is not None)
    Path("stalled").unlink()
    process.send_signal(how)
    return process


def test_a_killed_and_then_interrupted_search_ends_as_if_never_stopped(stalling, cli):
    whole = cli(*TUNE, "--name", "whole", "--json")
    splits = len(Path("tried").read_text())
    Path("tried").unlink()
    stop_at(20, signal.SIGKILL).communicate()
    assert finish(stop_at(splits - 30, signal.SIGTERM), status=130)["error"]["kind"] == "interrupted"
    resumed = cli(*TUNE, "--json")
    assert len(Path("tried").read_text()) == splits + 2
    for table in ("predictions.csv", "trials.csv"):
        pd.testing.assert_frame_equal(
            *(pd.read_csv(Path(run["report"]).with_name(table)) for run in (whole, resumed))
        )
    assert resumed["model"]["version"] == 1
    assert [run["status"] for run in cli("runs", "--json")] == ["finished", "killed", "killed", "finished"]
    assert cli("cache", "--json")["bytes"]["unfinished runs"] == 0


def test_a_sweep_that_failed_halfway_does_not_repeat_its_finished_runs(workspace, monkeypatch):
    from morphotex.workflows import _recording as recording

    log_run, calls = recording.log_run, []

    def full_disk_once(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            raise WorkspaceError("No space left on device")
        log_run(*arguments)

    monkeypatch.setattr(recording, "log_run", full_disk_once)
    sweep = (None, "data=table", "classifier=logistic,naive_bayes")
    with pytest.raises(WorkspaceError):
        morphotex.train(*sweep)
    assert [run.version for run in morphotex.train(*sweep)] == [1, 2]
    assert [run["status"] for run in morphotex.runs()] == ["finished", "failed", "finished"]


def test_a_damaged_journal_entry_is_computed_again(tmp_path):
    with open_journal(tmp_path, "command") as journal:
        journal.put("step", 0.25)
        (entry,) = journal.folder.iterdir()
        entry.write_bytes(entry.read_bytes().replace(b"?\xd0", b"?\xe0"))
        assert journal.remember("step", lambda: 0.75) == 0.75


def test_commands_started_together_in_an_empty_folder_get_distinct_versions(tmp_path):
    folder = texture_folder(tmp_path / "photos")
    started = [
        start("train", "--data", folder, "descriptor=lbp", "classifier=logistic", cwd=tmp_path)
        for _ in range(4)
    ]
    assert sorted(finish(process)["model"]["version"] for process in started) == [1, 2, 3, 4]


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_a_workspace_can_be_moved_or_copied(workspace, monkeypatch, move):
    recipe = ("photos", "descriptor=lbp", "classifier=logistic")
    texture_folder(workspace / "photos")
    first = morphotex.train(*recipe)
    expected, moved = (
        morphotex.load_model("photos/1").predict(texture(2, 7)),
        workspace.with_name("Öl 100% (new)"),
    )
    move(workspace, moved)
    left = sorted(workspace.rglob("*"))
    monkeypatch.chdir(moved)
    assert morphotex.load_model("photos/1").predict(texture(2, 7)) == expected
    assert morphotex.train(*recipe).report.is_relative_to(moved)
    assert morphotex.reproduce(first.run_id).same
    assert sorted(workspace.rglob("*")) == left
