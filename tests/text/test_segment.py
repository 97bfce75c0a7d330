import hashlib
import random

import pytest
from hypothesis import given
from reference import any_text

from fenlei.text.segment import BUILT_IN, Segmenter


def test_no_word_digit_or_sign_is_dropped_by_default():
    words = Segmenter().words("未见癌,hp(-) 3个")
    assert "".join(words) == "未见癌,hp(-)3个"
    assert {"hp", "-", "3"} <= set(words)


def test_a_dictionary_keeps_its_words_whole_and_affects_no_other_model():
    text = "印戒细胞癌伴ki-67阳性"
    assert {"印戒细胞癌", "ki-67"} <= set(Segmenter(("印戒细胞癌", "Ki-67")).words(text))
    assert not {"印戒细胞癌", "ki-67"} & set(Segmenter().words(text))


def test_a_stop_list_drops_its_words_but_never_a_negation():
    segmenter = Segmenter(stopwords=("的", "不", "没有", "not", "THE", "-"))
    assert segmenter.words("我的胃不疼") == ["我", "胃", "不", "疼"]
    assert segmenter.words("not the hp -") == ["not", "hp", "-"]
    assert segmenter.characters("我的胃没有问题") == "我胃没有问题"


def test_the_built_in_list_covers_both_languages():
    assert Segmenter(stopwords=BUILT_IN).words("the card 的 问题") == ["card", "问题"]


@given(any_text)
def test_word_spans_cover_the_text_as_written(text):
    spans = Segmenter().spans(text)
    assert "".join(text[start:end] for start, end in spans) == "".join(text.split())


@pytest.mark.parametrize(
    "words",
    [
        "胃窦 黏膜 慢性 炎伴 肠上 皮化生 未见 癌细胞",
        "南京市 长江大桥 今天 正式 通车 了",
        "我 的 快递 怎么 还 没到 想 申请 退货 退款",
        "小明 硕士 毕业 于 中国科学院 计算所",
        "他 来到 了 网易 杭研 大厦",
        "患者 否认 高血压 糖尿病 等 既往 病史",
    ],
)
def test_segmentation_is_as_saved_models_expect(words):
    assert Segmenter().words(words.replace(" ", "")) == words.split()


def test_the_whole_dictionary_and_its_guesses_at_new_words_are_unchanged():
    rng = random.Random(0)
    text = "".join(chr(rng.randrange(0x4E00, 0x9FA6)) for _ in range(200_000))
    digest = hashlib.sha256(" ".join(Segmenter().words(text)).encode()).hexdigest()
    assert digest[:16] == "7ccb522bd7870a38"
