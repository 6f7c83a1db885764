"""Values that are held in memory to save time."""

import threading
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np


class MemoryCache:
    """Drops the values used longest ago once they pass ``limit`` bytes. Threads may share it."""

    def __init__(self, limit: int, values: Mapping[Hashable, Any] | None = None) -> None:
        self.limit = limit
        self._values: dict[Hashable, Any] = {}
        self._bytes = 0
        self._lock = threading.Lock()
        self._computing: dict[Hashable, threading.Lock] = {}
        self.update(values or {})

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.limit, dict(self._values))

    def get(self, key: Hashable) -> Any:
        with self._lock:
            if (value := self._values.pop(key, None)) is not None:
                self._values[key] = value
        return value

    def update(self, values: Mapping[Hashable, Any]) -> None:
        """Hold these values, however large they are together."""
        with self._lock:
            self._bytes -= size_of([self._values.pop(key, None) for key in values])
            while self._bytes > self.limit:
                self._bytes -= size_of(self._values.pop(next(iter(self._values))))
            self._values |= values
            self._bytes += size_of(list(values.values()))

    def remember(self, key: Hashable, compute: Callable[[], Any]) -> Any:
        """Return the value under ``key``, computing it if need be. Two threads may both compute it."""
        if (value := self.get(key)) is None:
            self.update({key: (value := compute())})
        return value

    def computing(self, topic: Hashable) -> threading.Lock:
        """Return a lock to hold while computing something too costly to compute twice."""
        return self._computing.setdefault(topic, threading.Lock())


def size_of(value: Any) -> int:
    """Return the bytes of the arrays in a value."""
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.dtype == object):
        return sum(map(size_of, value))
    return getattr(value, "nbytes", 0)
