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
    """It told traditional Chinese from simplified, and took a vowel sign for no letter. It had
    no profiles, its sketch kept numbers, and its target followed from its promise."""
    promise, bits, decisions = state["promise"], state["sketch"], state["decisions"]
    return state | {
        "scripts": Scripts.AS_WRITTEN.value,
        "target": promise and [_format_2_target(promise), "default"],
        "sketch": None if bits is None else {"bits": bits, "masks_numbers": False},
        "decisions": decisions and decisions | {"profiles": None},
    }


def _format_2_target(promise: State) -> float:
    most = promise["bounds"][promise["answered"] >= 0.5].max(initial=0)
    return next((target for target in (0.95, 0.90) if most >= target), 0.80)
