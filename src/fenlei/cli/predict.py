"""`fenlei predict`"""

import io
import sys
from json import loads
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fenlei.cli import options
from fenlei.cli.console import languages, say, say_notes, show_json
from fenlei.cli.options import Reading, Running
from fenlei.cli.summaries import details, say_skipped
from fenlei.data.options import by_class
from fenlei.messages import abridged, cluster_errors, llm_messages, terminal
from fenlei.runtime.files import check_output

if TYPE_CHECKING:
    from fenlei.workflows.predict import Labelled

_INTERPRETED_SECONDS = 1.0


def predict(
    model_file: Path,
    data: str,
    running: Running,
    reading: Reading,
    output: Path | None = None,
    format: str | None = None,
    top: int | None = None,
    explain: bool = False,
    target_accuracy: float | None = None,
    probability: list[str] | None = None,
    threshold: list[str] | None = None,
    only: list[str] | None = None,
    skip_bad_lines: bool = False,
    keep: list[str] | None = None,
    device: str | None = None,
    cluster: str | None = None,
    llm: str | None = None,
    llm_model: str | None = None,
    llm_share: float | None = None,
) -> None:
    from fenlei.classifier import load
    from fenlei.inference.predictions import Selection
    from fenlei.io.write.output import check_format
    from fenlei.labelling.llm_client import LanguageModel
    from fenlei.labelling.sending_on import Sender
    from fenlei.runtime.interpreter import interpreting_for
    from fenlei.workflows.predict import PredictOptions, label_file

    if output == Path("-"):
        output = None
    selection = Selection.of(probability, by_class(threshold, "--threshold"), only)
    wanted = PredictOptions(
        target_accuracy,
        top,
        explain,
        keep or (),
        reading,
        languages.output,
        selection,
        skip_bad_lines,
    )
    if cluster is not None and device:
        raise cluster_errors.DEVICE_WITH_CLUSTER()
    asks = (llm, llm_model, llm_share) != (None, None, None)
    teacher = LanguageModel(llm or "", llm_model or "") if asks else None
    is_folder = output and Path(data).is_dir() and (output.is_dir() or not output.suffix)
    if cluster is not None and (teacher or not is_folder):
        raise llm_messages.NOT_ON_A_CLUSTER() if teacher else cluster_errors.NEEDS_A_FOLDER()
    if output and not is_folder:
        check_format(output, format)
        check_output(output, reading.inputs(model_file, data), running.force)
    classifier, beside = load(model_file, device), output.parent if output else Path()
    sender = Sender.of(classifier.predictor, teacher, beside, llm_share, say) if teacher else None
    more: dict[str, Any] = {"output": str(output)}
    saved = output and terminal.SAVED(path=output)
    if output and is_folder:
        from fenlei.workflows.predict_folder import label_folder

        with options.on_cluster(cluster) as workers:
            folder = label_folder(
                classifier, data, output, wanted, format, running.force, workers, sender
            )
        labelled, more = folder.total, folder.to_dict() | more
        written, reused = len(folder.written), len(folder.reused)
        saved = terminal.SAVED_FOLDER(written=written, reused=reused, path=output)
    elif running.json and not output:
        with interpreting_for(_INTERPRETED_SECONDS):
            labelled = label_file(classifier, data, lines := io.BytesIO(), wanted, "jsonl", sender)
        more = {"predictions": list(map(loads, lines.getvalue().splitlines()))}
    else:
        with interpreting_for(_INTERPRETED_SECONDS):
            target = output or sys.stdout.buffer
            labelled = label_file(classifier, data, target, wanted, format, sender)
    if running.json:
        if sender:
            more |= {"llm": sender.to_dict(), "notes": labelled.notes + sender.notes()}
        show_json(labelled.to_dict() | more)
    _say_labelled(labelled, bool(only))
    if sender:
        say(llm_messages.SENT_ON(model=sender.teacher.llm.name, rows=sender.answered))
        say_notes(sender.notes())
        say(sender.teacher.usage.sentence())
    if saved:
        say(saved)


def _say_labelled(labelled: "Labelled", filtered: bool) -> None:
    tally, target = labelled.tally, labelled.target_accuracy
    taken = details(labelled.read.text_columns, [], labelled.read.encodings)
    rows = tally.rows - tally.blank
    mix = [f"{label} {count / rows:.0%}" for label, count in tally.labels().items()]
    say(terminal.LABELLED(rows=rows, details=taken, mix=abridged(mix or ["-"], 12)))
    aim = terminal.FOR_TARGET(target=target) if target else ""
    counts = {"flagged": tally.flagged, "spot_checks": tally.spot_checks}
    say(terminal.FLAGGED(share=tally.flagged / tally.rows, aim=aim, **counts))
    if filtered:
        say(terminal.DROPPED(dropped=tally.dropped, kept=tally.rows - tally.dropped))
    say_skipped(labelled.read.skipped)
    say_notes(labelled.notes)
