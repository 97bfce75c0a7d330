"""The command line: it parses, calls a workflow and prints."""

import gc
import sys
import warnings


def main() -> None:
    # Importing makes a million lasting objects; searching them for cycles, now and again at exit,
    # would be a fifth of a short command.
    gc.set_threshold(200_000)
    if not sys.warnoptions:  # A library's warning is for developers, who can ask with -W.
        warnings.simplefilter("ignore")
    from fenlei.cli.console import guard_standard_output
    from fenlei.cli.program import run

    guard_standard_output()
    try:
        run()
    finally:
        gc.freeze()
