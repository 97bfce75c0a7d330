"""Data and scores as a terminal shows them."""

from typing import TYPE_CHECKING

from fenlei.cli.console import say, show, show_table
from fenlei.data.dataset import Dataset
from fenlei.messages.notes import some

if TYPE_CHECKING:
    from fenlei.scoring.evaluation import Evaluation

MEASURES = {
    "precision_at_1": "precision at 1",
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "micro_f1": "micro-F1",
}
_MOST_CLASSES_SHOWN = 100


def measure_names(multilabel: bool) -> dict[str, str]:
    return MEASURES | ({"accuracy": "all labels right"} if multilabel else {})


def say_what_was_read(data: Dataset) -> None:
    taken = {
        "text": data.text_columns,
        "label": data.label_columns,
        "encoding": data.encodings,
    }
    details = "; ".join(f"{name}: {some(values)}" for name, values in taken.items() if values)
    say(
        f"Read {len(data):,} rows from {some(data.sources)}"
        + (f" ({details})." if details else ".")
    )
    reasons: dict[str, list[int | str]] = {}
    for row, reason in data.skipped:
        reasons.setdefault(reason, []).append(row)
    for reason, rows in reasons.items():
        say(f"Skipped {len(rows):,} ({reason}): row {some(rows, 50)}")


def show_scores(evaluation: "Evaluation") -> None:
    show(f"Scores from {evaluation.method} ({len(evaluation.outcomes):,} rows)")
    scores, multilabel = evaluation.scores, evaluation.outcomes.multilabel
    names = measure_names(multilabel)
    show_table(
        ["", "score", "95% interval", "majority baseline"],
        (
            [
                name,
                f"{scores[key]:.3f}",
                "{:.3f} to {:.3f}".format(*evaluation.intervals[key]),
                f"{evaluation.baseline[key]:.3f}",
            ]
            for key, name in names.items()
            if key in scores and (multilabel or key != "micro_f1")
        ),
    )


def show_classes(evaluation: "Evaluation") -> None:
    classes, unflagged = evaluation.per_class, evaluation.unflagged.by_class
    if len(classes) > _MOST_CLASSES_SHOWN:
        show(f"The {_MOST_CLASSES_SHOWN} largest of {len(classes):,} classes (--json has all)")
        classes = sorted(classes, key=lambda each: -each.rows)[:_MOST_CLASSES_SHOWN]
    show_table(
        ["class", "rows", "precision", "recall", "F1", "right if unflagged"],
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
    unflagged, target = evaluation.unflagged, evaluation.target_accuracy
    if unflagged.accuracy is not None:
        aim = f"At a target accuracy of {target:.0%}, " if target else ""
        show(
            f"{aim}{unflagged.share:.1%} of the scored rows needed no review, "
            f"and {unflagged.accuracy:.1%} of those were right."
        )
