import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fenlei.data.annotations import Annotation, Annotations, Rows, Sampling, Source, resolve

LABELS = {"a": "a", "b": "b"}


def rows(texts, **columns):
    return Rows.of(pl.DataFrame({"text": texts, "place": range(len(texts)), **columns}))


def test_a_persons_label_overrules_the_files_for_every_labelled_copy():
    given = [Annotation(0, "a", Source.FILE), Annotation(1, "a", Source.FILE)]
    given += [Annotation(2, "b", Source.PERSON, Sampling.CHOSEN)]
    found = resolve(rows(["one", "two", "ONE", "one"]), Annotations.joined([pl.DataFrame(given)]))
    data = found.dataset(LABELS, has_groups=False)
    assert (data.labels, data.sampling_weights) == (["b", "a", "b"], [1, 1, 0])
    assert (data.unlabelled, data.unlabelled_rows) == (["one"], [3])


@given(st.lists(st.tuples(st.booleans(), st.booleans()), max_size=40))
def test_the_checked_rows_of_a_batch_stand_for_all_of_it(others):
    flagged, checked = zip((True, True), (False, True), *others, strict=True)
    given = [
        Annotation(at, "a", Source.PERSON, Sampling.FLAGGED if flag else Sampling.SPOT_CHECK)
        for at, flag in enumerate(flagged)
        if checked[at]
    ]
    batch = rows([f"text {at}" for at in range(len(flagged))], flagged=flagged)
    data = resolve(batch, Annotations.joined([pl.DataFrame(given)])).dataset(
        LABELS, has_groups=False
    )
    assert sum(data.sampling_weights or [1] * len(data)) == pytest.approx(len(flagged))
