import ast
import pickle
import re
from string import Formatter

import catalogue
import pytest

from fenlei.io.headers import header
from fenlei.messages import (
    Audience,
    Message,
    few_labels,
    read_errors,
    read_notes,
    score_notes,
    server_errors,
    usage_errors,
)
from fenlei.messages.language import system_language
from fenlei.messages.message import ErrorTemplate, option

MESSAGES = [message for message in catalogue.updated() if message.id]


def placeholders(template):
    """Names with their conversions. A list's separator, and only that, may be translated."""
    parts = (part[1:] for part in Formatter().parse(template) if part[1])
    return {(name, re.sub(r"^(; |；| or | 或 )$", "", spec), how) for name, spec, how in parts}


def test_every_message_has_chinese_with_the_same_placeholders():
    assert len(MESSAGES) > 700
    for message in MESSAGES:
        words = re.sub(r"\{[^}]*\}", "", message.id)
        assert message.string, message.id
        assert placeholders(message.string) == placeholders(message.id), message.id
        assert re.search("[一-鿿]", message.string) or not re.search("[a-z]{2}", words), message.id


def test_the_compiled_catalogue_is_current():
    assert catalogue.MO.read_bytes() == catalogue.compiled(catalogue.updated()), "make messages"


def test_no_sentence_reaches_a_user_outside_the_catalogue():
    for path, name, call in catalogue.calls():
        if name in ("FenleiError", "task", "say", "show", "Inconsistent") and call.args:
            first = call.args[0]
            parts = first.values if isinstance(first, ast.JoinedStr) else [first]
            literal = "".join(part.value for part in parts if isinstance(part, ast.Constant))
            assert not re.search("[a-z]", literal), (path, literal)
        if name in ("Message", "Template") and call.args:
            assert not isinstance(call.args[0], ast.JoinedStr), path


@pytest.mark.parametrize(
    ("medium", "advice"),
    [
        ("command", "--sheet all"),
        ("python", "sheet='all'"),
        ("http", "sheet=all"),
        ("page", "the tick boxes of the sheets"),
    ],
)
def test_an_option_is_named_in_the_readers_terms(medium, advice):
    message = read_errors.SEVERAL_SHEETS(name="a", sheets=["b"]).message
    assert Audience("en", medium)(message).endswith(f"read them all with {advice}.")


def test_a_users_value_is_never_taken_for_a_placeholder_or_translated():
    message = usage_errors.BAD_LABEL(label="{--top} {label} confidence").message
    assert Audience("zh", "command")(message).startswith("'{--top} {label} confidence' 不能")


def test_a_message_survives_pickling_with_its_causes():
    error = read_errors.CANNOT_READ(name="a", cause=PermissionError(13, "Permission denied"))
    assert Audience("zh")(pickle.loads(pickle.dumps(error)).message) == "无法读取 a：没有权限。"
    assert Audience("zh")(Message.from_json(Message("no").to_json())) == "否"


def test_the_chinese_headers_of_stored_sheets_never_change():
    english = "predicted confidence review reason corrected spot_check explanation top_2 "
    english += "top_2_confidence row text label suggested _original"
    chinese = "预测类别 置信度 需复核 复核原因 更正 抽查 "
    chinese += "判断依据 候选2 候选2置信度 行号 文本 标签 建议类别 _原有"
    assert [header(name, "zh") for name in english.split()] == chinese.split()


@pytest.mark.parametrize(("identifier", "language"), [(0x0804, "zh"), (0x0409, "en")])
def test_windows_gives_its_display_language(monkeypatch, identifier, language):
    kernel = type("Kernel", (), {"GetUserDefaultUILanguage": lambda: identifier})
    monkeypatch.setattr("ctypes.windll", type("Dll", (), {"kernel32": kernel}), raising=False)
    monkeypatch.setattr("sys.platform", "win32")
    for name in ("LC_ALL", "LC_MESSAGES", "LANG"):
        monkeypatch.delenv(name, raising=False)
    assert system_language() == language


@pytest.mark.parametrize("errors", [read_errors, server_errors])
def test_an_error_that_names_a_control_of_the_page_asks_for_it(errors):
    for template in (each for each in vars(errors).values() if isinstance(each, ErrorTemplate)):
        named = re.findall(r"\{--(sheet|encoding|text)\b", str(template))
        assert template.asks == next(iter(named), None), template


def test_what_an_error_asks_for_reaches_another_process():
    error = read_errors.UNKNOWN_ENCODING(encoding="klingon")
    assert pickle.loads(pickle.dumps(error)).asks == "encoding"


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_page_is_told_of_no_option_that_it_lacks(language):
    say = Audience(language, "page")
    split = Message("{option}", option=option("label-sep", ","))
    said = [
        say(few_labels.FIRST_MODEL(classes=3, texts=9)),
        say(few_labels.TRY_VECTORS()),
        say(score_notes.CONFLICTS(texts=2, rows="1, 2")),
        say(read_notes.LABELS_SPLIT(cell="a. b")),
        say(read_errors.TOO_MANY_CELLS(name="a", row=2, width=3, separator=",").message),
        say(
            read_errors.JOINED_LABELS(
                **dict.fromkeys(["parts", "whole"], 2), cell="a", option=split
            ).message
        ),
    ]
    assert not [each for each in said if "--" in each or "fenlei" in each or each[-1] not in ".。"]
    assert "'a. b'" in said[3] and ("quotes" in said[4] or "引号" in said[4])


def test_a_stored_message_keeps_its_chinese_when_its_template_is_reworded():
    stored = Message("dense {size}", size=8).to_json() | {"$template": "once {size}"}
    assert Audience("zh")(Message.from_json(stored)) == Audience("zh")(
        Message("dense {size}", size=8)
    )
