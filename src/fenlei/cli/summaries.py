"""Data and scores as a terminal shows them."""

from typing import TYPE_CHECKING

from fenlei.cli.console import say, show, show_table
from fenlei.data.dataset import Dataset, Skipped, skipped_notes
from fenlei.messages import (
    Message,
    Template,
    abridged,
    llm_messages,
    policy_notes,
    read_notes,
    report_words,
    terminal,
)
from fenlei.messages.measures import measure_names, worth_showing
from fenlei.report.policy_tables import policy_tables

if TYPE_CHECKING:
    from fenlei.evaluation.against import Against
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
    for note in skipped_notes(skipped, 20):
        say(note)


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


def show_against(against: "Against") -> None:
    from fenlei.evaluation.against import AgainstColumn

    show()
    for sentence in against.sentences():
        show(sentence)
    if isinstance(against, AgainstColumn):
        show(llm_messages.HYBRID(), gap=True)
        rows = ([f"{each.share:.0%}", f"{each.accuracy:.3f}"] for each in against.hybrid)
        show_table([llm_messages.SHARE_SENT_ON(), measure_names(["accuracy"])["accuracy"]], rows)
    elif against.worse_classes:
        show()
        show(policy_notes.WORSE_CLASSES())
        show_table(
            [Message("class"), Message("rows"), Message("old recall"), Message("new recall")],
            (
                [each.label, f"{each.rows:,}", f"{each.old_recall:.3f}", f"{each.new_recall:.3f}"]
                for each in against.worse_classes
            ),
        )
