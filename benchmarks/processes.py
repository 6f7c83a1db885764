"""Time whole programs, start-up included."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

MORPHOTEX = (sys.executable, "-m", "morphotex")
# The peers get the same quiet MLflow that Morphotex sets up for itself.
ENVIRONMENT = os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}


def script(name):
    return sys.executable, Path(__file__).with_name("scripts") / f"{name}.py"


def timed(*command, cwd):
    """Return a program's wall time and what it printed."""
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return time.perf_counter() - start, done.stdout


def wall_seconds(*command, cwd, repeats=3):
    return min(timed(*command, cwd=cwd)[0] for _ in range(repeats))


def morphotex(*arguments, cwd):
    """Return a command's wall time and its JSON document."""
    seconds, printed = timed(*MORPHOTEX, *arguments, "--json", cwd=cwd)
    return seconds, json.loads(printed)
