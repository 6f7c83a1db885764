import os
import pickle
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
from distributed import Client

import morphotex
from morphotex.errors import ConfigError, WorkspaceError
from morphotex.executors import cluster
from morphotex.executors.budget import Budget
from morphotex.executors.local import Processes, thread_map
from morphotex.extraction.extractor import Extractor
from tests.programs import dask_cluster, kill, wait_until
from tests.studies import cross_validated, texture_folder

RECIPE = ("descriptor=lbp", "classifier=svm", "search.trials=8")


def test_a_real_cluster_gives_the_local_result_even_when_a_worker_is_killed(tmp_path):
    folder = texture_folder(tmp_path / "photos", "abcd")
    with dask_cluster("ab", tmp_path) as (address, workers), ExitStack() as stack:
        watcher = stack.enter_context(Client(address, set_as_default=False))
        watcher.wait_for_workers(2, timeout=180)
        local = cross_validated(folder, *RECIPE, tune=True)
        remote = stack.enter_context(ThreadPoolExecutor(1)).submit(
            cross_validated, folder, *RECIPE, "compute=dask", f"compute.address='{address}'", tune=True
        )
        victim = next(
            at for at, worker in watcher.scheduler_info()["workers"].items() if worker["name"] == "a"
        )
        wait_until(lambda: any("call" in key for key in watcher.processing()[victim]) or remote.done())
        assert not remote.done()
        kill(workers[0])
        pd.testing.assert_frame_equal(remote.result().outcomes, local.outcomes, check_exact=True)
    assert remote.result().trials == local.trials


def test_a_remote_worker_needs_none_of_this_machine_s_files(tmp_path):
    result = cross_validated(texture_folder(tmp_path / "photos"), *RECIPE[:2])
    dataset, remote = result.dataset, cluster.DaskCluster(address="tcp://127.0.0.1:1")
    wider = result.recipe.with_chain("descriptor", [result.recipe.stage("descriptor").given(radius=2)])
    expected = Extractor().extract(dataset, wider).outputs
    sent = pickle.dumps(Extractor(executor=remote).for_worker(dataset, with_images=True))
    shutil.rmtree(tmp_path / "photos")
    np.testing.assert_array_equal(pickle.loads(sent).extract(dataset, wider).outputs, expected)


@pytest.mark.parametrize("compute", ["processes", "dask"])
@pytest.mark.parametrize(
    "task", [RECIPE, ("task=segment", "segment=bayes", "search.trials=2")], ids=["classify", "segment"]
)
def test_local_processes_give_the_result_of_threads(tmp_path, compute, task):
    data = morphotex.load_dataset(workspace=tmp_path).subset(range(0, 180, 4))
    found, local = (
        cross_validated(data, *task, "evaluation.folds=2", f"compute={name}", "compute.workers=2", tune=True)
        for name in (compute, "local")
    )
    pd.testing.assert_frame_equal(found.outcomes, local.outcomes, check_exact=True)
    assert found.trials == local.trials


def test_a_process_that_dies_gets_a_message():
    with (processes := Processes(1)).running(), pytest.raises(WorkspaceError, match="died"):
        list(processes.map(os._exit, [1]))


def test_another_version_is_refused_by_name():
    with pytest.raises(ConfigError, match=r"numpy \S+ instead of 1\.0"):
        cluster._unpacked(cluster._stamp() | {"numpy": "1.0"}, b"")


def test_an_address_that_is_no_scheduler_gets_a_message():
    with (
        pytest.raises(WorkspaceError, match=r"compute\.address"),
        cluster.DaskCluster(address="what://127.0.0.1").running(),
    ):
        pass


def test_threads_never_hold_more_than_a_budget_and_what_is_larger_runs_alone():
    budget, held, seen = Budget(10), [], []

    def work(size):
        with budget.holding(size):
            held.append(size)
            time.sleep(0.005)
            seen.append(list(held))
            held.remove(size)

    list(thread_map(work, [4, 4, 4, 25, 3, 6, 4, 4] * 3, workers=6))
    assert all(sum(sizes) <= 10 or sizes == [25] for sizes in seen)
    assert max(map(len, seen)) > 1
