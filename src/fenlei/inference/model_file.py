"""The model file: safetensors arrays, and one metadata key of sorted JSON with a checksum."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from fenlei.inference.migrations import migrated
from fenlei.messages import FenleiError, model_errors, read_errors
from fenlei.models.converted.file import is_fasttext_model
from fenlei.runtime.checks import State, require
from fenlei.runtime.files import replacing

FORMAT_VERSION = 3
ONNX_START = b"\x08\x09\x12\x06fenlei"
"""Version 9 of that format, and the producer's name."""
_KEY = "fenlei"
_ARRAY = "$array"

Restored = TypeVar("Restored")


def packed(state: State) -> tuple[dict[str, str], dict[str, np.ndarray]]:
    """The metadata and the arrays that a file holds."""
    arrays: dict[str, np.ndarray] = {}
    header = {"format": FORMAT_VERSION, "content": _lift_arrays(state, "", arrays)}
    header["checksum"] = _checksum(header["content"], arrays)
    return {_KEY: _canonical(header)}, arrays


def unpacked(
    metadata: dict[str, str], arrays: dict[str, np.ndarray], path: str | os.PathLike[str]
) -> State:
    header = _header(metadata, path)
    require(header["checksum"] == _checksum(header["content"], arrays), "wrong checksum")
    state = _sink_arrays(header["content"], arrays)
    return migrated(state, header["format"]) | {"format": header["format"]}


def to_bytes(state: State) -> bytes:
    metadata, arrays = packed(state)
    return save(arrays, metadata)


def write(path: str | os.PathLike[str], state: State) -> None:
    data = to_bytes(state)
    with replacing(path) as temporary:
        temporary.write_bytes(data)


def read(path: str | os.PathLike[str], restore: Callable[[State], Restored]) -> Restored:
    """`restore` of the file's state. Whatever goes wrong in it means that the file is damaged."""
    if not Path(path).is_file():
        raise model_errors.NO_MODEL_FILE(path=path)
    with refusing_damage(path):
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            _header(metadata, path)  # Another program's file is refused before its arrays are read.
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        return restore(unpacked(metadata, arrays, path))


@contextmanager
def refusing_damage(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except FenleiError:
        raise
    except OSError as error:
        raise read_errors.CANNOT_READ(name=path, cause=error) from error
    except SafetensorError as error:
        raise model_errors.CUT_MODEL_FILE(path=path) from error
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RuntimeError,
        OverflowError,
    ) as error:
        raise model_errors.DAMAGED_MODEL_FILE(path=path, cause=error) from error


def is_named_onnx(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() == ".onnx"


def is_own_onnx(path: str | os.PathLike[str]) -> bool:
    """Whether it starts as the ONNX files do that fenlei writes, whatever its name."""
    with suppress(OSError):
        if Path(path).is_file():
            with Path(path).open("rb") as opened:
                return opened.read(len(ONNX_START)) == ONNX_START
    return False


def is_model_file(path: str | os.PathLike[str]) -> bool:
    """Whether the file is meant as a model, whole or not."""
    file = Path(path)
    if not file.is_file():
        return False
    with file.open("rb") as opened:
        return (
            file.suffix in (".fenlei", ".ftz")
            or is_named_onnx(file)
            or is_own_onnx(file)
            or is_fasttext_model(file)
            or opened.read(24)[8:].startswith(b'{"__metadata__"')
        )


def _header(metadata: dict[str, str], path: str | os.PathLike[str]) -> State:
    if _KEY not in metadata:
        raise model_errors.FOREIGN_MODEL_FILE(path=path)
    header = json.loads(metadata[_KEY])
    if header["format"] > FORMAT_VERSION:
        raise model_errors.NEWER_MODEL_FILE(
            path=path, format=header["format"], known=FORMAT_VERSION
        )
    require(header["format"] in range(1, FORMAT_VERSION + 1), "unknown format")
    return header


def _canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False)


def _checksum(content: Any, arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(_canonical(content).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype.name}{array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def _lift_arrays(value: Any, path: str, arrays: dict[str, np.ndarray]) -> Any:
    """`value` as JSON, with each array moved to `arrays` and its name left behind."""
    if isinstance(value, np.ndarray):
        # safetensors silently scrambles an array that is not C-contiguous.
        arrays[path] = np.asarray(value, order="C")
        return {_ARRAY: path}
    if isinstance(value, dict):
        return {str(k): _lift_arrays(v, f"{path}/{k}", arrays) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [_lift_arrays(item, f"{path}/{index}", arrays) for index, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def _sink_arrays(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, dict):
        if value.keys() == {_ARRAY}:
            return arrays[value[_ARRAY]]
        return {key: _sink_arrays(item, arrays) for key, item in value.items()}
    if isinstance(value, list):
        return [_sink_arrays(item, arrays) for item in value]
    return value
