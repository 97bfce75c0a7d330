"""`fenlei inspect`"""

from typing import Any

from fenlei.cli.console import say_notes, show, show_json, show_table
from fenlei.cli.options import Reading
from fenlei.cli.summaries import say_what_was_read
from fenlei.messages import Message, abridged, joined, model_errors, terminal
from fenlei.messages.measures import measure_names, worth_showing


def inspect(paths: list[str], reading: Reading, json: bool = False) -> None:
    from fenlei.inference.model_file import is_model_file

    if model := next(filter(is_model_file, paths), None):
        if len(paths) > 1:
            raise model_errors.MODEL_AMONG_OTHERS(path=model)
        from fenlei.classifier import load

        (show_json if json else _show_model)(load(model).describe())
        return
    from fenlei.data.summary import DataSummary
    from fenlei.reading.read import read_with

    dataset = read_with(paths, reading, labelled=None)
    summary = DataSummary.of(dataset.to_learn_from())
    if json:
        show_json(summary.to_dict())
        return
    say_what_was_read(dataset)
    counted = terminal.ROWS_IN_CLASSES if summary.labels else terminal.ROWS_WITHOUT_LABELS
    rows = counted(rows=len(summary.data), classes=len(summary.labels))
    show(terminal.LENGTHS(rows=rows, **summary.to_dict()["lengths"]))
    if summary.labels:
        sizes = ([label, f"{size:,}"] for label, size in summary.labels.items())
        show_table([Message("class"), Message("rows")], sizes)
    say_notes(summary.notes)


def _show_model(facts: dict[str, Any]) -> None:
    from fenlei.models.settings import show_value

    names, no = measure_names(worth_showing(facts["scores"])), Message("no")
    scores = [joined([name, f"{facts['scores'][key]:.3f}"], " ") for key, name in names.items()]
    settings = [f"{key}={show_value(value)[:40]}" for key, value in facts["settings"].items()]
    lines = [
        (Message("model"), Message("{model} (format {format})", **facts)),
        (Message("settings"), abridged(settings, 30) or Message("the defaults")),
        (Message("made of"), joined(facts["layers"], " → ")),
        (Message("size"), Message("{features:,} features, {parameters:,} parameters", **facts)),
        (Message("trained on"), Message("{rows:,} rows; text column {text_columns}", **facts)),
        (Message("classes"), abridged(facts["classes"], 50)),
        (Message("multi-label"), Message("yes") if facts["multilabel"] else no),
        (Message("scores"), joined(scores) or no),
        (Message("scored by"), facts["scored_by"] or "-"),
        (Message("calibrated"), Message("yes") if facts["calibrated"] else no),
        (Message("target accuracy"), facts["target_accuracy"] or "-"),
        (Message("holds rows"), Message("yes") if facts["holds_rows"] else no),
    ]
    optional = {
        Message("checksum of the rows"): facts["training_checksum"],
        Message("levels"): facts["levels"],
        Message("ignored"): joined(facts["ignore"]),
        Message("rules"): len(facts["rules"]),
        Message("must be caught"): joined(
            f"{label}={share}" for label, share in facts["catch"].items()
        ),
    }
    lines += [line for line in optional.items() if line[1]]
    show_table(lines[0], lines[1:], "<<")
