"""A real `dask scheduler` with a `dask worker` process a core, against local threads. Wall time."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.processes import morphotex
from benchmarks.timing import Row, print_rows, real_data
from morphotex.executors.local import worker_count
from tests.programs import dask_cluster

JOB = ("tune", "experiment=waste", "search.trials=100", "search.folds=5", "search.prune=false")


def rows():
    job = (*JOB, "--data", real_data("kth_tips"))
    with TemporaryDirectory() as first, TemporaryDirectory() as second:
        threads, local = morphotex(*job, cwd=first)
        with dask_cluster(range(worker_count(None)), second) as (address, _):
            seconds, remote = morphotex(*job, "compute=dask", f"compute.address='{address}'", cwd=second)
        same = Path(local["predictions"]).read_bytes() == Path(remote["predictions"]).read_bytes()
    yield Row(
        "`tune compute=dask`",
        "local threads",
        threads,
        seconds,
        1 / 1.2,
        "identical" if same else "DIFFERENT",
    )


if __name__ == "__main__":
    print_rows(rows())
