"""Commands that a user can paste."""

import shlex
import subprocess
import sys
from collections.abc import Sequence


def command_line(words: Sequence[str]) -> str:
    """The words quoted for this system's shell."""
    if sys.platform == "win32":
        return subprocess.list2cmdline(words)
    return " ".join(word if word.isalnum() else shlex.quote(word) for word in words)
