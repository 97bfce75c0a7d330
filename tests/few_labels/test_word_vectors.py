"""Word vectors: every format, the download, and the weights that they fold into."""

import socket
import subprocess
import sys

import made_up
import numpy as np
import pytest
import samples
from hypothesis import given
from hypothesis import strategies as st
from stand_in_hub import point_at, serving

import fenlei
from fenlei import FenleiError
from fenlei.features.projection import unit_rows
from fenlei.features.vectors import VectorTable, WordVectors, _load, load_vectors, string_hashes
from fenlei.models.word_vectors import VectorMeans, VectorModel, VectorSettings
from fenlei.runtime import hub
from fenlei.text.segment import Segmenter
from fenlei.text.texts import Texts

WRITERS = {
    "word2vec": made_up.write_text,
    "glove": lambda *given: made_up.write_text(*given, header=False),
    "spacy": made_up.write_spacy,
    "spacy package": lambda path, *given: made_up.write_spacy(path / "zh-3.8", *given).parent,
    "model2vec": made_up.write_model2vec,
    "model2vec unigram": lambda *given: made_up.write_model2vec(*given, unigram=True),
}


@pytest.fixture
def path(tmp_path):
    return made_up.write_text(tmp_path / "private-vectors.txt", *made_up.vectors())


def fit(vectors, rows):
    return fenlei.Classifier("auto", {"vectors": vectors}).fit(*rows)


def test_keys_are_those_in_spacys_own_documentation():
    assert string_hashes(["coffee", "apple"]).tolist() == [3197928453018144401, 8566208034543834098]


@given(st.lists(st.text(max_size=12), min_size=1))
def test_keys_are_murmur_hashes_at_every_length(words):
    def murmur(octets, factor=0xC6A4A7935BD1E995, size=2**64):
        state = 1 ^ len(octets) * factor % size
        for first in range(0, len(octets), 8):
            block = int.from_bytes(octets[first : first + 8], "little")
            if first + 8 <= len(octets):
                block = block * factor % size
                block = (block ^ block >> 47) * factor % size
            state = (state ^ block) * factor % size
        state = (state ^ state >> 47) * factor % size
        return state ^ state >> 47

    assert string_hashes(words).tolist() == [murmur(word.encode()) for word in words]


@pytest.mark.parametrize("chinese", [True, False])
@pytest.mark.parametrize("format", WRITERS)
def test_every_format_gives_each_word_its_vector(format, chinese, tmp_path):
    listed, table = made_up.vectors(chinese)
    words = load_vectors(str(WRITERS[format](tmp_path / "v", listed, table)), chinese)
    sums = words.sums(Texts([word.upper() for word in listed]), Segmenter())
    np.testing.assert_allclose(sums[:, :-1], unit_rows(table), atol=1e-5)


@given(
    st.lists(st.text("甲乙丙丁", min_size=1, max_size=3), min_size=1, max_size=8, unique=True),
    st.text("甲乙丙丁a，", max_size=12),
)
def test_a_chinese_text_has_exactly_the_words_that_occur_in_it(listed, text):
    table = VectorTable(listed, np.arange(len(listed)), np.eye(len(listed)))
    found = WordVectors.of(table, True, 100).sums(Texts([text]), Segmenter())[0, :-1]
    assert (found > 0).tolist() == [word in text for word in listed]


def test_the_first_spelling_wins_and_only_the_commonest_words_are_kept():
    table = VectorTable(["The", "the", "two words", "cat", "dog"], np.arange(5), np.eye(5))
    sums = WordVectors.of(table, False, 2).sums(Texts(["the", "cat", "dog two words"]), Segmenter())
    assert [np.flatnonzero(row[:-1]).tolist() for row in sums] == [[0], [3], []]


@pytest.mark.parametrize("chinese", [True, False])
def test_words_that_training_never_saw_are_classified(chinese, tmp_path):
    path = made_up.write_text(tmp_path / "v.txt", *made_up.vectors(chinese))
    few, test = made_up.rows(15, 0, chinese), made_up.rows(150, 1, chinese)
    assert fenlei.Classifier().fit(*few).score(*test) < 0.7 < 0.95 < fit(path, few).score(*test)


@pytest.mark.parametrize("kind", [VectorModel, VectorMeans])
def test_word_weights_score_as_the_model_over_vectors_does(kind, path):
    class Watched(kind):
        def _head(self, rows, *rest):
            weights, bias = super()._head(rows, *rest)
            self.dense = rows @ weights + bias
            return weights, bias

    model = Watched(VectorSettings(vectors=str(path), chinese=True))
    data = samples.examples(*made_up.rows(30))
    model.fit(data, 0)
    np.testing.assert_allclose(
        model.scores(data.texts), model.dense, atol=0.02 * abs(model.dense).max()
    )


def test_vectors_that_mean_nothing_cost_nothing(tmp_path):
    path = made_up.write_text(tmp_path / "v.txt", *made_up.vectors(meaningful=False))
    rows, test = made_up.rows(240), made_up.rows(300, 1)
    assert fit(path, rows).score(*test) >= fenlei.Classifier().fit(*rows).score(*test) - 0.01


def test_multi_label_rows_gain_too(path):
    (one, first), (other, second) = made_up.rows(200), made_up.rows(200, 1, shares=(2, 2, 2))
    texts = list(map("".join, zip(one, other, strict=True)))
    labels = [sorted(set(pair)) for pair in zip(first, second, strict=True)]
    assert fit(path, (texts[:36], labels[:36])).score(texts[36:], labels[36:]) > 0.8


def test_the_file_needs_no_vectors_and_nothing_heavy(path, tmp_path):
    classifier, texts = fit(path, made_up.rows(15)), made_up.rows(6, 1)[0]
    classifier.save(tmp_path / "m.fenlei")
    path.unlink()
    assert b"private-vectors" not in (tmp_path / "m.fenlei").read_bytes()
    script = (
        f"import fenlei, sys; print(*fenlei.load('m.fenlei').predict({texts!a}));"
        "assert not {'torch', 'sklearn', 'huggingface_hub', 'msgpack'} & set(sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.split() == classifier.predict(texts).tolist()


@pytest.mark.parametrize("name", ["./v.txt", "vectors", "data/zh.vec", "a/b/c"])
def test_a_mistyped_path_is_not_a_download(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with serving(tmp_path, monkeypatch) as asked, pytest.raises(FenleiError, match="no file or"):
        fit(name, made_up.rows(9))
    assert asked == []


@pytest.mark.parametrize("broken", ["vocab/key2row", "vocab/vectors", "vocab/strings.json"])
@pytest.mark.parametrize("content", [b"", b"[1]", None])
def test_a_broken_pipeline_is_refused(broken, content, tmp_path):
    file = made_up.write_spacy(tmp_path / "v", *made_up.vectors()) / broken
    file.unlink() if content is None else file.write_bytes(content)
    with pytest.raises(FenleiError, match="no usable word vectors"):
        load_vectors(str(tmp_path / "v"), True)


def test_vectors_of_another_language_are_refused(path):
    for rows in (
        made_up.rows(9, chinese=False),
        samples.separable(9, topics={"a": "龘靐齉爩", "b": "鱻麤龗灪"}),
    ):
        with pytest.raises(FenleiError, match="for no word of these texts"):
            fit(
                path,
                (
                    [text.translate(dict.fromkeys(range(0x4E00, 0x5000))) for text in rows[0]],
                    rows[1],
                ),
            )


def test_auto_downloads_once_and_then_never_asks_the_hub(tmp_path, monkeypatch):
    made_up.write_spacy(tmp_path / "spacy/zh_core_web_md", *made_up.vectors())
    with serving(tmp_path, monkeypatch) as asked:
        fenlei.Classifier().fit(*made_up.rows(15))
        assert asked == []
        for expected in (True, False):
            asked.clear()
            _load.cache_clear()
            assert fit("auto", made_up.rows(15)).score(*made_up.rows(90, 1)) > 0.95
            assert bool(asked) == expected
        with pytest.raises(FenleiError, match=r"were not found.*HF_ENDPOINT"):
            load_vectors("nobody/nothing", True)
    _load.cache_clear()


def test_bundled_vectors_are_not_downloaded(tmp_path, monkeypatch):
    made_up.write_spacy(tmp_path / "bundled/spacy/zh_core_web_md", *made_up.vectors())
    monkeypatch.setattr(hub, "BUNDLED", tmp_path / "bundled")
    with serving(tmp_path, monkeypatch) as asked:
        _load.cache_clear()
        assert fit("auto", made_up.rows(15)).score(*made_up.rows(90, 1)) > 0.95
        assert asked == []
    _load.cache_clear()


@pytest.mark.parametrize("listens", [True, False])
def test_a_silent_or_absent_hub_is_given_up_on(listens, tmp_path, monkeypatch):
    monkeypatch.setattr(hub, "_SECONDS_TO_ANSWER", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listens:
            silent.listen()
        point_at(monkeypatch, silent.getsockname()[1], tmp_path)
        with pytest.raises(FenleiError, match="HF_ENDPOINT"):
            load_vectors("someone/vectors", True)
