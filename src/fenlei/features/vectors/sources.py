"""Finding word vectors: the default for a language, a file, a folder, or a download."""

from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath

from fenlei.features.vectors import spacy, tokens
from fenlei.features.vectors.lines import read_lines
from fenlei.features.vectors.table import VectorTable
from fenlei.features.vectors.words import MOST_WORDS, WordVectors, findable
from fenlei.messages import FenleiError, Message, model_errors
from fenlei.runtime.hub import Repository, first_line, locate
from fenlei.runtime.progress import task

DEFAULT_VECTORS = {
    "chinese": "spacy/zh_core_web_md",
    "english": "sentence-transformers/all-MiniLM-L6-v2",
    "other": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
_READERS: tuple[tuple[tuple[str, ...], Callable[..., VectorTable]], ...] = (
    (spacy.FILES, spacy.read_spacy),
    (tokens.FILES, tokens.read_tokens),
)
_FILE_ENDINGS = (".txt", ".vec", ".gz", ".bz2", ".bin")


def load_vectors(name: str, chinese: bool, most: int = MOST_WORDS) -> WordVectors:
    """The commonest words that such texts can have, loaded once and shared by all who ask."""
    source = locate(name)
    if source is None or (isinstance(source, str) and source.endswith(_FILE_ENDINGS)):
        raise model_errors.NO_VECTORS_PATH(name=name)
    version = source.stat().st_mtime_ns if isinstance(source, Path) else 0
    return _load(source, version, chinese, most)


@lru_cache(maxsize=2)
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
        repository = Repository.named(source, [spacy.FILES, tokens.FILES, tokens.STATIC_FILES])
    elif source.is_dir():
        # An installed spaCy package has its pipeline one folder down.
        inner = sorted(source.glob(f"*/{spacy.FILES[0]}"))
        repository = Repository(inner[0].parent.parent if len(inner) == 1 else source)
    else:
        return read_lines(str(source), partial(findable, chinese=chinese), most)
    folder = PurePosixPath(tokens.static_folder(repository) or "")
    for names, reader in _READERS:
        files = [str(folder / name) for name in names]
        paths = [repository.file(name) for name in files] if repository.file(files[0]) else []
        if paths and all(paths):
            return reader(*paths)
    if isinstance(source, str):
        raise model_errors.CANNOT_DOWNLOAD(name=source, cause=model_errors.NO_VECTOR_FILES)
    raise model_errors.UNUSABLE_VECTORS(name=source, cause=model_errors.NO_VECTOR_FILES)
