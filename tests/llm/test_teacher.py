import logging
import threading
import time
from email.utils import formatdate

import pytest
from samples import TOPICS, separable
from stand_in_llm import HANG_UP, Raw, by_topic, completion, error, standing_in

from fenlei import FenleiError
from fenlei.data.class_tree import ClassTree
from fenlei.labelling import llm_client
from fenlei.labelling.llm_client import LanguageModel
from fenlei.labelling.prompt import Prompt
from fenlei.labelling.teacher import KEPT_ANSWERS, Teacher

TEXTS, LABELS = separable(30)
KEY = "sk-0123456789abcdef"


@pytest.fixture
def teacher(llm, tmp_path):
    made = []

    def make(url=None, name="stand-in", classes=tuple(TOPICS), examples=()):
        prompt = Prompt(classes, ClassTree(), examples=examples)
        made.append(Teacher(LanguageModel(url or llm.url, name), prompt, tmp_path))
        return made[-1]

    yield make
    for each in made:
        each.close()


def test_each_text_goes_alone_and_a_copy_is_asked_once(llm, teacher):
    own, arrived = teacher(), {}
    texts = [*TEXTS, f" {TEXTS[0]}\n", "?"]
    labels = own.ask(texts, arrived.__setitem__)
    assert labels == [*LABELS, LABELS[0], None] == [arrived[at] for at in range(len(texts))]
    assert sorted(llm.texts) == sorted([*TEXTS, "?"])
    assert {len(body["messages"]) for body in llm.bodies} == {2}
    usage = own.usage
    assert (usage.asked, usage.no_class, usage.prompt_tokens) == (31, 1, 310)


def test_requests_run_side_by_side(llm, teacher):
    together = threading.Barrier(4, timeout=30)
    llm.reply = lambda text: (text == TEXTS[0] or together.wait(), by_topic(text))[1]
    assert teacher().ask(TEXTS[:9]) == LABELS[:9]


def test_answers_are_kept_for_the_same_request_only(llm, teacher, tmp_path):
    teacher().ask([*TEXTS[:5], "?"])
    with (tmp_path / KEPT_ANSWERS).open("ab") as file:
        file.write(b'\n["half a li')
    assert teacher().ask([*TEXTS[:6], "?"]) == [*LABELS[:6], None]
    again = teacher()
    again.ask([*TEXTS[:6], "?"])
    assert (len(llm.texts), again.usage.kept, again.usage.no_class) == (7, 7, 1)
    teacher(name="another").ask(TEXTS[:1])
    teacher(classes=[*TOPICS, "其他"]).ask(TEXTS[:1])
    assert len(llm.texts) == 9
    assert "\\u4eca" not in (tmp_path / KEPT_ANSWERS).read_text()  # No text: 今 is in most.


@pytest.mark.parametrize(
    "fault",
    [
        error(429, "Rate limit reached"),
        error(429, "You exceeded your current quota: error-code#token-limit", "insufficient_quota"),
        error(503, "Loading model"),
        Raw(502, "<html>Bad gateway</html>"),
        Raw(200, '{"choices": ['),
        HANG_UP,
    ],
)
def test_a_passing_fault_is_waited_out(llm, teacher, fault):
    llm.first(None, fault, fault, fault)
    assert teacher().ask(TEXTS) == LABELS
    assert len(llm.texts) == len(TEXTS) + 3


@pytest.mark.parametrize(
    "header",
    [
        lambda: {"Retry_After": 1},
        lambda: {"retry_after_ms": 1000},
        lambda: {"Retry_After": formatdate(time.time() + 2, usegmt=True)},
    ],
)
def test_it_waits_as_long_as_the_server_asks(llm, teacher, header):
    times = []

    def reply(text):
        times.append(time.monotonic())
        return by_topic(text) if times[1:] else error(429, "Slow down", **header())

    llm.reply = reply
    assert teacher().ask(TEXTS[:1]) == LABELS[:1]
    assert times[1] - times[0] > 0.95


@pytest.mark.parametrize(
    ("fault", "words", "most_requests"),
    [
        (error(401, f"Incorrect API key provided: {KEY[:8]}***"), "refused the key", 1),
        (error(403, f"{KEY} may not"), "does not allow", 1),
        (error(404, "model 'stand-in' not found"), "has no model", 1),
        (error(400, "Model Not Exist"), "has no model", 1),
        (error(402, "Insufficient Balance"), "is spent", 1),
        (error(429, "You exceeded your current quota", "insufficient_quota"), "is spent", 1),
        (error(400, "Access denied", "Arrearage"), "is spent", 1),
        (error(429, "Daily limit", Retry_After=7200), "120 minutes", 1),
        (error(429, "Busy"), "rate limit", 10),
        (Raw(200, "<html>Log in</html>"), "ends in /v1", 2),
        (error(400, "The request exceeds the context size"), "context size", 20),
        (error(500, "Out of memory"), "Out of memory", 60),
    ],
)
def test_a_lasting_fault_stops_soon_and_says_why(
    llm, teacher, monkeypatch, fault, words, most_requests
):
    monkeypatch.setenv("FENLEI_LLM_KEY", KEY)
    llm.reply = lambda text: time.sleep(0.01) or fault
    with pytest.raises(FenleiError, match=words) as stopped:
        teacher().ask(separable(300)[0])
    assert KEY[:8] not in str(stopped.value)
    assert len(llm.texts) <= most_requests


def test_a_wrong_path_a_dead_server_and_a_silent_one_are_told_apart(llm, teacher, monkeypatch):
    with pytest.raises(FenleiError, match="ends in /v1"):
        teacher(llm.url.removesuffix("/v1")).ask(TEXTS)
    with standing_in() as gone:
        pass
    with pytest.raises(FenleiError, match="Cannot reach"):
        teacher(gone.url).ask(TEXTS)
    monkeypatch.setattr(llm_client, "SECONDS_TO_REPLY", 0.1)
    llm.reply = lambda text: time.sleep(1) or "体育"
    with pytest.raises(FenleiError, match="gave no reply"):
        teacher().ask(TEXTS)


def test_a_text_that_the_server_cannot_take_stops_no_other(llm, teacher):
    faults = dict.fromkeys(TEXTS[5:20], error(400, "Inappropriate", "data_inspection_failed"))
    faults |= {TEXTS[25]: error(500, "Crashed"), TEXTS[26]: completion("体育", "length")}
    llm.reply = lambda text: faults.get(text) or by_topic(text)
    for own in (teacher(), teacher()):
        labels = own.ask(TEXTS)
        assert labels == [None if text in faults else by_topic(text) for text in TEXTS]
        assert (own.usage.failed, own.usage.no_class) == (16, 1)


def test_a_parameter_that_the_server_names_is_put_right(llm, teacher):
    llm.first(
        error(400, "parameter.enable_thinking must be set to false for non-streaming calls"),
        error(400, "This response_format type is unavailable now"),
        error(400, "Unsupported value: 'temperature' does not support 0 with this model."),
    )
    assert teacher().ask(TEXTS[:3]) == LABELS[:3]
    assert llm.bodies[0]["temperature"] == 0
    schema = llm.bodies[0]["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["class"]["enum"] == sorted(TOPICS)
    assert llm.bodies[-1].keys() == {"model", "messages", "enable_thinking"}


def test_a_refused_first_text_does_not_cost_the_others_their_schema(llm, teacher):
    llm.reply = lambda text: error(400, "Too long") if text == TEXTS[0] else by_topic(text)
    assert teacher().ask(TEXTS[:3]) == [None, *LABELS[1:3]]
    assert "response_format" in llm.bodies[-1]


def test_nothing_goes_to_another_address_and_no_other_key_is_sent(llm, teacher, monkeypatch):
    with standing_in() as other:
        for name in ("OPENAI_BASE_URL", "HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, other.url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        for name in ("API_KEY", "ORG_ID", "PROJECT_ID", "ADMIN_KEY"):
            monkeypatch.setenv(f"OPENAI_{name}", "private")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: private\nX-Team: private")
        assert teacher().ask(TEXTS[:1]) == LABELS[:1]
        llm.first(Raw(307, "", {"Location": f"{other.url}/chat/completions"}))
        with pytest.raises(FenleiError, match="redirects"):
            teacher().ask(TEXTS[1:2])
    assert not other.bodies
    assert "private" not in str(llm.headers)
    assert "authorization" not in llm.headers[0]


def test_the_key_is_sent_and_kept_nowhere(llm, teacher, monkeypatch, tmp_path, caplog):
    monkeypatch.setenv("FENLEI_LLM_KEY", f"{KEY}\n")
    with caplog.at_level(logging.DEBUG):
        (own := teacher()).ask(TEXTS[:2])
    assert llm.headers[0]["authorization"] == f"Bearer {KEY}"
    assert KEY not in caplog.text + repr(own.llm) + (tmp_path / KEPT_ANSWERS).read_text()


def test_identifiers_are_masked_even_on_loopback(llm, teacher):
    text = "足球" + "。" * 2660 + "电话13812345678"  # The cut would fall inside the number.
    teacher(examples=[("火锅 li@example.com", "美食")]).ask([text])
    sent = str(llm.bodies)
    assert "火锅 ✉" in sent and "电话☎" in sent and "138123" not in sent


@pytest.mark.parametrize(
    ("url", "is_local"),
    [
        ("http://localhost:11434/v1/", True),
        ("http://[::1]:8000/v1/chat/completions", True),
        ("https://127.0.0.1.example/v1", False),
        ("http://192.0.2.1/v1", False),
    ],
)
def test_only_loopback_counts_as_this_machine(url, is_local):
    model = LanguageModel(url, "name")
    assert (model.is_local, model.url[-3:]) == (is_local, "/v1")


@pytest.mark.parametrize(
    "url", ["localhost:11434", "http://u:secret@a.example/v1", "http://a.example/?key=secret"]
)
def test_a_bad_address_is_refused_without_being_quoted(url):
    with pytest.raises(FenleiError, match="base address") as refused:
        LanguageModel(url, "name")
    assert "secret" not in str(refused.value)
