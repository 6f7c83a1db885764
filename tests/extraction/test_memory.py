import pickle

import numpy as np

from morphotex.extraction.memory import MemoryCache

HUNDRED = np.zeros(100, np.uint8)


def held(memory, keys):
    return "".join(key for key in keys if memory.get(key) is not None)


def test_the_value_used_longest_ago_goes_first():
    memory = MemoryCache(250)
    for key in "abcad":
        memory.remember(key, lambda: HUNDRED)
    assert held(memory, "abcd") == "acd"


def test_values_that_are_needed_together_stay_together_however_large():
    memory = MemoryCache(50, {"old": HUNDRED})
    memory.update({"a": HUNDRED, "b": (HUNDRED, HUNDRED)})
    assert held(pickle.loads(pickle.dumps(memory)), ["old", "a", "b"]) == "ab"
