"""`fenlei audit`"""

from pathlib import Path

from fenlei.cli import options
from fenlei.cli.console import languages, say, say_notes, show, show_json, show_table
from fenlei.cli.options import Fitting, Reading, Running, default_name
from fenlei.messages import Message, terminal

_MOST_SHOWN = 10


def audit(
    data: list[str],
    fitting: Fitting,
    running: Running,
    reading: Reading,
    output: Path | None = None,
    model: str = "auto",
) -> None:
    from fenlei.io.write.output import check_format
    from fenlei.workflows import audit as workflow

    given = options.parse_pairs(fitting.settings)
    spec = fitting.spec(model, given)
    inputs = reading.inputs(*data, *given.values())
    output = running.output(output, default_name(data[0], "-audit.xlsx"), inputs)
    check_format(output)
    dataset = reading.read(data)
    found = workflow.audit(spec, dataset)
    found.save(output, languages.output)
    if running.json:
        show_json({"rows": len(dataset), "suspects": found.suspects, "output": str(output)})
    else:
        show(terminal.SUSPECTS(suspects=len(found), rows=len(dataset)))
        columns = ("row", "label", "suggested", "reason")
        rows = (
            ["" if row[column] is None else row[column] for column in columns]
            for row in found[:_MOST_SHOWN]
        )
        if found:
            show_table(list(map(Message, columns)), rows, "><<<")
    say_notes(dataset.notes + found.notes)
    say(terminal.SAVED_AUDIT(path=output))
