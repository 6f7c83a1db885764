"""Two people, an MLflow server on PostgreSQL with proxied artifacts, and a DVC remote."""

import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import morphotex
from morphotex.study import loop
from morphotex.workflows import _recording as recording
from tests.programs import answers, free_port, kill, running, wait_until
from tests.studies import texture, texture_folder

RECIPE = ("descriptor=lbp", "classifier=logistic")
SECRET = "s3cret-word"


@pytest.fixture(scope="module")
def database():
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        pytest.skip("PostgreSQL is not installed")
    user, port = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None, free_port()
    with TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        options = {"user": user, "cwd": folder}
        subprocess.run(
            [initdb, "-D", folder, "-U", "team", "-E", "UTF8", "--no-sync"],
            check=True,
            capture_output=True,
            **options,
        )
        program, address = Path(initdb).resolve().with_name("postgres"), ("-h", "127.0.0.1", "-p", str(port))
        with running(program, "-D", folder, "-F", "-k", folder, *address, port=port, **options) as process:
            wait_until(
                lambda: not subprocess.run([program.with_name("pg_isready"), "-q", *address]).returncode
            )
            yield f"postgresql+psycopg2://team@127.0.0.1:{port}/postgres"
            process.send_signal(signal.SIGINT)  # On SIGTERM it would wait for our pooled connections.
            process.wait()


class Server:
    def __init__(self, stack, database, folder):
        self.stack, self.port = stack, free_port()
        self.options = ("--backend-store-uri", database, "--artifacts-destination", folder, "--workers", 1)

    def start(self):
        command = (sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", self.port)
        self.process = self.stack.enter_context(running(*command, *self.options, port=self.port))

    def stop(self):
        kill(self.process)
        wait_until(lambda: not answers(self.port))


@pytest.fixture
def server(database, tmp_path, monkeypatch):
    with ExitStack() as stack:
        server = Server(stack, database, tmp_path / "artifacts")
        monkeypatch.chdir(tmp_path)
        server.start()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://member:{SECRET}@127.0.0.1:{server.port}")
        monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        yield server


def shell(*command):
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


def test_one_person_trains_and_another_takes_it_into_service(server, cli, tmp_path, monkeypatch):
    dvc, first, second = (sys.executable, "-m", "dvc"), tmp_path / "first", tmp_path / "second"
    cli("init", first)
    monkeypatch.chdir(first)
    cli("data", "add", texture_folder(tmp_path / "photos"))
    shell(*dvc, "remote", "add", "--default", "team", tmp_path / "remote")
    shell(*dvc, "push")
    shell("git", "add", ".")
    shell(
        "git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-m", "Add photos"
    )

    # The server goes away just before the finished work is logged.
    with monkeypatch.context() as patch:
        write_report = recording.write_report
        patch.setattr(recording, "write_report", lambda *given: (write_report(*given), server.stop()))
        failure = cli("train", "--data", "data/photos", *RECIPE, status=2).err
    assert f"127.0.0.1:{server.port}" in failure
    server.start()
    with monkeypatch.context() as patch:
        patch.delattr(loop._Job, "_fit")
        run = cli("train", "--data", "data/photos", *RECIPE, "--json")
    assert [each["status"] for each in cli("runs", "--json")] == ["finished", "killed"]
    cli("train", "--data", "data/photos", *RECIPE)

    shell("git", "clone", first, second)
    monkeypatch.chdir(second)
    shell(*dvc, "pull")
    assert cli("verify", "photos/1", "--json")["verified"]
    assert cli("reproduce", run["run_id"], "--json")["reproduced"]
    with ThreadPoolExecutor(2) as pool:
        decisions = list(
            pool.map(lambda n, at: morphotex.promote("photos", n, workspace=at), (1, 2), (first, second))
        )
    (winner,) = (decision.version for decision in decisions if decision.promoted)
    assert [entry["champion"] for entry in cli("models", "--json")[0]["history"]] == [winner, winner]
    assert morphotex.load_model("photos").predict(texture(2, 7))[0].predicted == "coarse"

    stored = b"".join(file.read_bytes() for file in (tmp_path / "artifacts").rglob("*") if file.is_file())
    assert b"<html" in stored
    assert SECRET not in stored.decode(errors="ignore") + failure + cli("ui").out
    assert not list(tmp_path.glob("*/mlflow.db"))
