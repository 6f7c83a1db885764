"""Kill `tune` and `promote` at random moments, run them again, and check that nothing was lost or half made.

Usage: python -m benchmarks.faults [KILLS]. Half of the kills hit each command, and a command may be killed
again while it resumes. To spend the time on what writes, each process is forked with its imports done.
"""

import multiprocessing
import os
import random
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import morphotex
from morphotex.cli import run
from morphotex.workflows.loading import load_version
from morphotex.workflows.workspace import Workspace

TUNE = ["tune", "data=textures", "descriptor=lbp", "classifier=svm", "search.trials=6", "compute.workers=1"]
FORKS = multiprocessing.get_context("fork")


def _quietly(work, arguments):
    sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: PTH123, SIM115
    os._exit(work(arguments) or 0)


def attempt(arguments, kill_after=None, work=run):
    """Return how long a command took; ``None`` if it was killed first."""
    start, process = time.perf_counter(), FORKS.Process(target=_quietly, args=(work, arguments))
    process.start()
    process.join(kill_after)
    if process.is_alive():
        process.kill()
        process.join()
        return None
    assert process.exitcode in (0, 3), (arguments, process.exitcode)
    return time.perf_counter() - start


def journal_entries():
    return {file: file.stat().st_mtime_ns for file in Path(".morphotex/journals").glob("[!.]*/[!.]*")}


def check_registry(expected):
    """Every version loads and has the uninterrupted result; history, alias and runs agree."""
    workspace = Workspace(".")
    for model in morphotex.models():
        for version in workspace.registry.versions(model["name"]):
            load_version(workspace, version)
            pd.testing.assert_frame_equal(version.run.outcomes, pd.read_parquet(expected), check_exact=True)
        assert model["champion"] == (model["history"][-1]["champion"] if model["history"] else None)
    assert "running" not in {each["status"] for each in morphotex.runs()}


def kill_tune(kills, seconds, expected, chance, counts):
    while counts["tune"] < kills:
        with TemporaryDirectory() as folder:
            os.chdir(folder)
            finished = {}
            while counts["tune"] < kills and attempt(TUNE, chance.uniform(0, seconds)) is None:
                counts["tune"] += 1
                now = journal_entries()
                # Only the entry that names the open run is ever written twice.
                assert not now or sum(now.get(file) != written for file, written in finished.items()) <= 1
                counts["kept steps"] += len(finished := now)
                attempt(expected, work=check_registry)
            if finished or not Path("mlruns").exists():
                attempt(TUNE)
            attempt(expected, work=check_registry)


def kill_promote(kills, expected, chance, counts):
    attempt(TUNE)
    seconds = attempt(["promote", "textures", "1"])
    while counts["promote"] < kills:
        command = ["promote", "textures", str(1 + counts["attempts"] % 2), "--force", "--reason", "a drill"]
        counts["attempts"] += 1
        # The decision is written in the last moments, so half of the kills are aimed there.
        moment = chance.uniform(0.85 if chance.random() < 0.5 else 0, 1.02) * seconds
        if (took := attempt(command, moment)) is None:
            counts["promote"] += 1
        seconds = took or seconds
        attempt(expected, work=check_registry)


def main(kills):
    import morphotex.workflows._recording  # noqa: F401

    chance, counts = random.Random(0), Counter()
    with TemporaryDirectory() as compiling, TemporaryDirectory() as reference:
        os.chdir(compiling)
        attempt(TUNE)
        os.chdir(reference)
        seconds = attempt(TUNE)
        (expected,) = Path(reference).glob("mlruns/*/artifacts/outcomes.parquet")
        kill_tune(kills // 2, seconds, expected, chance, counts)
        os.chdir(reference)
        kill_promote(kills - kills // 2, expected, chance, counts)
    print(f"{counts['tune']} kills of tune and {counts['promote']} of promote: nothing lost or half made.")
    print(
        f"On average {counts['kept steps'] / counts['tune']:.0f} finished steps were kept at a kill of tune."
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
