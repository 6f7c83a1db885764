import subprocess
import sys
import tempfile

import morphotex
from morphotex.workflows import _recording as recording
from morphotex.workflows.workspace import Workspace
from tests.workflows.test_promote import STRONG, clinic

HOLD = """
import pathlib, sys
from morphotex.scratch import scratch_folder
with scratch_folder(pathlib.Path(".morphotex")) as folder:
    (folder / "probe.npz").touch()
    print(flush=True)
    sys.stdin.read()
"""


def test_a_killed_command_s_folder_is_tidied_and_a_living_one_s_is_not(workspace):
    with subprocess.Popen(
        [sys.executable, "-c", HOLD], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as held:
        held.stdout.readline()
        Workspace(workspace)
        assert len(list(workspace.rglob("probe.npz"))) == 1
        held.kill()
    Workspace(workspace)
    assert list((workspace / ".morphotex").iterdir()) == []


def test_a_run_s_files_never_leave_the_workspace(workspace, tmp_path, monkeypatch):
    (system := tmp_path / "system").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(system))
    log_run, seen = recording.log_run, []

    def look_and_log(*arguments):
        seen.extend(file for file in tmp_path.rglob("*.npz"))
        log_run(*arguments)

    monkeypatch.setattr(recording, "log_run", look_and_log)
    morphotex.train(clinic(workspace / "clinic.csv", 0), *STRONG, "evaluation.folds=2", label="class")
    assert {"probe.npz", "marks.npz"} <= {file.name for file in seen}
    assert all(file.is_relative_to(workspace / ".morphotex") and not file.exists() for file in seen)
