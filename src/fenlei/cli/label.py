"""`fenlei label`"""

from pathlib import Path

from fenlei.cli.console import languages, say, say_notes, show_json
from fenlei.cli.options import Reading, Running, default_name
from fenlei.messages import llm_messages, terminal


def label(
    data: list[str],
    running: Running,
    reading: Reading,
    llm: str,
    llm_model: str,
    output: Path | None = None,
    codebook: str | None = None,
    rows: int | None = None,
    multilabel: bool = False,
    seed: int = 0,
) -> None:
    from fenlei.io.sources import rereadable
    from fenlei.io.write.output import check_format
    from fenlei.labelling.llm_client import LanguageModel
    from fenlei.labelling.machine_labels import DEFAULT_ROWS
    from fenlei.reading.codebook import read_codebook
    from fenlei.workflows.label import label_rows

    model, classes = LanguageModel(llm, llm_model), read_codebook(codebook)
    default = default_name(data[0], "-machine-labelled.xlsx")
    output = running.output(output, default, reading.inputs(*data, codebook))
    check_format(output)
    multilabel |= reading.label_sep not in (None, "none")
    rows = DEFAULT_ROWS if rows is None else rows
    with rereadable(data) as sources:
        dataset = reading.read_partly_labelled(sources, classes)
        found = label_rows(
            dataset, classes, model, output.parent, rows, multilabel, seed, announce=say
        )
        written = found.write(sources, dataset, output, languages.output)
    notes = dataset.notes + written.notes + found.notes
    if running.json:
        counts = {"rows": written.rows, "labelled": written.labelled}
        show_json(counts | found.to_dict() | {"notes": notes, "output": str(output)})
    say_notes(notes)
    say(llm_messages.LABELLED(rows=written.labelled, total=written.rows))
    if found.checked:
        say(llm_messages.CHECKED(checked=found.checked))
    say(terminal.SAVED(path=output))
    say(found.usage.sentence())
