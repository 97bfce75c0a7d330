"""Scoring and filtering a corpus: chosen classes, packed files, bad lines and pauses."""

import gzip
import json
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest
import samples

import fenlei
from fenlei.io.sources import zstd

TEXTS = samples.noisy(200, seed=5, wrong=0.5)[0]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.fenlei"
    fenlei.Classifier("linear").fit(*samples.noisy(300, wrong=0.3)).save(path)
    return path


@pytest.mark.parametrize("make", [samples.noisy, samples.multilabel])
@pytest.mark.parametrize("least", [0, 0.05, 0.4, 0.9, 1])
def test_a_class_is_given_exactly_when_it_reaches_its_threshold(make, least):
    classifier = fenlei.Classifier("linear").fit(*make(150))
    answers = classifier.classify(TEXTS, probability="体育", threshold={"体育": least})
    shares = classifier.predict_proba(TEXTS)
    assert [each["p_体育"] for each in answers] == shares[:, 0].tolist()
    assert ["体育" in each["predicted"] for each in answers] == (shares[:, 0] >= least).tolist()
    if make is samples.noisy:
        given = [classifier.classes_.tolist().index(each["predicted"]) for each in answers]
        assert [each["confidence"] for each in answers] == shares[range(200), given].tolist()


def test_a_text_that_reaches_no_threshold_gets_no_class_and_a_blank_one_no_probability(model):
    every = dict.fromkeys(samples.TOPICS, 0.99)
    none, blank = fenlei.load(model).classify(["今天", ""], threshold=every, probability=["美食"])
    assert (none["predicted"], none["review"], blank["p_美食"]) == (None, True, None)


@pytest.mark.parametrize("source", ["csv", "jsonl", "xlsx"])
@pytest.mark.parametrize("output", ["csv", "jsonl", "xlsx", "parquet"])
def test_only_writes_the_rows_that_python_keeps(cli, model, source, output):
    pl.DataFrame({"text": TEXTS}).write_csv("rows.csv")
    cli("convert", "rows.csv", "-o", f"in.{source}")
    asked = "--probability", "体育", "--threshold", "体育=0.3", "--only", "体育"
    ran = cli("predict", model, f"in.{source}", *asked, "-o", f"out.{output}", "--json")
    kept = fenlei.load(model).classify(TEXTS, threshold={"体育": 0.3}, only="体育")
    assert fenlei.read(f"out.{output}", labelled=False).texts == [
        TEXTS[each["index"]] for each in kept
    ]
    assert 0 < ran.json["dropped"] == 200 - len(kept) and f"Dropped {200 - len(kept)}" in ran.err


@pytest.mark.parametrize(
    "option", ["--only=无", "--probability=无", "--threshold=体育=2", "--threshold=体育"]
)
def test_a_mistyped_class_or_threshold_is_refused(cli, model, option):
    Path("in.txt").write_text("足球\n", "utf-8")
    ran = cli("predict", model, "in.txt", option)
    assert (ran.code, ran.out) == (2, "") and option.partition("=")[0] in ran.err


def test_zstandard_in_and_out_and_a_cut_file(cli, model):
    lines = [json.dumps({"text": text}).encode() + b"\n" for text in TEXTS]
    packed = b"".join(zstd.compress(b"".join(part)) for part in (lines[:90], lines[90:]))
    Path("in.jsonl.zst").write_bytes(packed)
    assert cli("predict", model, "in.jsonl.zst", "-o", "out.jsonl.zst").code == 0
    written = zstd.decompress(Path("out.jsonl.zst").read_bytes()).splitlines()
    assert [json.loads(line)["text"] for line in written] == TEXTS
    Path("cut.jsonl.zst").write_bytes(packed[:-20])
    assert "cut-off" in cli("predict", model, "cut.jsonl.zst").err


GOOD_JSON, GOOD_CSV = '{"text": "足球比赛"}'.encode(), "足球比赛,a".encode()
BAD_LINES = {
    "jsonl": [b'{"text": "cut', b"[1]", b'{"text": "\xff\xfe"}', b'{"text": [1]}', b"7"],
    "csv": [b"a,b,c,d", b"\xe8\xff,a"],
    "txt": [b"\xff\xfd broken"],
}


@pytest.mark.parametrize(("kind", "bad"), [(k, bad) for k, own in BAD_LINES.items() for bad in own])
@pytest.mark.parametrize("before", [0, 5])
def test_a_bad_line_stops_the_run_unless_it_is_to_be_listed(cli, model, kind, bad, before):
    good = {"jsonl": GOOD_JSON, "csv": GOOD_CSV, "txt": GOOD_CSV[:12]}[kind]
    lines = [b"text,ward"] * (kind == "csv") + [good] * before + [bad] + [good] * (9 - before)
    Path(f"in.{kind}").write_bytes(b"\n".join(lines))
    assert cli("predict", model, f"in.{kind}", "-o", "out.csv").code == 2
    named = [] if bad.isascii() else ["--encoding", "utf-8"]
    found = cli("predict", model, f"in.{kind}", "--skip-bad-lines", "--json", *named).json
    assert [each["row"] for each in found["skipped"]] == [lines.index(bad) + 1]
    assert [each["text"] for each in found["predictions"]] == ["足球比赛"] * 9


def piped(model, *options):
    command = [sys.executable, "-m", "fenlei", "predict", model, "-", "--format", "jsonl", *options]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)


@pytest.mark.parametrize(
    ("header", "line"), [("", "{}\n"), ("", '{{"text": "{}"}}\n'), ("id,text\n", "1,{}\n")]
)
def test_a_pipe_answers_each_line_before_the_next_comes(model, header, line):
    with piped(model) as process:
        process.stdin.write(header.encode())
        time.sleep(3 if header else 0)
        for text in ("ok", "足球比赛", "股票"):
            process.stdin.write(line.format(text).encode())
            assert json.loads(process.stdout.readline())["text"] == text
        process.stdin.close()
        assert process.wait() == 0


@pytest.mark.parametrize(
    "spelt", [lambda text: text.encode("gbk"), lambda text: gzip.compress(text.encode())]
)
def test_a_pipe_that_is_packed_or_not_utf8_is_read_as_a_file_would_be(model, spelt):
    with piped(model) as process:
        written, _ = process.communicate(spelt("\n".join(TEXTS)))
    assert [json.loads(line)["text"] for line in written.splitlines()] == TEXTS
