import json
import subprocess
import sys
import threading
from pathlib import Path

import made_up
import numpy as np
import openpyxl
import polars as pl
import pytest
from samples import TOPICS, multilabel, separable
from stand_in_llm import by_topic, error, topics_in

import fenlei
from fenlei import label
from fenlei.labelling import machine_labels
from fenlei.labelling.active_learning import Surrogate

TEXTS, LABELS = separable(400)


@pytest.fixture
def run(cli, llm):
    pl.DataFrame({"class": list(TOPICS), "description": ["球类", "", ""]}).write_csv("classes.csv")
    pl.DataFrame({"id": range(400), "内容": TEXTS}).write_csv("new.csv")

    def call(*arguments, data=("new.csv",), output="out.csv"):
        given = "--codebook", "classes.csv", *llm.options, "-o", output, "--force"
        return cli("label", *data, *given, *arguments)

    return call


def answered(path="out.csv"):
    return pl.read_csv(path).drop_nulls("machine_label")


def test_every_row_comes_out_and_the_chosen_have_labels(run, llm):
    texts = [*TEXTS, *TEXTS, None]
    pl.DataFrame({"id": range(801), "内容": texts}).write_csv("new.csv")
    result = run("--rows", 130, "--json")
    out = pl.read_csv("out.csv")
    assert out.columns == ["id", "内容", "machine_label", "labelled_by", "asked_at_random"]
    assert out["asked_at_random"].sum() == 2 * 26
    assert out["内容"].to_list() == texts
    assert len(llm.texts) == len(set(llm.texts)) == 130
    assert answered()["machine_label"].to_list() == list(map(by_topic, answered()["内容"]))
    assert out["labelled_by"].drop_nulls().to_list() == ["stand-in"] * 260
    assert (result.json["labelled"], result.json["prompt_tokens"]) == (260, 1300)
    assert result.err.index(f"130 requests to stand-in at {llm.url}") < (
        result.err.index("Asking stand-in")
    )
    assert "1,300 tokens in and 260 tokens out" in result.err.splitlines()[-1]
    assert "- 体育: 球类" in llm.bodies[0]["messages"][0]["content"]


def test_a_copy_with_another_number_or_script_gets_the_label_too(run, llm):
    texts = ["足球比赛 13812345678", "足球比賽 13987654321", "火锅"]
    pl.DataFrame({"内容": texts}).write_csv("new.csv")
    run("--text", "内容")
    assert sorted(llm.texts) == ["火锅", "足球比赛 ☎"]
    assert pl.read_csv("out.csv")["machine_label"].to_list() == ["体育", "体育", "美食"]


def test_it_stops_paying_a_model_that_never_names_a_class(run, llm):
    llm.reply = lambda text: "Happy to help!"
    result = run("--rows", 300)
    assert result.code == 2 and "first 50 replies" in result.err and len(llm.texts) <= 60


def test_a_reply_that_is_no_class_is_blank_and_counted(run, llm):
    llm.first("=HYPERLINK(1)", "我不知道")
    result = run("--rows", 10, "--json")
    assert (len(answered()), result.json["no_class"]) == (8, 2)
    assert "2 replies named no class" in result.err


def test_a_stopped_run_ends_as_a_whole_one_and_pays_for_nothing_twice(run, llm):
    Path("whole").mkdir()
    run("--rows", 250, output="whole/out.csv")
    llm.after(170, error(402, "Insufficient Balance"))
    stopped = run("--rows", 250)
    assert stopped.code == 2 and "170 new answers" in stopped.err and not Path("out.csv").exists()
    llm.reply, llm.bodies = by_topic, []
    assert "at most 80 requests" in run("--rows", 250).err
    assert len(llm.texts) == 80
    assert answered().equals(answered("whole/out.csv"))


def test_a_killed_run_has_kept_its_answers(run, llm):
    enough, never = threading.Event(), threading.Event()

    def reply(text):
        if len(llm.bodies) >= 24:  # All four threads have asked again, so twenty are answered.
            enough.set()
        return by_topic(text) if text in llm.texts[:20] else str(never.wait(120))

    llm.reply = reply
    command = ["label", "new.csv", "--codebook", "classes.csv", "--rows", "50", "-o", "out.csv"]
    with subprocess.Popen([sys.executable, "-m", "fenlei", *command, *llm.options]) as process:
        assert enough.wait(120)
        process.kill()
    never.set()
    llm.reply, llm.bodies = by_topic, []
    assert run("--rows", 50).code == 0
    assert (len(llm.texts), len(answered())) == (30, 50)


@pytest.mark.parametrize("most_candidates", [4000, 110])
def test_more_rows_or_changed_data_pay_only_for_what_is_new(run, llm, monkeypatch, most_candidates):
    monkeypatch.setattr(machine_labels, "MOST_CANDIDATES", most_candidates)
    run("--rows", 120)
    pl.DataFrame({"内容": [*separable(90, 1)[0], *TEXTS]}).write_csv("new.csv")
    assert "at most 30 requests" in run("--rows", 150).err
    assert len(llm.texts) == len(answered()) == 150
    run("--rows", 40)
    assert (len(llm.texts), len(answered())) == (150, 40)


def test_agreement_rests_on_the_random_texts_alone(run, cli, llm):
    run("--rows", 100)
    trained = cli("train", "out.csv", "--model", "linear", "--no-report", "--json").json["teacher"]
    assert (trained["labels"], trained["rows"]) == (100, 20)
    found = label("new.csv", "classes.csv", llm=llm.url, llm_model="stand-in", rows=100)
    data = fenlei.Dataset([], []).with_machine_labels(fenlei.read(found.frame()))
    assert data.machine.sampling_weights == found.random and len(llm.texts) == 100


def test_some_of_peoples_rows_are_asked_about_within_the_rows(run, llm):
    pl.DataFrame({"内容": TEXTS, "类别": LABELS[:100] + [None] * 300}).write_csv("new.csv")
    assert run("--rows", 100, "--json").json["checked"] == 20
    assert (len(llm.texts), answered()["类别"].count()) == (100, 20)
    assert {len(body["messages"]) for body in llm.bodies} == {2}  # All are scored: no example.


def test_a_picked_sheet_gives_examples_and_stays_out_of_the_output(run, cli, llm):
    cli("pick", "new.csv", "--rows", 30, "-o", "picked.csv")
    picked = pl.read_csv("picked.csv")
    picked.with_columns(corrected=pl.Series(map(by_topic, picked["text"]))).write_csv("picked.csv")
    assert run("--rows", 50, data=["picked.csv", "new.csv"]).code == 0
    shown = {turn["content"] for turn in llm.bodies[0]["messages"][1:-1:2]}
    random = set(picked.filter("spot_check")["text"])
    assert len(shown) == 20 and shown <= set(picked["text"]) - random
    assert random <= set(llm.texts) and not shown & set(llm.texts)
    assert pl.read_csv("out.csv")["内容"].to_list() == TEXTS


@pytest.mark.parametrize("language", ["en", "zh"])
def test_labelling_its_own_output_adds_rows_and_no_label_passes_for_a_persons(run, llm, language):
    run("--rows", 40, output="first.csv")
    run("--rows", 30, "--llm-model", "second", "--lang", language, data=["first.csv"])
    data = fenlei.read("out.csv")
    assert len(set(llm.texts)) == len(data.machine) == 70
    assert data.machine.labels == list(map(by_topic, data.machine.texts))
    assert not len(data) and "second" in data.machine.labelled_by


def test_evaluate_compares_with_its_output(run, cli, llm):
    pl.DataFrame({"text": TEXTS[:50], "label": LABELS[:50]}).write_csv("new.csv")
    fenlei.Classifier("linear").fit(*separable(90, 1)).save("model.fenlei")
    llm.first(*["no idea"] * 5)
    run()
    result = cli(
        "evaluate", "model.fenlei", "out.csv", "--against-column", "machine_label", "--json"
    )
    assert (result.json["against"]["rows"], result.json["against"]["old"]) == (45, 1)


def test_several_files_become_one_table(run):
    Path("more.txt").write_text("\n".join(TEXTS[:30]), "utf-8")
    pl.DataFrame({"内容": TEXTS[30:60], "类别": LABELS[30:60]}).write_csv("known.csv")
    assert run(data=["more.txt", "known.csv"]).code == 0
    assert answered().columns == ["text", "类别", "machine_label", "labelled_by"]
    assert answered()["machine_label"].to_list() == LABELS[:60]


def test_standard_input_into_a_chinese_workbook(run, monkeypatch):
    with Path("new.csv").open() as piped:
        monkeypatch.setattr(sys, "stdin", piped)
        result = run("--rows", 5, "--lang", "zh", data=["-"], output="out.xlsx")
    assert "5 个请求" in result.err
    header, *rows = openpyxl.load_workbook("out.xlsx").active.values
    assert header == ("id", "内容", "机器标签", "标注来源", "随机询问")
    assert (len(rows), sum(bool(row[2]) for row in rows)) == (400, 5)


def test_several_labels(run, llm):
    texts, labels = multilabel(150)
    pl.DataFrame({"text": texts}).write_ndjson("new.jsonl")
    llm.reply = lambda text: json.dumps(topics_in(text))
    run("--multilabel", "--rows", 120, data=["new.jsonl"], output="out.jsonl")
    out = pl.read_ndjson("out.jsonl").with_columns(truth=pl.Series(labels)).drop_nulls()
    assert len(out) == 120
    assert out["machine_label"].list.sort().to_list() == out["truth"].to_list()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["--rows", 0], "whole number"), (["--llm-model", " "], "needs both")],
)
def test_bad_options_send_nothing(run, llm, arguments, words):
    result = run(*arguments)
    assert result.code == 2 and words in result.err and not llm.bodies


def test_a_few_texts_that_all_fail_are_an_error(run, llm):
    llm.reply = lambda text: error(400, "Bad request")
    assert run("--rows", 2).code == 2
    assert not Path("out.csv").exists()


def test_in_python_even_on_texts_with_nothing_in_common(llm, tmp_path):
    asking = {"llm": llm.url, "llm_model": "stand-in", "folder": tmp_path}
    found = label(fenlei.Dataset(TEXTS[:9], None), list(TOPICS), **asking)
    assert dict(zip(found.texts, found.labels, strict=True)) == dict(
        zip(TEXTS[:9], LABELS, strict=False)
    )
    llm.reply = lambda text: "1"
    frame = pl.DataFrame({"text": list("甲乙丙丁")})
    assert label(frame, [1, 2], rows=2, **asking).labels == [1, 1]
    with pytest.raises(fenlei.FenleiError, match="two classes"):
        label(frame, **asking)


def test_chosen_texts_teach_more_than_random_ones():
    texts, labels = made_up.rows(600)
    test, surrogate, chosen = made_up.rows(900, seed=1), Surrogate(texts, made_up.CLASSES), []
    for _ in range(3):
        chosen += (batch := surrogate.choose(12))
        surrogate.learn({at: labels[at] for at in batch})

    def score(rows):
        classifier = fenlei.Classifier("linear", {"calibrate": False, "min_df": 1})
        return classifier.fit([texts[at] for at in rows], [labels[at] for at in rows]).score(*test)

    drawn = [np.random.default_rng(seed).choice(600, 36, replace=False) for seed in range(5)]
    assert len(set(chosen)) == 36
    assert score(chosen) > np.mean(list(map(score, drawn))) + 0.02
