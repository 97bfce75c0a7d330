"""`fenlei audit`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from fenlei.cli import options
from fenlei.cli.console import say, say_notes, show, show_json, show_table
from fenlei.cli.summaries import say_what_was_read
from fenlei.data.options import ReadOptions

_MOST_SHOWN = 10


def audit(
    data: options.DataFiles,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="OUT", help="The review sheet; by default, xlsx."),
    ] = None,
    model: options.ModelName = "auto",
    settings: options.Settings = None,
    seed: options.Seed = 0,
    folds: options.Folds = None,
    holdout: options.Holdout = None,
    force: options.Force = False,
    json: options.Json = False,
    *,
    reading: ReadOptions,
    threads: None,
) -> None:
    """Write a sheet of the labels most worth a second look. The data is not changed.

    Example: fenlei audit reports.xlsx -o to-check.xlsx
    """
    from fenlei.io.read import read_with
    from fenlei.io.write.output import check_format
    from fenlei.workflows import audit as workflow

    given = options.parse_pairs(settings)
    inputs = options.input_paths(reading, *data, *given.values())
    output = options.choose_output(output, data[0], "-audit.xlsx", inputs, force)
    check_format(output)
    dataset = read_with(data, reading)
    say_what_was_read(dataset)
    found = workflow.audit(dataset, model, given, seed=seed, folds=folds, holdout=holdout)
    found.save(output)
    if json:
        show_json({"rows": len(dataset), "suspects": found.suspects, "output": str(output)})
    else:
        show(f"{len(found):,} of {len(dataset):,} rows are worth a second look.")
        columns = ("row", "label", "suggested", "reason")
        if found:
            show_table(columns, ([row[c] for c in columns] for row in found[:_MOST_SHOWN]), "><<<")
    say_notes(dataset.notes)
    say(f"Saved {output}. Fill in its `corrected` column, then give it to `train` with the data.")
