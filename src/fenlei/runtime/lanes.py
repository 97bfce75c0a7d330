"""Sixteen float32 values that kernels keep in vector registers: 16 classes, or 16 dimensions.

Numba would keep such a running sum in memory, and wait for a store and a load at every feature.
Each operation is plain IEEE arithmetic, lane by lane, so results do not depend on the processor.
Beside each is the same in NumPy, for a kernel that is interpreted.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
_INT = ir.IntType(32)
_VECTOR, _INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_INT, LANES)
_NUMBERED, _EACH = _INTEGERS([*range(LANES)]), np.arange(LANES)
_CACHE_LINE = 64

Operation = Callable[..., Any]


def padded(length: int) -> int:
    """Rounded up to whole sets of lanes."""
    return -(-length // LANES) * LANES


def aligned(rows: int, dtype: type = np.float32) -> np.ndarray:
    """Zeroed rows of lanes, each on one cache line."""
    memory: np.ndarray = np.zeros((rows + 1) * LANES, dtype)
    skip = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    return memory[skip : skip + rows * LANES].reshape(rows, LANES)


def as_lanes(values: np.ndarray) -> np.ndarray:
    """The array in the form that lanes are loaded from."""
    return np.ascontiguousarray(values, np.float32)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes_type: Any) -> None:
        super().__init__(manager, lanes_type, _VECTOR)


def _operation(in_numpy: Operation) -> Callable[[Operation], Operation]:
    def define(typer: Operation) -> Operation:
        made: Any = intrinsic(typer)
        made.py_func = in_numpy
        return made

    return define


def _flat(array: np.ndarray, start: int, count: int = LANES) -> np.ndarray:
    return array.reshape(-1)[int(start) : int(start) + min(int(count), LANES)]


def _pointer(
    context: Any, builder: Any, kind: Any, array: Any, start: Any, lanes: int = LANES
) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    vector = ir.VectorType(context.get_data_type(kind.dtype), lanes)
    return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())


def _spread(builder: Any, value: Any, lanes: int = LANES) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, lanes)(ir.Undefined), value, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, lanes)(None))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [each.type for each in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _load_some(builder: Any, pointer: Any, count: Any, spare: Any) -> Any:
    inside = builder.icmp_signed("<", _NUMBERED, _spread(builder, builder.trunc(count, _INT)))
    name = f"llvm.masked.load.v16{spare.type.element.intrinsic_name}.p0"
    return _call(builder, name, spare.type, pointer, _INT(1), inside, spare)


def _holds(array: Any, *dtypes: Any) -> bool:
    return array.layout == "C" and array.dtype in dtypes


@_operation(lambda value: np.full(LANES, value, np.float32))
def fill(typing: Any, value: Any) -> Any:
    """That value in every lane."""
    return _lanes(types.float32), lambda _, builder, __, arguments: _spread(builder, *arguments)


@_operation(lambda array, start: _flat(array, start).astype(np.float32))
def load(typing: Any, array: Any, start: Any) -> Any:
    """16 values of a float32 or int8 array, counting as if it were flat."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = builder.load(_pointer(context, builder, array, *arguments), align=1)
        return builder.sitofp(values, _VECTOR) if array.dtype == types.int8 else values

    is_loadable = _holds(array, types.int8, types.float32)
    return (_lanes(array, types.int64), generate) if is_loadable else None


@_operation(lambda array, start, spare: np.append(array[start:], spare)[:LANES])
def load_rest(typing: Any, array: Any, start: Any, spare: Any) -> Any:
    """`load` from a float32 vector. Lanes past its end, where nothing is read, get `spare`'s."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        size = context.make_array(array)(context, builder, arguments[0]).nitems
        pointer = _pointer(context, builder, array, *arguments[:2])
        return _load_some(builder, pointer, builder.sub(size, arguments[1]), arguments[2])

    return (_lanes(array, types.int64, _lanes), generate) if _holds(array, types.float32) else None


@_operation(lambda array, start, values: np.copyto(_flat(array, start), values))
def store(typing: Any, array: Any, start: Any, values: Any) -> Any:
    """The reverse of `load`, for float32."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _pointer(context, builder, array, *arguments[:2]), align=1)
        return context.get_dummy_value()

    is_storable = _holds(array, types.float32)
    return (types.none(array, types.int64, _lanes), generate) if is_storable else None


@_operation(lambda out, at, array, start: np.copyto(_flat(out, at), _flat(array, start)))
def copy_lanes(typing: Any, out: Any, at: Any, array: Any, start: Any) -> Any:
    """Copy 16 values between two uint32 arrays."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = builder.load(_pointer(context, builder, array, *arguments[2:]), align=1)
        builder.store(values, _pointer(context, builder, out, *arguments[:2]), align=1)
        return context.get_dummy_value()

    are_alike = _holds(out, types.uint32) and _holds(array, types.uint32)
    return (types.none(out, types.int64, array, types.int64), generate) if are_alike else None


@_operation(lambda array, at, run: (_flat(array, at) == np.append(run, [0] * LANES)[:LANES]).all())
def lanes_are(typing: Any, array: Any, at: Any, run: Any) -> Any:
    """Whether 16 values of a uint32 array are those that `run` starts with, and then zeros."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        size = context.make_array(run)(context, builder, arguments[2]).nitems
        pointer = _pointer(context, builder, run, arguments[2], _INT(0))
        wanted = _load_some(builder, pointer, size, _INTEGERS(None))
        held = builder.load(_pointer(context, builder, array, *arguments[:2]), align=1)
        bits = builder.bitcast(builder.icmp_unsigned("!=", held, wanted), ir.IntType(LANES))
        return builder.icmp_unsigned("==", bits, bits.type(0))

    are_alike = _holds(array, types.uint32) and _holds(run, types.uint32)
    return (types.boolean(array, types.int64, run), generate) if are_alike else None


@_operation(lambda array, at: array.reshape(-1)[at])
def item(typing: Any, array: Any, at: Any) -> Any:
    """One value, counting as if the array were flat."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        return builder.load(builder.gep(data, arguments[1:]))

    return (array.dtype(array, types.int64), generate) if array.layout == "C" else None


@_operation(lambda array, start: None)
def prefetch(typing: Any, array: Any, start: Any) -> Any:
    """Begin to bring those lanes into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(_pointer(context, builder, array, *arguments), cgutils.voidptr_t)
        hints = map(_INT, (0, 3, 1))  # To read, to keep, as data.
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *hints)
        return context.get_dummy_value()

    return types.none(array, types.int64), generate


def _first_true(builder: Any, truths: Any) -> Any:
    """Its lane, or the number of lanes."""
    count, word = truths.type.count, ir.IntType(64)
    bits = builder.zext(builder.bitcast(truths, ir.IntType(count)), word)
    return builder.cttz(builder.or_(bits, word(1 << count)), cgutils.true_bit)


@_operation(lambda bits: (int(bits) & -int(bits)).bit_length() - 1)
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set, of which there must be one."""
    return types.int64(types.uint64), lambda _, builder, __, own: builder.cttz(
        *own, cgutils.true_bit
    )


@_operation(lambda array, start, key: [*_flat(array, start, 8).tolist(), key].index(key))
def place_among_eight(typing: Any, array: Any, start: Any, key: Any) -> Any:
    """The first place of `key` among eight values of a uint32 array, or 8. It has no branch."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _pointer(context, builder, array, arguments[0], arguments[1], 8)
        same = builder.icmp_unsigned(
            "==", builder.load(pointer, align=1), _spread(builder, arguments[2], 8)
        )
        return _first_true(builder, same)

    is_searchable = _holds(array, types.uint32)
    return (types.int64(array, types.int64, types.uint32), generate) if is_searchable else None


@_operation(lambda values, wanted: int(np.append(values == wanted, True).argmax()))
def lane_of(typing: Any, values: Any, wanted: Any) -> Any:
    """The first lane that has this value, or 16."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        same = builder.fcmp_ordered("==", arguments[0], _spread(builder, arguments[1]))
        return _first_true(builder, same)

    return types.int64(_lanes, types.float32), generate


@_operation(lambda values, count, lane: values * ((count > _EACH) & (lane != _EACH)))
def all_but(typing: Any, values: Any, count: Any, lane: Any) -> Any:
    """The first `count` values but for that lane's, and zeros for the rest."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        count, lane = (_spread(builder, builder.trunc(each, _INT)) for each in arguments[1:])
        inside = builder.icmp_signed("<", _NUMBERED, count)
        kept = builder.and_(inside, builder.icmp_signed("!=", _NUMBERED, lane))
        return builder.select(kept, arguments[0], _VECTOR(None))

    return _lanes(_lanes, types.int64, types.int64), generate


@_operation(lambda powers: np.ldexp(np.float32(1), powers.astype(np.int32)))
def two_to(typing: Any, powers: Any) -> Any:
    """2 to each power, which is a whole number from -126 to 127."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        biased = builder.add(builder.fptosi(arguments[0], _INTEGERS), _INTEGERS([127] * LANES))
        return builder.bitcast(builder.shl(biased, _INTEGERS([23] * LANES)), _VECTOR)

    return _lanes(_lanes), generate


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _lane_by_lane(in_numpy: Operation, instruction: Operation) -> Operation:
    @_operation(in_numpy)
    def apply(typing: Any, left: Any, right: Any) -> Any:
        return _lanes(_lanes, _lanes), lambda _, builder, __, both: instruction(builder, *both)

    return apply


def _across_lanes(operation: Operation, instruction: Operation) -> Operation:
    """It joins the two halves, until one lane is left."""

    def in_numpy(values: np.ndarray) -> np.float32:
        while len(values) > 1:
            values = operation(*values.reshape(2, -1))
        return values[0]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        for half in (8, 4, 2, 1):
            partners = _INTEGERS([lane ^ half for lane in range(LANES)])
            vector = instruction(builder, vector, builder.shuffle_vector(vector, vector, partners))
        return builder.extract_element(vector, _INT(0))

    return _operation(in_numpy)(lambda typing, values: (types.float32(_lanes), generate))


def _define(operation: Operation, instruction: Operation) -> None:
    call = _lane_by_lane(operation, instruction)
    overload(operation)(
        lambda left, right: (lambda left, right: call(left, right)) if left == _lanes else None
    )


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)

larger = _lane_by_lane(np.fmax, _larger)
"""`larger(left, right)`, lane by lane. Where `left` is not a number, `right`."""
largest = _across_lanes(np.fmax, _larger)
add_up = _across_lanes(np.add, ir.IRBuilder.fadd)
