"""What `train` says of the rules and the classes to catch."""

from fenlei.data.examples import Examples
from fenlei.evaluation.scores import Evaluation
from fenlei.inference.predictor import Predictor
from fenlei.messages import abridged, policy_notes


def notes_on_policy(predictor: Predictor, examples: Examples, evaluation: Evaluation) -> list[str]:
    decisions, notes = predictor.decisions, list[str]()
    for catch, scored in zip(decisions.catches, evaluation.catch, strict=False):
        note = policy_notes.CATCH_COST if catch.is_promised else policy_notes.CATCH_TOO_FEW
        rows = {"needed": catch.needed, "rows": round(catch.evidence)}
        notes.append(note(label=scored.label, recall=catch.recall, cost=scored.cost, **rows))
    if not predictor.policy.rules:
        return notes
    matched = set(predictor.policy.first_rules(examples.texts).tolist())
    target = predictor.target_accuracy()
    least = min(predictor.threshold(target), target or 0)
    unused, wrong = [], []
    for at, (rule, accuracy) in enumerate(
        zip(predictor.policy.rules, decisions.rule_accuracy, strict=True)
    ):
        name = f"{at + 1} ({rule.contains})"
        if at not in matched:
            unused.append(name)
        elif rule.label is not None and accuracy < least:
            wrong.append(name)
    kinds = {policy_notes.RULES_UNUSED: unused, policy_notes.RULES_WRONG: wrong}
    return notes + [note(rules=abridged(names)) for note, names in kinds.items() if names]
