"""The manual's team: two people, MLflow on PostgreSQL behind nginx, and a DVC remote."""

import os
import re
import shlex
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
from tests.manual import blocks
from tests.programs import answers, free_port, kill, running, wait_until
from tests.proxy import proxying
from tests.studies import texture_folder

PAGE = "docs/teams.md"
SECRET = "s3cret-word"


@pytest.fixture(scope="module")
def database_port():
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        pytest.skip("PostgreSQL is not installed")
    user, port = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None, free_port()
    with TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        options = {"user": user, "cwd": folder}
        subprocess.run(
            [initdb, "-D", folder, "-U", "mlflow", "-E", "UTF8", "--no-sync"],
            check=True,
            capture_output=True,
            **options,
        )
        program, address = Path(initdb).resolve().with_name("postgres"), ("-h", "127.0.0.1", "-p", str(port))
        with running(program, "-D", folder, "-F", "-k", folder, *address, port=port, **options) as process:
            wait_until(
                lambda: not subprocess.run([program.with_name("pg_isready"), "-q", *address]).returncode
            )
            subprocess.run([program.with_name("createdb"), *address, "-U", "mlflow", "mlflow"], check=True)
            yield port
            process.send_signal(signal.SIGINT)  # On SIGTERM it would wait for our pooled connections.
            process.wait()


class Team:
    """Runs the page's commands, with this test's addresses, folders and login in place of its examples."""

    def __init__(self, stack, folder, cli, monkeypatch):
        self.stack, self.cli, self.monkeypatch, self.port = stack, cli, monkeypatch, free_port()
        self.proxy = stack.enter_context(proxying(PAGE, self.port, f"member:{SECRET}"))
        self.places = {
            "/srv": folder,
            "/mnt/team": folder / "drive",
            "~": folder,
            "=NAME": "=member",
            "=PASSWORD": f"={SECRET}",
        }
        self.server_command, self.login, self.first, self.second = blocks(PAGE, "sh")

    def commands(self, block):
        for example, place in self.places.items():
            block = block.replace(example, str(place))
        return map(shlex.split, re.split(r"\n|&&", self.proxy.addressed(block).replace("\\\n", "").strip()))

    def run(self, block):
        printed = ""
        for program, *arguments in self.commands(block):
            if program == "morphotex":
                printed += self.cli(*arguments).out
            elif program == "cd":
                self.monkeypatch.chdir(*arguments)
            elif program == "export":
                for argument in arguments:
                    self.monkeypatch.setenv(*argument.split("=", 1))
            else:
                subprocess.run([program, *arguments], check=True)
        return printed

    def start_server(self):
        (command,) = self.commands(self.server_command)
        self.server = self.stack.enter_context(running(*command, "--port", self.port, port=self.port))

    def stop_server(self):
        kill(self.server)
        wait_until(lambda: not answers(self.port))


@pytest.fixture
def team(database_port, tmp_path, cli, monkeypatch):
    with ExitStack() as stack:
        team = Team(stack, tmp_path, cli, monkeypatch)
        environment = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PGPORT": database_port,
            "NO_PROXY": "*",
            "MLFLOW_TRACKING_SERVER_CERT_PATH": team.proxy.certificate,
            "MLFLOW_HTTP_REQUEST_MAX_RETRIES": 0,
            "MLFLOW_WORKERS": 1,
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        }
        for role in ("AUTHOR", "COMMITTER"):
            environment |= {f"GIT_{role}_NAME": "test", f"GIT_{role}_EMAIL": "test@example.invalid"}
        for name, value in environment.items():
            monkeypatch.setenv(name, str(value))
        monkeypatch.chdir(tmp_path)
        team.start_server()
        yield team


def test_one_person_trains_and_another_takes_it_into_service(team, cli, tmp_path, monkeypatch):
    texture_folder(tmp_path / "photos")
    texture_folder(tmp_path / "new_photos", count=1, seed=1)
    first, second = tmp_path / "study", tmp_path / "colleague/study"
    team.run(team.login)
    team.run(team.first)
    second.parent.mkdir()
    monkeypatch.chdir(second.parent)
    assert re.search(r"fine.image000\.png +fine", team.run(team.second))

    # MLflow's pages send their origin, and a model can be large.
    with team.proxy.client() as browser:
        search = {"url": "/ajax-api/2.0/mlflow/experiments/search", "json": {"max_results": 9}}
        assert browser.post(**search).status_code == 401
        browser.auth = ("member", SECRET)
        assert "photos" in browser.post(**search, headers={"Origin": team.proxy.url}).text
        browser.put("/api/2.0/mlflow-artifacts/artifacts/large", content=bytes(3 * 10**6)).raise_for_status()
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_PASSWORD", "wrong")
        refused = cli("runs", status=2).err
    assert "401" in refused

    # The server goes away just before the finished work is logged.
    monkeypatch.setenv("MLFLOW_TRACKING_URI", team.proxy.url.replace("//", f"//member:{SECRET}@"))
    train = ("train", "--data", "data/photos", "--name", "lbp", "descriptor=lbp", "classifier=logistic")
    with monkeypatch.context() as patch:
        write_report = recording.write_report
        patch.setattr(recording, "write_report", lambda *given: (write_report(*given), team.stop_server()))
        failure = cli(*train, status=2).err
    assert team.proxy.url.removeprefix("https://") in failure
    team.start_server()
    with monkeypatch.context() as patch:
        patch.delattr(loop._Job, "_fit")
        cli(*train)
    assert [each["status"] for each in cli("runs", "--json")[:2]] == ["finished", "killed"]

    cli(*train)
    with ThreadPoolExecutor(2) as pool:
        decisions = list(
            pool.map(lambda n, at: morphotex.promote("lbp", n, workspace=at), (1, 2), (first, second))
        )
    (winner,) = (decision.version for decision in decisions if decision.promoted)
    assert [entry["champion"] for entry in cli("models", "lbp", "--json")[0]["history"]] == [winner, winner]

    stored = b"".join(file.read_bytes() for file in (tmp_path / "mlflow").rglob("*") if file.is_file())
    assert b"<html" in stored
    assert SECRET not in stored.decode(errors="ignore") + failure + cli("ui").out
    assert not list(tmp_path.rglob("mlflow.db"))
