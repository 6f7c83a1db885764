"""A workspace that cannot be written, or has no room."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

import morphotex
from tests.data.files import contents
from tests.workflows.test_promote import STRONG

resource = pytest.importorskip("resource", reason="file size limits and permission bits are POSIX's")
TRAIN = ("train", "--data", "clinic.csv", "--label", "class", "--name", "m", "evaluation.folds=2", *STRONG)
#: Runs commands, prints the status and output of each as a line, and then serves.
COMMANDS = """
import contextlib, io, json, sys
from morphotex.cli import run
for arguments in json.loads(sys.argv[1]):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        status = run([*arguments, "--json"])
    print(json.dumps([status, json.loads(printed.getvalue())]), flush=True)
run(["serve", "m", "--port", "0", "--json"])
"""


@pytest.fixture
def without_root():
    """What to put before a command so that permission bits hold for it."""
    if os.geteuid():
        return []
    prefix = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
    if not shutil.which("setpriv") or subprocess.run([*prefix, "true"]).returncode:
        pytest.skip("root ignores permission bits, and setpriv cannot drop its capabilities here")
    return prefix


def test_a_read_only_copy_predicts_lists_and_serves(served, without_root, tmp_path):
    expected = morphotex.load_model("m").predict("new.csv")[0].probabilities
    copy = served.rename(tmp_path / "moved")
    (copy / ".morphotex/open/local" / ("0" * 32)).touch()  # As a killed run leaves.
    subprocess.run(["chmod", "-R", "a-w", copy], check=True)
    before = contents(copy)
    work = [["predict", "m", "new.csv", "--explain", "--out", "../answers.csv"], ["models"], ["runs"]]
    work += [["compare"], ["check", "clinic.csv", "--label", "class"], ["export", "m", "../exported"]]
    refused = [TRAIN, ["promote", "m"], ["rollback", "m"], ["predict", "m", "new.csv", "--out", "a.csv"]]
    command = [*without_root, sys.executable, "-c", COMMANDS, json.dumps(work + refused)]
    with subprocess.Popen(command, cwd=copy, stdout=subprocess.PIPE, text=True) as process:
        try:
            done = [json.loads(process.stdout.readline()) for _ in work + refused]
            assert [status for status, _ in done] == [0] * len(work) + [2] * len(refused), done
            url = json.loads("".join(iter(process.stdout.readline, "}\n")) + "}")["url"]
            rows = {"file": ("new.csv", (copy / "new.csv").read_bytes())}
            answers = httpx.post(f"{url}/predict", files=rows, timeout=120).json()["predictions"]
        finally:
            process.terminate()
    assert answers[0]["probabilities"] == done[0][1][0]["probabilities"] == expected
    assert (done[1][1][0]["champion"], len(done[2][1])) == (2, 3)
    assert all("read-only" in document["error"]["message"] for _, document in done[len(work) :])
    assert contents(copy) == before


def limited(cli, size, *arguments):
    """Run a command that fails under a limit on file size, and return what it printed."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        return cli(*arguments, status=2).err
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_limit_on_file_size_gives_one_message_and_loses_nothing(served, cli, caplog, tmp_path, monkeypatch):
    before = cli("models", "--json")
    Path("out.html").touch()
    for arguments in (TRAIN, ("rollback", "m"), ("report", "m/1", "--out", "out.html")):
        failure = limited(cli, 20_000, *arguments)
        assert (failure.count("Error:"), "limit on the size of files" in failure) == (1, True), failure
    assert cli("models", "--json") == before
    assert [record for record in caplog.records if record.exc_info] == []
    assert cli(*TRAIN, "--json")["model"]["version"] == 4

    cli("init")
    Path("../large.csv").write_text("x\n" * 100_000)
    assert "limit on the size of files" in limited(cli, 100_000, "data", "add", "../large.csv")
    assert cli("data", "list", "--json") == list(Path("data").iterdir()) == []

    monkeypatch.chdir(
        fresh := Path(shutil.copytree(served, tmp_path / "new", ignore=lambda *_: ["mlflow.db"]))
    )
    assert "limit on the size of files" in limited(cli, 100_000, *TRAIN)
    assert list(fresh.glob("*mlflow.db*")) == []
