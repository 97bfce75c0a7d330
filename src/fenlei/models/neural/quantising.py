"""From a network over a pretrained encoder to a graph with one-byte weights."""

import io
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fenlei.messages import cascade_messages
from fenlei.models.neural.encoder import Encoder
from fenlei.models.quantised import INPUT, OPSET, OUTPUT, Graph, Node, Outline, Quantised, cause_of
from fenlei.runtime import checks
from fenlei.runtime.imports import late

_FLOAT = 1  # ONNX's number for the type.
_FEWEST_TO_QUANTISE = 4096
_LEVELS = 127
# Without VNNI, a CPU adds two products of bytes in 16 bits, which the full range would overflow.
_LEVELS_IN_PRODUCTS = 63
_TRACED_TOKENS = 160  # Enough to bring out the masks of encoders that attend only nearby.


class _OneWindow(nn.Module):
    def __init__(self, encoder: Encoder, output: nn.Module) -> None:
        super().__init__()
        self.encoder, self.output = encoder, output

    def forward(self, tokens: Tensor) -> Tensor:
        states = self.encoder.transformer(input_ids=tokens, return_dict=True).last_hidden_state
        return self.output(self.encoder.pool(states, torch.ones_like(tokens, dtype=torch.bool)))


def quantised(encoder: Encoder, output: nn.Linear, length: int) -> Quantised:
    """Both are on the CPU."""
    network, config = _OneWindow(encoder, output).eval(), encoder.transformer.config
    own = np.random.default_rng(0).integers(encoder.tokens.highest, size=_TRACED_TOKENS).tolist()
    before, after = encoder.frame
    long = torch.tensor([before + own[: length - len(before + after)] + after])
    short = np.array(before + own[:4] + after, np.int64)
    try:
        graph = _in_bytes(*_traced(network, long))
        # Tracing can fix the length of its example in the graph, which another length shows.
        checks.array(graph.run(short), np.float32, output.out_features)
    except Exception as error:  # The exporter and the runtime share no base class.
        cause = cause_of(error)
        raise cascade_messages.CANNOT_QUANTISE(kind=config.model_type, cause=cause) from error
    outline = Outline(
        config.model_type, config.num_hidden_layers, config.hidden_size, encoder.vocabulary
    )
    return Quantised(graph, encoder.tokens, encoder.frame, length, outline)


def _traced(network: nn.Module, example: Tensor) -> tuple[list[Node], dict[str, np.ndarray]]:
    onnx, file = late("onnx"), io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network,
            (example,),
            file,  # type: ignore[arg-type]
            input_names=[INPUT],
            output_names=[OUTPUT],
            dynamic_axes={INPUT: {1: "length"}},
            opset_version=OPSET,
            dynamo=False,
        )
    graph = onnx.load_from_string(file.getvalue()).graph
    short_names = {name: name for name in ("", INPUT, OUTPUT)}

    def short(name: str) -> str:
        return short_names.setdefault(name, str(len(short_names)))

    def plain(value: Any) -> Any:
        if isinstance(value, onnx.TensorProto):
            return onnx.numpy_helper.to_array(value)
        return value.decode() if isinstance(value, bytes) else value

    nodes, constants = list[Node](), {short(each.name): plain(each) for each in graph.initializer}
    for node in graph.node:
        inputs, outputs = list(map(short, node.input)), list(map(short, node.output))
        own = {each.name: plain(onnx.helper.get_attribute_value(each)) for each in node.attribute}
        if node.op_type == "Constant":
            constants[outputs[0]] = own["value"]
        elif node.op_type == "Identity" and inputs[0] in constants:
            short_names[node.output[0]] = inputs[0]
        else:
            nodes.append((node.op_type, inputs, outputs, own))
    return nodes, constants


def _in_bytes(nodes: list[Node], constants: dict[str, np.ndarray]) -> Graph:
    """Large matrices get one-byte weights, with a scale for each output or embedded token."""

    def rounded(name: str, axis: int, levels: int) -> tuple[str, str]:
        weights, names = constants[name], (f"{name}b{axis}", f"{name}s{axis}")
        scales = np.abs(weights).max(axis=axis, keepdims=True).clip(1e-12) / levels
        constants[names[0]] = np.rint(weights / scales).astype(np.int8)
        constants[names[1]] = scales if axis else scales[0]
        return names

    def is_large(name: str) -> bool:
        matrix = constants.get(name, np.empty(0))
        is_matrix = matrix.ndim == 2 and matrix.dtype == np.float32
        return is_matrix and matrix.size >= _FEWEST_TO_QUANTISE

    in_bytes: set[str] = set()

    def rewritten(node: Node) -> Iterator[Node]:
        operator, inputs, outputs, attributes = node
        whole, real, scale = (f"{outputs[0]}{part}" for part in "ifs")
        if operator == "MatMul" and is_large(inputs[1]):
            weights, scales = rounded(inputs[1], 0, _LEVELS_IN_PRODUCTS)
            values, step, zero = (f"{inputs[0]}{part}" for part in "qrz")
            if values not in in_bytes:
                in_bytes.add(values)
                yield "DynamicQuantizeLinear", inputs[:1], [values, step, zero], {}
            yield "MatMulInteger", [values, weights, zero], [whole], {}
            yield "Mul", [step, scales], [scale], {}
        elif operator == "Gather" and is_large(inputs[0]) and not attributes.get("axis"):
            weights, scales = rounded(inputs[0], 1, _LEVELS)
            yield "Gather", [weights, inputs[1]], [whole], {}
            yield "Gather", [scales, inputs[1]], [scale], {}
        else:
            yield node
            return
        yield "Cast", [whole], [real], {"to": _FLOAT}
        yield "Mul", [real, scale], outputs, {}

    nodes = [each for node in nodes for each in rewritten(node)]
    used = {name for _, inputs, _, _ in nodes for name in inputs}
    return Graph(nodes, {name: value for name, value in constants.items() if name in used})
