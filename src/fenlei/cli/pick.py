"""`fenlei pick`"""

from contextlib import nullcontext
from dataclasses import replace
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
    people: int = 1,
    keep: list[str] | None = None,
    codebook: str | None = None,
    settings: list[str] | None = None,
    seed: int = 0,
) -> None:
    from fenlei.io.sources import rereadable
    from fenlei.io.write.output import check_format
    from fenlei.reading.codebook import read_codebook
    from fenlei.reading.read import read_columns
    from fenlei.workflows.pick import pick_rows, rows_in_round, sheet_paths

    given, total = options.parse_pairs(settings), rows_in_round(rows, people)
    inputs = reading.inputs(*data, codebook, *given.values())
    default = default_name(data[0], "-to-label.xlsx")
    paths = [
        running.output(output and path, path, inputs)
        for path in sheet_paths(output or default, people)
    ]
    check_format(paths[0])
    classes = read_codebook(codebook)
    with rereadable(data) if keep else nullcontext(data) as sources:
        dataset = reading.read_partly_labelled(sources, classes)
        picked = pick_rows(dataset, total, classes, given, seed)
        if not picked:
            raise few_labels.NOTHING_TO_PICK()
        if keep:
            picked = replace(picked, kept=read_columns(sources, dataset, keep, picked.rows))
    sheets = picked.among(people)
    for sheet, path in zip(sheets, paths, strict=True):
        sheet.save(path, languages.output)
    shared = [row for row in sheets[0].rows if people > 1 and row in sheets[1].rows]
    if running.json:
        facts = {"rows": picked.rows, "random": sum(picked.random), "output": str(paths[0])}
        show_json(facts | {"outputs": list(map(str, paths)), "shared": shared})
    say_notes(dataset.notes)
    if people > 1:
        say(few_labels.SAVED_ROUND(people=people, paths=list(map(str, paths)), shared=len(shared)))
    else:
        say(few_labels.SAVED_PICKED(rows=len(picked), random=sum(picked.random), path=paths[0]))
