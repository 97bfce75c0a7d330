"""Token numbers, and starting from pretrained vectors."""

import gzip

import numpy as np
import pytest
import samples
from samples import separable

import fenlei
from fenlei import FenleiError
from fenlei.features.sequences import UNKNOWN, Lexicon
from fenlei.models.neural.tokens import TokenNetworkSettings, read_vectors
from fenlei.text.texts import Texts

TEXTS = ["足球 ki-67 cat", "cat 足球 ki-67 罕"]


def lexicon_of(**settings):
    data = samples.examples(TEXTS, ["a", "b"])
    return Lexicon(TokenNetworkSettings.parse(settings, "").token_set(data.texts).fit(data))


def numbers(lexicon, text):
    sequences = lexicon.sequences(Texts([text]))
    return sequences.tokens[slice(*sequences.spans[0])].tolist()


def test_tokens_keep_their_order_and_one_seen_once_is_unknown():
    lexicon = lexicon_of(tokens="word")
    cat, ball, rare, again = numbers(lexicon, "CAT 足球 罕 cat")
    assert cat == again != ball
    assert rare == UNKNOWN not in (cat, ball)


def test_both_reads_characters_and_then_words():
    found = numbers(lexicon_of(tokens="both"), "足球")
    assert len(set(found) - {UNKNOWN}) == len(found) == 3


@pytest.mark.parametrize(("name", "header"), [("v.txt", "5 2\n"), ("v.txt", ""), ("v.gz", "")])
def test_vectors_are_matched_as_the_texts_are_normalised(name, header, tmp_path):
    lexicon = lexicon_of(tokens="word", dictionary=["ki-67"])
    content = f"{header}Cat 1 2 \ncat 9 9\n足球 3 4\r\nKi-67 5 6\n罕 7 8\n".encode()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    vectors = read_vectors(str(tmp_path / name), lexicon)
    assert len(vectors) == 3
    found = [vectors[number].tolist() for number in numbers(lexicon, "cat 足球 ki-67")]
    assert found == [[1, 2], [3, 4], [5, 6]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Cannot read the vectors"),
        (b"", "a vector for none"),
        (b"dog 1 2\n", "a vector for none"),
        (b"dog 1 2\ncat 1\n", "Line 2 .* not a token and 2 numbers"),
        (b"cat 1 nan\n", "Line 1"),
        ("足球 1 2\n".encode("gbk"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_explained(content, message, tmp_path):
    if content is not None:
        (tmp_path / "v.txt").write_bytes(content)
    with pytest.raises(FenleiError, match=message):
        read_vectors(str(tmp_path / "v.txt"), lexicon_of(tokens="word"))


def test_a_network_starts_from_the_vectors_and_its_file_does_not_name_them(tmp_path, fit):
    path = tmp_path / "private-vectors.txt"
    path.write_text("球 1 -1 1\n饭 -1 1 1\n", encoding="utf-8")
    settings = {"vectors": str(path), "epochs": 1, "lr": 1e-8, "filters": 2}
    classifier = fenlei.Classifier("textcnn", settings).fit(*separable())
    model = classifier.predictor.model
    learnt = model.reader.embeddings.detach().cpu()[numbers(model.lexicon, "球饭")]
    np.testing.assert_allclose(learnt, [[0.1, -0.1, 0.1], [-0.1, 0.1, 0.1]], atol=1e-3)
    classifier.save(tmp_path / "m.fenlei")
    assert b"private-vectors" not in (tmp_path / "m.fenlei").read_bytes()
    with pytest.raises(FenleiError, match="3 numbers each, not 8"):
        fit("textcnn", **settings, dim=8)
