"""`fenlei pick`"""

from pathlib import Path

from fenlei.cli import options
from fenlei.cli.console import languages, say, say_notes, show_json
from fenlei.cli.options import Reading, Running, default_name
from fenlei.messages import few_labels


def pick(
    data: list[str],
    running: Running,
    reading: Reading,
    output: Path | None = None,
    rows: int = 50,
    codebook: str | None = None,
    settings: list[str] | None = None,
    seed: int = 0,
) -> None:
    from fenlei.io.write.output import check_format
    from fenlei.reading.codebook import read_codebook
    from fenlei.workflows.pick import pick_rows

    given = options.parse_pairs(settings)
    inputs = reading.inputs(*data, codebook, *given.values())
    output = running.output(output, default_name(data[0], "-to-label.xlsx"), inputs)
    check_format(output)
    classes = read_codebook(codebook)
    dataset = reading.read_partly_labelled(data, classes)
    picked = pick_rows(dataset, rows, classes, given, seed)
    if not picked:
        raise few_labels.NOTHING_TO_PICK()
    picked.save(output, languages.output)
    if running.json:
        show_json({"rows": picked.rows, "random": sum(picked.random), "output": str(output)})
    say_notes(dataset.notes)
    say(few_labels.SAVED_PICKED(rows=len(picked), random=sum(picked.random), path=output))
