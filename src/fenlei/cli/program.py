"""The `fenlei` command. Each subcommand imports what it needs only when it runs."""

import io
import sys
from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path

import typer
from typer._click.exceptions import NoArgsIsHelpError, UsageError

from fenlei import __version__
from fenlei.cli.console import languages, say, show_progress
from fenlei.cli.help import Command, Group, usage_error
from fenlei.cli.options import declared
from fenlei.messages import FenleiError, terminal, usage_errors
from fenlei.messages.help import COMMANDS
from fenlei.messages.usage_errors import check_language
from fenlei.runtime.progress import shown_by

_HOME = ("~/", "~\\")

app = typer.Typer(
    cls=Group,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _name in COMMANDS:
    app.command(cls=Command)(declared(getattr(import_module(f"fenlei.cli.{_name}"), _name)))


@app.callback()
@declared
def _main(version: bool = False) -> None:
    """Both of its options are for `_read_early_options`."""


def run(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Labels must print under any locale.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    if arguments is None:  # Given none, Click would take every argument for a wildcard on Windows.
        arguments = [str(Path(a).expanduser()) if a[:2] in _HOME else a for a in sys.argv[1:]]
    try:
        _read_early_options(arguments)
        with shown_by(show_progress()):
            sys.exit(app(arguments, prog_name="fenlei", standalone_mode=False))
    except NoArgsIsHelpError as help:
        say(help.message)
    except UsageError as error:
        say(terminal.ERROR(cause=usage_error(error)))
        say(terminal.TRY_HELP(command=error.ctx.command_path if error.ctx else "fenlei"))
    except FenleiError as error:
        say(terminal.ERROR(cause=error))
    except MemoryError:
        say(terminal.ERROR(cause=usage_errors.OUT_OF_MEMORY()))
    except ModuleNotFoundError as error:
        say(terminal.ERROR(cause=usage_errors.NEEDS_PACKAGE(name=error.name)))
    sys.exit(2)


def _read_early_options(arguments: list[str] | None) -> None:
    """Before Typer parses anything, since its help and its errors need the language too."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--lang", nargs="?")
    parser.add_argument("--version", action="version", version=f"fenlei {__version__}")
    given = parser.parse_known_args(arguments)[0].lang
    languages.terminal = check_language(None)
    languages.terminal, languages.output = check_language(given), check_language(given or "en")
