"""The command line: it parses, calls a workflow and prints."""

import gc


def main() -> None:
    # Importing makes a million lasting objects; searching them for cycles, now and again at exit,
    # would be a fifth of a short command.
    gc.set_threshold(200_000)
    from fenlei.cli.app import run
    from fenlei.cli.console import guard_standard_output

    guard_standard_output()
    try:
        run()
    finally:
        gc.freeze()
