"""Time the standard descriptor of whichever Morphotex is on the path.

Each line of input numbers a case of the file, the threads and the repeats. The answer is CPU and wall time.
"""

import pickle
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from morphotex.descriptors import Standard


def describe(pair):
    return Standard(masks=pair[1] is not None).describe(*pair)


cases = pickle.loads(Path(sys.argv[1]).read_bytes())
cv2.setNumThreads(1)
with threadpool_limits(1):
    np.savez(sys.argv[2], *([describe(pair) for pair in pairs] for pairs in cases))
    for line in sys.stdin:
        case, threads, repeats = map(int, line.split())
        with ThreadPoolExecutor(threads) as pool:
            cpu, wall = time.process_time(), time.perf_counter()
            list(pool.map(describe, cases[case] * repeats))
            print(time.process_time() - cpu, time.perf_counter() - wall, flush=True)
