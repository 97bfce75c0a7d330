import re

import polars as pl
import pytest
from openpyxl import load_workbook
from samples import ROOT, TICKETS

import fenlei
from fenlei.messages.help import COMMANDS

NEW = ROOT / "examples" / "new-tickets.txt"
ENGLISH = re.compile(
    r"(?i)(?<!-)\b(the|of|is|are|rows|and|for|with|usage|error|default)\b(?![-_=])"
)


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_is_chinese(cli, command):
    ran = cli(*command.split(), "--help", "--lang", "zh")
    assert ran.code == 0
    assert "用法：fenlei" in ran.out
    assert not ENGLISH.findall(ran.out)


@pytest.mark.parametrize(
    "words",
    [
        ("train", TICKETS, "--folds", "2"),
        ("compare", TICKETS, "--model", "bayes", "--model", "knn", "--no-report"),
        ("audit", TICKETS, "--model", "bayes"),
        ("evaluate", "MODEL", TICKETS),
        ("predict", "MODEL", NEW),
        ("inspect", "MODEL"),
        ("inspect", TICKETS),
        ("models",),
        ("models", "fasttext"),
        ("train",),
        ("train", TICKETS, "--fold", "2"),
        ("train", TICKETS, "--folds", "x"),
        ("train", "missing.csv"),
        ("trian",),
    ],
)
def test_commands_and_their_errors_are_chinese(cli, tickets_model, words):
    ran = cli(*(tickets_model if word == "MODEL" else word for word in words), "--lang=zh")
    assert re.search("[一-鿿]", ran.out + ran.err)
    assert not ENGLISH.findall(ran.out + ran.err)


def test_a_chinese_locale_changes_the_messages_but_not_the_output(cli, tickets_model, monkeypatch):
    monkeypatch.setenv("LC_ALL", "zh_CN.UTF-8")
    ran = cli("predict", tickets_model, NEW)
    assert ran.out.startswith("text,predicted,confidence,review,reason,corrected")
    assert "已分类" in ran.err


def test_json_keeps_its_keys(cli, tickets_model):
    ran = cli("predict", tickets_model, NEW, "--json", "--lang", "zh")
    assert {"text", "predicted", "review"} <= ran.json["predictions"][0].keys()


@pytest.mark.parametrize("languages", [("zh",), ("en", "zh"), ("zh", "en"), ("zh", "zh")])
def test_a_sheet_is_read_back_in_any_language_even_if_predicted_again(
    cli, tickets_model, languages
):
    pl.DataFrame({"text": ["我要退货", "！！"], "置信度": ["a", "b"]}).write_csv("0.csv")
    for turn, language in enumerate(languages):
        cli(
            "predict",
            tickets_model,
            f"{turn}.csv",
            "-o",
            f"{turn + 1}.csv",
            "--lang",
            language,
            "--top",
            2,
        )
        if turn == 0:
            sheet = pl.read_csv("1.csv", infer_schema=False)
            corrected = pl.Series("更正" if language == "zh" else "corrected", ["售后", None])
            sheet.with_columns(corrected).write_csv("1.csv")
    data = fenlei.read(f"{len(languages)}.csv")
    assert (data.texts, data.labels) == (["我要退货"], ["售后"])


def test_a_chinese_workbook_has_reasons_phrases_a_tint_and_a_drop_down(
    cli, tickets_model, tmp_path
):
    (tmp_path / "new.txt").write_text("我要退货退款\n！！\n", encoding="utf-8")
    cli("predict", tickets_model, "new.txt", "-o", "out.xlsx", "--lang", "zh", "--explain")
    sheet = load_workbook("out.xlsx").active
    names, first, second = sheet.values
    assert names == ("文本", "预测类别", "置信度", "需复核", "复核原因", "更正", "抽查", "判断依据")
    assert all(phrase in "我要退货退款" for phrase in first[-1].split(" | "))
    assert second[4] == "与训练文本差别较大"
    assert sheet["A3"].fill.fill_type == "solid"
    assert str(sheet.data_validations.dataValidation[0].sqref) == "F2:F3"


def test_a_chinese_audit_sheet_relabels_its_row(cli):
    cli("audit", TICKETS, "--model", "bayes", "-o", "audit.csv", "--lang", "zh")
    sheet = pl.read_csv("audit.csv", infer_schema=False).head(1)
    assert sheet.columns == ["行号", "文本", "标签", "建议类别", "复核原因", "更正"]
    sheet.with_columns(更正=pl.lit("新类别")).write_csv("audit.csv")
    data = fenlei.read([TICKETS, "audit.csv"])
    assert data.labels[data.texts.index(sheet["文本"][0])] == "新类别"


def test_python_is_told_of_keywords(tickets_model):
    with pytest.raises(fenlei.FenleiError, match=r"^top= must"):
        fenlei.load(tickets_model).classify(["a"], top=0)
