"""Options that several commands share."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from fenlei.cli.reporting import report_options
from fenlei.cli.summaries import say_what_was_read
from fenlei.data.dataset import Dataset
from fenlei.data.options import ReadOptions
from fenlei.messages import usage_errors
from fenlei.runtime.extras import require_extra
from fenlei.runtime.files import check_output, free_name
from fenlei.runtime.threads import set_threads

DataFiles = Annotated[
    list[str], Argument(metavar="DATA...", help="Files or folders, or - for standard input.")
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file that `fenlei train` wrote.")]
ModelName = Annotated[str, Option("--model", metavar="NAME", help="See `fenlei models`.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="A setting; see `fenlei models NAME`. Repeatable."),
]
Test = Annotated[str | None, Option(metavar="DATA", help="Take the score from this data.")]
Seed = Annotated[int, Option(metavar="N", help="The same data and seed give the same result.")]
Folds = Annotated[int | None, Option(metavar="K", help="Score by K-fold cross-validation.")]
Holdout = Annotated[float | None, Option(metavar="FRACTION", help="Score on this share of rows.")]
Device = Annotated[str | None, Option(metavar="NAME", help="For networks: cpu, cuda or mps.")]
TargetAccuracy = Annotated[
    float | None, Option(metavar="P", help="Flag rows so that the others are at least P right.")
]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS|local", help="Spread the work over a Dask cluster.")
]
Force = Annotated[bool, Option("--force", help="Replace an output that exists.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]


def _reading(
    text: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="The text column. Repeatable.")
    ] = None,
    label: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="The label column; repeat it for several 0/1 columns."),
    ] = None,
    group: Annotated[
        str | None, Option(metavar="COLUMN", help="Rows of one group stay together in a split.")
    ] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="A sheet, or `all`.")] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="Such as gb18030.")] = None,
    pattern: Annotated[
        str | None, Option(metavar="REGEX", help="A line's form, with groups `label` and `text`.")
    ] = None,
    label_names: Annotated[
        str | None, Option(metavar="FILE", help="Names for class numbers, one a line from 0.")
    ] = None,
    label_sep: Annotated[
        str | None, Option(metavar="CHAR", help="What parts several labels in one cell.")
    ] = None,
    classes: Annotated[str | None, Option(metavar="A,B", help="Keep only these classes.")] = None,
) -> ReadOptions:
    return ReadOptions(
        text, label, group, sheet, encoding, pattern, label_names, label_sep, classes
    )


def _threads(
    threads: Annotated[
        int | None, Option(metavar="N", help="Threads to use; by default, every core.")
    ] = None,
) -> None:
    set_threads(threads)


OPTION_GROUPS: dict[str, Callable[..., Any]] = {
    "reporting": report_options,
    "reading": _reading,
    "threads": _threads,
}
"""A command's parameter with one of these names stands for all of that function's options."""


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    own = inspect.signature(command).parameters
    groups = {
        name: inspect.signature(group).parameters
        for name, group in OPTION_GROUPS.items()
        if name in own
    }

    @wraps(command)
    def expanded(**given: Any) -> None:
        for name, options in groups.items():
            given[name] = OPTION_GROUPS[name](**{key: given.pop(key) for key in options})
        command(**given)

    listed = [parameter for name, parameter in own.items() if name not in groups]
    listed += [parameter for options in groups.values() for parameter in options.values()]
    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in listed]
    expanded.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in listed}
    return expanded


def parse_pairs(pairs: Sequence[str] | None, option: str = "--set") -> dict[str, str]:
    parsed = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise usage_errors.NOT_A_PAIR(option=option, pair=pair)
        parsed[key.strip().replace("-", "_")] = value.strip()
    return parsed


def on_cluster(address: str | None) -> AbstractContextManager[Any]:
    """Within the block, trials run on the cluster, if one is named."""
    if address is None:
        return nullcontext()
    require_extra("cluster", "--cluster")
    from fenlei.workflows.cluster import connect

    return connect(address)


def input_paths(reading: ReadOptions, *given: str | Path | None) -> list[str | Path]:
    """Everything a command may read, none of which it may replace."""
    return [path for path in (*given, reading.label_names) if isinstance(path, str | Path)]


def read_data(
    data: list[str], test: str | None, reading: ReadOptions
) -> tuple[Dataset, Dataset | None]:
    """The training data and any test data, each announced as it is read."""
    from fenlei.io.read import read_with

    dataset = read_with(data, reading)
    say_what_was_read(dataset)
    if test is None:
        return dataset, None
    test_data = read_with(test, reading, trained_columns=dataset.text_columns)
    say_what_was_read(test_data)
    return dataset, test_data


def choose_output(
    given: Path | None, source: str, ending: str, inputs: Sequence[str | Path], force: bool
) -> Path:
    """The checked output; by default a free name in this folder, made from the source's."""
    default = default_name(source, ending)
    return check_output(given or (default if force else free_name(default)), inputs, force)


def default_name(source: str, ending: str) -> Path:
    stem = "data" if source == "-" else Path(source).resolve().name.partition(".")[0] or "data"
    return Path(stem + ending)
