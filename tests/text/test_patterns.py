import random
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest
import samples
from servers import running

import fenlei
from fenlei.runtime.progress import shown_by, task
from fenlei.text import patterns
from fenlei.text.patterns import Matcher, pattern_fault

ENDLESS, ITS_BANE = r"(?:a|aa)+$", "a" * 80 + "!"
ATOMS = r"""a b i I K @ 见 é . \S \s \w \W \d \D [^a] [^\W\d] [a-k] [\s\d] [^\S\n] [[:alpha:]]
{e} \n \b \B ^ $ \A \Z \1 (?(1)a|b) (?<=a) (?<!\w)""".split()  # noqa: SIM905
GROUPS = ["(", "(", "(?:", "(?i:", "(?a:", "(?s:", "(?m:", "(?=", "(?!", "(?>"]
REPEATS = ["", "", "", "+", "*", "?", "+?", "*?", "{2}", "{1,2}", "{2,}"]
# Those on which `regex` and `re` disagree, among ordinary ones.
CHARACTERS = "aaabAiİık\u212a@@见  \n\x1c1²٣_ि:]éÉ"


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(patterns, "_SPARE", 0.1)


def any_pattern(rng, depth=0):
    def part():
        is_group = depth < 2 and rng.random() < 0.3
        atom = (
            f"{rng.choice(GROUPS)}{any_pattern(rng, depth + 1)})" if is_group else rng.choice(ATOMS)
        )
        return atom + rng.choice(REPEATS)

    sequence = "".join(part() for _ in range(rng.randint(1, 3)))
    return f"{sequence}|{any_pattern(rng, depth + 1)}" if rng.random() < 0.25 else sequence


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_pattern_means_what_it_means_to_python():
    rng, tried = random.Random(0), 0
    for _ in range(1200):
        pattern = rng.choice(["", "", "(?i)", "(?a)", "(?ms)", "(?x)"]) + any_pattern(rng)
        try:
            expected = re.compile(pattern)
        except re.error:
            assert pattern_fault(pattern)
            continue
        tried += 1
        for _ in range(10):
            text = "".join(rng.choices(CHARACTERS, k=rng.randint(1, 10)))
            blanked = expected.sub(lambda found: " " * len(found[0]), text)
            assert Matcher(pattern).blanked(text) == blanked, (pattern, text)
    assert tried > 400


@pytest.mark.parametrize("pattern", [r"\S+@\S+", r"\d{11}|(\w+)@\w+\.\w+", r"[^ ]*?@\w+\.com"])
def test_a_leading_repeat_is_not_tried_anew_at_each_character(pattern):
    chinese = "未见癌组织" * 40_000
    assert Matcher(pattern).blanked(f"{chinese} @ a@b.com") == f"{chinese} @        "


def test_an_endless_pattern_is_stopped_in_training_predicting_and_reading(tmp_path):
    texts, labels = samples.separable()
    classifier = fenlei.Classifier("bayes").fit(texts, labels, ignore=ENDLESS)
    (tmp_path / "lines.txt").write_text(ITS_BANE)
    for work in (
        lambda: classifier.predict([ITS_BANE]),
        lambda: classifier.fit([ITS_BANE, *texts[1:]], labels, ignore=ENDLESS),
        lambda: fenlei.read(tmp_path / "lines.txt", pattern=f"(?P<label>.)(?P<text>{ENDLESS})"),
    ):
        with pytest.raises(fenlei.FenleiError, match=r"aa\)\+\$.* too long on a text of 81"):
            work()


def test_many_slow_texts_share_the_time_to_spare():
    matcher, slow = Matcher(ENDLESS), "a" * 20 + "!"
    assert matcher.blanked(slow) == slow
    with pytest.raises(fenlei.FenleiError, match="too long"):
        list(map(matcher.blanked, [slow] * 5000))


def test_slow_work_that_nobody_waits_for_is_given_up():
    class Unwanted(Exception): ...

    def stop(amount):
        raise Unwanted

    with shown_by(lambda *_: nullcontext(stop)), pytest.raises(Unwanted), task(""):
        Matcher(ENDLESS).blanked(ITS_BANE)


def test_a_repeat_that_would_fill_the_memory_is_refused():
    assert "too large" in str(pattern_fault("((a{2000}){2000}){2000}"))


def test_the_server_outlives_an_endless_pattern(tmp_path):
    model = tmp_path / "m.fenlei"
    fenlei.Classifier("bayes").fit(*samples.separable(), ignore=ENDLESS).save(model)
    with running(["serve", model], tmp_path) as server, ThreadPoolExecutor() as pool:

        def ask(text):
            return server.http.post("/predict", json={"texts": [text]})

        stuck, meanwhile = pool.submit(ask, ITS_BANE), 0
        while not stuck.done():
            assert server.http.get("/health").status_code == ask("足球").status_code == 200
            meanwhile += 1
        assert meanwhile > 5
        assert stuck.result().status_code == 422 and "too long" in stuck.result().text
        pool.submit(ask, ITS_BANE)
        server.http.get("/health")
        server.process.terminate()
        assert server.process.wait(60) == 0
