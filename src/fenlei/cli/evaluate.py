"""`fenlei evaluate`"""

from pathlib import Path

from fenlei.cli.console import say_notes, show, show_json
from fenlei.cli.options import Reading, Running
from fenlei.cli.reporting import Reporting
from fenlei.cli.summaries import show_classes, show_review, show_scores


def evaluate(
    model_file: Path,
    data: list[str],
    running: Running,
    reporting: Reporting,
    reading: Reading,
    target_accuracy: float | None = None,
    device: str | None = None,
) -> None:
    from fenlei.classifier import load
    from fenlei.workflows import evaluate as workflow
    from fenlei.workflows.commands import Command
    from fenlei.workflows.findings import Findings

    reporting = reporting.checked(None, reading.inputs(model_file, *data), running.force)
    classifier = load(model_file, device)
    dataset = reading.read(data, trained_columns=classifier.predictor.about.text_columns)
    evaluation = workflow.evaluate(classifier, dataset, target_accuracy)
    if running.json:
        show_json(evaluation.to_dict() | reporting.to_dict())
    else:
        for part in (show_scores, show_classes, show_review):
            show()
            part(evaluation)
    say_notes(evaluation.notes)
    if reporting:
        aim = {"target-accuracy": target_accuracy}
        command = Command("evaluate", [str(model_file), *data], aim, reading)
        reporting.write(Findings.of_evaluation(evaluation, classifier, command))
