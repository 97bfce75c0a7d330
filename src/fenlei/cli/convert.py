"""`fenlei convert`"""

from pathlib import Path

from fenlei.cli.console import languages, say, say_notes, show_json
from fenlei.cli.options import Reading, Running
from fenlei.cli.summaries import say_what_was_read
from fenlei.messages import score_notes, terminal
from fenlei.runtime.files import check_output


def convert(
    data: list[str], output: Path, running: Running, reading: Reading, format: str | None = None
) -> None:
    from fenlei.inference.model_file import is_model_file
    from fenlei.workflows import convert as converting

    check_output(output, reading.inputs(*data), running.force)
    if is_model_file(data[0]):
        _convert_model(data[0], data[1:], output, reading, running.json)
        return
    dataset = converting.convert(data, output, reading, format=format, language=languages.output)
    say_what_was_read(dataset)
    if running.json:
        skipped = [each._asdict() for each in dataset.skipped]
        show_json({"rows": len(dataset), "skipped": skipped, "output": str(output)})
    say_notes(dataset.notes)
    say(terminal.SAVED(path=output))


def _convert_model(path: str, data: list[str], output: Path, reading: Reading, json: bool) -> None:
    from fenlei.classifier import load
    from fenlei.models.registry import is_converted

    classifier = load(path)
    is_uncalibrated = is_converted(classifier.predictor.model) and not classifier.calibrated_
    notes: list[str] = [score_notes.FASTTEXT_UNCALIBRATED()] if is_uncalibrated else []
    if data:
        from fenlei.workflows.calibrate import calibrate

        dataset = reading.read(data, **classifier.predictor.reading)
        classifier = calibrate(classifier, dataset)
        notes = [terminal.CALIBRATED_ON(rows=len(dataset)), *dataset.notes]
    classifier.save(output)
    if json:
        show_json(classifier.describe() | {"notes": notes, "output": str(output)})
    say_notes(notes)
    say(terminal.SAVED_MODEL(path=output, size=output.stat().st_size / 1e6))
