"""`fenlei convert`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from fenlei.cli import options
from fenlei.cli.console import say, say_notes, show_json
from fenlei.cli.summaries import say_what_was_read
from fenlei.data.options import ReadOptions
from fenlei.runtime.files import check_output


def convert(
    data: options.DataFiles,
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="OUT", help=".xlsx, .csv, .tsv, .jsonl, .parquet or .txt"),
    ],
    format: Annotated[
        str | None, Option(metavar="NAME", help="The format, if OUT's extension does not say it.")
    ] = None,
    force: options.Force = False,
    json: options.Json = False,
    *,
    reading: ReadOptions,
) -> None:
    """Write any readable data as a clean table of texts and labels, or as fastText lines (.txt).

    Example: fenlei convert documents/ -o documents.xlsx
    """
    from fenlei.io import convert as converting

    check_output(output, options.input_paths(reading, *data), force)
    dataset = converting.convert(data, output, reading, format=format)
    say_what_was_read(dataset)
    if json:
        skipped = [each._asdict() for each in dataset.skipped]
        show_json({"rows": len(dataset), "skipped": skipped, "output": str(output)})
    say_notes(dataset.notes)
    say(f"Saved {output}.")
