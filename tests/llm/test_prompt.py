import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import TOPICS, separable

from fenlei import Dataset
from fenlei.data.class_tree import ClassTree
from fenlei.labelling.prompt import Prompt, examples_in
from fenlei.reading.codebook import read_codebook

CLASSES = ["card_arrival", "sports", "体育", "HP(+)", "HP(-)", "rock, pop", ".NET", 7]
ONE, SEVERAL = (Prompt(CLASSES, ClassTree(), several) for several in (False, True))


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        *((str(label), label) for label in CLASSES),
        (" Card arrival.\n", "card_arrival"),
        ("**sports**", "sports"),
        ("类别：「體育」。", "体育"),
        ("**Class:** sports", "sports"),
        ('"HP(-)".', "HP(-)"),
        ("<think>体育?\n体育</think>\n\nsports", "sports"),
        ("Perhaps 体育.\n</think>sports", "sports"),
        ('```json\n{"label": "sports"}\n```', "sports"),
        ("sports\n\nIt is about a match.", "sports"),
        ("<think>\nsports", None),
        ("It is not sports.", None),
        ("sports\n体育", None),
        ("sports, 体育", None),
        ('["sports", "体育"]', None),
        ("HP", None),
        ("=1+1", None),
        ("", None),
    ],
)
def test_a_reply_gives_a_class_only_where_it_is_plain(reply, label):
    assert ONE.label_in(reply) == label


@pytest.mark.parametrize(
    ("reply", "labels"),
    [
        ('["sports", "made up", 7, "sports"]', ["sports", 7]),
        ("sports、体育", ["sports", "体育"]),
        ("- rock, pop\n- sports", ["rock, pop", "sports"]),
        ("['sports', '体育']", ["sports", "体育"]),
        ("rock, pop", ["rock, pop"]),
        ("[]", []),
        ('["made up"]', None),
        ("It is neither news, sports, nor art.", None),
    ],
)
def test_a_reply_gives_several_classes(reply, labels):
    assert SEVERAL.label_in(reply) == labels


@given(st.lists(st.sampled_from([*map(str, CLASSES), *'[]{}",:\n', "</think>"]) | st.text()))
def test_no_reply_gives_a_class_outside_the_codebook(pieces):
    reply = "".join(pieces)
    assert ONE.label_in(reply) in [*CLASSES, None]
    assert set(SEVERAL.label_in(reply) or ()) <= set(CLASSES)


def test_levels_are_described_and_a_leaf_may_be_named_alone():
    rows = [("噪音", "", "扰民的声音"), ("施工", "噪音", "工地\n夜间"), ("其他", "噪音", "")]
    rows += [("其他", "交通", ""), ("停车", "交通", "")]
    tree = read_codebook(pl.DataFrame(rows, ["class", "parent", "description"], orient="row"))
    prompt = Prompt(list(tree.descriptions), tree)
    (system,) = prompt.opening()
    assert "- 噪音/施工: 工地 夜间\n" in system["content"]
    assert "- 噪音: 扰民的声音\n" in system["content"]
    replies = ["施工", "交通 / 其他", "其他", "噪音"]
    assert list(map(prompt.label_in, replies)) == ["噪音/施工", "交通/其他", None, None]


def test_examples_are_never_scored_rows_nor_their_copies_nor_of_their_groups():
    texts, labels = separable(60)
    texts[30] = texts[0]
    groups = [*range(31), 1, *range(32, 60)]
    data = Dataset(texts, labels, groups=groups, sampling_weights=[1] * 30 + [0] * 30)
    examples = examples_in(data, list(TOPICS))
    assert len(examples) == 20
    assert set(examples) <= set(zip(texts[32:], labels[32:], strict=True))
    assert {label for _, label in examples[:3]} == set(TOPICS)
    assert examples_in(Dataset(texts, labels), list(TOPICS)) == []
