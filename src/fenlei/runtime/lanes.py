"""Sixteen float32 values that kernels keep in vector registers: 16 classes, or 16 dimensions.

Numba would keep such a running sum in memory, and wait for a store and a load at every feature.
Each operation is plain IEEE arithmetic, lane by lane, so results do not depend on the processor.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def padded(length: int) -> int:
    """Rounded up to whole sets of lanes."""
    return -(-length // LANES) * LANES


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes_type: Any) -> None:
        super().__init__(manager, lanes_type, _VECTOR)


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, start: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    vector = ir.VectorType(context.get_data_type(array_type.dtype), LANES)
    return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())


@intrinsic
def _fill(typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _lanes(types.float32), generate


@intrinsic
def _load(typing: Any, array: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = builder.load(_pointer(context, builder, array, *arguments), align=1)
        return builder.sitofp(values, _VECTOR) if array.dtype == types.int8 else values

    if array.layout == "C" and array.dtype in (types.int8, types.float32):
        return _lanes(array, types.int64), generate
    return None


@intrinsic
def _store(typing: Any, array: Any, start: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _pointer(context, builder, array, *arguments[:2]), align=1)
        return context.get_dummy_value()

    if array.layout == "C" and array.dtype == types.float32:
        return types.none(array, types.int64, _lanes), generate
    return None


@intrinsic
def _prefetch(typing: Any, array: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(_pointer(context, builder, array, *arguments), cgutils.voidptr_t)
        hints = [cgutils.int32_t(hint) for hint in (0, 3, 1)]  # To read, to keep, as data.
        kind = ir.FunctionType(ir.VoidType(), [address.type, *(hint.type for hint in hints)])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, *hints])
        return context.get_dummy_value()

    return types.none(array, types.int64), generate


@intrinsic
def _add_up(typing: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, half = arguments[0], LANES // 2
        while half:
            partners = ir.VectorType(ir.IntType(32), LANES)([lane ^ half for lane in range(LANES)])
            vector = builder.fadd(vector, builder.shuffle_vector(vector, vector, partners))
            half //= 2
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float32(_lanes), generate


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments)

        return _lanes(_lanes, _lanes), generate

    call: Callable[..., Any] = apply
    overload(operation)(
        lambda left, right: (lambda left, right: call(left, right)) if left == _lanes else None
    )


_define(operator.add, "fadd")
_define(operator.mul, "fmul")

fill: Callable[..., Any] = _fill
"""`fill(value)`: that value in every lane."""
load: Callable[..., Any] = _load
"""`load(array, start)`: 16 values of a float32 or int8 array, counting as if it were flat."""
store: Callable[..., Any] = _store
"""`store(array, start, lanes)`: the reverse, for float32."""
prefetch: Callable[..., Any] = _prefetch
"""`prefetch(array, start)`: begin to bring those lanes into the cache."""
add_up: Callable[..., Any] = _add_up
"""`add_up(lanes)`: their sum."""
