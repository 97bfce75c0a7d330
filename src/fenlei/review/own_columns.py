"""The columns that `predict` and `audit` add to a sheet, and telling them from the user's."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import count, product, takewhile

import polars as pl

from fenlei.io.columns.labels import are_same_classes
from fenlei.io.columns.names import name_key
from fenlei.io.headers import PROBABILITY, header
from fenlei.io.table import as_text, filled_text
from fenlei.messages.language import LANGUAGES

_PREDICT = {"predicted", "confidence", "review"}
_AUDIT = {"text", "label", "suggested"}
_ADDED = (*_PREDICT, "reason", "corrected", "spot_check", "answered_by", "explanation", "sheet")
_QUOTED = ("row", "group", "round")
_MOSTLY = 0.8  # Someone may have sent a few rows elsewhere.
_MOVED = "_original"


@dataclass
class ReviewSheet:
    """A table taken apart. `frame` has the user's own columns, under their own names."""

    frame: pl.DataFrame
    corrected: pl.Series | None = None
    predicted: pl.Series | None = None
    flagged: pl.Series | None = None
    spot_checked: pl.Series | None = None
    confidence: pl.Series | None = None
    # The user's columns that stand after ours, and so were added to the labelled sheet.
    added_later: Sequence[str] = ()
    is_audit: bool = False
    is_picked: bool = False
    # An earlier round in the same sheet, by a model for another label column.
    other: "ReviewSheet | None" = None
    # The label column that this round's headers name, if they name one.
    named_for: str | None = None
    # The round of labelling that a row was handed out in, or is a dispute of.
    round: pl.Series | None = None

    @property
    def is_ours(self) -> bool:
        return self.is_prediction or self.is_audit

    @property
    def quotes_rows(self) -> bool:
        """Whether its texts come from other files, under headers of ours."""
        return self.is_audit or self.is_picked

    @property
    def is_prediction(self) -> bool:
        return self.predicted is not None


def make_room(columns: Sequence[str], added: Collection[str]) -> dict[str, str]:
    """New names for the user's columns that ours would replace: `review` is `review_original`."""
    renamed = {}
    for name in added:
        suffix = header(_MOVED, "en" if name[0].isascii() else "zh")
        while name in columns:
            renamed[name] = name + suffix
            name += suffix
    return renamed


def take_apart(frame: pl.DataFrame) -> ReviewSheet:
    """A sheet that was predicted again holds the earlier one, so the latest columns go first."""
    if second := _second_round(frame):
        return second
    places = {name: place for place, name in enumerate(frame.columns)}
    for language in sorted(LANGUAGES, key=lambda each: -places.get(header("predicted", each), -1)):
        if sheet := _take_apart(frame, language):
            return sheet
    return ReviewSheet(frame)


def _second_round(frame: pl.DataFrame) -> ReviewSheet | None:
    """Columns such as `predicted_urgency` are a round of their own, behind the plain one."""
    for language, column in product(LANGUAGES, reversed(frame.columns)):
        start, moved = header("predicted", language) + "_", header(_MOVED, language)
        label = column.removeprefix(start)
        if label == column or column.endswith(moved):
            continue
        if not any(
            f"{header(name, language)}_{label}" in frame for name in ("review", "corrected")
        ):
            continue
        ours = {
            f"{header(name, language)}_{label}": header(name, language)
            for name in _added_names(frame, language, f"_{label}")
        }
        ours |= {
            old + moved * n: new + moved * n
            for old, new in ours.items()
            for n in range(1, frame.width // 4)
        }
        ours = {old: new for old, new in ours.items() if old in frame}
        own, rest = take_apart(frame[list(ours)].rename(ours)), take_apart(frame.drop(ours))
        if own.is_prediction:
            own = replace(own, frame=rest.frame, named_for=label)
            return (
                replace(rest, other=replace(own, other=rest.other)) if rest.is_prediction else own
            )
    return None


def _added_names(frame: pl.DataFrame, language: str, suffix: str = "") -> list[str]:
    """In English, the columns that `predict` may have added to this frame."""
    names = list(_ADDED)
    for kind, ends in (("top", ("", "_confidence")), ("level", ("", "_confidence", "_review"))):
        numbered = (f"{kind}_{number}" for number in count(1))
        found = takewhile(lambda name: header(name, language) + suffix in frame, numbered)
        names += [name + end for name in found for end in ends]
    return names


def _take_apart(frame: pl.DataFrame, language: str) -> ReviewSheet | None:
    found = _own_columns(frame, language)
    if renamed := _renamed_prediction(frame, found):
        found["predicted"] = frame[renamed]
    spot = is_true(found["spot_check"]) if "spot_check" in found else None
    corrected = filled_text(found["corrected"]) if "corrected" in found else None
    round = filled_text(found["round"]) if "round" in found else None
    if found.keys() >= _PREDICT:
        after = frame.columns[frame.columns.index(found["predicted"].name) :]
        ours = {
            column.name
            for name, column in found.items()
            if name in (*_PREDICT, "corrected", "spot_check")
            or (column.name in after and name not in (*_AUDIT, *_QUOTED))
        }
        suffix = header(_MOVED, language)
        ours |= _codebook_columns(frame, found)
        ours |= {name for name in after if name.startswith(PROBABILITY) and suffix not in name}
        moved = {
            name: name.removesuffix(end)
            for name, end in product(frame.columns, (header(_MOVED, each) for each in LANGUAGES))
            if name.endswith(end) and name.partition(end)[0] in ours and name not in ours
        }
        inner = take_apart(frame.drop(ours).rename(moved))
        predicted, flagged = filled_text(found["predicted"]), is_true(found["review"])
        other = inner.other
        if inner.predicted is not None and are_same_classes(inner.predicted, predicted) is False:
            other = inner
        elif inner.corrected is not None:
            corrected = (
                inner.corrected if corrected is None else corrected.fill_null(inner.corrected)
            )
        confidence = as_text(found["confidence"]).cast(pl.Float64, strict=False).fill_null(1)
        later = [name for name in after if name not in ours]
        return ReviewSheet(
            inner.frame, corrected, predicted, flagged, spot, confidence, later, other=other
        )
    if found.keys() >= _AUDIT and (corrected is not None or found.keys() >= {"row", "reason"}):
        own = pl.DataFrame({"text": found["text"], "label": found["label"]})
        return ReviewSheet(own, corrected, is_audit=True, round=round)
    if corrected is not None and "predicted" in found:  # Our other columns were deleted.
        own = frame.drop(found["predicted"].name, corrected.name)
        later = frame.columns[frame.columns.index(found["predicted"].name) :]
        return ReviewSheet(own, corrected, filled_text(found["predicted"]), added_later=later)
    if corrected is not None and found.keys() >= {"text", "suggested"}:
        own = pl.DataFrame({name: found[name] for name in ("text", "group") if name in found})
        return ReviewSheet(
            own, corrected, filled_text(found["suggested"]), None, spot, is_picked=True, round=round
        )
    return None


def _codebook_columns(frame: pl.DataFrame, found: dict[str, pl.Series]) -> set[str]:
    """They stand before `corrected`, and follow from the prediction unless it was changed."""
    if not found.keys() >= {"reason", "corrected"}:
        return set()
    first, last = (frame.columns.index(found[name].name) for name in ("reason", "corrected"))
    if not (between := frame.columns[first + 1 : last]):
        return set()
    own = frame.filter(filled_text(found["corrected"]).is_null())
    predicted = as_text(own[found["predicted"].name])

    def follows(cells: pl.Series) -> bool:
        pairs = pl.DataFrame({"class": predicted, "cell": cells}).group_by("class", "cell").len()
        usual = pairs.group_by("class").agg(pl.col("len").max())["len"].sum()
        is_label = cells.is_in(predicted.implode()).sum() > cells.count() / 2
        return usual >= _MOSTLY * len(own) and not is_label

    return {name for name in between if follows(as_text(own[name]))}


def _own_columns(frame: pl.DataFrame, language: str) -> dict[str, pl.Series]:
    """By their English names. A header may have been retyped, as `Corrected` or `SPOT CHECK`.

    Before `predicted`, a header such as `Review` is the user's own.
    """
    keys = [name_key(column) for column in frame.columns]
    start = 0 if header("suggested", language) in keys else len(keys)
    if header("predicted", language) in keys:
        start = keys.index(header("predicted", language))
    retyped = dict(zip(keys[start:], frame.columns[start:], strict=True))
    found = {}
    for name in (*_added_names(frame, language), *_AUDIT, *_QUOTED):
        exact = header(name, language)
        if column := exact if exact in frame else retyped.get(name_key(exact)):
            found[name] = frame[column]
    return found


def _renamed_prediction(frame: pl.DataFrame, found: dict[str, pl.Series]) -> str | None:
    """The column in the place of `predicted`, if our others are there without it."""
    if "predicted" in found or not found.keys() >= {"confidence", "review"}:
        return None
    place = frame.columns.index(found["confidence"].name)
    is_ours = frame.columns[place + 1 : place + 2] == [found["review"].name]
    is_ours &= bool(found.keys() & {"reason", "corrected", "spot_check"})
    return frame.columns[place - 1] if is_ours and place > 1 else None


def is_true(column: pl.Series) -> pl.Series:
    words = ["true", "1", "yes", "是", "真", "wahr", "vrai", "verdadero"]
    return as_text(column).str.strip_chars().str.to_lowercase().is_in(words).fill_null(False)
