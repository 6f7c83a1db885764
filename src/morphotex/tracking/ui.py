"""MLflow's web interface on a workspace's store."""

import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import psutil

from morphotex.errors import InputError, WorkspaceError
from morphotex.tracking.runs import list_runs
from morphotex.tracking.tracker import Tracker

_HOST = "127.0.0.1"


@contextmanager
def interface(tracker: Tracker, port: int) -> Iterator[tuple[str, Callable[[], object]]]:
    """Give the interface's address once it answers, and a function that waits for it to end."""
    if tracker.is_empty:
        raise InputError("There are no runs in this folder. Go to your workspace, or train a model first.")
    page = _latest_runs(tracker)
    if (server := urlsplit(tracker.uri)).scheme in ("http", "https"):
        yield (
            f"{server.scheme}://{server.netloc.rpartition('@')[2]}{server.path.rstrip('/')}{page}",
            lambda: None,
        )
        return
    if _answers(port):
        raise InputError(f"The port {port} is in use. Choose another with --port.")
    options = ["--backend-store-uri", tracker.uri, "--host", _HOST, "--port", str(port), "--workers", "1"]
    process = psutil.Popen([sys.executable, "-m", "mlflow", "server", *options], stdout=subprocess.DEVNULL)
    try:
        while not _answers(port):
            if process.poll() is not None:
                raise WorkspaceError("MLflow's server did not start; its own message is above.")
            time.sleep(0.2)
        yield f"http://{_HOST}:{port}{page}", process.wait
    finally:
        with suppress(psutil.NoSuchProcess):
            for each in (*process.children(recursive=True), process):
                each.terminate()


def _latest_runs(tracker: Tracker) -> str:
    """Link to the newest run's experiment. Other pages open in a mode that hides runs."""
    newest = next(iter(list_runs(tracker)), None)
    experiment = tracker.client.get_run(newest["run_id"]).info.experiment_id if newest else "0"
    return f"/#/experiments/{experiment}/runs?workflowType=machine_learning"


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0
