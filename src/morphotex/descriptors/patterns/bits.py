"""Bit operations on codes, for use inside kernels. The casts keep vector instructions 32 bits wide."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from morphotex.jit import kernel


@intrinsic
def _population(context: Any, code: Any) -> Any:
    return types.uint32(types.uint32), lambda context, builder, signature, args: builder.ctpop(args[0])


@kernel
def ones(code: Any) -> Any:
    """Count the set bits."""
    return _population(np.uint32(code))


@kernel
def all_ones(points: int) -> Any:
    """Return the code with every bit set."""
    return np.uint32((1 << points) - 1)


@kernel
def turned(code: Any, steps: int, points: int) -> Any:
    """Rotate a code by 0 < ``steps`` < ``points``, so that bit p + ``steps`` becomes bit p."""
    wrapped = np.uint32(code << np.uint32((points - steps) & 31))
    return np.uint32((np.uint32(code >> np.uint32(steps & 31)) | wrapped) & all_ones(points))
