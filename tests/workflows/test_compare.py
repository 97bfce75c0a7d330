import pickle
import shlex
from itertools import combinations

import numpy as np
import pytest
from samples import TICKETS, multilabel, noisy, separable, unrelated

import fenlei
from fenlei import Dataset, FenleiError
from fenlei.data.examples import Examples
from fenlei.data.splits import Splitting
from fenlei.models.linear import Bayes
from fenlei.models.registry import MODELS
from fenlei.search.workers import spread_over
from fenlei.workflows.compare import repeated_splits
from fenlei.workflows.spec import TrainSpec
from fenlei.workflows.trials import line_up

NOISY = Dataset(*noisy(150, wrong=0.3))


def labels(*arguments, **options):
    return [trial.label for trial in line_up(TrainSpec.of(), *arguments, **options).trials.values()]


def test_varied_settings_are_crossed_only_for_the_models_that_have_them():
    assert labels(["knn", "bayes"], {"min_df": 1}, {"k": [1, 3], "tokens": "char,word"}) == [
        "knn k=1 tokens=char",
        "knn k=1 tokens=word",
        "knn k=3 tokens=char",
        "knn k=3 tokens=word",
        "bayes tokens=char",
        "bayes tokens=word",
    ]


def test_settings_that_mean_the_same_run_once():
    assert labels(["knn", "knn"], None, {"k": "3,3.0,5"}) == ["knn k=3", "knn k=5"]


def test_files_of_one_name_stay_different_trials(tmp_path):
    lists = [tmp_path / folder / "stop.txt" for folder in "ab"]
    for path, word in zip(lists, ["今天", "我们"], strict=True):
        path.parent.mkdir()
        path.write_text(word, encoding="utf-8")
    assert len(set(labels("bayes", None, {"stopwords": lists}))) == 2


def test_the_default_models_need_no_download_and_suit_the_labels(monkeypatch):
    monkeypatch.setattr("fenlei.models.registry.has_extra", lambda extra: False)
    assert labels(None, None, None) == ["auto", *(n for n, e in MODELS.items() if not e.extra)]
    assert line_up(TrainSpec.of(), None, None, None).for_several_labels().models == [
        "auto",
        "linear",
        "fasttext",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "bays"], "Did you mean 'bayes'"),
        (["--vary", "token=char,word"], "Did you mean 'tokens'"),
        (["--set", "trees=5"], "Unknown setting"),
        (["--vary", "tokens=char,wrod"], "'wrod'"),
        (["--vary", "tokens=char,"], "empty value"),
        (["--vary", "tokens"], "KEY=VALUE"),
        (["--vary", "tokens=char,word", "--set", "tokens=char"], "both --set and --vary"),
        (["--repeats", "0"], "--repeats"),
        (["--repeats", "2", "--test", "other.csv"], "With --test"),
        (["--metric", "recall"], "Unknown metric"),
    ],
)
def test_mistakes_are_refused_before_the_data_is_read(cli, arguments, message):
    ran = cli("compare", "missing.csv", "--model", "bayes", *arguments)
    assert ran.code == 2
    assert message in ran.err


def test_a_trial_scores_what_train_scores_on_the_same_folds():
    comparison = fenlei.compare(NOISY, ["bayes", "knn"], seed=3)
    for trial in comparison.trials:
        assert trial.scores == fenlei.train(NOISY, trial.model, seed=3).scores
        assert min(trial.train_seconds, trial.texts_per_second, trial.file_bytes) > 0
    assert comparison.best.scores["accuracy"] >= comparison.trials[1].scores["accuracy"]


def test_an_equal_trial_is_tied_and_a_crippled_one_is_not():
    comparison = fenlei.compare(NOISY, "bayes", vary={"max_features": [2, 5000, 9000]})
    assert comparison.best.label == "bayes max_features=5000"
    assert [trial.label for trial in comparison.ties] == ["bayes max_features=9000"]
    assert not comparison.trials[-1].tied


def test_repeats_are_different_splits():
    examples = Examples.of(NOISY)
    splits = repeated_splits(examples, Splitting(holdout=1 / 3), 0, 10)
    assert len(splits) == 10
    for (_, one), (_, other) in combinations(splits, 2):
        assert len(np.intersect1d(one, other)) < 0.7 * len(one)


def test_more_repeats_than_there_are_splits_are_refused():
    with pytest.raises(FenleiError, match="only 1 different"):
        fenlei.compare(Dataset(*separable(6)), "bayes", folds=6, repeats=2)


def test_repeats_add_no_sample_size():
    once, often = (fenlei.compare(NOISY, "bayes", repeats=n).best for n in (1, 6))
    assert np.ptp(often.intervals["accuracy"]) > 0.85 * np.ptp(once.intervals["accuracy"])


def test_copies_do_not_leak_into_the_score():
    texts = unrelated(40)
    data = Dataset(texts * 4, [str(row % 2) for row in range(40)] * 4)
    assert fenlei.compare(data, "knn", {"k": 1}, repeats=2).best.scores["accuracy"] < 0.75


def test_a_failed_trial_is_shown_and_the_rest_go_on(cli, monkeypatch, tmp_path):
    def fail(*arguments):
        raise RuntimeError("out of luck")

    monkeypatch.setattr(Bayes, "fit", fail)
    ran = cli("compare", TICKETS, "--model", "bayes", "--model", "knn")
    assert ran.code == 0
    assert "Best by accuracy: knn." in ran.out
    for shown in (ran.out, (tmp_path / "tickets-compare.html").read_text(encoding="utf-8")):
        assert "RuntimeError: out of luck" in shown
    with pytest.raises(FenleiError, match=r"Every trial failed.*out of luck"):
        fenlei.compare(NOISY, "bayes")


def test_multilabel_data_is_ranked_by_precision_at_1():
    result = fenlei.compare(Dataset(*multilabel(90)), ["bayes", "linear"], holdout=0.3).to_dict()
    assert result["ranked_by"] == "precision_at_1"
    linear, bayes = result["trials"]
    assert linear["scores"]["micro_f1"] > 0.9
    assert bayes["failed"] and "one label" in bayes["error"]


def test_test_data_gives_the_score_and_an_unseen_label_is_an_error():
    texts, topics = separable(30, seed=9)
    test = Dataset(texts, ["天气"] * 3 + topics[3:])
    comparison = fenlei.compare(Dataset(*separable()), "bayes", test=test)
    assert comparison.best.scores["accuracy"] == pytest.approx(0.9)
    assert any("天气" in str(note) for note in comparison.notes)


def test_the_winners_command_runs_and_repeats_its_score(cli, tmp_path):
    lines = [f"{label}|{text}\n" for text, label in zip(NOISY.texts, NOISY.labels, strict=True)]
    (tmp_path / "it's $data.txt").write_text("".join(lines), encoding="gb18030")
    reading = ["--pattern", r"(?P<label>[^|]+)\|(?P<text>.+)", "--encoding", "gb18030"]
    trials = ["--model", "knn", "--vary", "k=1", "--vary", "k=9", "--set", "tokens=word"]
    split = ["--holdout", "0.4", "--seed", "7", "--classes", "体育,美食"]
    quiet = ["--json", "--no-report"]
    result = cli("compare", "it's $data.txt", *reading, *trials, *split, *quiet).json
    assert len(result["trials"]) == 2
    trained = cli(*shlex.split(result["command"])[1:], *quiet).json
    assert (trained["rows"], trained["scores"]) == (100, result["trials"][0]["scores"])


def test_the_table_names_ties_and_calls_the_score_a_selection_score(cli):
    ran = cli("compare", TICKETS, "--model", "bayes", "--vary", "min_df=2,3", "--no-report")
    for part in ("macro-F1", "texts/s", "selection score", "fenlei train"):
        assert part in ran.out


def test_trials_give_the_same_scores_on_other_workers():
    class Pickling:
        def count(self):
            return 2

        def as_finished(self, *arguments):
            trial, shared, items = pickle.loads(pickle.dumps(arguments))
            with spread_over(None):
                results = [trial(shared, item) for item in items]
            return enumerate(pickle.loads(pickle.dumps(results)))

    here = fenlei.compare(NOISY, ["bayes", "knn"], folds=2)
    with spread_over(Pickling()):
        there = fenlei.compare(NOISY, ["bayes", "knn"], folds=2)
    assert [trial.scores for trial in there.trials] == [trial.scores for trial in here.trials]


@pytest.mark.parametrize(
    ("slip", "said"),
    [
        ({"models": ["SVM"]}, "Did you mean 'linear'"),
        ({"models": "Bi-LSTM"}, "Did you mean 'textrnn'"),
        ({"models": [fenlei.Classifier()]}, "by its name"),
        ({"folds": 2.5}, "whole number"),
        ({"holdout": "0.2"}, "between 0 and 1, not '0.2'"),
        ({"settings": "k=1"}, "`settings` as a dict"),
        ({"vary": ["k", 1]}, "`vary` as a dict"),
    ],
)
def test_a_slip_is_named(slip, said):
    with pytest.raises(FenleiError, match=said):
        fenlei.compare(NOISY, **slip)


def test_commas_part_models():
    assert labels(["bayes, knn", "tree"], None, None) == ["bayes", "knn", "tree"]


def test_the_method_is_what_was_done():
    few = Dataset(*noisy(12))
    assert fenlei.compare(few, "bayes", folds=50).method == "12-fold cross-validation"
    assert fenlei.train(few, "bayes", folds=50).method == "12-fold cross-validation"
    assert "0.5%" in Splitting(holdout=0.005).describe()


def test_results_are_brief_in_a_notebook(tmp_path):
    comparison, training = (run(NOISY, "bayes", folds=2) for run in (fenlei.compare, fenlei.train))
    score = f"{training.scores['accuracy']:.3f}"
    assert repr(comparison) == f"<Comparison by accuracy: bayes {score}>"
    assert repr(training).startswith(f"<Training of bayes: accuracy {score}, ")
    comparison.save_report(tmp_path / "report.html")
    assert "unflagged”" not in (tmp_path / "report.html").read_text("utf-8")
