"""The `fenlei` command. Each subcommand imports what it needs only when it runs."""

import io
import sys
from typing import Annotated

import typer

from fenlei import __version__
from fenlei.cli import audit, compare, convert, evaluate, inspect, models, predict, serve, train
from fenlei.cli.console import say, show_progress
from fenlei.cli.options import with_shared_options
from fenlei.messages.message import FenleiError
from fenlei.runtime.progress import shown_by

app = typer.Typer(
    help="Classify Chinese and English texts: train on the file you have, then label new ones.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (
    train.train,
    predict.predict,
    evaluate.evaluate,
    compare.compare,
    audit.audit,
    inspect.inspect,
    convert.convert,
    models.models,
    serve.serve,
):
    app.command()(with_shared_options(_command))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"fenlei {__version__}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def run(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Labels must print under any locale.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with shown_by(show_progress()):
            app(arguments, prog_name="fenlei")
    except FenleiError as error:
        say(f"Error: {error}")
        sys.exit(2)
    except MemoryError:
        say("Error: out of memory. Use fewer rows, or fewer features (--set max_features=N).")
        sys.exit(2)
