"""Commands that a user can paste."""

import os
import re
import shlex
import sys
from collections.abc import Sequence

_is_plain = re.compile(r"[\w./:=+-]+").fullmatch
# What one of the shells still acts on between double quotes.
_is_active = re.compile(r"""["“”„`!\n]|\$(?!\Z)|%.*%|\\\\|\\\Z|\\\$""").search


def command_line(words: Sequence[str]) -> str:
    """The words quoted alike for sh, cmd.exe and PowerShell, or else for the shell in use."""
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    if _is_plain(word):
        return word
    if not _is_active(word):
        return f'"{word}"'
    if sys.platform != "win32":
        return shlex.quote(word)
    if "PROMPT" not in os.environ:  # Which cmd.exe sets, and PowerShell does not.
        return "'" + re.sub("['‘’]", r"\g<0>\g<0>", word) + "'"
    # A doubled quote does not end cmd.exe's quoting, and a % is safe only outside it.
    escaped = re.sub(r'(\\+)(?=["%]|\Z)', r"\1\1", word).replace('"', '""')
    return '"' + '"^%"'.join(escaped.split("%")) + '"'
