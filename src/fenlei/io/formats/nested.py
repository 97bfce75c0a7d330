"""Objects inside rows as dotted columns, and the forms that labelling tools give their labels."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import polars as pl

from fenlei.io.cells import cell_text, typed_column
from fenlei.io.columns.label_lists import class_scores
from fenlei.io.columns.names import ALL_LABEL_NAMES, called
from fenlei.io.table import Table, column_names
from fenlei.messages import read_notes

# An object with more keys than this is a lookup table, and not a row's fields.
_MOST_FIELDS = 500
_DEEPEST = 8


def flattened(table: Table, columns: dict[str, list[Any]] | None = None) -> Table:
    """`columns` are the table's Python values, where it was made from them."""
    found: list[pl.Series] = []
    structured = set()
    for column in table.frame:
        values = columns[column.name] if columns else None
        for part, is_structured in _parts(column, values):
            found.append(part)
            structured |= {len(found) - 1} if is_structured else set()
    if [part.name for part in found] != table.frame.columns:
        names = column_names(part.name for part in found)
        found = [part.alias(name) for part, name in zip(found, names, strict=True)]
        table.original, table.frame = table.frame, pl.DataFrame(found)
    elif structured:
        table.frame = pl.DataFrame(found)
    table.structured = {found[place].name for place in structured}
    if columns and (tasks := columns.get("annotations") or columns.get("completions")):
        _add_label_studio_choices(table, tasks)
    return table


def _parts(column: pl.Series, values: list[Any] | None) -> Iterator[tuple[pl.Series, bool]]:
    """The column or its fields, each with whether it holds lists or objects."""
    if values is not None and {dict, list} & set(map(type, values)):
        yield from _value_parts(column.name, values)
    elif column.dtype == pl.Struct and not _are_class_scores(column.name, column.head(50)):
        for field in column.struct.unnest():
            yield from _parts(field.alias(f"{column.name}.{field.name}"), None)
    elif column.dtype == pl.List(pl.Struct) and _names_labels(column.name):
        yield from _listed_fields(column.name, column.to_list())
    else:
        yield column, column.dtype.is_nested()


def _value_parts(name: str, values: list[Any]) -> Iterator[tuple[pl.Series, bool]]:
    objects = [value for value in values if isinstance(value, dict)]
    keys = list(dict.fromkeys(chain.from_iterable(objects)))
    if _are_class_scores(name, objects) or keys == ["choices"]:  # Left for the rules on labels.
        cells = [None if value == {} else cell_text(value) for value in values]
        yield pl.Series(name, cells, pl.String), True
    elif (
        _names_labels(name)
        and all(_objects(each) == each for each in values if each)
        and any(values)
    ):
        yield from _listed_fields(name, values)
    elif not keys or len(keys) > _MOST_FIELDS or name.count(".") >= _DEEPEST:
        yield typed_column(name, values), bool({dict, list} & set(map(type, values)))
    else:
        others = [None if isinstance(value, dict) else value for value in values]
        if any(value is not None for value in others):
            yield from _value_parts(name, others)
        for key in keys:
            field = [value.get(key) if isinstance(value, dict) else None for value in values]
            yield from _value_parts(f"{name}.{key}", field)


def _names_labels(name: str) -> bool:
    return bool(called([name], ALL_LABEL_NAMES))


def _are_class_scores(name: str, objects: Iterable[dict[str, Any] | None]) -> bool:
    filled = list(filter(None, objects)) if _names_labels(name) else []
    return sum(class_scores(each) is not None for each in filled) * 2 > len(filled)


def _listed_fields(name: str, values: list[Any]) -> Iterator[tuple[pl.Series, bool]]:
    """`[{"name": "a"}, {"name": "b"}]` gives the field `name`, which lists a and b."""
    for key in dict.fromkeys(key for value in values for each in _objects(value) for key in each):
        lists = [value and [each.get(key) for each in _objects(value)] for value in values]
        yield typed_column(f"{name}.{key}", lists), True


def _add_label_studio_choices(table: Table, tasks: Sequence[Any]) -> None:
    """One column for each question. A task's `predictions` are a model's, and are not read."""
    if not any(name.startswith("data.") for name in table.frame.columns):
        return
    answers = [_answers(annotations) for annotations in tasks]
    questions = list(dict.fromkeys(chain.from_iterable(answers)))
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
            value = next(iter(_objects([result.get("value")])), {})
            chosen = value.get("choices", value.get("taxonomy"))
            if isinstance(chosen, list):
                paths = (each if isinstance(each, list) else [each] for each in chosen)
                labels = tuple(sorted("/".join(map(str, path)) for path in paths))
                answers.setdefault(str(result.get("from_name", "label")), []).append(labels)
    return answers


def _agreed(answers: list[tuple[str, ...]]) -> tuple[str, ...] | None:
    for labels, votes in Counter(answers).most_common(1):
        if votes * 2 > len(answers):
            return labels
    return None


def _objects(value: Any) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
