"""The matrix product behind the network's convolutions, their gradients and its optimiser.

BLAS would need every patch copied out first, and its sums depend on its number of threads. Here the left
matrix is read in place through tables of offsets (Dukhan 2019), and each sum has one fixed order.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen
from numba.extending import intrinsic

from morphotex.jit import kernel

#: The right matrix has a multiple of this many columns.
COLUMN_STEP = 32

# A tile of the result stays in twelve vector registers.
_ROWS = 6
_LANES = 32 if "+avx512f" in codegen.get_host_cpu_features() else 16
# So many rows of the right matrix, and of the left, are worked on together while they are in the cache.
_DEPTH, _BAND = 144, 48 * _ROWS


@intrinsic
def _add_tile(context: Any, *given: Any) -> Any:
    """Add the terms ``start:stop`` to one tile. Numba's own loops would not keep it in registers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        *arrays, row, column, start, stop = cgutils.unpack_tuple(builder, arguments[0])
        values, rows, terms, right, out = (
            context.make_array(kind)(context, builder, array)
            for kind, array in zip(signature.args[0], arrays, strict=False)
        )
        vector, width = ir.VectorType(ir.FloatType(), _LANES), builder.extract_value(out.shape, 1)

        def lanes(matrix: Any, index: Any) -> Any:
            first = builder.gep(matrix.data, [builder.add(builder.mul(index, width), column)])
            return builder.bitcast(first, vector.as_pointer())

        # A tile that passes the last row repeats it.
        last = builder.sub(rows.nitems, row.type(1))
        wanted = [builder.add(row, row.type(step)) for step in range(_ROWS)]
        indices = [builder.select(builder.icmp_signed("<", each, last), each, last) for each in wanted]
        lines = [builder.gep(values.data, [builder.load(builder.gep(rows.data, [each]))]) for each in indices]
        sums = [
            cgutils.alloca_once_value(builder, builder.load(lanes(out, each), align=4)) for each in indices
        ]
        lane_0, all_lane_0 = ir.IntType(32)(0), ir.VectorType(ir.IntType(32), _LANES)(None)
        with cgutils.for_range(builder, stop, start) as loop:
            offset = builder.load(builder.gep(terms.data, [loop.index]))
            factors = builder.load(lanes(right, loop.index), align=4)
            for line, total in zip(lines, sums, strict=True):
                value = builder.insert_element(
                    vector(None), builder.load(builder.gep(line, [offset])), lane_0
                )
                term = builder.fmul(
                    builder.shuffle_vector(value, value, all_lane_0), factors, flags=["contract"]
                )
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        for index, total in zip(indices, sums, strict=True):
            builder.store(builder.load(total), lanes(out, index), align=4)

    return types.void(types.StarArgTuple.from_types(given)), generate


@kernel
def add_product(
    values: np.ndarray, rows: np.ndarray, terms: np.ndarray, right: np.ndarray, out: np.ndarray
) -> None:
    """Add ``values[rows[:, None] + terms] @ right`` to ``out``. All are contiguous, and ``float32``."""
    if out.shape[1] % COLUMN_STEP or out.shape != (len(rows), right.shape[1]) or len(terms) != len(right):
        raise ValueError("The matrices do not fit together.")
    for first in range(0, len(rows), _BAND):
        for start in range(0, len(terms), _DEPTH):
            stop = min(start + _DEPTH, len(terms))
            for column in range(0, out.shape[1], _LANES):
                for row in range(first, min(first + _BAND, len(rows)), _ROWS):
                    _add_tile(values, rows, terms, right, out, row, column, start, stop)


@kernel
def aligned_zeros(rows: int, columns: int) -> np.ndarray:
    """Return ``float32`` zeros that start on a cache line, where vectors load fastest."""
    spare = np.zeros(rows * columns + 16, np.float32)
    first = 16 - np.int64(spare.ctypes.data) % 64 // 4
    return spare[first : first + rows * columns].reshape(rows, columns)


@kernel
def product(left: np.ndarray, right: np.ndarray, transpose: bool) -> np.ndarray:
    """Return ``left @ right``, or ``left.T @ right``."""
    rows, terms = np.arange(len(left)) * left.shape[1], np.arange(left.shape[1])
    if transpose:
        rows, terms = terms, rows
    out = aligned_zeros(len(rows), right.shape[1])
    add_product(left.ravel(), rows, terms, right, out)
    return out
