"""`morphotex serve` against `mlflow models serve` on one model, under load from here, on loopback."""

import base64
import http.client
import json
import os
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import morphotex as product
from benchmarks.processes import ENVIRONMENT, MORPHOTEX, morphotex
from benchmarks.timing import Row, print_rows, real_data
from morphotex.executors.local import one_thread_each
from tests.programs import free_port, running

CLIENTS = 4
RECIPES = {"default": (), "LBP and SVM": ("descriptor=lbp", "classifier=svm")}


@contextmanager
def server(command, cwd):
    port, path = free_port(), f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with running(*command, "--port", port, port=port, cwd=cwd, env=ENVIRONMENT | {"PATH": path}) as process:
        yield port, process


def requests(port, route, body, kind, seconds):
    """Send one request after another, and return each one's (time, status, answer)."""
    answers, end = [], time.monotonic() + seconds
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        while time.monotonic() < end:
            start = time.perf_counter()
            connection.request("POST", route, body, {"Content-Type": kind})
            response = connection.getresponse()
            content = response.read()
            answers.append((time.perf_counter() - start, response.status, content))
    return answers


def load(*request, seconds=5, meanwhile=lambda: None):
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(requests, *request, seconds) for _ in range(CLIENTS)]
        meanwhile()
        return [answer for client in clients for answer in client.result()]


def own_seconds(workspace, image):
    model, times = product.load_model("m", workspace=workspace), []
    with one_thread_each():
        for _ in range(100):
            start = time.perf_counter()
            model.predict(image, workers=1)
            times.append(time.perf_counter() - start)
    return statistics.median(times)


def under_promotions(workspace, request, process):
    def promote_and_roll_back():
        for _ in range(2):
            morphotex("promote", "m", 2, "--force", "--reason", "load test", cwd=workspace)
            morphotex("rollback", "m", cwd=workspace)

    before = process.memory_info().rss
    answers = load(*request, seconds=40, meanwhile=promote_and_roll_back)
    versions = {json.loads(content).get("model", {}).get("version") for *_, content in answers}
    failed, growth = (
        sum(status != 200 for _, status, _ in answers),
        (process.memory_info().rss - before) / 1e6,
    )
    return f"while promoting: {failed} of {len(answers)} failed, {len(versions)} versions, {growth:+.0f} MB"


def compare(name, overrides):
    data = real_data("kth_tips")
    image = min(data.glob("*/*.png")).read_bytes()
    records = json.dumps({"dataframe_records": [{"image": base64.b64encode(image).decode()}]}).encode()
    with TemporaryDirectory() as workspace:
        morphotex("train", "--data", data, "--name", "m", *overrides, "seed=0,1", cwd=workspace)
        morphotex("promote", "m", 1, cwd=workspace)
        own = own_seconds(workspace, image)
        peer = [
            *MORPHOTEX[:2],
            "mlflow",
            "models",
            "serve",
            "-m",
            "models:/m@champion",
            "--env-manager",
            "local",
        ]
        with server(peer, workspace) as (port, _):
            theirs = [load(port, "/invocations", records, "application/json", seconds=s) for s in (2, 5)][1]
        assert {status for _, status, _ in theirs} == {200}
        with server([*MORPHOTEX, "serve", "m"], workspace) as (port, process):
            request = (port, "/predict", image, "image/png")
            ours, alone = load(*request), statistics.median(each[0] for each in requests(*request, 2))
            endurance = under_promotions(workspace, request, process)
    added = f"adds {(alone - own) * 1e3:.1f} ms to the model's {own * 1e3:.1f}; {endurance}"
    yield Row(
        f"HTTP, {name}, {CLIENTS} clients, time a request",
        "`mlflow models serve`",
        5 / len(theirs),
        5 / len(ours),
        2,
        added,
    )


def rows():
    for name, overrides in RECIPES.items():
        yield from compare(name, overrides)


if __name__ == "__main__":
    print_rows(rows())
