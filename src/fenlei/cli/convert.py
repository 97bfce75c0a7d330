"""`fenlei convert`"""

from pathlib import Path

from fenlei.cli.console import languages, say, say_notes, show_json
from fenlei.cli.options import Reading, Running
from fenlei.cli.summaries import say_what_was_read
from fenlei.messages import terminal
from fenlei.runtime.files import check_output


def convert(
    data: list[str], output: Path, running: Running, reading: Reading, format: str | None = None
) -> None:
    from fenlei.io import convert as converting

    check_output(output, reading.inputs(*data), running.force)
    dataset = converting.convert(data, output, reading, format=format, language=languages.output)
    say_what_was_read(dataset)
    if running.json:
        skipped = [each._asdict() for each in dataset.skipped]
        show_json({"rows": len(dataset), "skipped": skipped, "output": str(output)})
    say_notes(dataset.notes)
    say(terminal.SAVED(path=output))
