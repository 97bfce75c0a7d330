"""Older model files' content in today's form, giving the answers that they always gave."""

from fenlei.runtime.checks import State
from fenlei.text.scripts import Scripts


def migrated(state: State, version: int) -> State:
    """The content of a file of this format, taken through each later one."""
    for step in (_from_format_1, _from_format_2)[version - 1 :]:
        state = step(state)
    return state


def _from_format_1(state: State) -> State:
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


def _from_format_2(state: State) -> State:
    """It told traditional Chinese from simplified, and took a vowel sign for no letter."""
    return state | {"scripts": Scripts.AS_WRITTEN.value}
