"""`fenlei predict`"""

import io
import sys
from collections.abc import Callable
from json import loads
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from fenlei.cli import options
from fenlei.cli.console import say, say_notes, show_json
from fenlei.data.options import ReadOptions
from fenlei.messages import cluster_errors
from fenlei.messages.notes import some
from fenlei.runtime.files import check_output

if TYPE_CHECKING:
    from fenlei.workflows.predict import Labelled


def predict(
    model: options.ModelFile,
    data: Annotated[
        str, Argument(metavar="DATA", help="A file, a folder, or - for standard input.")
    ],
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="OUT",
            help="A file, or a folder for a folder of tables. By default, standard output.",
        ),
    ] = None,
    format: Annotated[
        str | None,
        Option(
            metavar="NAME", help="csv, tsv, jsonl, parquet or xlsx; by default, OUT's extension."
        ),
    ] = None,
    top: Annotated[int | None, Option(metavar="K", help="Add the K likeliest classes.")] = None,
    explain: Annotated[bool, Option("--explain", help="Add the deciding phrases.")] = False,
    target_accuracy: options.TargetAccuracy = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COLUMNS", help="Pass on only these input columns.")
    ] = None,
    device: options.Device = None,
    cluster: options.Cluster = None,
    force: options.Force = False,
    json: options.Json = False,
    *,
    reading: ReadOptions,
    threads: None,
) -> None:
    """Label texts: each input row comes out with `predicted`, `confidence` and `review`.

    Example: fenlei predict reports.fenlei new.xlsx -o labelled.xlsx
    """
    from fenlei.classifier import load
    from fenlei.io.write.output import check_format
    from fenlei.workflows.predict import Asked, label_file

    if output == Path("-"):
        output = None
    asked = Asked(target_accuracy, top, explain, keep or (), reading)
    if cluster is not None and device:
        raise cluster_errors.DEVICE_WITH_CLUSTER()
    if output and Path(data).is_dir() and (output.is_dir() or not output.suffix):
        from fenlei.workflows.predict_folder import label_folder

        classifier = load(model, device)
        with options.on_cluster(cluster) as workers:
            folder = label_folder(classifier, data, output, asked, format, force, workers)
        if json:
            show_json(folder.to_dict() | {"output": str(output)})
        say_labelled(folder.total)
        say(
            f"Saved {len(folder.written):,} files in {output}; {len(folder.reused):,} were current."
        )
        return
    if cluster is not None:
        raise cluster_errors.NEEDS_A_FOLDER()
    if output:
        check_format(output, format)
        check_output(output, options.input_paths(reading, model, data), force)
    classifier = load(model, device)
    if json and not output:
        labelled = _print_as_one_object(
            lambda file: label_file(classifier, data, file, asked, "jsonl")
        )
    else:
        labelled = label_file(classifier, data, output or sys.stdout.buffer, asked, format)
        if json:
            show_json(labelled.to_dict() | {"output": str(output)})
    say_labelled(labelled)
    if output:
        say(f"Saved {output}.")


def say_labelled(labelled: "Labelled") -> None:
    tally, target = labelled.tally, labelled.target_accuracy
    taken = {"text": labelled.text_columns, "encoding": labelled.encodings}
    details = "; ".join(f"{name}: {some(values)}" for name, values in taken.items() if values)
    mix = [f"{label} {count / tally.rows:.0%}" for label, count in tally.labels().items()]
    say(f"Labelled {tally.rows:,} rows ({details}): {some(mix, 12)}")
    aim = f" for a target accuracy of {target:g}" if target else ""
    say(
        f"{tally.flagged:,} ({tally.flagged / tally.rows:.1%}) are flagged for review{aim}, "
        f"and {tally.spot_checks:,} others are marked for a spot check."
    )
    say_notes(labelled.notes)


def _print_as_one_object(label: Callable[[io.BytesIO], "Labelled"]) -> "Labelled":
    lines = io.BytesIO()
    labelled = label(lines)
    show_json(labelled.to_dict() | {"predictions": list(map(loads, lines.getvalue().splitlines()))})
    return labelled
