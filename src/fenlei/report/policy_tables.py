"""The tables on levels, classes to catch and rules, for a terminal and a report alike."""

from typing import TYPE_CHECKING, Any, NamedTuple

from fenlei.messages import Message
from fenlei.report import figures

if TYPE_CHECKING:
    from fenlei.evaluation.scores import Evaluation


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[Any]]


def policy_tables(evaluation: "Evaluation") -> list[Table]:
    levels = Table(
        Message("Level by level"),
        [
            Message("level"),
            Message("accuracy"),
            Message("needs no review"),
            Message("right if unflagged"),
        ],
        [
            [
                each.level,
                figures.score(each.accuracy),
                _percent(each.answered),
                figures.score(each.unflagged_accuracy),
            ]
            for each in evaluation.levels
        ],
    )
    catch = Table(
        Message("Classes that must be caught"),
        [
            Message("class"),
            Message("rows"),
            Message("asked"),
            Message("caught"),
            Message("added to review"),
        ],
        [
            [each.label, f"{each.rows:,}", *map(_percent, (each.recall, each.caught, each.cost))]
            for each in evaluation.catch
        ],
    )
    rules = Table(
        Message("Rules"),
        [
            Message("rule"),
            Message("contains"),
            Message("unless"),
            Message("class"),
            Message("hits"),
            Message("accuracy"),
        ],
        [
            [
                each.rule,
                each.contains,
                each.unless,
                Message("(to review)") if each.label is None else each.label,
                f"{each.hits:,}",
                figures.score(each.accuracy),
            ]
            for each in evaluation.rules
        ],
    )
    return [table for table in (levels, catch, rules) if table.rows]


def _percent(share: float | None) -> str:
    return "-" if share is None else figures.percent(share)
