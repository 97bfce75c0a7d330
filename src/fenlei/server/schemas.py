"""What the server takes and gives, and how much of it."""

import json
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, Json, ValidationError

from fenlei.messages import Message, server_errors
from fenlei.reading.preview import SheetPreview

MAX_BODY_BYTES = 8 * 2**20
MAX_UPLOAD_BYTES = 100 * 2**20
MAX_TEXTS = 10_000
MAX_GUESSES = 200_000
# Explaining any but a linear model scores each text about a hundred times.
MAX_EXPLAINED_TEXTS = 100
MAX_EXPLAINED_CHARACTERS = 100_000
LIMITS = {
    "body_bytes": MAX_BODY_BYTES,
    "upload_bytes": MAX_UPLOAD_BYTES,
    "texts": MAX_TEXTS,
    "guesses": MAX_GUESSES,
    "explained_texts": MAX_EXPLAINED_TEXTS,
    "explained_characters": MAX_EXPLAINED_CHARACTERS,
}

Label = str | int | float | bool
_EXAMPLE = '{"texts": ["first", "second"]}'


class Question(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    texts: list[str | None] = Field(description="A null or blank text is flagged.", fail_fast=True)
    top: int | None = Field(None, ge=1, description="Add this many of the likeliest classes.")
    explain: bool = Field(False, description="Add the deciding phrases.")
    target_accuracy: float | None = Field(
        None, gt=0, le=1, description="Flag texts so that the others are right at this rate."
    )

    probability: list[Label] | None = Field(None, description="Add `p_CLASS` for each of these.")
    threshold: dict[str, float] | None = Field(
        None, description="Give each of these classes exactly when it reaches its probability."
    )
    only: list[Label] | None = Field(None, description="Drop the answers of other classes.")

    @classmethod
    def parse(cls, body: bytes) -> Self:
        """The errors say what is wrong and where, but quote nothing from the body."""
        try:
            # Pydantic's own parser would fail a whole batch for half a surrogate pair.
            return cls.model_validate(json.loads(body))
        except ValidationError as error:
            first = error.errors()[0]
            if not first["loc"] or first["type"] == "extra_forbidden":
                fields = list(cls.model_fields)
                raise server_errors.UNKNOWN_FIELD(fields=fields, example=_EXAMPLE) from None
            field, cause = ".".join(map(str, first["loc"])), first["msg"]
            raise server_errors.BAD_FIELD(field=field, cause=cause, example=_EXAMPLE) from None
        except (ValueError, RecursionError):
            raise server_errors.NOT_JSON(example=_EXAMPLE) from None

    def check_size(self, classes: int) -> None:
        count = len(self.texts)
        if count <= MAX_TEXTS and not (self.top or self.explain or self.probability):
            return
        characters = sum(len(text or "") for text in self.texts) if self.explain else 0
        for what, size, limit in (
            (Message("texts"), count, MAX_TEXTS),
            (
                Message("guesses (texts times top)"),
                count * min((self.top or 0) + len(self.probability or ()), classes),
                MAX_GUESSES,
            ),
            (Message("texts to explain"), count * self.explain, MAX_EXPLAINED_TEXTS),
            (Message("characters to explain"), characters, MAX_EXPLAINED_CHARACTERS),
        ):
            if size > limit:
                raise server_errors.TOO_MUCH(limit=limit, what=what, size=size)


class Guess(BaseModel):
    label: Label
    confidence: float


class Phrase(BaseModel):
    """`start` and `end` count Unicode code points, not UTF-16 units."""

    text: str
    start: int
    end: int
    weight: float


class Level(BaseModel):
    label: str | list[str] | None
    confidence: float
    review: bool


class Prediction(BaseModel):
    predicted: Label | list[Label] | None
    confidence: float
    review: bool = Field(description="True where a person should look.")
    reason: str | None = Field(description="Why `review` is true, or the rule that matched.")
    answered_by: Literal["linear", "encoder"] | None = Field(None, description="For a cascade.")
    levels: list[Level] = Field(default_factory=list, description="The top level first.")
    top: list[Guess] = Field(default_factory=list)
    explanation: list[Phrase] = Field(default_factory=list)
    index: int | None = Field(None, description="With `only`, the text's place in the request.")


class Predictions(BaseModel):
    predictions: list[Prediction]
    checksum: str = Field(description="The SHA-256 of the model's file.")
    dropped: int | None = Field(None, description="How many answers `only` left out.")


class Reading(BaseModel):
    """How to read an upload. No option names a path or a pattern."""

    model_config = ConfigDict(extra="forbid")

    name: str = Field("table", max_length=255, description="The file's name, for its extension.")
    sheet: str | None = Field(None, description="A sheet, or `all`.")
    encoding: str | None = None


class Labelling(Reading):
    text: list[str] = Field(default_factory=list, description="The text columns.")
    sheets: Json[dict[str, list[str]]] | None = Field(
        None, description="The sheets to label, each with its text columns, as a JSON object."
    )
    target_accuracy: float | None = Field(None, gt=0, le=1)
    probability: list[str] = Field(default_factory=list, description="Add `p_CLASS` columns.")
    threshold: list[str] = Field(default_factory=list, description="Each as CLASS=P.")
    only: list[str] = Field(default_factory=list, description="Write only these classes' rows.")
    format: Literal["xlsx", "csv", "tsv", "jsonl", "parquet"] = "xlsx"
    lang: Literal["en", "zh"] = Field("en", description="The language of headers and reasons.")


class Column(BaseModel):
    name: str
    examples: list[str]


class Preview(BaseModel):
    columns: list[Column]
    text: list[str] = Field(description="The likely text columns; none where it is unclear.")
    sheets: list[str]
    sheet: str | None
    encoding: str | None
    tables: list[SheetPreview] = Field(description="Every sheet, with its own columns.")


class Problem(BaseModel):
    detail: str = Field(description="The cause and the fix.")
    page: dict[str, str] = Field(description="The same for the page, in each language.")
    ask: Literal["sheet", "encoding", "text"] | None = Field(
        None, description="The option that would let an upload be read."
    )
