"""The one way in which Numba kernels are compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile ``function`` as a serial, cached kernel that releases the GIL, so that threads scale."""
    if function is None:
        return partial(kernel, **options)
    options = {"nogil": True, "error_model": "numpy"} | options
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Neither the package folder nor the user's cache folder can be written.
        return numba.njit(**options)(function)
