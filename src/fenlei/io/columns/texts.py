"""Choosing the text columns by their names and their content."""

from collections.abc import Sequence

from fenlei.io.columns.names import (
    ALL_LABEL_NAMES,
    TEXT_NAMES,
    called,
    is_body,
    is_detail,
    is_reply,
    is_subject,
    is_title,
)
from fenlei.io.columns.profile import Profile
from fenlei.io.table import is_unnamed

# In bytes, so a few Chinese words or several English ones.
_SHORTEST_TITLE = 12
_SHORTEST_PROSE = 24


def likely_bodies(free: Sequence[Profile], needs_label: bool) -> list[Profile]:
    """The columns that may be the main text: none, one, or several that are equally likely."""
    names = [p.name for p in free]
    labels = called(names, ALL_LABEL_NAMES)
    named = called(names, TEXT_NAMES[0]) or called(names, TEXT_NAMES[1])
    others = [p for p in free if p.name not in labels]
    prose = [p for p in others if p.filled and not p.is_code and not is_detail(p.name)]
    if not prose:
        return [p for p in free if p.name in named] if len(named) == 1 else []
    # A column that repeats itself is a text only if nothing more varied is there.
    prose = [p for p in prose if p.distinct * 3 > max(q.distinct for q in prose)]
    longest = max(prose, key=lambda p: p.length)
    bodies = [p for p in prose if is_body(p.name) and not p.is_word]
    has_title = any(is_title(p.name) or _is_title(p) for p in others)
    if len(bodies) == 1 and (has_title or is_reply(longest.name)):
        return bodies
    rivals = [p for p in prose if p.length * 3 > longest.length]
    rivals = [p for p in rivals if not p.repeats] or rivals
    rivals = [p for p in rivals if not p.is_word] or rivals
    rivals = [p for p in rivals if p is longest or not is_title(p.name)] or rivals
    if needs_label and not labels and len(rivals) == sum(p.filled > 0 for p in others) == 2:
        # One of the two has to be the label.
        rivals = [p for p in rivals if p.length * 1.5 > longest.length]
    most = max(p.length for p in rivals)
    if [p.length for p in rivals if p.name in named] == [most]:
        return [p for p in rivals if p.name in named]
    if len(rivals) == 2 and title_of(rivals[1], free, needs_label) is rivals[0]:
        return rivals[1:]
    return rivals


def title_of(body: Profile, free: Sequence[Profile], needs_label: bool) -> Profile | None:
    """The column that is called a title or, with no header, the shorter prose before the body."""
    others = [p for p in free if p is not body and p.filled]
    if needs_label and len(others) < 2:
        return None
    worded = [p for p in others if not p.is_code and p.distinct > 1]
    if is_unnamed(body.name):
        before = free[: free.index(body)][-1:]
        titles = [
            p
            for p in before
            if p in worded and not p.is_word and p.distinct * 2 > p.filled
            if _SHORTEST_TITLE <= p.length <= body.length / 1.5
        ]
    else:
        titles = list(filter(_is_title, worded))
        titles = [p for p in titles if is_title(p.name)] or titles
    return titles[0] if len(titles) == 1 else None


def _is_title(p: Profile) -> bool:
    """A subject may as well be a class, and a title a job's."""
    if is_subject(p.name):
        is_varied = p.distinct > 0.7 * p.filled
        return (is_varied and p.distinct > 9) or (is_prose(p) and p.distinct * 2 > p.filled)
    return is_title(p.name) and p.distinct * 5 > p.filled


def is_prose(p: Profile) -> bool:
    is_long = p.filled and p.filled_length >= _SHORTEST_PROSE
    return bool(is_long) and p.distinct > 1 and not (p.is_code or p.is_word or is_detail(p.name))
