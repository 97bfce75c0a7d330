"""Finding a fixed field, or a copy of the label, that gives the class away."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, takewhile

import numpy as np

from fenlei.data.dataset import Dataset
from fenlei.data.examples import Examples
from fenlei.evaluation.scores import Evaluation
from fenlei.inference.predictor import Predictor
from fenlei.messages import policy_notes
from fenlei.messages.measures import measure_names
from fenlei.text.identifiers import FEWEST_TEXTS_TO_SHOW, masked
from fenlei.text.normalise import UNSPACED

_MOST_TEXTS = 3000
_FEWEST_TEXTS = 30
_MOST_VALUES = 100
_LONGEST_FIELD = 120
_MOST_PARTS = 3
_SAME = 0.95
# Of the errors of always answering the commonest class, the share that the field alone removes.
# Questions start alike by nature, so a field that no sign sets off must tell far more.
_LEAST_GAIN, _LEAST_GAIN_UNMARKED = 0.5, 0.7
_TOKENS = (re.compile(r"(?s)."), re.compile(r"(?s)\d+|."))
_is_a_break = re.compile(rf"[^\w ']|[{UNSPACED}] | [{UNSPACED}]").search

Tokens = tuple[str, ...]

_MOST_SWAPPED = 1000
_LEAST_FALL, _LEAST_SWAYED = 0.03, 0.1


def suspect_pattern(data: Examples, categories: Sequence[str] = ()) -> str | None:
    """The pattern of what tells most of the class, if it tells too much. The `categories` of a
    column that was joined to the texts on purpose are no suspects, unless they spell the label."""
    firsts = np.unique(data.split_groups, return_index=True)[1]
    if len(firsts) < _FEWEST_TEXTS:
        return None
    sample = data.take(np.random.default_rng(0).permutation(firsts)[:_MOST_TEXTS])
    texts, classes = [text.strip() for text in sample.texts.raw], sample.targets.strata().tolist()
    gains: dict[str, float] = {}
    copies, bare = dict(_label_copies(sample)), _without(categories, texts)
    for pattern, least in (copies | dict(_fields(bare))).items():
        found = list(map(re.compile(pattern).search, texts if pattern in copies else bare))
        gain = _gain([each[0].strip() if each else "" for each in found], classes)
        if (
            gain >= least
            and np.mean([bool(re.sub(pattern, "", text).strip()) for text in texts]) > 0.9
        ):
            gains[_unanchored(pattern, texts, found) if categories else pattern] = gain
    best = max(gains.values(), default=0)
    return next((pattern for pattern, gain in gains.items() if gain > best - 0.1), None)


def _without(categories: Sequence[str], texts: list[str]) -> list[str]:
    if not categories:
        return texts
    value = f"(?:{'|'.join(map(re.escape, sorted(categories, key=len, reverse=True)))})"
    ends = re.compile(rf"^(?:{value}\s+)+|(?:(?<!\s)\s+{value})+$")
    return [ends.sub("", text) for text in texts]


def _unanchored(pattern: str, texts: list[str], found: list[re.Match[str] | None]) -> str:
    """A field at the end of the free text may have a category beyond it."""
    if sum(map(bool, map(re.compile(pattern).search, texts))) >= sum(map(bool, found)):
        return pattern
    if pattern.startswith(r"^\s*"):
        return r"(?<!\S)" + pattern.removeprefix(r"^\s*")
    return pattern.removesuffix(r"\s*$") + r"(?!\S)"


def _label_copies(data: Examples) -> Iterator[tuple[str, float]]:
    names = [str(label) for label in data.classes]
    pairs = zip(data.texts.raw, data.targets.strata().tolist(), strict=True)
    copied = [names[number].casefold() in text.casefold() for text, number in pairs]
    if np.mean(copied) >= 0.8 and all(len(name) > 1 and not name.isdecimal() for name in names):
        yield "(?i)" + "|".join(map(_escaped, sorted(names, key=len, reverse=True))), _LEAST_GAIN


def _fields(texts: Sequence[str]) -> Iterator[tuple[str, float]]:
    """At each end, with numbers as they are and then with any number, such as a time."""
    for step in (-1, 1):
        ends = [text[::step][:_LONGEST_FIELD][::step] for text in texts]
        for tokens in _TOKENS:
            spelt = [
                tuple(_spelling(each, tokens) for each in tokens.findall(end)[::step])
                for end in ends
            ]
            for parts in range(1, _MOST_PARTS + 1):
                values = [each[::step] for each in _usual_starts(spelt, 0, False, parts)]
                if 0 < len(values) <= _MOST_VALUES:
                    pattern = _pattern(values, at_start=step == 1)
                    is_set_off = _is_set_off(pattern, texts, step)
                    yield pattern, _LEAST_GAIN if is_set_off else _LEAST_GAIN_UNMARKED


def _usual_starts(texts: list[Tokens], depth: int, is_fixed: bool, parts: int) -> list[Tokens]:
    """The longest starts after which most of these texts, alike so far, go their own ways.

    `is_fixed` says that the last token followed from the one before it. A start has at most this
    many `parts`, each a run of such tokens.
    """
    branches = defaultdict(list)
    for text in texts:
        branches[text[depth : depth + 1]].append(text)
    if is_fixed and max(map(len, branches.values())) < _SAME * len(texts):
        parts -= 1
    longer, covered = [], 0
    for token, own in sorted(branches.items()):
        if parts and token and len(own) >= FEWEST_TEXTS_TO_SHOW:
            found = _usual_starts(
                own, depth + 1, depth > 0 and len(own) >= _SAME * len(texts), parts
            )
            longer += found
            covered += sum(text[: len(start)] == start for start in found for text in own)
    if covered >= 0.9 * len(texts) or not is_fixed:
        return longer
    return [texts[0][:depth]]


def _pattern(values: list[Tokens], at_start: bool) -> str:
    """Values that share what leads up to them, such as 客服：, stand for any others too."""
    step = 1 if at_start else -1
    places = zip(*(value[::-step] for value in values), strict=False)
    inner = [own[0] for own in takewhile(lambda own: len(set(own)) == 1, places)][::-step]
    whole = ["".join(value) for value in sorted(values, key=len, reverse=True)]
    body = f"(?:{'|'.join(whole)})"
    if len(values) > 1 and sum(each.isalpha() for each in inner) >= 2 and "\\d+" not in body:
        own = f".{{1,{max(map(len, values)) - len(inner) + 2}}}"
        body = f"{own}?{''.join(inner)}" if at_start else "".join(inner) + own
    return rf"^\s*{body}" if at_start else rf"{body}\s*$"


def _is_set_off(pattern: str, texts: Sequence[str], step: int) -> bool:
    """Whether a sign or a line break mostly stands between the field and the rest."""
    matches = list(map(re.compile(pattern).search, texts))
    cuts = [each.end() if step == 1 else each.start() for each in matches if each]
    around = (
        text[max(cut - 2, 0) : cut + 2]
        for text, cut in zip(compress(texts, matches), cuts, strict=True)
    )
    return sum(bool(_is_a_break(each)) for each in around) > 0.8 * len(cuts)


def _gain(values: list[str], classes: list[int]) -> float:
    """Each half of the texts is guessed by the commonest class of each value in the other half."""
    best = 0.0
    # A time in a field makes every value new, and an agent's number is all that tells.
    for keys in (values, [re.sub(r"\d+", "0", value) for value in values]):
        right = 0
        for half in (0, 1):
            seen = Counter(zip(keys[half::2], classes[half::2], strict=True))
            guesses = {key: number for (key, number), _ in reversed(seen.most_common())}
            others = zip(keys[1 - half :: 2], classes[1 - half :: 2], strict=True)
            right += sum(guesses.get(key) == number for key, number in others)
        commonest = max(Counter(classes).values())
        best = max(best, (right - commonest) / max(len(classes) - commonest, 1))
    return best


def _spelling(token: str, tokens: re.Pattern[str]) -> str:
    return r"\d+" if token.isdecimal() and tokens is _TOKENS[1] else _escaped(token)


def _escaped(text: str) -> str:
    """As `re.escape`, but fit to be read and typed."""
    return re.sub(
        r"[\s\"'`]",
        lambda found: r"\s" if found[0].isspace() else ".",
        re.sub(r"([][\\.^$*+?{}|()])", r"\\\1", text),
    )


@dataclass(frozen=True)
class Shortcut:
    pattern: str
    example: str
    scores_without: dict[str, float]

    def note(self, evaluation: Evaluation) -> str:
        measure = evaluation.headline
        name, score = measure_names(list(evaluation.scores))[measure], self.scores_without[measure]
        return policy_notes.SHORTCUT(
            example=self.example, measure=name, score=score, pattern=self.pattern
        )


def find_shortcut(
    pattern: str | None,
    data: Dataset,
    examples: Examples,
    predictor: Predictor,
    evaluation: Evaluation,
    score: Callable[[Dataset], dict[str, float]],
) -> Shortcut | None:
    """Whether the `suspect_pattern` matters. `score` fits and scores again. Easy texts may be
    swayed by a field that they do not need."""
    if not (pattern and evaluation.scores):
        return None
    policy = replace(data.policy, ignore=[*data.policy.ignore, pattern])
    measure = evaluation.headline
    if not (scores := score(replace(data, policy=policy))):
        return None
    random, field = np.random.default_rng(0), re.compile(pattern)
    texts = examples.texts.take(random.permutation(len(examples))[:_MOST_SWAPPED]).raw
    values = [found[0] for found in map(field.search, texts) if found]
    swapped = [field.sub(lambda _: values[random.integers(len(values))], text) for text in texts]
    swayed = np.mean(predictor.best(texts) != predictor.best(swapped))
    if evaluation.scores[measure] - scores[measure] < _LEAST_FALL and swayed < _LEAST_SWAYED:
        return None
    return Shortcut(pattern, masked(Counter(values).most_common(1)[0][0]).strip(), scores)
