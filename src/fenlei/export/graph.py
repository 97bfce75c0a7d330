"""Writing an ONNX graph as arithmetic on arrays.

ONNX Runtime spends about a microsecond on any node, however small its arrays. So speed is a
count of nodes: equal ones are written once, and rare work goes into a branch.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, helper, numpy_helper

OPSETS = {"": 20, "ai.onnx.ml": 2, "com.microsoft": 1}

_END = 2**62
_LARGEST_COMPARED = 1000  # Bytes. A larger constant is told from others by its identity.
_LISTS = {"O": "string", "i": "int64", "f": "float"}


def _operator(op: str, dtype: Any = None, swapped: bool = False) -> Callable[..., "Value"]:
    def apply(self: "Value", other: Any) -> "Value":
        pair = self, self.like(other)
        return self.graph.op(op, *(pair[::-1] if swapped else pair), dtype=dtype)

    return apply


@dataclass(frozen=True, eq=False)
class Value:
    """An array in the graph. Most have one axis, and a single number is an array of one."""

    graph: "Graph"
    name: str
    dtype: np.dtype

    __add__, __sub__, __mul__, __truediv__ = map(_operator, ("Add", "Sub", "Mul", "Div"))
    __radd__, __rsub__, __rmul__ = (_operator(op, swapped=True) for op in ("Add", "Sub", "Mul"))
    __lt__, __gt__, equals = (_operator(op, bool) for op in ("Less", "Greater", "Equal"))
    __le__, __ge__ = (_operator(op, bool) for op in ("LessOrEqual", "GreaterOrEqual"))
    __xor__, __mod__, __matmul__ = map(_operator, ("BitwiseXor", "Mod", "MatMul"))
    __or__, at_least, at_most = map(_operator, ("Or", "Max", "Min"))

    def __and__(self, other: Any) -> "Value":
        return self.op("And" if self.dtype == bool else "BitwiseAnd", self.like(other))

    def __invert__(self) -> "Value":
        return self.op("Not")

    def __rshift__(self, bits: Any) -> "Value":
        return self.op("BitShift", self.like(bits), direction="RIGHT")

    def __getitem__(self, index: Any) -> "Value":
        """As in NumPy, along the first axis: by a slice, a mask or places."""
        if isinstance(index, slice):
            start, stop = index.start or 0, _END if index.stop is None else index.stop
            ends = (each if isinstance(each, Value) else [each] for each in (start, stop))
            return self.op("Slice", *ends)
        is_mask = isinstance(index, Value) and index.dtype == bool
        return self.op("Compress" if is_mask else "Gather", index)

    def op(self, op: str, *others: Any, **attributes: Any) -> "Value":
        return self.graph.op(op, self, *others, **attributes)

    def like(self, other: Any) -> "Value":
        return other if isinstance(other, Value) else self.graph.constant(other, self.dtype)

    def astype(self, dtype: Any) -> "Value":
        if self.dtype == dtype:
            return self
        return self.op("Cast", dtype=dtype, to=_element(np.dtype(dtype)))

    def reshape(self, *shape: int) -> "Value":
        return self.op("Reshape", shape)

    def where(self, chosen: Any, otherwise: Any) -> "Value":
        """The one where this is true, and the other elsewhere. One of them may be a constant."""
        typed = chosen if isinstance(chosen, Value) else otherwise
        return self.op("Where", typed.like(chosen), typed.like(otherwise), dtype=typed.dtype)

    def looked_up(self, keys: Any, values: Any, default: Any = 0) -> "Value":
        """The value of each element among the keys. It is an int64, or a float32 if they are."""
        if not len(keys):
            keys, values = [0], np.full(1, default)
        kind = np.asarray(values).dtype.kind
        own, other = _LISTS[self.dtype.kind], _LISTS[kind]
        table = {f"keys_{own}s": keys, f"values_{other}s": values, f"default_{other}": default}
        dtype = np.float32 if kind == "f" else np.int64
        return self.op("ai.onnx.ml.LabelEncoder", dtype=dtype, **table)

    def mapped(self, table: Mapping[Any, int], default: int = 0) -> "Value":
        return self.looked_up(tuple(table), tuple(table.values()), default)

    def among(self, members: Iterable[int]) -> "Value":
        """1 for each element that is one of these, and 0 for any other."""
        return self.mapped(dict.fromkeys(sorted(members), 1))

    def scattered(self, places: "Value", values: "Value") -> "Value":
        """A copy with these values at those places."""
        return self.op("ScatterElements", places, values)

    def size(self) -> "Value":
        return self.op("Shape", dtype=np.int64)

    def places(self) -> "Value":
        return self.graph.op("Range", 0, self.op("Size", dtype=np.int64), 1)

    def nonzero(self) -> "Value":
        return self.op("NonZero", dtype=np.int64).reshape(-1)

    def sum(self) -> "Value":
        return self.op("ReduceSum")

    def max(self) -> "Value":
        return self.op("ReduceMax")

    def argmax(self) -> "Value":
        return self.op("ArgMax", dtype=np.int64)

    def running_count(self) -> "Value":
        return self.astype(np.int64).op("CumSum", 0)

    def latest(self) -> "Value":
        """For each place, the last one up to it that is true, or -1."""
        return joined([-1], self.nonzero())[self.running_count()]


def joined(*parts: Any) -> Value:
    """End to end, along the first axis."""
    typed = next(each for each in parts if isinstance(each, Value))
    return typed.graph.op("Concat", *map(typed.like, parts), axis=0) if parts[1:] else typed


class Graph:
    def __init__(self) -> None:
        self._numbers = count()
        self._nodes: list[NodeProto] = []
        self._written: dict[bytes, list[Value]] = {}
        self._constants: dict[Any, tuple[Value, np.ndarray]] = {}
        self._inputs: list[Any] = []

    def input(self, name: str, dtype: Any, shape: Sequence[int]) -> Value:
        value = Value(self, name, np.dtype(dtype))
        self._inputs.append(_declared(value, shape))
        return value

    def constant(self, given: Any, dtype: Any = None) -> Value:
        array = np.asarray(given, dtype)
        is_small = array.nbytes <= _LARGEST_COMPARED and array.dtype != object
        key = (array.dtype, array.shape, array.tobytes()) if is_small else id(array)
        if key not in self._constants:
            self._constants[key] = self._value(array.dtype), array
        return self._constants[key][0]

    def name_of(self, array: np.ndarray) -> str | None:
        """The constant that is this very array, if it is a large one."""
        held = self._constants.get(id(array))
        return held and held[0].name

    def op(self, op: str, *inputs: Any, dtype: Any = None, **attributes: Any) -> Value:
        """Its result has the first input's type, unless told."""
        return self.ops(op, inputs, [dtype], **attributes)[0]

    def ops(
        self, op: str, inputs: Sequence[Any], dtypes: Sequence[Any], **attributes: Any
    ) -> list[Value]:
        """A node with a result for each of the types."""
        values = [each if isinstance(each, Value) else self.constant(each) for each in inputs]
        names, (domain, _, kind) = [each.name for each in values], op.rpartition(".")
        node = helper.make_node(kind, names, [], domain=domain)
        for name, given in attributes.items():
            node.attribute.append(_attribute(name, given))
        key = node.SerializeToString()
        if key not in self._written:
            self._written[key] = [self._value(each or values[0].dtype) for each in dtypes]
            node.output.extend(each.name for each in self._written[key])
            self._nodes.append(node)
        return self._written[key]

    def branch(
        self,
        condition: Value,
        then: Callable[[], Sequence[Value]],
        otherwise: Callable[[], Sequence[Value]],
    ) -> list[Value]:
        """The results of one of the two. The other's nodes are not run."""
        (first, dtypes), (second, _) = self._inner(then, []), self._inner(otherwise, [])
        return self.ops("If", [condition], dtypes, then_branch=first, else_branch=second)

    def changed_if(self, condition: Value, value: Value, change: Callable[[Value], Value]) -> Value:
        return self.branch(condition, lambda: [change(value)], lambda: [value])[0]

    def repeat(
        self,
        condition: Value,
        step: Callable[..., Sequence[Value]],
        *state: Value,
        most: int = _END,
    ) -> list[Value]:
        """While the condition holds, `step` of the state gives the next condition and state."""
        given = [self._value(each) for each in (np.int64, bool, *(own.dtype for own in state))]
        body, dtypes = self._inner(lambda: step(*given[2:]), given)
        body.input[0].CopyFrom(_declared(given[0], []))
        body.input[1].CopyFrom(_declared(given[1], [1]))
        return self.ops("Loop", [most, condition, *state], dtypes[1:], body=body)

    def finished(self, outputs: Mapping[str, tuple[Value, Sequence[Any]]]) -> GraphProto:
        """`outputs` are by name, each with its shape."""
        results = [
            _declared(self._copy(value, name), shape) for name, (value, shape) in outputs.items()
        ]
        return self._made(self._inputs, results)

    def _inner(
        self, write: Callable[[], Sequence[Value]], inputs: Sequence[Value]
    ) -> tuple[GraphProto, list[np.dtype]]:
        """It has constants of its own, since passing each one in would cost every run."""
        outer = self._nodes, self._written, self._constants
        self._nodes, self._written, self._constants = [], {}, {}
        results = list(write())
        own = {name for node in self._nodes for name in node.output}
        for at, each in enumerate(results):  # Each must be a result of its own, from a node here.
            results[at] = (
                each if each.name in own else self._copy(each, self._value(each.dtype).name)
            )
            own.discard(each.name)
        ends = ([_declared(each, None) for each in side] for side in (inputs, results))
        made = self._made(*ends)
        self._nodes, self._written, self._constants = outer
        return made, [each.dtype for each in results]

    def _copy(self, value: Value, name: str) -> Value:
        self._nodes.append(helper.make_node("Identity", [value.name], [name]))
        return Value(self, name, value.dtype)

    def _made(self, inputs: list[Any], outputs: list[Any]) -> GraphProto:
        constants = [numpy_helper.from_array(a, v.name) for v, a in self._constants.values()]
        return helper.make_graph(self._nodes, "fenlei", inputs, outputs, constants)

    def _value(self, dtype: Any) -> Value:
        """No column's header starts with a tab, so no output is named alike."""
        return Value(self, f"\t{next(self._numbers)}", np.dtype(dtype))


def _attribute(name: str, given: Any) -> Any:
    if not isinstance(given, np.ndarray):
        return helper.make_attribute(name, given)
    # The helper would check the type of each of a million numbers.
    made = helper.make_attribute(name, given[:1].tolist())
    (made.floats if given.dtype.kind == "f" else made.ints).extend(given[1:].tolist())
    return made


def _declared(value: Value, shape: Sequence[Any] | None) -> Any:
    return helper.make_tensor_value_info(value.name, _element(value.dtype), shape)


def _element(dtype: np.dtype) -> int:
    return helper.np_dtype_to_tensor_dtype(dtype)
