import threading
import time
from functools import partial

import numpy as np
import pytest

from morphotex.serve.workers import ALONE, Workers


@pytest.mark.parametrize("seed", range(3))
def test_the_jobs_that_run_together_fit_into_the_memory(seed):
    workers, running, totals = Workers(4, 100), [], []

    def work(memory):
        running.append(min(memory, 100))
        totals.append((sum(running), len(running)))
        time.sleep(0.001)
        running.remove(min(memory, 100))
        return memory

    asked = np.random.default_rng(seed).choice([1, 10, 40, 70, ALONE], 100).tolist()
    jobs = [workers.submit(memory, partial(work, memory)) for memory in asked]
    assert [job.result(60) for job in jobs] == asked
    assert (np.max(totals, axis=0) <= (100, 4)).all()


def test_a_small_job_passes_a_large_one_only_if_that_does_not_delay_it():
    workers, release = Workers(4, 100), threading.Event()
    workers.submit(60, release.wait)
    large, middling, small = (workers.submit(memory, time.monotonic_ns) for memory in (80, 30, 20))
    small.result(60)
    assert not middling.done()
    assert workers.stuck_for() > 0
    release.set()
    assert large.result(60) <= middling.result(60)
