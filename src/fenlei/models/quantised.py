"""A fine-tuned encoder with one-byte weights, which ONNX Runtime runs without PyTorch.

The file holds a list of arithmetic steps and their constants, and no ONNX bytes. The graph is built
from those, so it cannot name another file, a library, a loop or a custom operator.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from fenlei.features.subwords import Tokens
from fenlei.features.windows import Frame, Windows
from fenlei.messages import Message, cascade_messages
from fenlei.models.base import Description, Model
from fenlei.runtime import checks
from fenlei.runtime.hub import first_line
from fenlei.runtime.imports import late, onnx_runtime
from fenlei.runtime.progress import task
from fenlei.runtime.threads import parallel_map, thread_count
from fenlei.text.texts import Texts

OPSET, INPUT, OUTPUT = 20, "tokens", "scores"
_IR_VERSION = 9
_OPERATORS = frozenset(
    """Abs Add And ArgMax Cast Ceil Clip Concat ConstantOfShape Cos CumSum Div DynamicQuantizeLinear
    Einsum Elu Equal Erf Exp Expand Flatten Floor Gather GatherElements GatherND Gelu Gemm Greater
    GreaterOrEqual Identity IsNaN LayerNormalization LeakyRelu Less LessOrEqual Log MatMul
    MatMulInteger Max Min Mod Mul Neg Not Or Pad Pow Range Reciprocal ReduceL2 ReduceMax ReduceMean
    ReduceSum Relu Reshape Shape Sigmoid Sign Sin Slice Softmax Split Sqrt Squeeze Sub Tanh Tile
    Transpose Unsqueeze Where Conv""".split()  # noqa: SIM905
)
_LONGEST_WINDOW = 16_384
_MOST_WINDOWS = 4
_TEXTS_A_THREAD = 16

Node = tuple[str, list[str], list[str], dict[str, Any]]
"""An operator with its inputs, its outputs and its attributes."""


@dataclass(frozen=True, eq=False)
class Graph:
    """From the tokens of one window to a score for each class."""

    nodes: list[Node]
    constants: dict[str, np.ndarray]

    def run(self, tokens: np.ndarray) -> np.ndarray:
        return self._session.run(None, {INPUT: tokens[None]})[0][0]

    @cached_property
    def _session(self) -> Any:
        runtime, onnx = onnx_runtime(), late("onnx")
        make, tensor = onnx.helper, onnx.numpy_helper.from_array
        nodes = []
        for operator, inputs, outputs, attributes in self.nodes:
            checks.require(operator in _OPERATORS, "the encoder has an unknown operator")
            nodes.append(make.make_node(operator, inputs, outputs))
            nodes[-1].attribute.extend(
                make.make_attribute(name, tensor(value) if isinstance(value, np.ndarray) else value)
                for name, value in attributes.items()
            )
        graph = make.make_graph(
            nodes,
            "encoder",
            [make.make_tensor_value_info(INPUT, onnx.TensorProto.INT64, [1, "length"])],
            [make.make_tensor_value_info(OUTPUT, onnx.TensorProto.FLOAT, None)],
            [tensor(value, name) for name, value in self.constants.items()],
        )
        opsets = [make.make_opsetid("", OPSET)]
        model = make.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # fenlei's own threads take a text each.
        options.enable_mem_pattern, options.log_severity_level = False, 4
        return runtime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"]
        )


@dataclass(frozen=True)
class Outline:
    """What reports say of an encoder."""

    kind: str
    depth: int
    width: int
    vocabulary: int


class Quantised(Model):
    name = "quantised"

    def __init__(
        self, graph: Graph, tokens: Tokens, frame: Frame, length: int, outline: Outline
    ) -> None:
        super().__init__()
        self.graph, self.tokens, self.frame = graph, tokens, frame
        self.length, self.outline = length, outline

    def fit(self, data: object, seed: int) -> None:
        raise TypeError("It is made from a fine-tuned network, by `quantised`.")

    def scores(self, texts: Texts) -> np.ndarray:
        """Each window runs alone. The values in it are rounded to bytes on a scale of their own,
        so in a batch a text's answer would depend on its neighbours."""
        if not len(texts):
            return np.empty((0, self.classes), np.float32)
        windows = Windows(self.tokens.sequences(texts), self.length, self.length, self.frame)

        def score(row: int) -> np.ndarray:
            tokens, lengths, _ = windows.batch(np.array([row]))
            read = np.linspace(0, len(tokens) - 1, min(len(tokens), _MOST_WINDOWS)).astype(int)
            return np.mean([self.graph.run(tokens[at, : lengths[at]]) for at in read], axis=0)

        # A few at a time, so that a server's other requests get their turn at the threads.
        rows, wave, found = range(len(texts)), _TEXTS_A_THREAD * thread_count(), []
        with task(cascade_messages.READING(count=len(texts)), len(texts)) as advance:
            for first in rows[::wave]:
                found += parallel_map(score, rows[first : first + wave], advance)
        return np.nan_to_num(np.array(found))

    @cached_property
    def classes(self) -> int:
        tokens = [*self.frame[0], self.tokens.highest, *self.frame[1]]
        return len(self.graph.run(np.array(tokens, np.int64)))

    def describe(self) -> Description:
        layers: list[str] = [
            cascade_messages.ENCODER(**vars(self.outline)),
            cascade_messages.WINDOWS(most=_MOST_WINDOWS, window=self.length),
        ]
        parameters = sum(each.size for each in self.graph.constants.values())
        return Description(layers, self.outline.vocabulary, parameters)

    def state(self) -> checks.State:
        return {
            "nodes": self.graph.nodes,
            "constants": self.graph.constants,
            "tokenizer": self.tokens.stored(),
            "gap": self.tokens.gap,
            "frame": self.frame,
            "length": self.length,
            "outline": vars(self.outline),
        }

    @classmethod
    def restore(cls, state: checks.State, classes: int) -> Self:
        with rebuilding_encoder():
            tokens = Tokens.restore(state["tokenizer"], str(state["gap"]))
            before, after = (
                [checks.integer(each, 0, tokens.highest) for each in side]
                for side in state["frame"]
            )
            length = checks.integer(state["length"], len(before + after) + 1, _LONGEST_WINDOW)
            graph = Graph(state["nodes"], state["constants"])
            checks.array(graph.run(np.full(length, tokens.highest, np.int64)), np.float32, classes)
            return cls(graph, tokens, (before, after), length, Outline(**state["outline"]))


def cause_of(error: Exception) -> Exception | str:
    return error if isinstance(error, checks.Inconsistent) else first_line(error)


@contextmanager
def rebuilding_encoder() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The libraries raise every kind, down to plain Exception.
        rebuilt = Message("the encoder cannot be rebuilt: {cause}", cause=cause_of(error))
        raise checks.Inconsistent(rebuilt) from error
