"""Finding topics and recurring matters, and writing them as a workbook or a draft codebook."""

import os
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import polars as pl

from fenlei.data.dataset import Dataset
from fenlei.data.options import ReadOptions
from fenlei.data.values import as_texts
from fenlei.features.vectors import DEFAULT_VECTORS, WordVectors, load_vectors
from fenlei.io.formats.frames import is_frame
from fenlei.io.write.output import SHEET_FORMATS, check_format, write_sheets
from fenlei.labelling.discovery import Corpus, Matter, Topic
from fenlei.labelling.llm_client import LanguageModel
from fenlei.labelling.naming import Namer
from fenlei.labelling.topics import MOST_TOPICS
from fenlei.messages import Audience, FenleiError, Message, llm_messages, model_errors
from fenlei.messages import discovery_messages as words
from fenlei.models.settings import NAME, Settings, setting
from fenlei.reading.read import read_with
from fenlei.runtime.progress import task
from fenlei.text.segment import PLAIN
from fenlei.text.texts import Texts, language
from fenlei.workflows.tables import excerpt, matters_table, worded_frame

_MOST_MATTERS = 100


@dataclass(frozen=True)
class DiscoverySettings(Settings):
    vectors: str = setting(
        "off", NAME, "Add word vectors: a name, a folder, a file, or auto to have them chosen."
    )


@dataclass(frozen=True)
class Discovery:
    """`texts` and `places` have each row's text and what the user calls the row, by position."""

    topics: list[Topic]
    recurring: list[Matter]
    notes: list[str]
    texts: Mapping[int, str] = field(repr=False)
    places: Mapping[int, int | str] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        return {
            "topics": [each.to_dict() for each in self.topics],
            "recurring": [each.to_dict() for each in self.recurring],
            "notes": self.notes,
        }

    def codebook(self) -> dict[str, str]:
        """Each topic's description by its name, as `train` takes a codebook."""
        return {each.name: each.description or ", ".join(each.phrases) for each in self.topics}

    def save(self, path: str | os.PathLike[str], language: str = "en") -> None:
        """Write a workbook of all that was found, or to a .csv only the draft codebook."""
        say, codebook, rows = Audience(language), self.codebook(), sorted(self.texts)
        classes = {Message("class"): list(codebook), Message("description"): [*codebook.values()]}
        sheets: dict[Any, Any] = {words.CODEBOOK(): classes}
        if check_format(path, allowed=SHEET_FORMATS) == "xlsx":
            topic, matter = (
                {row: each.name for each in found for row in each.rows}
                for found in (self.topics, self.recurring)
            )
            listing = {
                Message("row"): [self.places[row] for row in rows],
                Message("text"): [excerpt(self.texts[row], 2000) for row in rows],
                words.TOPIC(): list(map(topic.get, rows)),
                words.MATTER(): list(map(matter.get, rows)),
            }
            found = {words.TOPICS(): self._topics_table()}
            found[words.RECURRING()] = matters_table(self.recurring, quoting=True)
            sheets = found | sheets | {words.ROWS(): listing}
        frames: dict[str, pl.DataFrame] = {
            say(title): worded_frame(columns.items(), language) for title, columns in sheets.items()
        }
        write_sheets(frames, path)

    def _topics_table(self) -> dict[Any, list[Any]]:
        columns: dict[Any, list[Any]] = {
            words.TOPIC(): [each.name for each in self.topics],
            Message("rows"): [each.size for each in self.topics],
            words.PHRASES(): [", ".join(each.phrases) for each in self.topics],
        }
        for at in range(max(len(each.typical) for each in self.topics)):
            texts = ("".join(each.typical[at : at + 1]) for each in self.topics)
            columns[words.TYPICAL(number=at + 1)] = list(map(excerpt, texts))
        return columns


def discover(
    texts: Any,
    topics: int | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    llm: str | None = None,
    llm_model: str | None = None,
    seed: int = 0,
    **options: Any,
) -> Discovery:
    """Find `topics` topics, or as many as suit, and the matters that recur.

    `texts` is a list of texts, a Dataset, or a path or frame to `read` with these `options`. The
    one setting is `vectors`. The model `llm_model`, at the address `llm`, names the topics.
    """
    model = LanguageModel(llm or "", llm_model or "") if llm or llm_model else None
    if options or isinstance(texts, str | os.PathLike) or is_frame(texts):
        texts = read_with(texts, ReadOptions(**options), labelled=False, expected_classes=())
    data = texts if isinstance(texts, Dataset) else Dataset(as_texts(texts), None)
    return discover_in(data, topics, settings, model, seed)


def discover_in(
    data: Dataset,
    topics: int | None = None,
    settings: Mapping[str, Any] | None = None,
    llm: LanguageModel | None = None,
    seed: int = 0,
    announce: Callable[[str], None] | None = None,
) -> Discovery:
    """Its groups are people. `announce` is told how many requests will go where, before any."""
    chosen = DiscoverySettings.parse(settings or {}, "discover")
    if not (topics is None or (isinstance(topics, Integral) and 1 <= topics <= MOST_TOPICS)):
        raise words.BAD_COUNT(topics=topics, most=MOST_TOPICS)
    if not (isinstance(seed, Integral) and seed >= 0):
        raise words.BAD_SEED(seed=seed)
    positions, notes = _positions(data), list[str]()
    corpus = Corpus(data.texts, data.groups, data.weights, data.times, positions, seed)
    if not len(corpus.distinct):
        raise words.NO_TEXTS()
    with task(Message("Looking for topics")):
        found = corpus.topics(topics, _vectors(corpus.read, chosen.vectors))
    with task(Message("Looking for recurring matters")):
        recurring = corpus.recurring(_MOST_MATTERS)
    if topics and len(found) < topics:
        notes.append(words.FEWER_TOPICS(found=len(found), topics=topics))
    if llm:
        if announce:
            announce(llm.announcement(len(found)))
        found = _named(found, llm, notes)
    texts, places = (dict(zip(positions, each, strict=True)) for each in (data.texts, data.rows))
    return Discovery(_told_apart(found), _told_apart(recurring), notes, texts, places)


def _positions(data: Dataset) -> list[int]:
    """Among all the rows that were read, since a skipped one has its place in the file too."""
    if not data.skipped:
        return list(range(len(data)))
    places = [str(place).rpartition(":") for place in (*data.rows, *(s.row for s in data.skipped))]
    tables = {table: at for at, table in enumerate(dict.fromkeys(each[0] for each in places))}
    keys = [(tables[table], row.zfill(12) if row.isdecimal() else row) for table, _, row in places]
    numbers = {key: at for at, key in enumerate(sorted(keys))}
    return [numbers[key] for key in keys[: len(data)]]


def _vectors(texts: Texts, name: str) -> WordVectors | None:
    if name == "off":
        return None
    name = DEFAULT_VECTORS[language(texts)] if name == "auto" else name
    vectors = load_vectors(name, texts.mostly_chinese())
    if not vectors.sums(Texts(texts.raw[:: 1 + len(texts) // 1000]), PLAIN).any():
        raise model_errors.VECTORS_DO_NOT_FIT(name=name)
    return vectors


def _named(topics: list[Topic], llm: LanguageModel, notes: list[str]) -> list[Topic]:
    """A topic that gets no name keeps that of its phrases."""
    named, unnamed = list(topics), len(topics)
    with closing(Namer(llm)) as namer, task(Message("Naming the topics"), len(topics)) as advance:
        for at, topic in enumerate(topics):
            try:
                name, description = namer.name(topic.phrases, topic.typical)
            except FenleiError as fault:
                if not isinstance(fault, llm_messages.Refusal):
                    notes.append(fault.message)
                    break
                name = description = ""
            if name:
                named[at], unnamed = replace(topic, name=name, description=description), unnamed - 1
            advance(1)
    notes += [words.UNNAMED(topics=unnamed)] if unnamed else []
    return named


def _told_apart(found: list[Any]) -> list[Any]:
    """A codebook can have a name only once."""
    seen, told = Counter[str](), []
    for each in found:
        seen[key := each.name.casefold()] += 1
        told.append(replace(each, name=f"{each.name} ({seen[key]})") if seen[key] > 1 else each)
    return told
