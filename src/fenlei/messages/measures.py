"""The names of the measures."""

from collections.abc import Iterable, Sequence

from fenlei.messages.message import Message

_NAMES = {
    "precision_at_1": Message("precision at 1"),
    "accuracy": Message("accuracy"),
    "agreement": Message("agreement with the teacher"),
    "macro_f1": Message("macro-F1"),
    "micro_f1": Message("micro-F1"),
}


def worth_showing(measures: Iterable[str]) -> list[str]:
    """With one label a text, micro-F1 only repeats accuracy."""
    names = list(measures)
    return [name for name in names if name != "micro_f1" or "precision_at_1" in names]


def measure_names(measures: Sequence[str]) -> dict[str, Message]:
    """Beside precision at 1, accuracy means that all of a row's labels are right."""
    names = {measure: name for measure, name in _NAMES.items() if measure in measures}
    return names | ({"accuracy": Message("all labels right")} if "precision_at_1" in names else {})
