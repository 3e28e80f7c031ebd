"""Explicit vectors for Numba kernels, which otherwise keep only scalars in registers.

A vector is LLVM's portable `<width x type>`: LLVM splits it over whatever registers the processor
has. `+ - * /`, `abs` and `vector[lane]` work, and a scalar on the right is repeated in every lane.
Nothing here checks bounds: kernels pad their arrays to whole vectors.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

CACHE_LINE = 64  # bytes
Lanes = Any  # annotates a vector inside a kernel
_INT32 = ir.IntType(32)
_intrinsic: Any = intrinsic(prefer_literal=True)


def aligned_empty(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An unfilled array that starts on a cache line, so that no vector read straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % CACHE_LINE)


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line."""
    zeros = aligned_empty(shape, dtype)
    zeros.fill(0)
    return zeros


def padded(count: int, width: int) -> int:
    """The smallest multiple of `width` that holds `count`."""
    return -(-count // width) * width


class _Vector(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"vector({dtype}, {width})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.width))


@_intrinsic
def full(typing: Any, value: Any, width: Any) -> Any:
    """`width` lanes that all hold `value`."""
    vector = _Vector(types.unliteral(value), width.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _spread(context, builder, values[0], value, vector)

    return vector(value, width), emit


@_intrinsic
def load(typing: Any, array: Any, index: Any, width: Any) -> Any:
    """The `width` neighbours in memory that start at `array[index]`."""
    vector = _Vector(array.dtype, width.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _pointer(context, builder, signature, values, vector)
        return builder.load(pointer, align=array.dtype.bitwidth // 8)

    return vector(array, index, width), emit


@_intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector from `array[index]` onwards."""
    if vector.dtype != array.dtype:
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = _pointer(context, builder, signature, values, vector)
        lanes = values[2]
        # Without a fence, LLVM turns "keep or replace" into a masked store, which AMD's AVX2 is
        # several times slower at.
        if isinstance(vector.dtype, types.Float):
            lanes = _call(builder, "arithmetic.fence", vector, lanes)
        builder.store(lanes, pointer, align=array.dtype.bitwidth // 8)

    return types.none(array, index, vector), emit


@_intrinsic
def gather(typing: Any, array: Any, row: Any, columns: Any) -> Any:
    """`array[row, columns]` in float64, for a vector of columns."""
    vector = _Vector(types.float64, columns.width)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0])
        row_index = [context.cast(builder, values[1], row, types.intp), cgutils.intp_t(0)]
        start = cgutils.get_item_pointer(context, builder, array, data, row_index)
        lanes = ir.VectorType(start.type.pointee, columns.width)(None)
        for lane in map(_INT32, range(columns.width)):
            item = builder.load(builder.gep(start, [builder.extract_element(values[2], lane)]))
            lanes = builder.insert_element(lanes, item, lane)
        wide = context.get_value_type(vector)
        return lanes if lanes.type == wide else builder.fpext(lanes, wide)

    return vector(array, row, columns), emit


@_intrinsic
def where_greater(typing: Any, left: Any, right: Any, chosen: Any, other: Any) -> Any:
    """Lane by lane, `chosen if left > right else other`. All but `left` may be scalars."""
    result = other if isinstance(other, _Vector) else left

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b, yes, no = (
            _spread(context, builder, *operand)
            for operand in zip(values, signature.args, (left, left, result, result), strict=True)
        )
        return builder.select(builder.fcmp_ordered(">", a, b), yes, no)

    return result(left, right, chosen, other), emit


@_intrinsic
def halves(typing: Any, vector: Any) -> Any:
    """The first and the second half of the lanes."""
    pair = types.UniTuple(_Vector(vector.dtype, vector.width // 2), 2)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.make_tuple(builder, pair, _halves(builder, values[0]))

    return pair(vector), emit


@_intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _reduce(builder, values[0], builder.fadd)

    return vector.dtype(vector), emit


@_intrinsic
def largest(typing: Any, vector: Any) -> Any:
    """The largest lane's value and its place. No lane may be NaN."""
    pair = types.Tuple([vector.dtype, types.intp])

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = _reduce(
            builder, values[0], lambda a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b)
        )
        everywhere = _spread(context, builder, value, vector.dtype, vector)
        ties = builder.fcmp_ordered("==", values[0], everywhere)
        lane = builder.cttz(builder.bitcast(ties, ir.IntType(vector.width)), cgutils.false_bit)
        return context.make_tuple(builder, pair, [value, builder.zext(lane, cgutils.intp_t)])

    return pair(vector), emit


def _pointer(context: Any, builder: Any, signature: Any, values: Any, vector: _Vector) -> Any:
    array, index = signature.args[:2]
    parts = [(values[1], index)]
    if isinstance(index, types.UniTuple | types.Tuple):
        parts = [(builder.extract_value(values[1], i), kind) for i, kind in enumerate(index.types)]
    indices = [context.cast(builder, value, kind, types.intp) for value, kind in parts]
    data = context.make_array(array)(context, builder, values[0])
    pointer = cgutils.get_item_pointer(context, builder, array, data, indices)
    return builder.bitcast(pointer, context.get_value_type(vector).as_pointer())


def _spread(context: Any, builder: Any, value: Any, kind: Any, vector: _Vector) -> Any:
    """A scalar repeated in the lanes of `vector`; a vector as it is."""
    if kind == vector:
        return value
    empty = context.get_value_type(vector)(None)
    scalar = context.cast(builder, value, kind, vector.dtype)
    first = builder.insert_element(empty, scalar, _INT32(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INT32, vector.width)(None))


def _call(builder: Any, function: str, vector: _Vector, lanes: Any) -> Any:
    """One of LLVM's own functions from a vector of floats to another."""
    name = f"llvm.{function}.v{vector.width}f{vector.dtype.bitwidth}"
    kind = ir.FunctionType(lanes.type, [lanes.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [lanes])


def _halves(builder: Any, value: Any) -> list[Any]:
    half = value.type.count // 2
    lanes = ir.VectorType(_INT32, half)
    return [builder.shuffle_vector(value, value, lanes([*range(i, i + half)])) for i in (0, half)]


def _reduce(builder: Any, value: Any, join: Callable[[Any, Any], Any]) -> Any:
    while value.type.count > 1:
        value = join(*_halves(builder, value))
    return builder.extract_element(value, _INT32(0))


def _define_arithmetic(instruction: str, *operators: Any) -> None:
    def result(left: Any, right: Any) -> Any:
        return left if isinstance(left, _Vector) else None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        right = _spread(context, builder, values[1], signature.args[1], signature.args[0])
        return getattr(builder, instruction)(values[0], right, flags=["contract"])

    for function in operators:
        type_callable(function)(lambda context: result)
        lower_builtin(function, _Vector, types.Any)(emit)


_define_arithmetic("fadd", operator.add, operator.iadd)
_define_arithmetic("fsub", operator.sub, operator.isub)
_define_arithmetic("fmul", operator.mul, operator.imul)
_define_arithmetic("fdiv", operator.truediv)


@type_callable(abs)
def _type_abs(context: Any) -> Any:
    return lambda vector: vector if isinstance(vector, _Vector) else None


@lower_builtin(abs, _Vector)
def _emit_abs(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _call(builder, "fabs", signature.args[0], values[0])


@type_callable(operator.getitem)
def _type_lane(context: Any) -> Any:
    return lambda vector, lane: vector.dtype if isinstance(vector, _Vector) else None


@lower_builtin(operator.getitem, _Vector, types.Integer)
def _emit_lane(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.extract_element(*values)
