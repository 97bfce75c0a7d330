"""`fenlei discover`"""

from pathlib import Path
from typing import TYPE_CHECKING

from fenlei.cli import options
from fenlei.cli.console import languages, say, say_notes, show, show_json, show_table
from fenlei.cli.options import Reading, Running
from fenlei.messages import Message, terminal
from fenlei.messages import discovery_messages as words
from fenlei.runtime.files import check_output

if TYPE_CHECKING:
    from fenlei.labelling.discovery import Matter

_MOST_MATTERS_SHOWN, _CHARACTERS_SHOWN = 10, 30


def discover(
    data: list[str],
    running: Running,
    reading: Reading,
    output: Path | None = None,
    topics: int | None = None,
    settings: list[str] | None = None,
    llm: str | None = None,
    llm_model: str | None = None,
    seed: int = 0,
) -> None:
    from fenlei.io.write.output import SHEET_FORMATS, check_format
    from fenlei.labelling.llm_client import LanguageModel
    from fenlei.workflows.discover import discover_in
    from fenlei.workflows.tables import excerpt

    given = options.parse_pairs(settings)
    model = LanguageModel(llm or "", llm_model or "") if llm or llm_model else None
    if output:
        check_output(output, reading.inputs(*data, *given.values()), running.force)
        check_format(output, allowed=SHEET_FORMATS)
    dataset = reading.read(data, labelled=False, expected_classes=())
    found = discover_in(dataset, topics, given, model, seed, announce=say)
    if output:
        found.save(output, languages.output)
    notes = dataset.notes + found.notes
    if running.json:
        show_json(found.to_dict() | {"notes": notes})
    else:
        rows = (
            [each.name, f"{each.size:,}", excerpt(each.typical[0], _CHARACTERS_SHOWN)]
            for each in found.topics
        )
        show_table([words.TOPIC(), Message("rows"), words.TYPICAL(number=1)], rows, "<><")
        show_matters(found.recurring, words.RECURRING())
    say_notes(notes)
    if output:
        say(terminal.SAVED(path=output))


def show_matters(matters: "list[Matter]", title: str) -> None:
    from fenlei.workflows.tables import matters_table, spelt

    show()
    show(title if matters else words.NOTHING_RECURS())
    if matters:
        table = matters_table(matters[:_MOST_MATTERS_SHOWN])
        show_table(list(table), spelt(table))
