"""The window that a double click opens: `fenlei app`, for someone who has never used a terminal."""

import ctypes
import os
import sys
import traceback

from fenlei.cli import main
from fenlei.messages import Audience, terminal
from fenlei.messages.language import system_language

_STANDARD_INPUT = -10
_LINE_INPUT_WITHOUT_QUICK_EDIT = 0x87


def isolate_children() -> None:
    """Not every process that the app starts is given this one's -I."""
    for name in [name for name in os.environ if name.startswith("PYTHON")]:
        del os.environ[name]
    os.environ.update(PYTHONNOUSERSITE="1", PYTHONSAFEPATH="1")


def show_app() -> None:
    worded, windows = Audience(system_language(), "command"), ctypes.windll.kernel32
    windows.SetConsoleTitleW(worded(terminal.WINDOW_TITLE()))
    # Or a click in the window would start a selection, which halts whatever prints next.
    windows.SetConsoleMode(windows.GetStdHandle(_STANDARD_INPUT), _LINE_INPUT_WITHOUT_QUICK_EDIT)
    print(worded(terminal.WINDOW_OPENING()), flush=True)
    sys.argv = ["fenlei", "app"]
    try:
        return main()
    except SystemExit as stop:
        if not stop.code:
            return None
    except Exception:
        traceback.print_exc()
    input(worded(terminal.WINDOW_FAILED()))  # Or the window would close before anyone read why.
    sys.exit(1)


if __name__ == "__main__":  # Each of the app's jobs imports this file.
    isolate_children()
    show_app()
