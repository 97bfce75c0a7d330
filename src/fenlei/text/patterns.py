"""Users' regular expressions, with the meaning that Python's `re` gives them, in bounded time.

`re` can run for hours and cannot be stopped. The `regex` package can, but reads `\\w`, `\\b`,
`[[:alpha:]]` and more otherwise. So `re` parses a pattern, and it is spelt out anew for `regex`.
That is also where a character is made to match its form in the other Chinese script.
"""

import re
import time
from collections.abc import Callable
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

from fenlei.messages import model_errors
from fenlei.runtime.progress import check_wanted
from fenlei.text.scripts import Scripts, other_forms

# Seconds. Usual patterns take under a tenth of the first rate.
_USUAL_A_CHARACTER, _MOST_A_CHARACTER = 2e-6, 30e-6
_SPARE = 2.0
_HOLDS_THE_GIL = 0.005
_MOST_COPIES = 100_000  # `regex` writes out x{n} in memory.

_CATEGORIES = {
    "DIGIT": (r"\p{Nd}", "0-9"),
    "SPACE": (r"\p{White_Space}\x1c-\x1f", r"\t-\r "),
    "WORD": (r"\p{L}\p{N}_", "a-zA-Z0-9_"),
}
_REPEATS = {"MAX_REPEAT": "", "MIN_REPEAT": "?", "POSSESSIVE_REPEAT": "+"}
_ONE_CHARACTER = ("LITERAL", "NOT_LITERAL", "ANY", "IN")


class Matcher:
    """One pattern, for one batch of texts. They may take time in proportion to their length, and
    have a little to spare between them; past that, the work stops with an error."""

    def __init__(self, pattern: str, scripts: Scripts = Scripts.AS_WRITTEN) -> None:
        self._pattern, self._compiled, self._spare = pattern, _compiled(pattern, scripts), _SPARE

    @property
    def groups(self) -> list[str]:
        return list(self._compiled.groupindex)

    def search(self, text: str) -> Any:
        return self._in_time(self._search, text)

    def blanked(self, text: str) -> str:
        """With spaces for what matches, so that the rest keeps its places."""
        return self._in_time(self._blanked, text)

    def _search(self, text: str, seconds: float) -> Any:
        return self._compiled.search(text, None, None, seconds > _HOLDS_THE_GIL, False, seconds)

    def _blanked(self, text: str, seconds: float) -> str:
        if not self._search(text, seconds):  # Several times as fast as substituting nothing.
            return text
        return self._compiled.sub(_spaces, text, 0, None, None, seconds > _HOLDS_THE_GIL, seconds)

    def _in_time(self, work: Callable[[str, float], Any], text: str) -> Any:
        usual = _USUAL_A_CHARACTER * (len(text) + 50)
        try:
            return work(text, usual if usual < _SPARE else _SPARE)
        except (TimeoutError, MemoryError):
            self._spare += min(_MOST_A_CHARACTER * len(text), _SPARE + usual / 4)
        # Its clock counts every thread's time, so only this thread's own can condemn a pattern.
        while self._spare > 0:
            check_wanted()
            started = time.thread_time()
            try:
                done = work(text, max(self._spare, _SPARE / 10))
            except (TimeoutError, MemoryError):
                self._spare -= time.thread_time() - started
            else:
                self._spare = min(self._spare - (time.thread_time() - started), _SPARE)
                return done
        raise model_errors.SLOW_PATTERN(pattern=self._pattern, length=len(text))


def pattern_fault(pattern: str) -> Exception | None:
    try:
        _compiled(pattern, Scripts.AS_WRITTEN)
    except (re.error, OverflowError, RecursionError) as error:
        return error
    return None


def _spaces(found: Any) -> str:
    return " " * len(found[0])


@lru_cache(maxsize=256)
def _compiled(pattern: str, scripts: Scripts) -> Any:
    import regex  # Most models have no pattern, and need not wait for it.

    checked, parsed = re.compile(pattern), import_module("re._parser").parse(pattern)
    names = {number: name for name, number in checked.groupindex.items()}
    speller = _Speller(names, scripts.folds, skips_runs="GROUPREF" not in repr(parsed))
    try:
        return regex.compile(speller.sequence(parsed, checked.flags, True), regex.V1)
    except regex.error as error:
        raise re.error(error.msg) from error


class _Speller:
    """From the tree that `re` parsed, to syntax that has only one meaning."""

    def __init__(self, names: dict[int, str], folds: bool, skips_runs: bool) -> None:
        self._names, self._folds, self._skips_runs, self._copies = names, folds, skips_runs, 1

    def sequence(self, items: Any, flags: int, leads: bool = False) -> str:
        """It `leads` if nothing comes before it in a match."""
        return "".join(
            self._item(kind.name, value, flags, leads and not at)
            for at, (kind, value) in enumerate(items)
        )

    def _item(self, kind: str, value: Any, flags: int, leads: bool) -> str:
        if kind in _ONE_CHARACTER:
            return _character(kind, value, flags, self._folds)
        if kind in _REPEATS:
            least, most, inner = value
            return self._repeat(least, most, inner, flags, leads) + _REPEATS[kind]
        match kind:
            case "AT":
                return _place(value.name, flags)
            case "BRANCH":
                return f"(?:{'|'.join(self.sequence(each, flags, leads) for each in value[1])})"
            case "SUBPATTERN":
                group, added, removed, inner = value
                removed |= re.ASCII if added & re.UNICODE else 0
                start = f"?P<{self._names[group]}>" if group in self._names else "?:" * (not group)
                return f"({start}{self.sequence(inner, (flags | added) & ~removed, leads)})"
            case "ATOMIC_GROUP":
                return f"(?>{self.sequence(value, flags)})"
            case "ASSERT" | "ASSERT_NOT":
                sign = "<" * (value[0] < 0) + ("=" if kind == "ASSERT" else "!")
                return f"(?{sign}{self.sequence(value[1], flags)})"
            case "GROUPREF":
                return f"(?{'i' * bool(flags & re.IGNORECASE)}-f:\\g<{value}>)"
            case "GROUPREF_EXISTS":
                then, otherwise = (self.sequence(each or (), flags) for each in value[1:])
                return f"(?({value[0]}){then}|{otherwise})"
            case "FAILURE":
                return "(?!)"
        raise re.error(kind)

    def _repeat(self, least: int, most: int, inner: Any, flags: int, leads: bool) -> str:
        outer, self._copies = self._copies, self._copies * max(least, 1)
        if self._copies > _MOST_COPIES:
            raise OverflowError("the repetition number is too large")
        body, self._copies = self.sequence(inner, flags), outer
        if str(most) != "MAXREPEAT":
            return f"(?:{body}){{{least},{most}}}"
        # Where \S+@ fails at the start of a run, it fails at each later place in it. Trying them
        # all is what makes it quadratic on Chinese, where a run is the whole text.
        is_run = len(inner) == 1 and inner[0][0].name in _ONE_CHARACTER
        guard = f"(?:\\G|(?<!{body}))" * (leads and is_run and self._skips_runs)
        return f"{guard}(?:{body}){{{least},}}"


def _character(kind: str, value: Any, flags: int, folds: bool) -> str:
    if kind == "ANY":
        return "(?s:.)" if flags & re.DOTALL else "[^\\n]"
    members = [(each.name, own) for each, own in value] if kind == "IN" else [("LITERAL", value)]
    listed = "".join(
        "-".join(map(_escaped, own if each == "RANGE" else [own]))
        for each, own in members
        if each in ("LITERAL", "RANGE")
    )
    if listed and flags & re.IGNORECASE:
        cases = re.findall(f"[{listed}]", _cased(), flags & (re.IGNORECASE | re.ASCII))
        listed += "".join(map(_escaped, map(ord, cases)))
    if folds:  # A range such as [一-龥] has both scripts already.
        forms = (other_forms(chr(own)) for each, own in members if each == "LITERAL")
        listed += "".join(map(_escaped, map(ord, "".join(forms))))
    listed += "".join(_category(own.name, flags) for each, own in members if each == "CATEGORY")
    return f"[{'^' * (kind == 'NOT_LITERAL' or members[0][0] == 'NEGATE')}{listed}]"


def _category(name: str, flags: int) -> str:
    members = _CATEGORIES[name.rpartition("_")[2]][bool(flags & re.ASCII)]
    return f"[^{members}]" if "NOT" in name else members


def _place(name: str, flags: int) -> str:
    word, lines = f"[{_category('WORD', flags)}]", "m" * bool(flags & re.MULTILINE)
    return {
        "AT_BEGINNING": f"(?{lines}:^)",
        "AT_END": f"(?{lines}:$)",
        "AT_BEGINNING_STRING": "\\A",
        "AT_END_STRING": "\\Z",
        "AT_BOUNDARY": f"(?:(?<={word})(?!{word})|(?<!{word})(?={word}))",
        "AT_NON_BOUNDARY": f"(?:(?<={word})(?={word})|(?<!{word})(?!{word}))",
    }[name]


def _escaped(point: int) -> str:
    return f"\\U{point:08x}"


@cache
def _cased() -> str:
    return "".join(each for each in map(chr, range(0x1F000)) if each.lower() != each.upper())
