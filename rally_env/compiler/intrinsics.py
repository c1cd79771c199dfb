"""Small operations that rules need and Numba lacks. Each also works, slowly, in Python."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, type_callable

unsigned = np.uintp
"""Marks an index as not negative, so that compiled code need not test it."""
TWIST = "twisted_draw"


def scratch(dtype: np.dtype[Any]) -> Any:
    """A zeroed record to work in. In compiled code it is on the stack: a rule must not return it."""
    return np.zeros(1, dtype)[0]


def spare_like(numbers: np.ndarray) -> np.ndarray:
    """A vector with room for an array's numbers. Like `scratch`, it is on the stack, but it is not zeroed."""
    return np.empty(numbers.size, numbers.dtype)


def twist_of(owner: Any) -> np.uint64:
    """All bits set if a record has a field TWIST that equals its `rng`, and else 0."""
    return ~np.uint64(0) if getattr(owner, TWIST, None) == owner.rng else np.uint64(0)


def record_at(numbers: np.ndarray, start: int, dtype: np.dtype[Any]) -> Any:
    """A part of a vector, as a record that shares its memory. Unlike `view`, it is free in compiled code.

    Args:
        numbers: A contiguous vector, such as an observation.
        start: The index at which the record begins. It is checked like any other index.
        dtype: The record's type, such as a `Block`'s `dtype`.

    Returns:
        The record.
    """
    return numbers[start : start + dtype.itemsize // numbers.itemsize].view((np.record, dtype))[0]


def lowest_bit(bits: int) -> int:
    """The index of the lowest set bit of a 64-bit number, or 64 if no bit is set."""
    bits = int(bits)
    return (bits & -bits).bit_length() - 1 if bits else 64


def add_scaled(result: Any, base: Any, factor: np.float32, term: Any) -> None:
    """Set `result` to `base + factor * term`, for records whose only field is a vector of float32 `numbers`.

    Compiled, it is one operation on vectors, which Numba has no way to ask for.
    """
    result.numbers = base.numbers + factor * term.numbers


def nonzero_bits(vector: Any) -> int:
    """A bit for each of the 64 float32 `numbers` of a record, which is set if that number is not 0."""
    return int(np.packbits(vector.numbers != 0, bitorder="little").view("<i8")[0])


type_callable(scratch)(lambda context: lambda dtype: dtype.dtype)
type_callable(spare_like)(lambda context: lambda numbers: types.Array(numbers.dtype, 1, "C"))
type_callable(twist_of)(lambda context: lambda owner: types.uint64)
type_callable(record_at)(lambda context: lambda numbers, start, dtype: dtype.dtype)
type_callable(lowest_bit)(lambda context: lambda bits: types.int64)
type_callable(add_scaled)(lambda context: lambda result, base, factor, term: types.none)
type_callable(nonzero_bits)(lambda context: lambda vector: types.int64)


@lower_builtin(scratch, types.DType)
def _scratch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    space = cgutils.alloca_once(builder, context.get_data_type(signature.return_type))
    space.align = 64
    cgutils.memset(builder, space, context.get_constant(types.intp, signature.return_type.size), 0)
    return space


@lower_builtin(spare_like, types.Array)
def _spare_like(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    numbers = context.make_array(signature.args[0])(context, builder, arguments[0])
    spare, size = context.make_array(signature.return_type)(context, builder), numbers.itemsize
    data = builder.alloca(spare.data.type.pointee, numbers.nitems)
    data.align = 8
    context.populate_array(
        spare, data=data, shape=[numbers.nitems], strides=[size], itemsize=size, meminfo=None
    )
    return spare._getvalue()


@lower_builtin(twist_of, types.Record)
def _twist_of(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    (record,), word = signature.args, ir.IntType(64)
    if TWIST not in record.fields:
        return word(0)
    rng, twist = (
        context.get_getattr(record, name)(context, builder, record, arguments[0], name)
        for name in ("rng", TWIST)
    )
    return builder.sext(builder.icmp_unsigned("==", rng, twist), word)


@lower_builtin(record_at, types.Array, types.Integer, types.DType)
def _record_at(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    numbers = context.make_array(signature.args[0])(context, builder, arguments[0])
    if context.enable_boundscheck:
        start = context.cast(builder, arguments[1], signature.args[1], types.intp)
        length = signature.return_type.size // context.get_abi_sizeof(numbers.data.type.pointee)
        for index in (start, builder.add(start, start.type(length - 1))):
            cgutils.do_boundscheck(context, builder, index, numbers.nitems)
    return builder.bitcast(
        builder.gep(numbers.data, [arguments[1]]), context.get_value_type(signature.return_type)
    )


@lower_builtin(lowest_bit, types.int64)
def _lowest_bit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.cttz(arguments[0], cgutils.false_bit)


@lower_builtin(add_scaled, types.Record, types.Record, types.float32, types.Record)
def _add_scaled(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    width = signature.args[0].size // 4
    vector, lanes = ir.VectorType(ir.FloatType(), width), ir.VectorType(ir.IntType(32), width)
    result, base, term = (builder.bitcast(arguments[index], vector.as_pointer()) for index in (0, 1, 3))
    first = builder.insert_element(vector(None), arguments[2], cgutils.int32_t(0))
    factors = builder.shuffle_vector(first, first, lanes(None))
    scaled = builder.fmul(factors, builder.load(term, align=4), flags=["contract"])
    builder.store(builder.fadd(builder.load(base, align=4), scaled, flags=["contract"]), result, align=4)
    return context.get_dummy_value()


@lower_builtin(nonzero_bits, types.Record)
def _nonzero_bits(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    vector = ir.VectorType(ir.FloatType(), 64)
    numbers = builder.load(builder.bitcast(arguments[0], vector.as_pointer()), align=4)
    return builder.bitcast(builder.fcmp_unordered("!=", numbers, vector(None)), ir.IntType(64))
