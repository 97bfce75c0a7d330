"""`fenlei.read`: any file, folder or frame as texts and labels."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import polars as pl

from fenlei.data.dataset import Dataset
from fenlei.data.options import ReadOptions
from fenlei.io import limits
from fenlei.io.columns.choose import Chooser
from fenlei.io.columns.labels import label_names, listed_cells
from fenlei.io.columns.names import ALL_LABEL_NAMES, called
from fenlei.io.formats.frames import FRAME
from fenlei.io.formats.nested import MOST_RARE_KEYS, is_needed
from fenlei.io.hints import ReadHints
from fenlei.io.inputs import Source, source_list, tables_of
from fenlei.io.sources import display_name, refuse_oversized_packing
from fenlei.io.table import Table, filled_text, stacked
from fenlei.messages import llm_messages, read_errors
from fenlei.messages.message import NoUsableRows
from fenlei.reading.assemble import assemble, place_among
from fenlei.reading.extract import ExtractedRows, extract
from fenlei.review.annotate import kept_columns
from fenlei.review.annotations import without_machine_columns
from fenlei.review.own_columns import ReviewSheet, take_apart


def read(
    source: Source,
    *,
    labelled: bool | None = True,
    trained_columns: Sequence[str] | None = None,
    trained_labels: Sequence[str] = (),
    named_classes: Collection[str] = (),
    **options: Any,
) -> Dataset:
    """Read a file, a folder, a data frame, "-" (standard input), or a list of them.

    The `options` are those of `ReadOptions`: text, label, group, sheet, encoding, pattern,
    label_names, label_sep, classes, time, weight and levels. Columns are named, or numbered from 1.
    `labelled` is True if labels are required, None to take them where they exist, and False to
    ignore them. `trained_columns` says that the data is for an existing model: its text columns
    are looked for first, as are its `trained_labels`, and the data may have any mix of classes.
    `named_classes` are further names, such as a codebook's, that a corrected sheet may use.
    """
    return read_with(
        source,
        ReadOptions(**options),
        labelled=labelled,
        trained_columns=trained_columns,
        trained_labels=trained_labels,
        named_classes=named_classes,
    )


def read_with(
    source: Source,
    options: ReadOptions,
    *,
    labelled: bool | None = True,
    trained_columns: Sequence[str] | None = None,
    trained_labels: Sequence[str] = (),
    named_classes: Collection[str] = (),
    expected_classes: Collection[str] | None = None,
) -> Dataset:
    """`read`, with the options in one object. `expected_classes` is as in `ReadHints`."""
    sources = source_list(source)
    hints = ReadHints(
        options, labelled is not False, trained_columns or (), trained_labels, named_classes
    )
    tables = whole_tables(sources, hints)
    sheets = [take_apart(without_machine_columns(table.frame)[0]) for table in tables]
    if picked := _picked_classes(sheets):
        expected_classes = [*(expected_classes or ()), *picked]
    parts = _extracted(tables, sheets, replace(hints, expected_classes=expected_classes), labelled)
    data = assemble(parts, hints, labelled, for_training=trained_columns is None)
    data.options = options
    data.sources = [display_name(one) if isinstance(one, str) else FRAME for one in sources]
    return data


def _picked_classes(sheets: list[ReviewSheet]) -> list[str]:
    columns = (
        each for sheet in sheets if sheet.is_picked for each in (sheet.corrected, sheet.predicted)
    )
    return [cell for column in columns if column is not None for cell in column.drop_nulls()]


def _extracted(
    tables: list[Table], sheets: list[ReviewSheet], hints: ReadHints, labelled: bool | None
) -> list[ExtractedRows]:
    """The table whose labels are plainest leads, so that the order of the files does not matter."""

    def plainness(at: int) -> tuple[bool, ...]:
        sheet = sheets[at]
        is_named = bool(called(sheet.frame.columns, ALL_LABEL_NAMES))
        is_table = not tables[at].fixed_columns
        is_labelled = is_named or (is_table and sheet.frame.width > 1)
        return is_labelled and not sheet.is_ours, not sheet.is_audit, is_named, is_table

    first = max(range(len(tables)), key=plainness)
    leading = extract(tables[first], hints, labelled, None)
    lead = leading.as_lead()
    return [
        leading if at == first else extract(table, hints, labelled, lead)
        for at, table in enumerate(tables)
    ]


def whole_tables(sources: Source, hints: ReadHints, most_rows: int | None = None) -> list[Table]:
    """Each file or sheet in one piece."""
    tables, most_rows = list[Table](), most_rows or limits.MAX_ROWS
    for source in source_list(sources):
        tables += _whole_tables(source, hints, most_rows - sum(map(len, tables)), most_rows)
    return tables


def _whole_tables(source: Source, hints: ReadHints, room: int, limit: int) -> Iterator[Table]:
    if isinstance(source, str):
        refuse_oversized_packing(source)
    for name, run in groupby(tables_of(source, hints), lambda table: table.name):
        pieces, columns = list[Table](), dict[str, None]()
        for piece in run:
            # Keys that come and go along a JSON file would each fill a column of every row.
            late = [name for name in piece.frame.columns if name not in columns]
            if pieces and len(columns) + len(late) > pieces[0].frame.width + MOST_RARE_KEYS:
                spare = {name for name in late if not is_needed(name, hints.wanted)}
                piece.frame = piece.frame.drop(spare - {piece.frame.columns[0]})
            columns |= dict.fromkeys(piece.frame.columns)
            pieces.append(replace(piece, json_lines=None, original=None, workbook=None))
            room -= len(piece)
            if room < 0:
                raise read_errors.TOO_MANY_ROWS(name=name, limit=limit)
        if any(map(len, pieces)):
            yield replace(
                pieces[0],
                frame=stacked([piece.frame for piece in pieces]),
                rows=pl.concat([piece.rows for piece in pieces]),
                structured={name for piece in pieces for name in piece.structured},
                annotations=list(
                    dict.fromkeys(name for piece in pieces for name in piece.annotations)
                ),
                encodings=_encodings(pieces),
                doubtful_encoding=pieces[-1].doubtful_encoding,
                notes=[note for piece in pieces for note in piece.notes],
            )
        else:
            raise read_errors.NO_ROWS(name=name)


def _encodings(pieces: list[Table]) -> list[str]:
    """Documents each have their own; one file's is known for sure only at its end."""
    if pieces[0].rows.dtype == pl.String:
        return [encoding for piece in pieces for encoding in piece.encodings]
    return pieces[-1].encodings


def read_partly_labelled(
    source: Source, options: ReadOptions, named_classes: Collection[str] = ()
) -> Dataset:
    """Its `labels` are None if no row has one."""
    try:
        return read_with(
            source,
            options,
            labelled=None,
            named_classes=named_classes,
            expected_classes=named_classes,
        )
    except NoUsableRows:
        return read_with(source, options, labelled=False)


def read_answers(source: Source, data: Dataset, column: str) -> list[Any]:
    """What another system said of each row of `data`, in a column of the source that it was read
    from: a list of names, or None for a blank cell."""
    cells: dict[Any, str | None] = {}
    for table, places in _read_again(source, data, [column]):
        (name,) = Chooser(table).named(column, "against-column")
        if name in data.label_columns:
            raise llm_messages.COLUMN_IS_LABEL(column=name)
        cells.update(zip(places, filled_text(table.frame[name]), strict=True))
    own = list(map(cells.get, data.rows))
    lists = listed_cells(dict.fromkeys(filter(None, own), 1))
    names = label_names(data.options.label_names) or {}
    found = (cell and (lists[cell].labels if cell in lists else [cell]) for cell in own)
    return [each and [names.get(name.strip(), name.strip()) for name in each] for each in found]


def read_columns(
    source: Source, data: Dataset, columns: Sequence[str], rows: Collection[int | str]
) -> dict[str, dict[Any, str | None]]:
    """Further columns of the source that `data` was read from: the cells of these rows, by row."""
    cells: dict[str, dict[Any, str | None]] = {}
    for table, places in _read_again(source, data, columns):
        wanted = places.is_in(list(rows))
        if not wanted.any():
            continue
        own = table.frame.filter(wanted)
        # A row that was handed out before may come from a sheet that kept other columns.
        is_ours = take_apart(own).quotes_rows
        for name in own.columns if is_ours else kept_columns(table, columns) or ():
            if not is_ours or name in cells:
                pairs = zip(places.filter(wanted), filled_text(own[name]), strict=True)
                cells.setdefault(name, {}).update(pairs)
    return cells


def _read_again(
    source: Source, data: Dataset, columns: Sequence[str]
) -> Iterator[tuple[Table, pl.Series]]:
    """The tables that `data` came from, each with what `data.rows` calls its rows."""
    hints = ReadHints(data.options, True, data.text_columns, [*data.label_columns, *columns])
    for table in (tables := whole_tables(source, hints)):
        place = place_among(len(tables), table, table.rows.name)
        yield table, table.rows.to_frame().select(place).to_series()


def as_unlabelled(data: Dataset) -> Dataset:
    """Data without labels, as no labelled rows beside its texts."""
    if data.labels is not None:
        return data
    return replace(
        data.take([]),
        labels=[],
        unlabelled=data.texts,
        unlabelled_rows=data.rows,
        unlabelled_groups=data.groups,
    )
