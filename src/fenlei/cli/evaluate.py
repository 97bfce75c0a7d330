"""`fenlei evaluate`"""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

from typer import Exit

from fenlei.cli.console import languages, say, say_notes, show, show_json, show_table
from fenlei.cli.options import Reading, Running, default_name
from fenlei.cli.reporting import Reporting
from fenlei.cli.summaries import show_against, show_classes, show_policy, show_review, show_scores
from fenlei.messages import Message, policy_errors, terminal


def evaluate(
    model_file: Path,
    data: list[str],
    running: Running,
    reporting: Reporting,
    reading: Reading,
    target_accuracy: float | None = None,
    top: int | None = None,
    against: Path | None = None,
    against_column: str | None = None,
    output: Path | None = None,
    device: str | None = None,
) -> None:
    from fenlei.classifier import load
    from fenlei.io.sources import rereadable
    from fenlei.io.write.output import check_format
    from fenlei.workflows import evaluate as workflow
    from fenlei.workflows.commands import Command
    from fenlei.workflows.results import Result

    inputs = reading.inputs(model_file, against, *data)
    if against or (against_column and output):
        output = running.output(output, default_name(data[0], "-changed.xlsx"), inputs)
        check_format(output)
    elif output:
        raise policy_errors.OUTPUT_NEEDS_AGAINST()
    reporting = reporting.checked(None, inputs, running.force, output)
    classifier, old = load(model_file, device), against and load(against, device)
    with rereadable(data) if against_column else nullcontext(data) as sources:
        dataset = reading.read(sources, **classifier.predictor.reading)
        rival: dict[str, Any] = {"against": old, "against_column": against_column}
        evaluation = workflow.evaluate(classifier, dataset, target_accuracy, top=top, **rival)
    if output and evaluation.against:
        evaluation.against.save(output, languages.output)
    if running.json:
        show_json(
            evaluation.to_dict() | reporting.to_dict() | ({"output": str(output)} if output else {})
        )
    else:
        for part in (show_scores, show_classes, show_review):
            show()
            part(evaluation)
        show_policy(evaluation)
        if evaluation.at_k:
            show(terminal.AT_K(), gap=True)
            rows = (
                [each.k, f"{each.precision:.3f}", f"{each.recall:.3f}"] for each in evaluation.at_k
            )
            show_table(["k", Message("precision"), Message("recall")], rows)
        if evaluation.against:
            show_against(evaluation.against)
    say_notes(evaluation.notes)
    if output:
        say(terminal.SAVED(path=output))
    if reporting:
        aim: dict[str, object] = {
            "target-accuracy": target_accuracy,
            "top": top,
            "against": against,
        }
        aim |= {"against-column": against_column, "device": device}
        command = Command("evaluate", [str(model_file), *data], aim, reading)
        reporting.write(Result.of_evaluation(evaluation, classifier, command), model_file)
    if against and evaluation.against and not evaluation.against.passes:
        raise Exit(1)
