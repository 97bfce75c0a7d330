"""Whatever training makes must pass the checks that guard a model file."""

from dataclasses import replace

import numpy as np
import pytest
import samples

import fenlei


@pytest.mark.parametrize("scored_share", [0.05, 0.5])
@pytest.mark.parametrize("several", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_a_model_of_rows_that_mostly_count_in_no_score_opens_again(
    seed, several, scored_share, tmp_path
):
    texts, labels = samples.noisy(90, seed, wrong=0.4)
    weights = (np.random.default_rng(seed).random(90) < scored_share).astype(float).tolist()
    given = [list(dict.fromkeys([each, labels[0]])) for each in labels] if several else labels
    data = replace(fenlei.Dataset(texts, given), sampling_weights=weights)
    made = fenlei.train(data, "linear", catch={labels[1]: 0.9}, folds=2).classifier
    made.save(tmp_path / "model")
    assert fenlei.load(tmp_path / "model").classify(texts) == made.classify(texts)
