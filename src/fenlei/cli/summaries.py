"""Data and scores as a terminal shows them."""

from typing import TYPE_CHECKING

from fenlei.cli.console import say, show, show_table
from fenlei.data.dataset import Dataset, Skipped, by_reason
from fenlei.messages import Message, Template, abridged, read_notes, report_words, terminal
from fenlei.messages.measures import measure_names, worth_showing
from fenlei.report.policy_tables import policy_tables

if TYPE_CHECKING:
    from fenlei.evaluation.scores import Evaluation

_MOST_CLASSES_SHOWN = 100


def details(text_columns: list[str], label_columns: list[str], encodings: list[str]) -> str:
    """What the reader took, in brackets."""
    taken = {
        Template("text: {names}"): text_columns,
        Template("label: {names}"): label_columns,
        Template("encoding: {names}"): encodings,
    }
    parts = [kind(names=abridged(names)) for kind, names in taken.items() if names]
    return Message(" ({details:; })", details=parts) if parts else ""


def say_what_was_read(data: Dataset, may_lack_labels: bool = False) -> None:
    """Where rows may lack labels, those that do are used, and so are not called skipped."""
    taken = details(data.text_columns, data.label_columns, data.encodings)
    blank = read_notes.BLANK_LABEL()
    skipped = [row for row in data.skipped if not (may_lack_labels and row.reason == blank)]
    unlabelled = len(data.unlabelled) if data.machine else len(data.skipped) - len(skipped)
    rows = len(data) + unlabelled
    say(terminal.READ(rows=rows, sources=abridged(data.sources), details=taken))
    say_skipped(skipped)


def say_skipped(skipped: list[Skipped]) -> None:
    for reason, rows in by_reason(skipped).items():
        say(terminal.SKIPPED(count=len(rows), reason=reason, rows=abridged(rows, 20)))


def show_scores(evaluation: "Evaluation") -> None:
    if not evaluation.scores:
        show(report_words.VERDICT_NO_SCORE())
        return
    if evaluation.never_given:
        show(terminal.NEVER_GIVEN(classes=abridged(evaluation.never_given)))
    show(terminal.SCORES_FROM(method=evaluation.method, rows=len(evaluation.outcomes)))
    scores, baseline = evaluation.scores, evaluation.baseline
    between = Template("{low:.3f} to {high:.3f}")
    rows = []
    for key, name in measure_names(worth_showing(scores)).items():
        low, high = evaluation.intervals[key]
        rows.append(
            [name, f"{scores[key]:.3f}", between(low=low, high=high), f"{baseline[key]:.3f}"]
        )
    show_table(["", Message("score"), Message("95% interval"), Message("majority baseline")], rows)


def show_classes(evaluation: "Evaluation") -> None:
    classes, unflagged = evaluation.per_class, evaluation.unflagged.by_class
    if len(classes) > _MOST_CLASSES_SHOWN:
        show(terminal.LARGEST_CLASSES(shown=_MOST_CLASSES_SHOWN, classes=len(classes)))
        classes = sorted(classes, key=lambda each: -each.rows)[:_MOST_CLASSES_SHOWN]
    if not classes:
        return
    header = [Message("class"), Message("rows"), Message("precision"), Message("recall"), "F1"]
    show_table(
        [*header, Message("right if unflagged")],
        (
            [
                each.label,
                f"{each.rows:,}",
                *(f"{value:.3f}" for value in (each.precision, each.recall, each.f1)),
                f"{unflagged[each.label]:.3f}" if each.label in unflagged else "-",
            ]
            for each in classes
        ),
    )


def show_review(evaluation: "Evaluation") -> None:
    from fenlei.report.verdict import missed_target, who_chose_target

    unflagged, target = evaluation.unflagged, evaluation.target_accuracy
    if unflagged.accuracy is not None:
        outcome = terminal.UNFLAGGED(share=unflagged.share, right=unflagged.accuracy)
        show(terminal.AT_TARGET(target=target, outcome=outcome) if target else outcome)
        if missed := missed_target(evaluation):
            show(missed)
    for sentence in who_chose_target(evaluation) if evaluation.scores else ():
        show(sentence)


def show_policy(evaluation: "Evaluation") -> None:
    for table in policy_tables(evaluation):
        show()
        show(table.title)
        show_table(table.header, table.rows)
