"""Small things that rules need and Numba lacks. Each also works, slowly, in Python."""

from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.extending import lower_builtin, type_callable

unsigned = np.uintp
"""For an index that is known not to be negative, which spares compiled code a test."""


def scratch(dtype: np.dtype[Any]) -> Any:
    """A zeroed record to work in. In compiled code it is on the stack: a rule must not return it."""
    return np.zeros(1, dtype)[0]


def record_at(numbers: np.ndarray, start: int, dtype: np.dtype[Any]) -> Any:
    """A stretch of a contiguous vector, as a record. Compiled, it costs nothing, which `view` does."""
    return numbers[start : start + dtype.itemsize // numbers.itemsize].view((np.record, dtype))[0]


def lowest_bit(bits: int) -> int:
    """The place of the lowest 1 among 64 bits; 64 if there is none."""
    bits = int(bits)
    return (bits & -bits).bit_length() - 1 if bits else 64


type_callable(scratch)(lambda context: lambda dtype: dtype.dtype)
type_callable(record_at)(lambda context: lambda numbers, start, dtype: dtype.dtype)
type_callable(lowest_bit)(lambda context: lambda bits: types.int64)


@lower_builtin(scratch, types.DType)
def _scratch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    space = cgutils.alloca_once(builder, context.get_data_type(signature.return_type))
    space.align = 64
    cgutils.memset(builder, space, context.get_constant(types.intp, signature.return_type.size), 0)
    return space


@lower_builtin(record_at, types.Array, types.Integer, types.DType)
def _record_at(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    numbers = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(
        builder.gep(numbers.data, [arguments[1]]), context.get_value_type(signature.return_type)
    )


@lower_builtin(lowest_bit, types.int64)
def _lowest_bit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.cttz(arguments[0], cgutils.false_bit)
