import random

import numpy as np
import pytest
import samples
from hypothesis import given
from reference import any_text

import fenlei
from fenlei.inference.explanations import by_occlusion, occluded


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


@pytest.mark.parametrize("name", ["linear", "fasttext"])
def test_a_deciding_phrase_at_the_end_of_a_long_text_is_found(name):
    classifier = fenlei.Classifier(name).fit(*samples.separable(300))
    rng = random.Random(0)
    noise = "".join(chr(rng.randrange(0x9200, 0x9400)) for _ in range(2000))
    (phrases,) = classifier.explain([noise + "，股票基金"])
    assert phrases[0]["text"] in "股票基金" and phrases[0]["start"] in (2001, 2003)


def test_neighbouring_words_merge_and_a_repeated_word_is_still_found():
    def odds(texts):
        return np.array([("lost" in text) + 0.5 * ("card" in text) for text in texts])

    phrases = by_occlusion("my lost card, yes lost", odds)
    assert [phrase["text"] for phrase in phrases] == ["lost card", "lost"]


@given(any_text)
def test_any_text_can_be_explained(classifier, text):
    (phrases,) = classifier.explain([text + "足球"])
    assert all((text + "足球")[p["start"] : p["end"]] == p["text"] for p in phrases)


@pytest.mark.parametrize(
    "text",
    ["ﬁ½㎏ cafe\u0301 한 火锅好吃", "电话13812345678，a@b.cn\u200b 火锅好吃 1", "…\n\n火锅好吃"],
)
def test_characters_that_expand_combine_or_are_masked_shift_no_phrase(classifier, text):
    others, phrases, none = classifier.explain(["㎏足球", text, " "])
    assert (others[0]["text"], phrases[0]["text"][:2], none) == ("足球", "火锅", [])


@pytest.mark.parametrize("settings", [{}, {"tokens": "word"}, {"weighting": "counts"}])
def test_a_weight_is_what_the_log_odds_lose_without_the_word(settings):
    rng, own = random.Random(0), {"a": ["won't", "refund"], "b": ["arrive", "parcel"]}
    labels = rng.choices("ab", k=200)
    filler = ["my", "the", "today", "please", "help", "it"]
    texts = [" ".join(rng.sample([*filler, rng.choice(own[each])], 7)) for each in labels]
    model = fenlei.Classifier("linear", {"ngrams": "1-1", "edges": 0} | settings).fit(texts, labels)
    text = "please help, it won't today"
    phrase = model.explain([text])[0][0]
    both = model.predictor.texts([text, occluded(text, [(phrase["start"], phrase["end"])])])
    odds = model.predictor.calibration.log_odds(
        model.predictor.model.scores(both), np.zeros(2, int)
    )
    assert phrase["text"] == "won't"
    assert phrase["weight"] == pytest.approx(odds[0] - odds[1], rel=0.1)
