"""Options that several commands share. A parameter whose type is a group stands for all of it."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, is_dataclass
from functools import partial, wraps
from glob import glob
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from fenlei.cli.summaries import say_what_was_read
from fenlei.data.class_tree import ClassTree
from fenlei.data.dataset import Dataset
from fenlei.data.options import ReadOptions
from fenlei.messages import usage_errors
from fenlei.messages.help import PARAMETERS
from fenlei.runtime.files import check_output, free_name
from fenlei.runtime.imports import require_extra
from fenlei.runtime.threads import set_threads

if TYPE_CHECKING:
    from fenlei.workflows.spec import TrainSpec

_ARGUMENTS = ("data", "paths", "name", "model_file", "folder")
_INPUTS = {"data", "paths", "unlabelled", "machine_labelled", "test"}
_SPELLINGS = {"output": ("--output", "-o"), "settings": ("--set",), "models": ("--model",)}
_LIMITS: dict[str, Any] = {"port": {"min": 0, "max": 65535}}


@dataclass(frozen=True)
class Reading(ReadOptions):
    text: list[str] | None = None
    label: list[str] | None = None
    group: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    pattern: str | None = None
    label_names: str | None = None
    label_sep: str | None = None
    classes: str | None = None
    time: str | None = None
    weight: str | None = None
    levels: str | None = None

    def inputs(self, *given: str | Path | None) -> list[str | Path]:
        """Everything a command may read, none of which it may replace."""
        return [path for path in (*given, self.label_names) if isinstance(path, str | Path)]

    def read(self, data: list[str] | str, **how: Any) -> Dataset:
        from fenlei.reading.read import read_with

        dataset = read_with(data, self, **how)
        say_what_was_read(dataset)
        return dataset

    def read_partly_labelled(self, data: list[str], codebook: ClassTree) -> Dataset:
        from fenlei.reading.read import read_partly_labelled

        dataset = read_partly_labelled(data, self, codebook.names)
        say_what_was_read(dataset, may_lack_labels=True)
        return dataset


@dataclass(frozen=True)
class Running:
    force: bool = False
    json: bool = False
    threads: int | None = None

    def __post_init__(self) -> None:
        set_threads(self.threads)

    def output(self, given: Path | None, default: Path, inputs: Sequence[str | Path]) -> Path:
        """The checked output; by default a free name."""
        path = given or (default if self.force else free_name(default))
        return check_output(path, inputs, self.force)


@dataclass(frozen=True)
class Fitting:
    settings: list[str] | None = None
    seed: int = 0
    folds: int | None = None
    holdout: float | None = None

    def spec(self, model: str = "auto", settings: Any = None, **more: Any) -> "TrainSpec":
        from fenlei.workflows.spec import TrainSpec

        return TrainSpec.of(
            model, settings, seed=self.seed, folds=self.folds, holdout=self.holdout, **more
        )


@dataclass(frozen=True)
class Searching(Fitting):
    test: str | None = None
    metric: str = "accuracy"
    device: str | None = None
    cluster: str | None = None

    def read_test(self, reading: Reading, data: Dataset) -> Dataset | None:
        columns = {"trained_columns": data.text_columns, "trained_labels": data.label_columns}
        return reading.read(self.test, **columns) if self.test else None


def declared(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer takes it: its groups spread out, with `--lang` and the help added."""
    own = signature(command).parameters
    groups: dict[str, Any] = {n: p.annotation for n, p in own.items() if is_dataclass(p.annotation)}
    members = {name: signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def expanded(lang: str | None, **given: Any) -> None:
        for name in given.keys() & _INPUTS:
            given[name] = _with_wildcards_filled(given[name])
        for name, group in groups.items():
            given[name] = group(**{key: given.pop(key) for key in members[name]})
        command(**given)

    listed = [parameter for name, parameter in own.items() if name not in groups]
    listed += [parameter for options in members.values() for parameter in options.values()]
    listed.append(Parameter("lang", Parameter.KEYWORD_ONLY, default=None, annotation=str | None))
    listed = [_with_help(command.__name__, parameter) for parameter in listed]
    expanded.__signature__ = Signature(listed)  # type: ignore[attr-defined]
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in listed}
    return expanded


def _with_wildcards_filled(given: str | list[str] | None) -> str | list[str] | None:
    """cmd.exe leaves wildcards to the program. A name that exists as written is none."""
    if not isinstance(given, list):
        found = _with_wildcards_filled([given]) if given else None
        return found[0] if found and len(found) == 1 else given
    names = []
    for name in given:
        matches = [] if os.path.lexists(name) else sorted(glob(name.replace("[", "[[]")))  # noqa: PTH207
        names += [each for each in matches if not Path(each).name.startswith("~$")] or [name]
    return names


def _with_help(command: str, parameter: Parameter) -> Parameter:
    name = parameter.name
    metavar, help = PARAMETERS.get(f"{command} {name}") or PARAMETERS[name]
    spellings = _SPELLINGS.get(name, [f"--{name.replace('_', '-')}"])
    kind = Argument if name in _ARGUMENTS else partial(Option, *spellings)
    facts = kind(metavar=metavar or None, help=help, **_LIMITS.get(name, {}))
    annotation = Annotated[parameter.annotation, facts]  # type: ignore[name-defined]
    return parameter.replace(kind=Parameter.KEYWORD_ONLY, annotation=annotation)


def parse_pairs(pairs: Sequence[str] | None, option: str = "--set") -> dict[str, str]:
    parsed = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise usage_errors.NOT_A_PAIR(option=option, pair=pair)
        parsed[key.strip().replace("-", "_")] = value.strip()
    return parsed


def on_cluster(address: str | None) -> AbstractContextManager[Any]:
    """Within the block, jobs run on the cluster, if one is named."""
    if address is None:
        return nullcontext()
    require_extra("cluster", "--cluster")
    from fenlei.workflows.cluster import connect

    return connect(address)


def default_name(source: str, ending: str) -> Path:
    stem = "data" if source == "-" else Path(source).resolve().name.partition(".")[0] or "data"
    return Path(stem + ending)
