"""Word vectors: finding them, reading their formats, and summing them over a text."""

import bz2
import gzip
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path, PurePosixPath
from typing import Any

import msgpack
import numpy as np
from safetensors import deserialize, safe_open

from fenlei.features.featuriser import Featuriser
from fenlei.features.hashing import CHAR, WORD
from fenlei.features.projection import unit_rows
from fenlei.features.vocabulary import LONGEST_NGRAM, TFIDF, Grams, Vocabulary, count
from fenlei.messages import FenleiError, Message, model_errors
from fenlei.runtime import checks
from fenlei.runtime.clock import once_a_process
from fenlei.runtime.hub import Repository, first_line, locate
from fenlei.runtime.kernels import kernel
from fenlei.runtime.progress import task
from fenlei.text.codes import HAN_LETTER, Codes, count_kind, encode
from fenlei.text.scripts import Scripts
from fenlei.text.segment import Segmenter
from fenlei.text.texts import Texts

MOST_WORDS = 150_000
"""With 20 classes, their weights take under 5 MB."""
_LONE_CHARACTER = 0.4  # Most are found inside longer words, and so count for less.
_TEXTS_AT_ONCE = 50_000

DEFAULT_VECTORS = {
    "chinese": "spacy/zh_core_web_md",
    "english": "sentence-transformers/all-MiniLM-L6-v2",
    "other": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
_FILE_ENDINGS = (".txt", ".vec", ".gz", ".bz2", ".bin")

_LINES_AT_ONCE = 10_000
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open}

Line = tuple[int, bytes]
Wanted = Callable[[list[str]], np.ndarray]
"""Whether each of some tokens is of use."""

_SPACY_FILES = ("vocab/strings.json", "vocab/key2row", "vocab/vectors")
_MULTIPLIER, _SHIFT = np.uint64(0xC6A4A7935BD1E995), np.uint64(47)

_TOKEN_FILES = ("tokenizer.json", "model.safetensors")
_STATIC_FILES = ("modules.json", *(f"0_StaticEmbedding/{name}" for name in _TOKEN_FILES))
_TABLE = re.compile(r"embeddings|embedding\.weight|(.*\.)?word_embeddings\.weight")
_UNSPACED_WORD = re.compile(f"[{Scripts.FOLDED.unspaced_letters}]+")
_WORD_STARTS = "▁Ġ"


@dataclass(frozen=True, eq=False)
class VectorTable:
    """`words[i]` has the vector `vectors[rows[i]]`. The commonest words come first."""

    words: list[str]
    rows: np.ndarray
    vectors: np.ndarray


# Word vectors as a vocabulary, so that a linear model over them is a weight for each word.


@dataclass(frozen=True, eq=False)
class WordVectors:
    """The vocabulary's word `i` has the unit vector `vectors[rows[i]]`.

    Chinese words are found as runs of characters, which is several times faster than segmenting
    and about as accurate. A word's weight comes from its rank, so nothing here knows the texts.
    """

    vocabulary: Vocabulary
    rows: np.ndarray
    vectors: np.ndarray
    _featurisers: dict[Segmenter, Featuriser] = field(default_factory=dict)

    @classmethod
    def of(cls, table: VectorTable, chinese: bool, most: int) -> "WordVectors | None":
        """None if the table has no word that such texts can have."""
        places = np.flatnonzero(findable(table.words, chinese)) if table.words else np.arange(0)
        if not len(places):
            return None
        codes = encode(table.words)[places]
        # Each further length costs a look-up for every character of every text.
        longest = int(np.quantile(codes.lengths, 0.9, method="higher")) if chinese else 1
        keys = _run_keys(codes, longest) if chinese else _only_keys(codes, Grams(WORD, 1, 1))
        kept = np.sort(np.unique(keys, return_index=True)[1])
        kept = kept[keys[kept] >= 0][:most]
        lone = codes.lengths[kept] == 1
        weights = np.log(2 + np.cumsum(~lone) / 10) * np.where(lone & chinese, _LONE_CHARACTER, 1)
        grams = Grams(CHAR, 1, longest) if chinese else Grams(WORD, 1, 1)
        used, rows = np.unique(table.rows[places][kept], return_inverse=True)
        vectors = table.vectors[used].astype(np.float32)
        checks.require(vectors.ndim == 2 and np.isfinite(vectors).all(), "a vector is not numbers")
        vocabulary = Vocabulary(grams, keys[kept].astype(np.uint32), weights.astype(np.float32))
        return cls(vocabulary, rows, unit_rows(vectors))

    def featuriser(self, segmenter: Segmenter) -> Featuriser:
        """Always the same one, so that models over these words fold into one."""
        made = Featuriser([self.vocabulary], TFIDF, segmenter)
        return self._featurisers.setdefault(segmenter, made)

    def sums(self, texts: Texts, segmenter: Segmenter) -> np.ndarray:
        """Each text's weighted sum of vectors, and in a last column the sum of the weights."""

        def work_out(every: Texts) -> np.ndarray:
            featuriser, raw = self.featuriser(segmenter), every.raw
            parts = []
            for first in range(0, max(len(raw), 1), _TEXTS_AT_ONCE):
                words = featuriser.matrix(Texts(raw[first : first + _TEXTS_AT_ONCE]))
                shape = words.shape[0], len(self.vectors)
                shared = type(words)((words.data, self.rows[words.indices], words.indptr), shape)
                parts.append(np.column_stack([shared @ self.vectors, words.sum(axis=1)]))
            return np.concatenate(parts, dtype=np.float32)

        return texts.shared((self, segmenter), work_out)


def findable(words: list[str], chinese: bool) -> np.ndarray:
    """Whether each is a word of Han for Chinese texts, or else just one word without Han."""
    codes = encode(words)
    han = count_kind(codes.points, codes.spans, HAN_LETTER)
    if chinese:
        return (han == codes.lengths) & (han > 0) & (han <= LONGEST_NGRAM)
    return (han == 0) & (_only_keys(codes, Grams(WORD, 1, 1)) >= 0)


def _run_keys(codes: Codes, longest: int) -> np.ndarray:
    keys = np.full(len(codes), -1)
    for length in range(1, longest + 1):
        rows = np.flatnonzero(codes.lengths == length)
        if len(rows):
            keys[rows] = _only_keys(codes[rows], Grams(CHAR, length, length))
    return keys


def _only_keys(codes: Codes, grams: Grams) -> np.ndarray:
    """The key of each text that is exactly one such n-gram, and -1 for any other."""
    counts = count(codes, grams)
    starts, ends = counts.spans.T
    rows = np.flatnonzero(ends - starts == 1)
    rows = rows[counts.repeats[starts[rows]] == 1]
    keys = np.full(len(codes), -1)
    keys[rows] = counts.keys[counts.columns[starts[rows]]]
    return keys


# Finding word vectors: the default for a language, a file, a folder, or a download.


def load_vectors(name: str, chinese: bool, most: int = MOST_WORDS) -> WordVectors:
    """The commonest words that such texts can have, loaded once and shared by all who ask."""
    source = locate(name)
    if source is None or (isinstance(source, str) and source.endswith(_FILE_ENDINGS)):
        raise model_errors.NO_VECTORS_PATH(name=name)
    version = source.stat().st_mtime_ns if isinstance(source, Path) else 0
    return _load(source, version, chinese, most)


@lru_cache(maxsize=2)
@once_a_process()
def _load(source: Path | str, version: int, chinese: bool, most: int) -> WordVectors:
    try:
        with task(Message("Loading {name}", name=source)):
            words = WordVectors.of(_read(source, chinese, most), chinese, most)
    except FenleiError:
        raise
    except Exception as error:  # NumPy, msgpack and safetensors share no base class.
        cause = error if error.args and isinstance(error.args[0], Message) else first_line(error)
        raise model_errors.UNUSABLE_VECTORS(name=source, cause=cause) from error
    if words is None:
        raise model_errors.VECTORS_DO_NOT_FIT(name=source)
    return words


def _read(source: Path | str, chinese: bool, most: int) -> VectorTable:
    if isinstance(source, str):
        repository = Repository.named(source, [_SPACY_FILES, _TOKEN_FILES, _STATIC_FILES])
    elif source.is_dir():
        # An installed spaCy package has its pipeline one folder down.
        inner = sorted(source.glob(f"*/{_SPACY_FILES[0]}"))
        repository = Repository(inner[0].parent.parent if len(inner) == 1 else source)
    else:
        return read_lines(str(source), partial(findable, chinese=chinese), most)
    folder = PurePosixPath(static_folder(repository) or "")
    for names, reader in ((_SPACY_FILES, read_spacy), (_TOKEN_FILES, read_tokens)):
        files = [str(folder / name) for name in names]
        paths = [repository.file(name) for name in files] if repository.file(files[0]) else []
        if paths and all(paths):
            return reader(*filter(None, paths))
    if isinstance(source, str):
        raise model_errors.CANNOT_DOWNLOAD(name=source, cause=model_errors.NO_VECTOR_FILES)
    raise model_errors.UNUSABLE_VECTORS(name=source, cause=model_errors.NO_VECTOR_FILES)


# The text format of word2vec, GloVe and fastText: a token and its numbers on each line.


def read_lines(name: str, wanted: Wanted, most: int | None = None) -> VectorTable:
    """The first `most` tokens that are wanted. Only their lines are parsed."""
    path = Path(name)
    try:
        with (
            _OPENERS.get(path.suffix, open)(path, "rb") as file,
            task(Message("Reading {name}", name=path.name)),
        ):
            lines = ((place, line) for place, line in enumerate(file, 1) if line.strip())
            found = list(islice(_entries(name, lines, wanted), most))
    except (OSError, EOFError) as error:
        raise model_errors.CANNOT_READ_VECTORS(name=name, cause=error) from error
    vectors = np.array([vector for _, vector in found], np.float32)
    return VectorTable([token for token, _ in found], np.arange(len(found)), vectors)


def _entries(name: str, lines: Iterator[Line], wanted: Wanted) -> Iterator[tuple[str, np.ndarray]]:
    first = list(islice(lines, 1))
    fields = first[0][1].removeprefix(b"\xef\xbb\xbf").split() if first else []
    if len(fields) == 2 and all(map(bytes.isdigit, fields)):  # The header: tokens, then width.
        width = int(fields[1])
    else:
        width, lines = len(fields) - 1, chain(first, lines)
    while block := list(islice(lines, _LINES_AT_ONCE)):
        # The word2vec tool cuts long words inside a character, so one bad token is no error.
        tokens = [line.split(None, 1)[0].decode(errors="replace") for _, line in block]
        if sum("\ufffd" in token for token in tokens) > len(tokens) // 10:
            raise model_errors.BINARY_VECTORS(name=name)
        for row in np.flatnonzero(wanted(tokens)).tolist():
            if (vector := _parse(name, block[row], width)) is not None:
                yield tokens[row], vector


def _parse(name: str, line: Line, width: int) -> np.ndarray | None:
    """None for a token with spaces in it, of which GloVe's largest file has a few."""
    fields = line[1].split()[1:]
    try:
        vector = np.array(fields, np.float32)
    except ValueError:
        if len(fields) > width > 0:
            return None
        vector = np.empty(0, np.float32)
    if not (0 < len(vector) == width and np.isfinite(vector).all()):
        raise model_errors.BAD_VECTOR_LINE(line=line[0], name=name, width=width)
    return vector


# The vectors of a spaCy pipeline, read without spaCy.


def read_spacy(strings: Path, key_rows: Path, vectors: Path) -> VectorTable:
    words = list(map(str, json.loads(strings.read_bytes())))
    spelt = dict(zip(string_hashes(words).tolist(), words, strict=True))
    rows = msgpack.unpackb(key_rows.read_bytes(), strict_map_key=False)
    known = [key for key in rows if key in spelt]
    checks.require(known, "no word has a vector")
    numbers = np.array([rows[key] for key in known], np.int64)
    return VectorTable([spelt[key] for key in known], numbers, np.load(vectors, allow_pickle=False))


def string_hashes(words: list[str]) -> np.ndarray:
    """spaCy's key for each word: MurmurHash64A of its UTF-8, with seed 1."""
    encoded = [word.encode(errors="replace") for word in words]
    lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
    return _murmur(np.frombuffer(b"".join(encoded), np.uint8), lengths)


@kernel
def _murmur(octets: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    hashes = np.empty(len(lengths), np.uint64)
    start = 0
    for word, length in enumerate(lengths):
        state = np.uint64(1) ^ (np.uint64(length) * _MULTIPLIER)
        for first in range(0, length, 8):
            block = np.uint64(0)
            for place in range(min(8, length - first)):
                block |= np.uint64(octets[start + first + place]) << np.uint64(8 * place)
            if first + 8 <= length:
                block *= _MULTIPLIER
                block = (block ^ (block >> _SHIFT)) * _MULTIPLIER
            state = (state ^ block) * _MULTIPLIER
        state = (state ^ (state >> _SHIFT)) * _MULTIPLIER
        hashes[word] = state ^ (state >> _SHIFT)
        start += length
    return hashes


# The whole words in a table of token vectors: a model2vec model's, or an encoder's inputs.


def static_folder(files: Repository) -> str | None:
    """Where a sentence-transformers model of static vectors keeps them; None for any other."""
    listing = files.file("modules.json")
    modules = json.loads(listing.read_bytes()) if listing else []
    is_static = modules and modules[0]["type"].endswith(".StaticEmbedding")
    return modules[0]["path"] if is_static else None


def read_tokens(tokenizer: Path, weights: Path) -> VectorTable:
    with safe_open(weights, "numpy") as file:
        names = file.keys()
        tables = list(filter(_TABLE.fullmatch, names))
        checks.require(tables, "it has no table of token vectors")
        is_bfloat = file.get_slice(tables[0]).get_dtype() == "BF16"
        vectors = _bfloat16(weights, tables[0]) if is_bfloat else file.get_tensor(tables[0])
        # In a quantised model2vec model, tokens share rows.
        mapping = file.get_tensor("mapping") if "mapping" in names else np.arange(len(vectors))
    numbered = _whole_words(json.loads(tokenizer.read_bytes())["model"]["vocab"])
    rows = mapping[[number for number, _ in numbered]].astype(np.int64)
    return VectorTable([word for _, word in numbered], rows, vectors)


def _bfloat16(weights: Path, name: str) -> np.ndarray:
    """NumPy has no such type. It is the upper half of a float32."""
    tensor = dict(deserialize(weights.read_bytes()))[name]
    halves = np.frombuffer(tensor["data"], "<u2").reshape(tensor["shape"])
    return (halves.astype(np.uint32) << 16).view(np.float32)


def _whole_words(vocabulary: dict[str, int] | list[list[Any]]) -> list[tuple[int, str]]:
    """The tokens that can start a word, by their numbers, which roughly follow frequency."""
    if isinstance(vocabulary, list):
        vocabulary = {token: number for number, (token, _) in enumerate(vocabulary)}
    tokens = sorted((number, token) for token, number in vocabulary.items() if token)
    if sum(token[0] in _WORD_STARTS for _, token in tokens) < len(tokens) / 10:
        return tokens  # WordPiece marks the other pieces, which then match no word.
    return [
        (number, token.lstrip(_WORD_STARTS))
        for number, token in tokens
        if token[0] in _WORD_STARTS or _UNSPACED_WORD.fullmatch(token)
    ]
