"""What the page sends."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Language = Literal["en", "zh"]
Id = Annotated[int, Field(ge=-1, lt=2**53)]
Name = Annotated[str, Field(max_length=255)]
Month = Annotated[str, Field(pattern=r"^\d{4}-(0[1-9]|1[0-2])$")]
Phrase = Annotated[str, Field(max_length=2000)]


class Sent(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Named(Sent):
    name: Name


class Columns(Sent):
    text: list[str] = Field(min_length=1)
    label: list[str] = Field(default_factory=list)
    group: list[str] = Field(default_factory=list, max_length=1)


class Encoding(Sent):
    encoding: Name | None = None


class Reading(Encoding):
    sheets: dict[str, Columns] = Field(min_length=1)
    twin: Literal["replace", "separate"] | None = None


class Dating(Sent):
    month: Month | None


class NewClasses(Sent):
    lines: list[Phrase]


class ClassChange(Sent):
    name: Name = ""
    description: Phrase = ""
    parent: Name = ""
    catch: float | None = Field(None, gt=0, lt=1)
    fields: dict[Name, Phrase] = Field(default_factory=dict)


class Discovering(Sent):
    """The topics are `named` by the project's language model, if it has one."""

    count: int | None = None
    named: bool = False


class Topic(Sent):
    name: Name
    description: Phrase = ""


class KeptTopics(Sent):
    """Those of one name become one class."""

    kept: list[Topic]


class Merging(Sent):
    into: Id


class NewRule(Sent):
    contains: Phrase
    unless: Phrase = ""
    label: Id | None = None


class Settings(Sent):
    """Only those that are given change."""

    name: Name = Field("", pattern=r"\S")
    multilabel: bool = False
    vectors: Phrase | None = None
    cascade: bool = False
    target: float | None = Field(None, gt=0, lt=1)


class Answer(Sent):
    """`rows` has each row's revision as the page saw it. With no `classes`, a row is skipped in a
    list, and cleared in the table."""

    rows: dict[Id, Id] = Field(min_length=1)
    classes: list[Id] | None = None


class Filter(Sent):
    words: Phrase = ""
    file: Id | None = None
    month: Month | None = None
    label: Id | None = None
    source: Literal["person", "colleague", "file", "model", "machine", "nobody"] | None = None
    only: Literal["flagged", "doubtful", "unclassed"] | None = None
    action: Id | None = None


class Paging(Sent):
    page: int = Field(0, ge=0, lt=2**31)


class Finding(Paging):
    filter: Filter = Filter()


class AnswerForAll(Sent):
    """For every row that the filter finds, if those are still as many as the page said."""

    filter: Filter
    total: int
    labelled: int
    classes: list[Id] | None = None


class Asking(Sent):
    url: Phrase
    model: Name
    rows: int = Field(ge=1, le=1_000_000)
    key: Phrase = Field("", repr=False)
