import random

import numpy as np
import pytest
import samples
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import any_text

import fenlei
from fenlei.text.identifiers import masked
from fenlei.text.normalise import normalise
from fenlei.text.texts import Texts

IDENTIFIERS = {
    "☎": "13812345678|138 1234 5678|138-1234-5678|+86 13812345678|138****5678|010-12345678|"
    "(0551)6291234|(415) 555-0132|415-555-0132|+44 20 7946 0958|１３８１２３４５６７８",
    "🆔": "11010119900307123X|110101 19900307 1234|110101900307123|110101********1234|078-05-1120",
    "💳": "6222021234567890123|6222 0212 3456 7890|4111-1111-1111-1111|3782 822463 10005",
    "✉": "li.lei+a@example.com|LILEI@mail.example.cn",
}


@pytest.mark.parametrize(
    ("sign", "written"),
    [(sign, each) for sign, all in IDENTIFIERS.items() for each in all.split("|")],
)
def test_an_identifier_becomes_its_kind(sign, written):
    assert masked(f"请联系{written}。ok") == f"请联系{sign}。ok"
    assert Texts([f"请联系{written}。ok"]).normalised() == [f"请联系{sign}。ok"]


def test_a_short_number_is_a_phone_number_only_if_it_is_called_one():
    assert masked("电话：62912345，编号62912345") == "电话：☎，编号62912345"


@pytest.mark.parametrize(
    "text",
    [
        "白细胞 12.5×10^9/L，血压 120/80，体温 36.5 37.2 38.1",
        "ICD-O 8140/3, C16.9, Ki-67 30%, 错误码 0x80070005",
        "2024-03-15 10:30:00 至 20240316，2019 2020 2021 2022",
        "1.38123456789 和 3.14159265358979323，金额 12,345,678.00，剂量 100 200 1000",
        "条码 6901234567892，@客服 1080p@60",
    ],
)
def test_measurements_and_codes_stay(text):
    assert masked(text) == text
    assert Texts([text]).normalised() == [normalise(text)]


@given(any_text)
def test_texts_are_masked_alike_alone_and_together(text):
    texts = [f"{text} 电话", f"13812345678 {text}", "62912345"]
    assert Texts(texts).normalised() == [Texts([each]).normalised()[0] for each in texts]


def test_neither_a_model_nor_its_report_can_confirm_one(tmp_path):
    texts, labels = samples.noisy(150, wrong=0.3)
    known = {"体育": "13812345678", "美食": "zhangsan@example.com", "财经": "13987654321"}
    texts = [
        text + known[label] * (random.Random(text).random() < 0.5)
        for text, label in zip(texts, labels, strict=True)
    ]
    training = fenlei.train(fenlei.Dataset(texts, labels), "linear")
    answers = training.classifier.predict_proba(
        [f"今天{n}" for n in ("13812345678", "13700000000")]
    )
    np.testing.assert_array_equal(*answers)
    training.save_report(tmp_path / "r.html", quote=True)
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "☎" in page
    assert not any(part in page for part in ("13812345678", "13987654321", "zhangsan"))


def test_a_released_model_still_reads_the_digits():
    old = fenlei.load(samples.ROOT / "tests" / "inference" / "golden" / "v1-linear.fenlei")
    assert old.predictor.texts(["13812345678"]).normalised() == ["13812345678"]


@given(
    st.lists(
        st.text("0123456789", min_size=1, max_size=6)
        | st.sampled_from([*" -.()+x", "****", "tel ", "138", "010"]),
        max_size=14,
    )
)
@settings(max_examples=1500)
def test_the_quick_check_passes_over_no_identifier(parts):
    text = normalise("".join(parts))
    assert Texts([text]).normalised() == [masked(text)]


def test_the_kernel_masks_what_the_pattern_does():
    pieces = "|".join(IDENTIFIERS.values()).split("|")
    pieces += [
        *"0123456789" * 3,
        *" -.()+x@*_%电好é𠀀",
        "电话",
        "tel ",
        "call",
        "a.b",
        "1234",
        "62912345",
        "好" * 50,
    ]
    draw = random.Random(0)
    texts = [normalise("".join(draw.choices(pieces, k=draw.randrange(12)))) for _ in range(5000)]
    texts.append("a" * 3000 + "@" + "b." * 2000 + "cn")
    assert Texts(texts).normalised() == list(map(masked, texts))
