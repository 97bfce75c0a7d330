"""The .onnx file: the graph, and beside it all that a .fenlei file holds, so that fenlei opens it.

An array that both need is stored once, in the graph. The others lie where ONNX keeps what only
training needs, which runtimes pass over. The file ends with a checksum of all before it.
"""

import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path

from google.protobuf.message import DecodeError
from onnx import ModelProto, helper, numpy_helper

from fenlei import __version__
from fenlei.export.answers import answers, can_answer
from fenlei.export.graph import OPSETS, Graph
from fenlei.inference import model_file
from fenlei.inference.model_file import Restored
from fenlei.inference.predictor import Predictor
from fenlei.messages import export_errors
from fenlei.runtime.checks import State, require
from fenlei.runtime.files import replacing

_SHARED = "fenlei arrays"


def to_bytes(predictor: Predictor, state: State) -> bytes:
    if not can_answer(predictor):
        raise export_errors.NOT_FITTED_FOR_GRAPH()
    graph, (metadata, arrays) = Graph(), model_file.packed(state)
    model = ModelProto(
        producer_version=__version__,
        opset_import=[helper.make_opsetid(*each) for each in OPSETS.items()],
        graph=graph.finished(answers(graph, predictor)),
    )
    model.MergeFromString(model_file.ONNX_START)
    shared = {name: own for name, array in arrays.items() if (own := graph.name_of(array))}
    model.training_info.add().initialization.initializer.extend(
        numpy_helper.from_array(array, name) for name, array in arrays.items() if name not in shared
    )
    classes = json.dumps(list(map(str, predictor.classes)))
    helper.set_model_props(model, {"classes": classes, _SHARED: json.dumps(shared), **metadata})
    body = model.SerializeToString()
    return body + _ending(body)


def write(path: str | os.PathLike[str], predictor: Predictor, state: State) -> None:
    data = to_bytes(predictor, state)
    with replacing(path) as temporary:
        temporary.write_bytes(data)


def read(path: str | os.PathLike[str], restore: Callable[[State], Restored]) -> Restored:
    """`restore` of the file's state. The graph is not run, and no file that it names is opened."""
    with model_file.refusing_damage(path):
        data = Path(path).read_bytes()
        body = data[: -len(_ending(b""))]
        require(data.endswith(_ending(body)), "wrong checksum")
        model = _parsed(body)
        metadata = {each.key: each.value for each in model.metadata_props}
        tensors = {each.name: each for each in model.training_info[0].initialization.initializer}
        constants = {each.name: each for each in model.graph.initializer}
        tensors |= {name: constants[own] for name, own in json.loads(metadata[_SHARED]).items()}
        require(
            not any(each.data_location for each in tensors.values()), "an array is in another file"
        )
        arrays = {name: numpy_helper.to_array(each).copy() for name, each in tensors.items()}
        return restore(model_file.unpacked(metadata, arrays, path))


def _parsed(body: bytes) -> ModelProto:
    try:
        return ModelProto.FromString(body)
    except DecodeError as error:
        raise ValueError(error) from error


def _ending(body: bytes) -> bytes:
    """Messages that are laid end to end read as one, so this is one more entry of the metadata."""
    ending = ModelProto()
    helper.set_model_props(ending, {"sha256": hashlib.sha256(body).hexdigest()})
    return ending.SerializeToString()
