"""The month's report as a workbook: a page to print and hand up, and its figures behind it."""

import os
from itertools import chain
from typing import Any

from fenlei.io.table import column_names
from fenlei.io.write.output import opened
from fenlei.io.write.xlsx_page import COLUMNS, Page
from fenlei.messages import Audience, Message, policy_notes
from fenlei.messages import discovery_messages as words
from fenlei.workflows.commands import without_folders
from fenlei.workflows.tables import matters_table, worded_frame
from fenlei.workflows.trends import Trends

_MOST_BARS, _MOST_LINES, _MOST_MATTERS, _MOST_PARTS = 12, 6, 10, 30
_TALLY_FORMATS = ("", "#,##0", "0.0%", "#,##0", "+#,##0;-#,##0;0", "+0%;-0%;0%")


def save_month(
    trends: Trends, path: str | os.PathLike[str], language: str, files: list[str]
) -> None:
    """The page is of the last period. `files` are the paths that no note may show."""
    say, last, classes = Audience(language, "command"), trends.periods[-1], trends.classes
    page = Page(say(words.REPORT()))

    def table(title: str, columns: dict[Any, list[Any]], formats: Any = ()) -> Any:
        page.heading(say(title), len(next(iter(columns.values()))) + 1)
        names = column_names(map(say, columns))
        return page.table(dict(zip(names, map(say, columns.values()), strict=True)), formats)

    page.paragraph(say(words.REPORT_TITLE(period=last.period)), 16, bold=True)
    page.paragraph(say(trends.summary()))
    body = table(words.TALLY_OF(period=last.period), trends.tally_table(), _TALLY_FORMATS)
    if last.tally:
        page.bars(body, min(len(last.tally), _MOST_BARS))
    if last.recurring:
        table(words.RECURRING(), matters_table(last.recurring[:_MOST_MATTERS]))
    else:
        page.heading(say(words.RECURRING()), 1)
        page.paragraph(say(words.NOTHING_RECURS()))
    if last.rising:
        page.paragraph(say(policy_notes.RISING(period=last.period, phrases=last.rising)))
    if last.by:
        table(words.BY(column=trends.by), trends.by_table(-1, COLUMNS - 2, _MOST_PARTS))
    if len(trends.periods) > 1 and classes:
        page.heading(say(words.OVER_TIME()), 14)
        shown = range(3, 3 + min(len(classes), _MOST_LINES))
        page.lines(say(words.TALLY()), len(trends.periods), shown)
    for note in trends.notes:
        page.paragraph(without_folders(say(note), files), 9)

    periods = {Message("period"): [each.period for each in trends.periods]}
    tally: list[tuple[Any, list[Any]]] = [*periods.items()]
    tally.append((Message("rows"), [each.rows for each in trends.periods]))
    tally += [(name, [each.tally.get(name, 0) for each in trends.periods]) for name in classes]
    further = {words.TALLY(): worded_frame(tally, language)}
    if last.intervals:
        further[words.ESTIMATES()] = trends.frame(language)
    matters = {Message("period"): [p.period for p in trends.periods for _ in p.recurring]}
    matters |= matters_table(list(chain.from_iterable(each.recurring for each in trends.periods)))
    further[words.RECURRING()] = worded_frame(matters.items(), language)
    if trends.by:
        further[words.BREAKDOWN()] = worded_frame(trends.by_rows().items(), language)
    with opened(path) as file:
        page.save(file, {say(title): frame for title, frame in further.items()})
