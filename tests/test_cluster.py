import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pandas as pd
import pytest
from distributed import Client

from morphotex import cluster
from morphotex.errors import ConfigError, WorkspaceError
from morphotex.model.features import FeatureStore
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


def test_a_worker_s_store_needs_none_of_this_machine_s_files(tmp_path):
    result = cross_validated(texture_folder(tmp_path / "photos"), *RECIPE[:2])
    store = FeatureStore(result.dataset)
    (expected,), sent = store.described(result.recipe), pickle.dumps(store.for_workers(with_images=True))
    wider = result.recipe.with_chain("descriptor", [result.recipe.stage("descriptor").given(radius=2)])
    (expected_wider,) = store.described(wider)
    shutil.rmtree(tmp_path / "photos")
    received = pickle.loads(sent)
    assert (received.described(result.recipe)[0] == expected).all()
    assert (received.described(wider)[0] == expected_wider).all()


def test_another_version_is_refused_by_name():
    with pytest.raises(ConfigError, match=r"numpy \S+ instead of 1\.0"):
        cluster._unpacked(cluster._stamp() | {"numpy": "1.0"}, b"")


def test_an_address_that_is_no_scheduler_gets_a_message():
    with (
        pytest.raises(WorkspaceError, match=r"compute\.address"),
        cluster.DaskCluster(address="what://127.0.0.1").running(),
    ):
        pass
