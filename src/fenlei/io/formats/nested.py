"""Objects inside rows as dotted columns, and the forms that labelling tools give their labels."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import polars as pl

from fenlei.io.columns.labels import chosen_labels, class_scores
from fenlei.io.columns.names import ALL_LABEL_NAMES, called, is_known, name_key
from fenlei.io.table import DEEPEST, MOST_FIELDS, RARE, Table, cell_text, column_names, typed_column
from fenlei.messages import read_notes

MOST_RARE_KEYS, _MOST_NESTED_FIELDS = 100, 2000
_CHOICES = ({"choices"}, {"taxonomy"})
# A column, and whether it holds lists or objects.
_Part = tuple[pl.Series, bool]


def is_needed(name: str, wanted: Collection[str]) -> bool:
    """Whether a column has a known name, or is one of the `wanted` or holds one."""
    inside = f"{name_key(name)}."
    is_wanted = any(f"{name_key(each)}.".startswith(inside) for each in wanted)
    return is_wanted or is_known(name.rpartition(".")[2])


class Fields:
    """Decides which keys of one table's objects become columns.

    A column takes memory for every row, so the rare keys of all the objects share an allowance.
    """

    def __init__(self, wanted: Collection[str] = ()) -> None:
        self._wanted, self._allowance, self._room = wanted, MOST_RARE_KEYS, _MOST_NESTED_FIELDS

    def keys(self, prefix: str, objects: list[Any], rows: int) -> tuple[list[Any], bool]:
        """The keys that get a column, and whether those are all."""
        counts = dict.fromkeys(chain.from_iterable(objects), len(objects))
        if sum(map(len, objects)) < len(counts) * len(objects):
            counts = Counter(chain.from_iterable(objects))
        is_lookup = bool(prefix) and len(counts) > min(MOST_FIELDS, self._room)
        self._room -= len(counts) if prefix and not is_lookup else 0
        spare = {key for key, count in counts.items() if is_lookup or count * RARE < rows}
        if len(spare) <= self._allowance:
            self._allowance -= len(spare)
            return list(counts), True
        needed = (
            key for key in counts if key in spare and is_needed(f"{prefix}{key}", self._wanted)
        )
        spare -= set(islice(needed, MOST_RARE_KEYS if prefix.count(".") < 2 else 0))
        return [key for key in counts if key not in spare], False

    def parts(self, column: pl.Series, values: list[Any] | None) -> Iterator[_Part]:
        if values is not None and {dict, list} & set(map(type, values)):
            yield from self._of_values(column.name, values)
        elif column.dtype == pl.Struct and not _are_class_scores(column.name, column.head(50)):
            for field in column.struct.unnest():
                yield from self.parts(field.alias(f"{column.name}.{field.name}"), None)
        elif column.dtype == pl.List(pl.Struct) and _names_labels(column.name):
            yield from self._of_values(column.name, column.to_list())
        else:
            yield column, column.dtype.is_nested()

    def _of_values(self, name: str, values: list[Any]) -> Iterator[_Part]:
        objects = [value for value in values if isinstance(value, dict)]
        items = (
            [each for value in values for each in _objects(value)] if _names_labels(name) else []
        )
        filled = list(filter(None, objects + items))
        are_choices = filled and all(each.keys() in _CHOICES for each in filled)
        if are_choices or _are_class_scores(name, objects):  # Left for the rules on labels.
            cells = [None if value == {} else cell_text(value) for value in values]
            yield pl.Series(name, cells, pl.String), True
        elif items and all(_objects(each) == each for each in values if each):
            # `[{"name": "a"}, {"name": "b"}]` gives the field `name`, which lists a and b.
            keys, are_all = self.keys(f"{name}.", items, len(values))
            if not are_all:
                yield pl.Series(name, map(cell_text, values), pl.String), True
            for key in keys:
                lists = [value and [each.get(key) for each in value] for value in values]
                yield typed_column(f"{name}.{key}", lists), True
        elif not any(objects) or name.count(".") >= DEEPEST:
            yield typed_column(name, values), bool({dict, list} & set(map(type, values)))
        else:
            keys, are_all = self.keys(f"{name}.", objects, len(values))
            others = [None if isinstance(value, dict) else value for value in values]
            if not are_all:
                yield pl.Series(name, map(cell_text, values), pl.String), True
            elif any(value is not None for value in others):
                yield from self._of_values(name, others)
            for key in keys:
                field = [value.get(key) if isinstance(value, dict) else None for value in values]
                yield from self._of_values(f"{name}.{key}", field)


def flattened(
    table: Table, columns: dict[str, list[Any]] | None = None, fields: Fields | None = None
) -> Table:
    """`columns` are the table's Python values, where it was made from them."""
    fields = fields or Fields()
    parts = [
        part
        for column in table.frame
        for part in fields.parts(column, columns[column.name] if columns else None)
    ]
    names = [column.name for column, _ in parts]
    if names != table.frame.columns:
        table.original, names = table.frame, column_names(names)
    named = dict(zip(names, parts, strict=True))
    table.structured |= {name for name, (_, is_structured) in named.items() if is_structured}
    if table.structured or table.original is not None:
        table.frame = pl.DataFrame({name: column for name, (column, _) in named.items()})
    if columns and (tasks := columns.get("annotations") or columns.get("completions")):
        _add_label_studio_choices(table, tasks, fields)
    elif {"accept", "answer"} <= set(names):  # Prodigy's form for a choice among classes.
        table.annotations = ["accept"]
    return table


def _names_labels(name: str) -> bool:
    return bool(called([name], ALL_LABEL_NAMES))


def _are_class_scores(name: str, objects: Iterable[dict[str, Any] | None]) -> bool:
    filled = list(filter(None, objects)) if _names_labels(name) else []
    return sum(class_scores(each) is not None for each in filled) * 2 > len(filled)


def _add_label_studio_choices(table: Table, tasks: Sequence[Any], fields: Fields) -> None:
    """One column for each question. A task's `predictions` are a model's, and are not read."""
    if not any(name.startswith("data.") for name in table.frame.columns):
        return
    answers = [_answers(annotations) for annotations in tasks]
    questions, _ = fields.keys("", answers, len(answers))
    names = column_names([*table.frame.columns, *questions])[table.frame.width :]
    for name, question in zip(names, questions, strict=True):
        cells = [cell_text(_agreed(each.get(question, []))) for each in answers]
        table.frame = table.frame.with_columns(pl.Series(name, cells, pl.String))
        table.no_label_reason = read_notes.NOT_ANNOTATED()
    table.structured |= set(names)
    table.annotations = names or ["annotations"] * ("annotations" in table.frame)


def _answers(annotations: Any) -> dict[str, list[tuple[str, ...]]]:
    """For each question, what each person chose."""
    done = [each for each in _objects(annotations) if not each.get("was_cancelled")]
    answers: dict[str, list[tuple[str, ...]]] = {}
    for annotation in [each for each in done if each.get("ground_truth")] or done:
        for result in _objects(annotation.get("result")):
            if chosen := chosen_labels(result.get("value")):
                labels = tuple(sorted(chosen))
                answers.setdefault(str(result.get("from_name", "label")), []).append(labels)
    return answers


def _agreed(answers: list[tuple[str, ...]]) -> tuple[str, ...] | None:
    for labels, votes in Counter(answers).most_common(1):
        if votes * 2 > len(answers):
            return labels
    return None


def _objects(value: Any) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
