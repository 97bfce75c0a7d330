"""Topics and recurring matters, in texts with no labels."""

import random
from datetime import date

import made_up
import numpy as np
import openpyxl
import polars as pl
import pytest
import samples
from sklearn.metrics import normalized_mutual_info_score
from stand_in_llm import error, standing_in

import fenlei
from fenlei.labelling import llm_client, matters, topics
from fenlei.labelling.discovery import Corpus
from fenlei.reading.codebook import read_codebook

TICKETS = pl.read_csv(samples.TICKETS)["内容"].to_list()
FUMES, WATER = samples.FUMES, [f"望江豪庭{n}栋停水{n}天了" for n in range(2, 7)]


def agreement(found, labels):
    numbers = {row: at for at, topic in enumerate(found.topics) for row in topic.rows}
    return normalized_mutual_info_score(labels, [numbers[row] for row in range(len(labels))])


def test_plain_topics_are_found_named_and_counted():
    texts, labels = samples.separable(300)
    found = fenlei.discover(texts, 3)
    assert agreement(found, labels) > 0.95
    for topic in found.topics:
        words = samples.TOPICS[labels[topic.rows[0]]]
        assert any(word in topic.phrases[0] for word in words)
        assert set(topic.typical) <= {texts[row] for row in topic.rows}
    chosen = fenlei.discover(texts)
    assert 3 <= len(chosen.topics) <= 9 and agreement(chosen, labels) > 0.7


def test_texts_beyond_the_sample_join_its_topics(monkeypatch):
    monkeypatch.setattr(topics, "_MOST_CLUSTERED", 200)
    texts, labels = samples.separable(500)
    assert agreement(fenlei.discover(texts, 3), labels) > 0.9


def test_word_vectors_join_texts_that_share_few_words(tmp_path):
    made_up.write_text(tmp_path / "v.txt", *made_up.vectors())
    texts, labels = made_up.rows(60)
    found = [fenlei.discover(texts, 3, {"vectors": v}) for v in ("off", tmp_path / "v.txt")]
    assert agreement(found[1], labels) > agreement(found[0], labels) + 0.2


def test_the_order_of_the_rows_does_not_matter():
    shuffled = random.Random(0).sample(TICKETS, len(TICKETS))
    one, other = (
        {frozenset(texts[row] for row in topic.rows) for topic in fenlei.discover(texts).topics}
        for texts in (TICKETS, shuffled)
    )
    assert one == other


@pytest.mark.parametrize("block", [2500, 40])
def test_ten_complaints_about_one_thing_come_first(block, monkeypatch):
    monkeypatch.setattr(matters, "_BLOCK", block)
    first, second = fenlei.discover(["", *FUMES, *TICKETS, *WATER]).recurring[:2]
    assert first.rows == list(range(1, 11)) and second.size == 5
    assert "魅力之城" in first.name and "油烟" in first.name


def test_matters_are_ranked_by_people_and_their_weight(cli):
    texts = FUMES + WATER + TICKETS
    people = [f"u{row % 4}" for row in range(10)] + [f"v{row}" for row in range(len(texts) - 10)]
    days = [date(2026, 3, 1 + row % 28) for row in range(len(texts))]
    weights = [3] * 10 + [1] * (len(texts) - 10)
    pl.DataFrame({"内容": texts, "用户": people, "日期": days, "权重": weights}).write_csv("m.csv")
    found = cli("discover", "m.csv", "--group", "用户", "--json").json["recurring"]
    assert [(each["size"], each["people"]) for each in found[:2]] == [(5, 5), (10, 4)]
    assert (found[1]["first"], found[1]["last"]) == ("2026-03-01", "2026-03-10")
    first = fenlei.discover("m.csv", group="用户", weight="权重").recurring[0]
    assert (first.size, first.weight) == (10, 12)


@pytest.mark.parametrize("seed", range(12))
def test_any_few_texts_are_each_in_one_topic(seed):
    rng = random.Random(seed)
    odd = ["", " ", "。", "1", "无", "ok then", "\ud800", "=1+1", *TICKETS[:seed]]
    texts = [*rng.choices(odd, k=seed**2 // 3), rng.choice(odd[2:])]
    count = rng.choice([None, 1, 2, 50])
    found = fenlei.discover(texts, count)
    rows = np.sort(np.concatenate([topic.rows for topic in found.topics])).tolist()
    assert rows == [row for row, text in enumerate(texts) if text.strip()]
    assert len(found.codebook()) == len(found.topics) <= (count or 72)


@pytest.mark.parametrize("given", [([" "],), (TICKETS, 0), (TICKETS, 3, {"vector": "auto"})])
def test_what_cannot_be_done_is_refused(given):
    with pytest.raises(fenlei.FenleiError):
        fenlei.discover(*given)


def test_the_draft_is_a_codebook_and_the_workbook_has_every_row(cli):
    found = cli("discover", samples.TICKETS, "--topics", 5, "-o", "draft.csv", "--json").json
    assert found == fenlei.discover(TICKETS, 5).to_dict()
    cli("discover", samples.TICKETS, "--topics", 5, "-o", "草稿.csv", "--lang", "zh")
    for name in ("draft.csv", "草稿.csv"):
        assert read_codebook(name).descriptions == fenlei.discover(TICKETS, 5).codebook()
    assert cli("discover", samples.TICKETS, "-o", "t.xlsx").code == 0
    listed = openpyxl.load_workbook("t.xlsx")["All rows"].iter_rows(2, values_only=True)
    assert [row[1] for row in listed] == TICKETS


def test_a_language_model_names_the_topics_that_it_can(cli, monkeypatch):
    monkeypatch.setattr(llm_client, "FIRST_WAIT", 0.001)
    texts = [f"{text} 13812345678" for text in samples.separable(150)[0]]
    pl.DataFrame({"text": texts}).write_csv("new.csv")
    with standing_in() as llm:
        llm.first('<think>?</think>{"name": "甲/乙", "description": "说明"}', "{broken")
        found = cli("discover", "new.csv", "--topics", 3, *llm.options, "--json").json
        first, second, third = found["topics"]
        assert (first["name"], first["description"]) == ("甲 乙", "说明")
        assert second["name"].startswith(second["phrases"][0]) and third["name"] in samples.TOPICS
        assert len(llm.texts) == 3 and "1381" not in str(llm.texts)
        assert first["typical"][0].replace("13812345678", "☎") in llm.texts[0]
        llm.reply = lambda text: error(401, "no")
        found = cli("discover", "new.csv", "--topics", 3, *llm.options, "--json").json
        assert len(llm.texts) == 4 and "3 topics got no name" in found["notes"][-1]


@pytest.mark.parametrize(
    ("texts", "whole", "broken"),
    [
        (["改收货地址", "换收货地址", "查收货地址", "要退货地址"], "收货地址", "货地址"),
        (["改收货地址", "换收货地址", "查退货地址", "要退货地址"], "地址", "货地址"),
        (["屏幕上有划痕", "鞋子上有胶水", "杯子上有划痕", "桌面上有裂纹"], "划痕", "上有"),
        (["why can't he", "why can't we", "so why can't you"], "why can't", "why can"),
    ],
)
def test_a_phrase_is_made_of_whole_words(texts, whole, broken):
    found = Corpus([*texts, *samples.separable(30)[0]]).phrases.describing(np.arange(len(texts)))
    assert whole in found and broken not in found
