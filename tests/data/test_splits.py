import random

import numpy as np
import pytest
import samples
from hypothesis import given, settings
from hypothesis import strategies as st

from fenlei import FenleiError
from fenlei.data.splits import Splitting

splittings = st.sampled_from([Splitting(2), Splitting(5), Splitting(holdout=0.3)])
rows = st.lists(st.tuples(st.integers(0, 39), st.integers(0, 2), st.integers(0, 60)), max_size=60)
TEXTS = samples.unrelated(40)
MANY = samples.examples(
    samples.unrelated(1500), random.Random(0).choices(range(3), [6, 3, 1], k=1500)
)


def groups_by_position(texts):
    data = samples.examples(texts, [row % 2 for row in range(len(texts))])
    return data.split_groups[np.argsort(data.positions)]


@given(rows, splittings, st.integers(0, 5))
def test_copies_and_groups_never_straddle_a_split(rows, splitting, seed):
    numbers, labels, owners = zip((0, 0, 0), (1, 1, 1), *rows, strict=True)
    data = samples.examples([TEXTS[number] for number in numbers], labels, owners)
    for sides in splitting.split(data, seed):
        assert sorted(np.concatenate(sides)) == list(range(len(data)))
        for column in (numbers, owners):
            one, other = ({column[at] for at in data.positions[side]} for side in sides)
            assert not one & other


@given(
    st.sets(st.integers(0, 39), min_size=1), st.text("，。！ -~()", max_size=3), st.integers(0, 6)
)
def test_signs_put_anywhere_make_a_near_copy_and_join_nothing_else(chosen, signs, at):
    again = [TEXTS[number][:at] + signs + TEXTS[number][at:] for number in chosen]
    groups = groups_by_position(TEXTS + again)
    assert len(set(groups)) == len(TEXTS)
    assert groups[len(TEXTS) :].tolist() == groups[list(chosen)].tolist()


def test_folds_score_every_row_once_and_share_each_class_evenly():
    data = samples.examples(samples.unrelated(200), ["a"] * 180 + ["b"] * 20)
    scored = [rows for _, rows in Splitting(5).split(data, 0)]
    assert sorted(np.concatenate(scored)) == list(range(200))
    assert [np.bincount(data.targets.values[rows]).tolist() for rows in scored] == [[36, 4]] * 5


@settings(max_examples=25, deadline=None)
@given(
    st.lists(st.integers(1, 12), min_size=1, max_size=4),
    st.sampled_from(
        [
            Splitting(5),
            Splitting(holdout=0.2),
            Splitting(holdout=0.2, steps=2),
            Splitting(holdout=0.13),
        ]
    ),
    st.integers(0, 99),
)
def test_every_part_is_like_the_whole_in_classes_and_in_sizes_of_groups(sizes, splitting, seed):
    kinds = np.random.default_rng(seed).choice([1, *sizes], 1500)
    data = MANY.take(np.repeat(np.arange(1500), kinds))
    data.split_groups = np.repeat(np.arange(1500), kinds)
    share = splitting.holdout / splitting.steps if splitting.holdout else 1 / splitting.folds
    for _, scored in splitting.split(data, seed):
        assert len(scored) / len(data) == pytest.approx(share, abs=0.01)
        for column in (data.targets.values, np.repeat(kinds, kinds)):
            mix = [np.bincount(each, minlength=13) / len(each) for each in (column, column[scored])]
            assert np.abs(mix[0] - mix[1]).max() < 0.05


def test_a_large_group_is_held_out_as_often_as_a_single_row():
    data = samples.examples(samples.unrelated(300), [0, 1] * 150, [0] * 30 + [*range(1, 271)])
    drawn = [Splitting(holdout=0.2).split(data, seed)[0][1] for seed in range(200)]
    assert np.mean([0 in data.positions[rows] for rows in drawn]) == pytest.approx(0.2, abs=0.07)


def test_a_holdout_takes_its_share_and_each_seed_draws_another():
    data = samples.examples(samples.unrelated(200), [0, 1] * 100)
    drawn = {tuple(Splitting(holdout=0.25).split(data, seed)[0][1]) for seed in range(10)}
    assert len(drawn) == 10
    assert {len(rows) for rows in drawn} == {50}


@pytest.mark.parametrize("how", [{"folds": 1}, {"holdout": 1.0}, {"folds": 3, "holdout": 0.2}])
def test_impossible_splits_are_refused(how):
    with pytest.raises(FenleiError, match=r"folds=|holdout="):
        Splitting(**how)


@pytest.mark.parametrize("form", ["{} 编号{n}", "No. AB{n}X {}", "2024-03-{n} {}", "{}{n}"])
def test_a_text_with_another_serial_number_or_date_is_a_near_copy(form):
    texts = [form.format(text, n=7**power) for text in TEXTS for power in range(1, 6)]
    groups = groups_by_position(texts).reshape(40, 5)
    assert (groups == groups[:, :1]).all()
    assert len(np.unique(groups)) == 40


def test_a_long_letter_with_another_name_is_a_near_copy():
    letters = ["".join(samples.unrelated(15, seed)) for seed in range(20)]
    groups = groups_by_position([name + letter for letter in letters for name in ("张三", "李四")])
    assert (groups[::2] == groups[1::2]).all()
    assert len(np.unique(groups)) == 20


def test_texts_that_drift_step_by_step_do_not_chain_into_one_group():
    rng = random.Random(0)
    long = "".join(chr(rng.randrange(0x4E00, 0x9000)) for _ in range(2000))
    groups = groups_by_position([long[start : start + 200] for start in range(0, 1800, 3)])
    assert 1 < np.bincount(groups).max() < 20


def test_many_short_chains_of_likeness_are_not_taken_for_templates():
    rng = random.Random(0)
    strands = ["".join(chr(0x4E00 + rng.randrange(3000)) for _ in range(170)) for _ in range(10)]
    texts = [strand[at : at + 50] for strand in strands for at in range(0, 120, 10)]
    assert np.bincount(groups_by_position(rng.sample(texts, len(texts)))).max() <= 4


def test_texts_made_of_numbers_are_not_near_copies():
    assert len(np.unique(groups_by_position([f"w{n} w{n * 7} w{n * 13}" for n in range(50)]))) > 45
