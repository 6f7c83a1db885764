"""Send side-effect-free work to a Dask cluster. Its workers need not see this machine's disk."""

import logging
import pickle
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any

from morphotex.errors import ConfigError, WorkspaceError, without_secrets
from morphotex.executors.base import Answer, Item, in_order
from morphotex.executors.local import limit_worker_threads, one_thread_each, worker_count
from morphotex.hashing import package_hash
from morphotex.installation import needs_extra
from morphotex.parameters import Count, Positive

_MUST_MATCH = ("numpy", "scipy", "numba", "pandas", "scikit-learn", "opencv-python-headless", "optuna")
_LOOPBACK = "127.0.0.1"
_limit_threads_once = cache(limit_worker_threads)


@dataclass
class DaskCluster:
    """The scheduler at ``address``, or else ``workers`` processes started on this machine's loopback.

    ``wait`` is how many seconds the first worker may take to appear, as in a queue.
    """

    workers: Count | None = None
    address: str | None = None
    wait: Positive = 600

    shares_memory = False

    @property
    def shares_disk(self) -> bool:
        return self.address is None

    @contextmanager
    def running(self) -> Iterator[None]:
        try:
            import distributed
        except ImportError:
            raise ConfigError(needs_extra("compute=dask", "dask")) from None
        with ExitStack() as stack:
            stack.enter_context(one_thread_each())
            try:
                target = self.address or stack.enter_context(_local_cluster(worker_count(self.workers)))
                self._client = stack.enter_context(
                    distributed.Client(target, timeout=10, set_as_default=False)
                )
                self._client.wait_for_workers(1, timeout=self.wait)
            except (OSError, ValueError, TimeoutError) as error:
                where = without_secrets(self.address or "this machine")
                raise WorkspaceError(
                    f"No Dask worker answered at {where}. Start `dask scheduler` and `dask worker`, "
                    "or correct compute.address."
                ) from error
            self._require_morphotex()
            yield

    def map(self, work: Callable[[Item], Answer], items: Iterable[Item]) -> Iterator[Answer]:
        from cloudpickle import dumps
        from distributed import CancelledError, KilledWorker

        # A task, unlike scattered data, is made again when the worker that held it is lost.
        shared = self._submit(_unpacked, _stamp(), dumps(work))
        workers = max(sum(self._client.nthreads().values()), 4)
        try:
            yield from in_order(
                lambda item: self._submit(_call, shared, _stamp(), dumps(item)), items, workers
            )
        except KilledWorker as error:
            raise WorkspaceError(
                "One piece of work killed several Dask workers in turn, most likely for lack of memory. "
                "Give them more, and run the same command to carry on."
            ) from error
        except CancelledError as error:
            raise WorkspaceError("The Dask scheduler went away. Run the same command to carry on.") from error

    def _submit(self, *call: Any) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(*call, pure=False)

    def _require_morphotex(self) -> None:
        for worker, found in self._client.get_versions(packages=["morphotex"])["workers"].items():
            if found["packages"].get("morphotex") is None:
                raise ConfigError(
                    f"The Dask worker {worker} has no Morphotex. Install the same release there."
                )


def _local_cluster(workers: int) -> Any:
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        memory_limit=None,
        silence_logs=logging.CRITICAL,
        host=_LOOPBACK,
        # Left alone, the dashboards listen on every interface whatever the host is.
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
        worker_dashboard_address=f"{_LOOPBACK}:0",
    )


@cache
def _stamp() -> dict[str, str]:
    """Return the versions that decide a result."""
    ours = f"{version('morphotex')} (code {package_hash()[:8]})"
    return {"morphotex": ours, "python": "{}.{}".format(*sys.version_info)} | {
        p: version(p) for p in _MUST_MATCH
    }


def _unpacked(stamp: dict[str, str], packed: bytes) -> Any:
    """Run on a worker, which may have joined at any time: check it, and only then unpickle."""
    if differing := [
        f"{name} {own} instead of {stamp.get(name)}"
        for name, own in _stamp().items()
        if stamp.get(name) != own
    ]:
        raise ConfigError(f"A Dask worker has {', '.join(differing)}. Install the same versions everywhere.")
    try:
        return pickle.loads(packed)
    except ImportError as error:
        raise ConfigError(
            f"A Dask worker cannot import '{error.name}'. Put that module on its path."
        ) from error


def _call(work: Callable[[Any], Any], stamp: dict[str, str], packed: bytes) -> Any:
    item = _unpacked(stamp, packed)
    _limit_threads_once()
    return work(item)
