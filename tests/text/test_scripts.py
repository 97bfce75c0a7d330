"""The files in scripts/ are model-written and model-labelled."""

import hashlib
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fenlei
from fenlei.data.class_tree import spelt_as
from fenlei.data.examples import Examples
from fenlei.data.policy import Policy, Rule
from fenlei.report.terms import telling_terms
from fenlei.text.identifiers import masked
from fenlei.text.scripts import Scripts, is_traditional
from fenlei.text.segment import PLAIN, Segmenter
from fenlei.text.texts import Texts, language

FILES = Path(__file__).parent / "scripts"
GOLDEN = Path(__file__).parents[1] / "inference" / "golden"
FOLDED = Scripts.FOLDED
EVERY_HAN = "".join(map(chr, [*range(0x3400, 0xA000), *range(0x20000, 0x323B0)]))


def read(name):
    return fenlei.read(FILES / f"{name}.csv")


@pytest.fixture(scope="module")
def hotline():
    data = read("simplified")
    return fenlei.Classifier("linear").fit(data.texts, data.labels)


def test_the_table_is_as_saved_models_expect():
    folded = FOLDED.simplified(EVERY_HAN)
    assert hashlib.sha256(folded.encode()).hexdigest()[:16] == "09de004a6d37c952"
    assert FOLDED.simplified(folded) == folded
    assert len(folded) == len(EVERY_HAN)


@pytest.mark.parametrize(
    "written",
    ["看着里面的卫生回复", "看着裏面的衛生回覆", "看著裡面的衛生回覆", "看着裏面的衞生回覆"],
)
def test_the_mainland_taiwan_and_hong_kong_are_read_alike(written):
    assert Texts([written, f"…{written}"]).normalised() == [
        "看着里面的卫生回复",
        "...看着里面的卫生回复",
    ]


@pytest.mark.parametrize("model", ["linear", "fasttext", "forest"])
def test_traditional_texts_get_the_answers_and_explanations_of_simplified_ones(model):
    data = read("simplified")
    classifier = fenlei.Classifier(model).fit(data.texts, data.labels)
    simplified, traditional = (read(f"{name}-test").texts for name in ("simplified", "traditional"))
    assert classifier.classify(traditional) == classifier.classify(simplified)
    for own, other in zip(simplified[:5], traditional, strict=False):
        phrases = classifier.explain([own])[0]
        assert phrases
        assert classifier.explain([other])[0] == [
            each | {"text": other[each["start"] : each["end"]]} for each in phrases
        ]


def test_a_test_file_may_name_the_classes_in_the_other_script(hotline):
    data = read("traditional-test")
    labels = [label.replace("环卫", "環衛") for label in data.labels]
    assert "環衛" in labels
    assert fenlei.evaluate(hotline, fenlei.Dataset(data.texts, labels)).scores["accuracy"] == 1


def test_classes_that_differ_only_in_script_stay_apart():
    classes = {"发": 0, "發": 1, "髮": 2}
    assert [spelt_as(name, classes) for name in classes] == [0, 1, 2]
    assert spelt_as("发", {"發": 1, "髮": 2}) is None


def test_a_released_model_still_tells_the_scripts_apart_when_saved_again(tmp_path):
    fenlei.load(GOLDEN / "v2-linear.fenlei").save(tmp_path / "again.fenlei")
    for path in (GOLDEN / "v2-linear.fenlei", tmp_path / "again.fenlei"):
        texts = fenlei.load(path).predictor.texts(["比賽 किताब"])
        assert texts.normalised() == ["比賽 किताब"]
        assert PLAIN.reading(texts.scripts).words("किताब") == list("किताब")


@pytest.mark.parametrize(
    "pattern", [r"客服编号\d+", r"客服編號\d+", r"客服[编号]+\d+", r"客服[^，电]+", "客服[一-龥]+."]
)
def test_what_is_ignored_is_ignored_in_either_script(pattern):
    texts = ["客服编号7电", "客服編號7電", "客户编号7電"]
    assert Policy(ignore=[pattern]).visible(texts) == ["     电", "     電", texts[2]]


def test_a_released_model_ignores_only_the_script_that_it_was_given():
    for version, left in ((2, "比賽"), (3, "")):
        state = fenlei.load(GOLDEN / f"v{version}-policy.fenlei").state()
        state["decisions"]["policy"]["ignore"] = ["比赛"]
        predictor = fenlei.Classifier.restore(state).predictor
        assert predictor.texts(["比赛", "比賽"]).normalised() == ["", left]


@pytest.mark.parametrize("phrase", ["can't log", "can’t log"])
def test_a_rule_takes_either_apostrophe(phrase):
    texts, policy = ["I can't log in", "I can’t log in"], Policy(rules=[Rule(phrase, "", None)])
    assert policy.first_rules(Texts(texts)).tolist() == [0, 0]
    assert sorted(policy.first_rules(Texts(texts, scripts=Scripts.AS_WRITTEN))) == [-1, 0]


def test_rules_word_lists_and_identifiers_work_in_either_script():
    texts = ["醫院漏電", "医院漏电", "醫院停電"]
    for phrase in ("漏電", "漏电"):
        policy = Policy(rules=[Rule(phrase, "", None)])
        assert policy.first_rules(Texts(texts)).tolist() == [0, 0, -1]
    old = Texts(texts, scripts=Scripts.AS_WRITTEN)
    assert Policy(rules=[Rule("漏電", "", None)]).first_rules(old).tolist() == [0, -1, -1]
    segmenter = Segmenter(("印戒細胞癌",), ("這個",))
    assert Texts(["這個印戒细胞癌"]).stream(segmenter, True).texts() == ["印戒细胞癌"]
    assert masked("聯繫方式 62345678") == "聯繫方式 ☎"


def test_a_text_and_its_traditional_copy_stay_on_one_side_of_a_split():
    texts = ["邻居都有意见", "鄰居都有意見", "路灯坏了"]
    assert Examples.of(fenlei.Dataset(texts, ["a", "a", "b"])).distinct_texts == 2


def test_terms_are_shown_as_the_texts_write_them():
    data = read("traditional-test")
    terms = [term for own in telling_terms(data, PLAIN).by_class.values() for term in own]
    assert any(map(is_traditional, terms))
    assert all(any(term in text for text in data.texts) for term in terms)


def test_only_traditional_chinese_is_respelt_for_an_encoder():
    texts = ["鄰居有意見", "乾隆的著作", "東京は晴れです", "plain"]
    assert list(map(is_traditional, texts)) == [True, False, False, False]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("मेरा पैकेट नहीं मिला।", "मेरा पैकेट नहीं मिला ।"),
        ("தமிழ் மொழி", "தமிழ் மொழி"),
        ("كَتَبَ الولد", "كَتَبَ الولد"),
        ("ශ්\u200dරී ලංකා", "ශ්රී ලංකා"),
        ("快递 पैकेट café", "快递 पैकेट café"),
        ("เงินไม่\nเข้า๒วัน", "เงิ น ไม่ เข้า ๒ วั น"),
        ("ເງິນບໍ່ເຂົ້າ", "ເງິ ນ ບໍ່ ເຂົ້າ"),
        ("ភាសាខ្មែរ", "ភា សា ខ្មែ រ"),
        ("မြန်မာစာ", "မြ န် မာ စာ"),
    ],
)
def test_marks_stay_with_their_letters_and_unspaced_scripts_are_read_by_characters(text, words):
    assert PLAIN.words(FOLDED.normalise(text)) == words.split()


def test_a_dictionary_gives_thai_its_words():
    assert Segmenter(("เงิน", "เข้")).words("เงินไม่เข้า") == ["เงิน", "ไม่", "เข้า"]


@given(
    st.lists(st.sampled_from(["เข้า", "น้ำ", "ខ្មែរ", "पैकेट", "見", "a", " ", "1", "।"]), max_size=9)
)
def test_no_word_starts_with_a_mark(parts):
    text = "".join(parts)
    words = PLAIN.words(FOLDED.normalise(text)) + [text[a:b] for a, b in PLAIN.spans(text)]
    assert not any(FOLDED.is_mark(word[0]) for word in words)


@pytest.mark.parametrize("model", ["linear", "forest"])
@pytest.mark.parametrize("name", ["thai", "hindi"])
def test_thai_and_hindi_are_learnt_known_and_explained_whole(name, model):
    data = read(name)
    assert language(Texts(data.texts)) == "other"
    classifier = fenlei.Classifier(model).fit(data.texts[40:], data.labels[40:])
    answers = classifier.classify(data.texts[:40])
    right = [
        answer["predicted"] == label for answer, label in zip(answers, data.labels, strict=False)
    ]
    assert sum(right) >= 30
    assert not any(answer["reason"] == "unlike the training texts" for answer in answers)
    for text in data.texts[:10]:
        phrases = classifier.explain([text])[0]
        assert phrases
        for phrase in phrases:
            edges = (text + " ")[phrase["start"]] + (text + " ")[phrase["end"]]
            assert not any(unicodedata.category(each)[0] == "M" for each in edges)
            assert name == "thai" or set(phrase["text"].split()) <= set(text.split())
