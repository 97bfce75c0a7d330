"""Several people label one round: the majority decides, and a tie waits."""

import random
from itertools import permutations

import polars as pl
import pytest
import samples

import fenlei
from fenlei.data.votes import Agreement, Ballot, Vote

TEXTS, LABELS = samples.separable(240)
TRUTH = dict(zip(TEXTS, LABELS, strict=True))
NAMES = ["round-1.csv", "round-2.csv", "round-3.csv"]


def agreement(*people):
    """Each person is a string with a class, or a full stop, for each text."""
    units = (
        {str(by): Vote(str(by), label, 0) for by, label in enumerate(unit) if label != "."}
        for unit in zip(*people, strict=True)
    )
    return Agreement([Ballot("r", "", votes) for votes in units if len(votes) > 1])


def fill(name, **other):
    sheet = pl.read_csv(name, infer_schema=False)
    labels = [other.get(text, TRUTH[text]) for text in sheet["text"]]
    sheet.with_columns(corrected=pl.Series(labels)).write_csv(name)


def labels_of(names):
    data = fenlei.read(list(names))
    assert len(set(data.texts)) == len(data)
    return dict(zip(data.texts, data.labels, strict=True))


@pytest.fixture
def shared(cli):
    ids = [f"{row:05}" for row in range(len(TEXTS))]
    pl.DataFrame({"编号": ids, "内容": TEXTS}).write_csv("new.csv")
    ran = cli("pick", "new.csv", "--people", 3, "--rows", 20, "--keep", "编号", "-o", "round.csv")
    assert ran.code == 0, ran.err
    sheets = [pl.read_csv(name, infer_schema=False) for name in NAMES]
    assert [len(sheet) for sheet in sheets] == [20] * 3
    assert all(TEXTS[int(id)] == text for s in sheets for id, text in s["编号", "text"].rows())
    return sorted(set.intersection(*(set(sheet["text"]) for sheet in sheets)))


def test_alpha_is_that_of_krippendorffs_own_example():
    found = agreement("123321412..", "1233224125.")
    assert found.people[0]["agreement"] == pytest.approx(8 / 9)
    whole = agreement("123321412...", "1233224125.3", ".3332342251.", "12332441251.")
    assert whole.alpha == pytest.approx(0.743, abs=0.001)
    assert agreement("aaa", "aaa").alpha is None


def test_alpha_of_people_who_guess_is_near_zero():
    rng = random.Random(0)
    people = ["".join(rng.choices("aab.", k=1500)) for _ in range(3)]
    assert agreement(*people).alpha == pytest.approx(0, abs=0.04)


def test_the_majority_decides_in_any_order_and_a_tie_teaches_nothing(cli, shared):
    assert len(shared) == 6
    outvoted, tied = shared[:2]
    fill(NAMES[0], **{tied: "体育"})
    fill(NAMES[1], **{tied: "美食"})
    fill(NAMES[2], **{tied: "财经", outvoted: "其他"})
    for order in permutations(NAMES):
        labels = labels_of(order)
        assert tied not in labels and len(labels) == 47
        assert labels.items() <= TRUTH.items()
    found = cli("inspect", *NAMES, "--json").json["agreement"]
    assert 0 < found["alpha"] < 0.8
    assert [each["label"] for each in found["disputes"]] == [None, TRUTH[outvoted]]
    assert [each["agreement"] for each in found["people"]] == pytest.approx([0.75, 0.75, 4 / 6])
    assert {TRUTH[outvoted], "其他"} in [set(each["classes"]) for each in found["confused"]]
    trained = cli("train", *NAMES, "--model", "bayes", "--no-report", "--json").json
    assert trained["data"]["agreement"] == found


def test_a_sheet_of_disputes_settles_them_wherever_it_stands(cli, shared):
    outvoted, tied = shared[:2]
    for name, label in zip(NAMES, samples.TOPICS, strict=True):
        fill(name, **{tied: label, outvoted: "美食" if name == NAMES[0] else "体育"})
    first, second = cli("audit", *NAMES, "--model", "bayes", "-o", "d.csv", "--json").json[
        "suspects"
    ][:2]
    assert (first["text"], first["label"], second["label"]) == (tied, None, "体育")
    assert "round-1.csv: 美食" in second["reason"] and second["row"].startswith("round-2.csv")
    sheet = pl.read_csv("d.csv", infer_schema=False).head(2)
    sheet.with_columns(corrected=pl.lit("财经")).write_csv("d.csv")
    for order in (["d.csv", *NAMES], [*NAMES, "d.csv"]):
        labels = labels_of(order)
        assert (labels[tied], labels[outvoted], len(labels)) == ("财经", "财经", 48)
    data = fenlei.read([*NAMES, "d.csv"])
    assert data.sampling_weights[data.texts.index(tied)] == 1


def test_a_later_correction_beats_the_majority(cli, shared):
    for name in NAMES:
        fill(name)
    other = next(label for label in samples.TOPICS if label != TRUTH[shared[0]])
    month = {"text": shared[:1], "predicted": TRUTH[shared[0]], "corrected": other}
    pl.DataFrame(month).write_csv("month.csv")
    data = fenlei.read([*NAMES, "month.csv"])
    assert (shared[0], TRUTH[shared[0]]) not in zip(data.texts, data.labels, strict=True)
    assert data.labels[data.texts.index(shared[0])] == other


def test_copies_of_one_sheet_are_a_round_too(cli):
    pl.DataFrame({"text": TEXTS}).write_csv("new.csv")
    for name in NAMES:
        cli("pick", "new.csv", "--rows", 12, "-o", name)
    first = pl.read_csv(NAMES[0])["text"][0]
    for name in NAMES:
        fill(name, **({first: "其他"} if name == NAMES[2] else {}))
    assert labels_of(NAMES)[first] == TRUTH[first]
    assert first not in labels_of(NAMES[1:])


def test_a_kept_column_cannot_pass_for_one_of_ours(cli):
    pl.DataFrame({"round": "7", "row": "x", "text": TEXTS}).write_csv("new.csv")
    cli("pick", "new.csv", "--people", 2, "--keep", "round,row", "-o", "r.xlsx", "--lang", "zh")
    assert cli("inspect", "r-1.xlsx", "r-2.xlsx", "--json").json["rows"] == 85
    assert "1 to 50" in cli("pick", "new.csv", "--people", 0).err
