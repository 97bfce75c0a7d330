"""Several people's labels for one text: which of them stands, and how well the people agree."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, NamedTuple

from fenlei.messages import Message, abridged, review_notes
from fenlei.text.normalise import normalise

RELIABLE, USABLE = 0.8, 0.667
"""Krippendorff's own limits for alpha."""
_MOST_PAIRS_SHOWN = 5
_AROUND_CLASSES = re.compile(r'[,;|、"\[\]]')


class Vote(NamedTuple):
    by: str
    label: str
    place: int | str


@dataclass
class Ballot:
    """What the people of one round said of one text, by person, and the label that `settled` it."""

    round: str
    text: str
    votes: dict[str, Vote] = field(default_factory=dict)
    settled: str | None = None

    @property
    def counts(self) -> Counter[str]:
        return Counter(meaning(vote.label) for vote in self.votes.values())

    @property
    def label(self) -> str | None:
        """None for a tie."""
        if self.settled is not None:
            return self.settled
        (first, most), *others = self.counts.most_common(2)
        if others and others[0][1] == most:
            return None
        return next(vote.label for vote in self.votes.values() if meaning(vote.label) == first)

    @property
    def place(self) -> int | str:
        """A row whose own label is the one that stands, if there is one."""
        votes, stands = list(self.votes.values()), meaning(self.label or "")
        return next((vote for vote in votes if meaning(vote.label) == stands), votes[0]).place

    def to_dict(self) -> dict[str, Any]:
        votes = {by: vote.label for by, vote in self.votes.items()}
        is_settled = self.settled is not None
        return {"row": self.place, "votes": votes, "label": self.label, "settled": is_settled}


def meaning(label: str) -> str:
    """Equal for two cells with the same classes, in any order, case or width."""
    names = filter(None, map(str.strip, _AROUND_CLASSES.split(normalise(label))))
    return ",".join(sorted(set(names)))


@dataclass(frozen=True)
class Agreement:
    """Over the texts that at least two people labelled."""

    ballots: Sequence[Ballot]

    @property
    def disputes(self) -> list[Ballot]:
        """The ties first."""
        split = (each for each in self.ballots if len(each.counts) > 1)
        return sorted(split, key=lambda each: each.label is not None)

    @property
    def alpha(self) -> float | None:
        """Krippendorff's, for nominal data. None if everyone only ever gave one class."""
        totals, observed = Counter[str](), 0.0
        for counts in (each.counts for each in self.ballots):
            totals.update(counts)
            observed += _unlike_pairs(counts) / (counts.total() - 1)
        expected = _unlike_pairs(totals) / (totals.total() - 1)
        return 1 - observed / expected if expected else None

    @property
    def people(self) -> list[dict[str, Any]]:
        """For each, the mean share of the others who gave a text the same label."""
        shares: dict[str, list[float]] = {}
        for ballot in self.ballots:
            counts = ballot.counts
            for by, label, _ in ballot.votes.values():
                alike = (counts[meaning(label)] - 1) / (counts.total() - 1)
                shares.setdefault(by, []).append(alike)
        return [
            {"name": by, "texts": len(own), "agreement": sum(own) / len(own)}
            for by, own in shares.items()
        ]

    @property
    def confused(self) -> list[dict[str, Any]]:
        """Pairs of labels, by the number of texts that were given both."""
        spelt, pairs = dict[str, str](), Counter[tuple[str, str]]()
        for ballot in self.disputes:
            for vote in ballot.votes.values():
                spelt.setdefault(meaning(vote.label), vote.label)
            pairs.update(combinations(sorted(ballot.counts), 2))
        return [
            {"classes": [spelt[one], spelt[other]], "texts": texts}
            for (one, other), texts in pairs.most_common()
        ]

    def notes(self) -> list[str]:
        alpha, disputes = self.alpha, self.disputes
        people = [Message("{name} {agreement:.0%}", **each) for each in self.people]
        notes: list[str] = [
            review_notes.AGREEMENT(texts=len(self.ballots), people=abridged(people, 20))
        ]
        if alpha is not None:
            said = review_notes.ALPHA_USABLE if alpha >= USABLE else review_notes.ALPHA_LOW
            notes.append((review_notes.ALPHA_RELIABLE if alpha >= RELIABLE else said)(alpha=alpha))
        if disputes:
            pairs = [
                review_notes.CONFUSED_PAIR(
                    one=each["classes"][0], other=each["classes"][1], texts=each["texts"]
                )
                for each in self.confused
            ]
            shown = abridged(pairs, _MOST_PAIRS_SHOWN, "; ")
            notes.append(review_notes.DISPUTES(texts=len(disputes), pairs=shown))
        if ties := sum(each.label is None for each in disputes):
            notes.append(review_notes.TIES(texts=ties))
        return notes

    def to_dict(self) -> dict[str, Any]:
        return {
            "texts": len(self.ballots),
            "alpha": self.alpha,
            "people": self.people,
            "confused": self.confused,
            "disputes": [each.to_dict() for each in self.disputes],
        }


def _unlike_pairs(counts: Counter[str]) -> int:
    return counts.total() ** 2 - sum(count**2 for count in counts.values())
