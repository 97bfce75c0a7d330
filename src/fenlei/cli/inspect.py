"""`fenlei inspect`"""

from typing import Annotated

from typer import Argument

from fenlei.cli import options
from fenlei.cli.console import say_notes, show, show_json, show_table
from fenlei.cli.summaries import MEASURES, say_what_was_read
from fenlei.data.options import ReadOptions
from fenlei.messages.notes import some


def inspect(
    paths: Annotated[list[str], Argument(metavar="DATA|MODEL", help="Data, or one model file.")],
    json: options.Json = False,
    *,
    reading: ReadOptions,
) -> None:
    """Show how data is read, or what a model file holds.

    Example: fenlei inspect reports.xlsx
    """
    from fenlei.inference.model_file import is_model_file

    if len(paths) == 1 and is_model_file(paths[0]):
        _inspect_model(paths[0], json)
    else:
        _inspect_data(paths, reading, json)


def _inspect_data(paths: list[str], reading: ReadOptions, json: bool) -> None:
    from fenlei.data.summary import DataSummary
    from fenlei.io.read import read_with

    dataset = read_with(paths, reading, labelled=None)
    summary = DataSummary.of(dataset)
    facts = summary.to_dict()
    if json:
        show_json(facts)
        return
    say_what_was_read(dataset)
    lengths = ", ".join(f"{name} {length:,}" for name, length in facts["lengths"].items())
    classes = f"in {len(summary.labels):,} classes" if summary.labels else "with no labels"
    show(f"{len(dataset):,} rows {classes}. Length in characters: {lengths}.")
    if summary.labels:
        show_table(["class", "rows"], ([label, f"{n:,}"] for label, n in summary.labels.items()))
    say_notes(summary.notes)


def _inspect_model(path: str, json: bool) -> None:
    from fenlei.classifier import load
    from fenlei.models.settings import show_value

    facts = load(path).describe()
    if json:
        show_json(facts)
        return
    scores = [f"{MEASURES[key]} {value:.3f}" for key, value in facts["scores"].items()]
    settings = [f"{key}={show_value(value)[:40]}" for key, value in facts["settings"].items()]
    lines = {
        "model": f"{facts['model']} (format {facts['format']})",
        "settings": some(settings, 30) or "the defaults",
        "made of": " → ".join(facts["layers"]),
        "size": f"{facts['features']:,} features, {facts['parameters']:,} parameters",
        "trained on": f"{facts['rows']:,} rows; text column {some(facts['text_columns']) or '-'}",
        "classes": some(facts["classes"], 50) + " (multi-label)" * facts["multilabel"],
        "scores": f"{some(scores)}, from {facts['scored_by']}" if scores else "not scored",
        "confidence": "calibrated" if facts["calibrated"] else "uncalibrated",
        "target accuracy": facts["target_accuracy"] or "none",
        "holds rows": "yes" if facts["holds_rows"] else "no",
    }
    for name, value in lines.items():
        show(f"{name:16}{value}")
