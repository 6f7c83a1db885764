import os
import subprocess
import sys

from tests.studies import texture_folder

# Python loads this in every process, the product's own children too. It stops a connection before it is made.
WATCHER = """
import os, sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto"):
        host = arguments[1][0] if isinstance(arguments[1], tuple) else None
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if host not in (None, "", "localhost", "127.0.0.1", "::1"):
        with open(os.environ["ATTEMPTS"], "a") as log:
            print(host, file=log)
        raise OSError("This test lets nothing out.")

sys.addaudithook(watch)
"""
COMMANDS = """
import contextlib, sys
from morphotex.cli import run

for command in (
    "init .",
    "data add ../photos",
    "data list",
    "check data/photos",
    "features data/photos --out features.csv descriptor=lbp",
    "segment data/photos --out masks segment=otsu",
    "train --data data/photos",
    "tune --data data/photos descriptor=lbp classifier=svm search.trials=2",
    "promote photos 1",
    "promote photos 2 --force --reason test",
    "rollback photos",
    "predict photos ../site",
    "evaluate photos --data ../site",
    "compare --plot scores.svg",
    "runs",
    "models",
    "report photos/1",
    "verify photos",
    "reproduce photos/1",
    "export photos exported",
    "cache clear",
):
    assert run(command.split()) == 0, command
with contextlib.suppress(OSError):
    sys.audit("socket.connect", None, ("only.a.drill.invalid", 0))
"""


def test_no_command_reaches_beyond_loopback(tmp_path):
    texture_folder(tmp_path / "photos")
    texture_folder(tmp_path / "site", count=4, seed=1)
    (tmp_path / "sitecustomize.py").write_text(WATCHER)
    (tmp_path / "workspace").mkdir()
    # Libraries keep quiet by themselves under CI and pytest, which would hide what users get.
    hidden = ("MLFLOW_", "PYTEST_", "CI", "GITHUB_", "DO_NOT_TRACK")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(hidden)}
    environment |= {"PYTHONPATH": str(tmp_path), "ATTEMPTS": str(tmp_path / "attempts")}
    subprocess.run([sys.executable, "-c", COMMANDS], cwd=tmp_path / "workspace", env=environment, check=True)
    assert (tmp_path / "attempts").read_text().split() == ["only.a.drill.invalid"]
