import random

import numpy as np
import pytest
import samples
from hypothesis import given
from reference import any_text

import fenlei
from fenlei.inference.explain import explain


@pytest.fixture(scope="module")
def classifier():
    return fenlei.Classifier("linear").fit(*samples.separable(300))


@pytest.mark.parametrize("name", ["linear", "bayes", "forest", "fasttext"])
def test_the_topic_words_explain_any_model(name):
    classifier = fenlei.Classifier(name, {"calibrate": False}).fit(*samples.separable(300))
    (phrases,) = classifier.explain(["今天，听说，足球比赛，已经"])
    assert phrases[0]["text"] == "足球比赛"


def test_offsets_point_into_the_text_as_written(classifier):
    text = "\ufeff ㎏…Ｘ\r\n😀今天，火锅好吃"
    (record,) = classifier.classify([text], explain=True)
    first = record["explanation"][0]
    assert text[first["start"] : first["end"]] == first["text"] == "火锅好吃"


def test_a_deciding_phrase_at_the_end_of_a_long_text_is_found(classifier):
    rng = random.Random(0)
    noise = "".join(chr(rng.randrange(0x9200, 0x9400)) for _ in range(2000))
    (phrases,) = classifier.explain([noise + "，股票基金"])
    assert (phrases[0]["text"], phrases[0]["start"]) == ("股票基金", 2001)


def test_neighbouring_words_merge_and_a_repeated_word_is_still_found():
    def odds(texts):
        return np.array([("lost" in text) + 0.5 * ("card" in text) for text in texts])

    phrases = explain("my lost card, yes lost", odds)
    assert [phrase["text"] for phrase in phrases] == ["lost card", "lost"]


@given(any_text)
def test_any_text_can_be_explained(classifier, text):
    (phrases,) = classifier.explain([text + "足球"])
    assert all((text + "足球")[p["start"] : p["end"]] == p["text"] for p in phrases)
