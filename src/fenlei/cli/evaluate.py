"""`fenlei evaluate`"""

from fenlei.cli import options
from fenlei.cli.console import say_notes, show, show_json
from fenlei.cli.reporting import Reporting
from fenlei.cli.summaries import say_what_was_read, show_classes, show_review, show_scores
from fenlei.data.options import ReadOptions


def evaluate(
    model: options.ModelFile,
    data: options.DataFiles,
    target_accuracy: options.TargetAccuracy = None,
    device: options.Device = None,
    force: options.Force = False,
    json: options.Json = False,
    *,
    reporting: Reporting,
    reading: ReadOptions,
    threads: None,
) -> None:
    """Score a model on labelled texts, or on the checked rows of a corrected sheet.

    Example: fenlei evaluate reports.fenlei new-reports.xlsx
    """
    from fenlei.classifier import load
    from fenlei.io.read import read_with
    from fenlei.workflows import evaluate as workflow
    from fenlei.workflows.commands import Command
    from fenlei.workflows.findings import Findings

    reporting = reporting.checked(None, options.input_paths(reading, model, *data), force)
    classifier = load(model, device)
    dataset = read_with(data, reading, trained_columns=classifier.predictor.about.text_columns)
    say_what_was_read(dataset)
    evaluation = workflow.evaluate(classifier, dataset, target_accuracy)
    if json:
        show_json(evaluation.to_dict() | reporting.to_dict())
    else:
        for part in (show_scores, show_classes, show_review):
            show()
            part(evaluation)
    say_notes(evaluation.notes)
    if reporting:
        aim = {"target-accuracy": target_accuracy}
        command = Command("evaluate", [str(model), *data], aim, reading)
        reporting.write(Findings.of_evaluation(evaluation, classifier, command))
