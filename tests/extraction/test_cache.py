import sqlite3
from contextlib import closing

import numpy as np

from morphotex.extraction.cache import Cache


def held(cache, key, *samples):
    return dict(cache.get(key, samples))


def test_arrays_come_back_as_they_went_in(tmp_path):
    arrays = {"a": np.arange(6, dtype=np.uint8).reshape(2, 3).T, "b": np.empty((0, 128), np.float32)}
    Cache(tmp_path).put(("s", name, array) for name, array in arrays.items())
    found = held(Cache(tmp_path), "s", "a", "b", "c")
    assert found.keys() == arrays.keys()
    for name, array in arrays.items():
        np.testing.assert_array_equal(found[name], array, strict=True)
    assert not held(Cache(tmp_path), "other", "a")


def test_a_damaged_entry_counts_as_absent(tmp_path):
    cache = Cache(tmp_path)
    cache.put([("s", "a", np.ones(4)), ("s", "b", np.ones(4))])
    with closing(sqlite3.connect(cache.file)) as database, database:
        database.execute("UPDATE entries SET data = ? WHERE sample = 'a'", (np.zeros(4).tobytes(),))
    assert list(held(cache, "s", "a", "b")) == ["b"]


def test_a_damaged_file_is_started_again(tmp_path):
    cache = Cache(tmp_path)
    cache.file.write_bytes(b"not a database" * 999)
    assert not held(cache, "s", "a")
    cache.put([("s", "a", np.ones(4))])
    assert list(held(cache, "s", "a")) == ["a"]


def test_the_setting_used_longest_ago_makes_room(tmp_path):
    cache, megabyte = Cache(tmp_path, limit=int(2.5 * 2**20)), np.zeros(2**20, np.uint8)
    cache.put([("old", "a", megabyte)])
    cache.put([("idle", "a", megabyte)])
    held(cache, "old", "a")
    cache.put([("new", "a", megabyte)])
    assert [bool(held(cache, key, "a")) for key in ("old", "idle", "new")] == [True, False, True]
    assert cache.size() <= cache.limit
