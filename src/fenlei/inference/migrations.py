"""Older model files' content in today's form, giving the answers that they always gave."""

from fenlei.runtime.checks import State


def from_format_1(state: State) -> State:
    """It read identifiers as they were, had no floor, and made no promise for multi-label."""
    about, promise = state["about"], state["promise"]
    return state | {
        "about": about | {"effective_rows": about["distinct_texts"], "label_columns": []},
        "promise": promise and promise | {"floor": 0.0},
        "sketch": None,
        "decisions": None,
        "confusion": None,
        "masks_identifiers": False,
        "flags_all": not state["calibration"]["multilabel"],
    }
