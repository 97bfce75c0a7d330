"""What the page sends."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Language = Literal["en", "zh"]
Id = Annotated[int, Field(ge=-1, lt=2**53)]
Name = Annotated[str, Field(max_length=255)]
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


class NewClasses(Sent):
    lines: list[Phrase]
    """Each has a name, and after tabs any description and parent, as when pasted from a sheet."""


class ClassChange(Sent):
    name: Name = ""
    description: Phrase = ""
    parent: Name = ""
    catch: float | None = Field(None, gt=0, lt=1)


class Merging(Sent):
    into: Id


class NewRule(Sent):
    contains: Phrase
    unless: Phrase = ""
    label: Id | None = None


class Several(Sent):
    allowed: bool


class Answer(Sent):
    """`rows` has each row's revision as the page saw it. With no `classes`, the row is skipped."""

    rows: dict[Id, Id] = Field(min_length=1)
    classes: list[Id] | None = None


class Search(Sent):
    words: Phrase
    classes: list[Id] = Field(default_factory=list)


class Training(Sent):
    vectors: Phrase | None = None
    target: float | None = Field(None, gt=0, lt=1)
    """Given only when the person changes it."""
