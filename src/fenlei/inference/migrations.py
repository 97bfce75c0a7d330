"""Older model files' content in today's form, giving the answers that they always gave."""

from collections.abc import Sequence
from typing import Any

from fenlei.data.class_tree import ClassTree, Node
from fenlei.runtime.checks import State
from fenlei.text.scripts import Scripts

_SLACK_IN_LOG_ODDS = 3e-5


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
        "promise": promise and _with_slack(promise),
        "target": promise and [_format_2_target(promise), "default"],
        "sketch": None if bits is None else {"bits": bits, "masks_numbers": False},
        "decisions": decisions and _format_2_decisions(decisions, state["classes"]),
    }


def _with_slack(state: State, names: Sequence[str] = ("thresholds", "floor")) -> State:
    """A threshold may be the very probability of a frequent text, which now rounds otherwise."""
    own = {name: state[name] for name in names}
    return state | {name: p - _SLACK_IN_LOG_ODDS * abs(p * (1 - p)) for name, p in own.items()}


def _format_2_decisions(decisions: State, classes: list[Any]) -> State:
    """It had classes by their old names, in the place of a tree."""
    policy, formerly = decisions["policy"], dict[Any, list[str]]()
    for old, label in policy["renames"].items():
        formerly.setdefault(str(label), []).append(old)
    labels = [*classes, *formerly] if policy["levels"] or formerly else []
    nodes = [Node((label,), formerly=tuple(formerly.get(str(label), ()))) for label in labels]
    tree = ClassTree(nodes).split_by(policy["levels"])
    return decisions | {
        "profiles": None,
        "policy": policy | {"tree": tree.state()},
        "level_promises": list(map(_with_slack, decisions["level_promises"])),
        "catches": [_with_slack(each, ["risks"]) for each in decisions["catches"]],
    }


def _format_2_target(promise: State) -> float:
    most = promise["bounds"][promise["answered"] >= 0.5].max(initial=0)
    return next((target for target in (0.95, 0.90) if most >= target), 0.80)
