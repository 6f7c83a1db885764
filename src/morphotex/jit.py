"""The one way in which Numba kernels are compiled."""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache

#: Numba compiles its own versions of these, and keeps its cache apart by its release.
_KNOWN_TO_NUMBA = ("numba", "numpy", "math")


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile ``function`` as a serial, cached kernel that releases the GIL, so that threads scale."""
    if function is None:
        return partial(kernel, **options)
    options = {"nogil": True, "error_model": "numpy"} | options
    compiled = numba.njit(**options)(function)
    with suppress(RuntimeError):  # Neither the package folder nor the user's cache folder can be written.
        compiled._cache = _KernelCache(function, options)
    return compiled


class _KernelCache(FunctionCache):
    """Numba watches only a kernel's own file, though it compiles in what the kernel takes from others."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        super().__init__(function)
        self._kernel = function, options

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # With a full disk, it is only compiled again next time.
            super().save_overload(signature, compiled)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        contents = repr(list(_compiled_in(self._kernel, (), set())))
        return super()._index_key(signature, codegen), hashlib.sha256(contents.encode()).hexdigest()


def _compiled_in(value: Any, names: tuple[str, ...], seen: set[object]) -> Iterator[object]:
    """Yield the code and constants that ``value`` stands for, in a function that uses ``names``."""
    inner: list[Any] = []
    if isinstance(value, tuple | list):
        yield getattr(value, "_fields", len(value))
        inner = list(value)
    elif isinstance(value, dict | set | frozenset):
        inner = sorted(value.items() if isinstance(value, dict) else value, key=repr)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names
        inner = list(value.co_consts)
    elif isinstance(value, ModuleType):
        yield value.__name__
        if _is_new((value, names), value.__name__, seen):
            inner = [vars(value).get(name) for name in names]
    elif isinstance(function := inspect.unwrap(value), FunctionType):
        yield function.__qualname__
        if _is_new(function, function.__module__, seen):
            names = _names(function.__code__)
            used = [function.__globals__.get(name) for name in names]
            inner = [function.__code__, function.__defaults__, getattr(value, "targetoptions", None), *used]
    elif isinstance(value, type):
        yield value.__qualname__, getattr(value, "_fields", None)
    else:
        # The repr of any other object may hold its address, which differs in each process.
        yield value if np.isscalar(value) else getattr(value, "__name__", type(value))
    for each in inner:
        yield from _compiled_in(each, names, seen)


def _is_new(key: object, module: str, seen: set[object]) -> bool:
    new = key not in seen and module.partition(".")[0] not in _KNOWN_TO_NUMBA
    seen.add(key)
    return new


def _names(code: CodeType) -> tuple[str, ...]:
    nested = (name for each in code.co_consts if isinstance(each, CodeType) for name in _names(each))
    return (*code.co_names, *nested)
