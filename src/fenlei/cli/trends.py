"""`fenlei trends`"""

from dataclasses import asdict
from pathlib import Path

from fenlei.cli.console import languages, say, say_notes, show, show_json, show_table
from fenlei.cli.discover import show_matters
from fenlei.cli.options import Reading, Running
from fenlei.messages import Message, policy_notes, terminal
from fenlei.messages import discovery_messages as words
from fenlei.runtime.files import check_output

_MOST_PERIODS_SHOWN = 6


def trends(
    model_file: Path,
    data: list[str],
    running: Running,
    reading: Reading,
    output: Path | None = None,
    by: str | None = None,
    device: str | None = None,
) -> None:
    from fenlei import api
    from fenlei.classifier import load
    from fenlei.io.write.output import check_format
    from fenlei.workflows import trends as workflow
    from fenlei.workflows.tables import spelt

    is_page = output is not None and workflow.is_page(output)
    if output:
        check_output(output, reading.inputs(model_file, *data), running.force)
    if output and not is_page:
        check_format(output)
    found = api.trends(load(model_file, device), data, by=by, **asdict(reading))
    if output:
        found.save(output, languages.terminal if is_page else languages.output)
    if running.json:
        show_json(found.to_dict() | {"output": output and str(output)})
    else:
        last = found.periods[-1]
        show(words.TALLY_OF(period=last.period), gap=True)
        tables = [found.tally_table(), *[found.by_table(-1, 6, 30)] * bool(last.by)]
        for table in tables:
            show_table(list(table), spelt(table))
            show()
        show(policy_notes.COUNTS())
        for first in range(0, len(found.periods), _MOST_PERIODS_SHOWN):
            periods = found.periods[first : first + _MOST_PERIODS_SHOWN]
            rows = [
                [
                    name,
                    *(
                        "{:,.0f} ({:,.0f}–{:,.0f})".format(
                            each.counts.get(name, 0), *each.intervals.get(name, (0, 0))
                        )
                        for each in periods
                    ),
                ]
                for name in found.classes
            ]
            rows.append([Message("rows"), *(f"{each.rows:,}" for each in periods)])
            show_table([Message("class"), *(each.period for each in periods)], rows)
            show()
        for sentence in found.sentences():
            show(sentence)
        show_matters(last.recurring, words.RECURRING())
    say_notes(found.notes)
    if output:
        say(terminal.SAVED(path=output))
