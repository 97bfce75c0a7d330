import random

import numpy as np
import pytest
import samples

import fenlei
from fenlei import Dataset
from fenlei.models import fasttext
from fenlei.models.linear import Linear
from fenlei.runtime.clock import once_a_process
from fenlei.search.folds import Folds


def random_labels(count, seed=0):
    rng = random.Random(seed)
    return [rng.choice("ab") for _ in range(count)]


@pytest.mark.parametrize("model", ["auto", "knn"])
@pytest.mark.parametrize("serial", ["", " 编号{}"])
def test_random_labels_on_copies_or_near_copies_score_near_chance(model, serial):
    pairs = zip(samples.unrelated(60), random_labels(60), strict=True)
    rows = [
        (text + serial.format(7 * at + copy), label)
        for at, (text, label) in enumerate(pairs)
        for copy in range(5)
    ]
    training = fenlei.train(Dataset(*map(list, zip(*rows, strict=True))), model)
    assert training.scores["accuracy"] < 0.68
    assert "no better than the baseline" in str(training.notes)


def test_the_rows_of_a_group_do_not_leak():
    rng = random.Random(0)
    names = ["".join(chr(rng.randrange(0x4E00, 0x9000)) for _ in range(6)) for _ in range(60)] * 5
    texts = [name + text for name, text in zip(names, samples.unrelated(300), strict=True)]
    labels = random_labels(60) * 5
    assert fenlei.train(Dataset(texts, labels), "linear").scores["accuracy"] > 0.9
    grouped = fenlei.train(Dataset(texts, labels, groups=names), "linear", {"min_df": 1})
    assert grouped.scores["accuracy"] < 0.68


def test_scored_rows_take_no_part_in_any_fit_but_the_last_model_has_all(monkeypatch):
    seen, fit = [], Linear.fit
    monkeypatch.setattr(
        Linear, "fit", lambda m, data, seed: (seen.append(set(data.positions)), fit(m, data, seed))
    )
    training = fenlei.train(Dataset(*samples.separable(100)), "linear", holdout=0.2)
    scored = set(training.evaluation.outcomes.positions)
    saved, scoring = seen[:6], seen[6:]
    assert saved[-1] == set(range(100))
    assert len(scoring) == 6 + 2  # The learning curve refits twice.
    assert not scored & set().union(*scoring)


def test_a_test_file_adds_nothing_to_the_model_and_its_copies_are_counted(tmp_path):
    texts, labels = samples.separable(90)
    new, wrong = samples.separable(30, seed=1)
    test = Dataset([f" {text}\n" for text in texts[:10]] + new, labels[:10] + wrong[1:] + wrong[:1])
    training = fenlei.train(Dataset(texts, labels), "linear", test=test)
    result = training.to_dict()
    assert (result["rows"], result["test_copies"]) == (90, 10)
    assert (result["scores"]["accuracy"], result["scores_without_copies"]["accuracy"]) == (0, 0)
    alone = fenlei.Classifier("linear").fit(texts, labels)
    np.testing.assert_array_equal(training.classifier.predict_proba(new), alone.predict_proba(new))


def test_twelve_rows_train_with_a_word_that_the_score_is_rough():
    topics = dict(list(samples.TOPICS.items())[:2])
    assert "rough" in str(fenlei.train(Dataset(*samples.separable(12, topics=topics))).notes)


def test_classes_of_every_size_stay_in_the_model():
    labels = ["a"] * 200 + ["b"] * 20 + ["c"] * 3 + ["d"]
    training = fenlei.train(Dataset(samples.unrelated(224), labels))
    assert list(training.classifier.classes_) == list("abcd")
    assert "with fewer than 5 different texts: c, d" in str(training.notes)


def test_copies_conflicts_and_a_model_that_holds_rows_are_noted():
    texts, labels = samples.separable(60)
    notes = str(fenlei.train(Dataset(texts + texts[:2], [*labels, "体育", "体育"]), "knn").notes)
    assert "2 of the rows are copies" in notes
    assert "conflicting labels (rows 2, 62)" in notes
    assert "holds the features of every training row" in notes


def test_auto_never_holds_rows_and_blends_into_one_matrix_where_it_can():
    training = fenlei.train(Dataset(*samples.noisy(2500)), holdout=0.2)
    facts = training.classifier.describe()
    assert not facts["holds_rows"]
    assert facts["layers"][-1] == "linear map to 3 classes"
    assert len(training.ranking) > 5


def test_a_label_that_the_model_never_saw_is_an_error_and_spelling_is_not():
    texts, labels = samples.separable(60)
    names = {"体育": "Sport", "美食": 2, "财经": "money"}
    classifier = fenlei.Classifier("linear").fit(texts, [names[label] for label in labels])
    evaluation = fenlei.evaluate(classifier, Dataset(texts[:4], ["SPORT", "2", "money", "art"]))
    assert evaluation.scores["accuracy"] == 0.75
    assert "never saw count as errors: art" in str(evaluation.notes)


def test_multi_label_is_scored_by_precision_at_1_too():
    scores = fenlei.train(Dataset(*samples.multilabel()), "linear").scores
    assert scores["precision_at_1"] > 0.95
    assert scores["micro_f1"] > 0.9


@pytest.mark.parametrize("model", ["bayes", "auto"])
def test_choosing_by_macro_f1_favours_rare_classes(model):
    def skewed(seed):
        rng = random.Random(seed)
        labels = ["rare" if rng.random() < 0.06 else "usual" for _ in range(2500)]
        hinted = [rng.random() < (0.8 if label == "rare" else 0.08) for label in labels]
        texts = [
            t + "警报" * hint for t, hint in zip(samples.unrelated(2500, seed), hinted, strict=True)
        ]
        return Dataset(texts, labels)

    by = {
        m: fenlei.train(skewed(0), model, test=skewed(1), metric=m).scores
        for m in ("accuracy", "macro_f1")
    }
    assert by["macro_f1"]["macro_f1"] > by["accuracy"]["macro_f1"] + 0.03


@pytest.mark.parametrize("model", ["auto", "linear", "fasttext"])
@pytest.mark.parametrize("ticks", [1, 20_000])
def test_the_settings_from_a_budget_repeat_its_winner(model, ticks, ticking):
    texts, labels = samples.noisy(90, wrong=0.3)
    tuned = fenlei.Classifier(model, budget=ticks).fit(texts, labels)
    repeated = fenlei.Classifier(model, tuned.settings_).fit(texts, labels)
    np.testing.assert_array_equal(repeated.predict_proba(texts), tuned.predict_proba(texts))
    if model == "auto":
        assert (tuned.settings_["candidates"] > 11) == (ticks > 1)


@pytest.mark.parametrize("model", ["auto", "bayes"])
@pytest.mark.parametrize("compiling", [0, 20_000])
def test_a_budget_is_used_and_kept_however_long_the_first_run_takes(
    model, compiling, ticking, monkeypatch
):
    try_out = Folds.try_out

    def slow_at_first(*arguments, **options):
        with once_a_process():
            ticking.now = ticking.now or compiling
        return try_out(*arguments, **options)

    monkeypatch.setattr(Folds, "try_out", slow_at_first)
    fenlei.train(Dataset(*samples.noisy(90)), model, budget=50_000, folds=3)
    assert 0.85 < ticking.now / 50_000 < 1.03


@pytest.mark.parametrize("model", ["auto", "bayes"])
@pytest.mark.parametrize("later", [600, 3000])
def test_a_budget_is_used_and_kept_when_the_load_changes(model, later, ticking, monkeypatch):
    try_out = Folds.try_out

    def changing(*arguments, **options):
        ticking.now += (later - 1000) * (ticking.now > 20_000)
        return try_out(*arguments, **options)

    monkeypatch.setattr(Folds, "try_out", changing)
    training = fenlei.train(Dataset(*samples.noisy(90)), model, budget=60_000, folds=3)
    assert 0.85 < ticking.now / 60_000 < 1.03
    counts = training.commands["again"].options["set"]["candidates"]
    again = fenlei.train(Dataset(*samples.noisy(90)), model, {"candidates": counts}, folds=3)
    assert len(set(counts)) > 1
    confidences = (each.evaluation.outcomes.confidence for each in (training, again))
    np.testing.assert_array_equal(*confidences)


def test_a_candidate_that_would_run_over_is_cut_off_and_not_counted(ticking, monkeypatch):
    run_epoch = fasttext.run_epoch

    def timed(*arguments):
        ticking.now += 100
        run_epoch(*arguments)

    monkeypatch.setattr(fasttext, "run_epoch", timed)
    monkeypatch.setattr(fasttext.FastText, "_epochs", lambda self, _: 99 if self.settings.lr else 1)
    tuned = fenlei.Classifier("fasttext", budget=10_000).fit(*samples.noisy(90))
    assert ticking.now < 10_000 and tuned.effort_ == {"candidates": 1}


def test_held_out_rows_that_show_nothing_do_not_spoil_the_blend():
    texts, meaningless = samples.separable(20)[0], [row // 2 for row in range(20)]
    assert fenlei.Classifier().fit(texts, meaningless).score(texts, meaningless) > 0.9


def test_a_few_templates_are_scored_with_a_note_and_their_answers_need_no_review():
    texts = [f"{form} {n}" for n in range(30) for form in ("my card was lost", "refund my order")]
    training = fenlei.train(Dataset(texts, ["lost", "refund"] * 30))
    assert "only for more texts from those templates" in str(training.notes)
    assert not training.classifier.classify(["my card was lost 77"])[0]["review"]


def test_tuning_leaves_the_given_settings_only_for_clearly_better_ones():
    def tuned(texts, labels):
        ranking = fenlei.Classifier("bayes", {"candidates": 20}).fit(texts, labels).ranking_
        return ranking[0], next(each for each in ranking if each.share)

    texts, labels = samples.unrelated(90), random_labels(90, seed=1)
    luckiest, chosen = tuned(*samples.noisy(90, wrong=0.3))
    assert luckiest.score > chosen.score and "none was clearly better" in chosen.label
    # The default n-grams are too short to tell these apart.
    marks = {"a": "甲甲乙甲甲丙甲甲丁甲甲", "b": "甲甲丙甲甲乙甲甲丁甲甲"}
    best, chosen = tuned(
        [f"{a}，{marks[b]}，{a}" for a, b in zip(texts, labels, strict=True)], labels
    )
    assert chosen is best and chosen.score == 1 and "ngrams=" in chosen.label
