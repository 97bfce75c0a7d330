"""The public object: fit, predict, save and load."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fenlei.data.dataset import Dataset
from fenlei.data.examples import Examples
from fenlei.data.values import as_list, as_texts
from fenlei.inference import model_file
from fenlei.inference.answers import Answers, Guess, LevelPrediction, Prediction
from fenlei.inference.explanations import explanations
from fenlei.inference.phrases import Phrase
from fenlei.inference.predictor import Predictor
from fenlei.messages import Message, usage_errors
from fenlei.messages.usage_errors import unknown
from fenlei.models.blend import members_of
from fenlei.runtime.checks import State

if TYPE_CHECKING:
    from fenlei.search.config import FitConfig

_MADE_BY = ("model", "settings", "seed", "metric")
_PARAMETERS = ("model", "settings", "budget", "seed", "metric", "max_size")


class Classifier:
    """A text classifier that also works inside scikit-learn's tools.

    `model` is a name from `fenlei models`, and `settings` takes the keys of `--set`. With a
    `budget`, `fit` searches for about that many seconds. `metric` is what it chooses by, and
    `max_size` limits the model's file, in megabytes.
    """

    def __init__(
        self,
        model: str = "auto",
        settings: Mapping[str, Any] | None = None,
        budget: float | None = None,
        seed: int = 0,
        metric: str = "accuracy",
        max_size: float | None = None,
    ) -> None:
        self.model = model
        self.settings = settings
        self.budget = budget
        self.seed = seed
        self.metric = metric
        self.max_size = max_size

    def fit(
        self,
        texts: Any,
        labels: Any,
        groups: Any = None,
        *,
        sample_weight: Any = None,
        unlabelled: Any = None,
        codebook: Any = None,
        levels: str | None = None,
        ignore: Any = None,
        rules: Any = None,
        catch: Mapping[Any, Any] | None = None,
    ) -> Self:
        """Choose, fit and calibrate. Labels that are lists make it multi-label.

        Rows with the same value in `groups` stay on one side of every split. `auto` also learns
        from `unlabelled` texts and from a `codebook` (a path, or a mapping of classes to their
        descriptions), and with both it needs no labelled text. The others are as for `train`.
        """
        from fenlei.search.config import FitConfig

        config = FitConfig.of(**self.get_params())
        others = [] if unlabelled is None else unlabelled
        data = Dataset(texts, labels, groups=groups, weights=sample_weight, unlabelled=others)
        if data.weights:
            config.check_takes_weights()
        policy = codebook, levels, ignore, rules, catch
        if any(each is not None for each in policy):
            from fenlei.io.policy import Instructions

            data = Instructions.read(*policy).applied(data)
        self.fit_examples(config, Examples.of(data))
        self.predictor.check_usable()
        return self

    def fit_examples(
        self, config: "FitConfig", data: Examples, deadline: float | None = None
    ) -> Self:
        """`fit`, for callers that have checked the settings and gathered the rows."""
        from fenlei.search.fit import fit

        predictor, fitted = fit(config, data, deadline)
        self.ranking_ = fitted.candidates
        return self._become(predictor, fitted.settings)

    def predict(self, texts: Any) -> Any:
        """An array of labels, None for an empty text; for multi-label, a list of lists."""
        predictor = self.predictor
        if predictor.multilabel:
            return predictor.answer(as_texts(texts)).labels()
        best = predictor.best(as_texts(texts))
        if self.classes_.dtype == object or (best < 0).any():
            return self._labels[best]
        return self.classes_[best]

    def predict_proba(self, texts: Any) -> np.ndarray:
        """A row for each text and a column for each of `classes_`."""
        return self.predictor.answer(as_texts(texts)).probabilities

    def classify(
        self,
        texts: Any,
        target_accuracy: float | None = None,
        top: int | None = None,
        explain: bool = False,
    ) -> list[Prediction]:
        """An answer for each text. Those without `review` are at least `target_accuracy` right."""
        texts = as_texts(texts)
        if top is None and not explain and not self.predictor.policy.levels:
            return self.predictor.predictions(texts, target_accuracy)
        answers = self.predictor.answer(texts, target_accuracy)
        predictions = self.predictor.worded(answers)
        if self.predictor.decisions.levels:
            for prediction, levels in zip(predictions, self._levels(answers), strict=True):
                prediction["levels"] = levels
        if top is not None:
            for prediction, guesses in zip(predictions, self._top(answers, top), strict=True):
                prediction["top"] = guesses
        if explain:
            for prediction, phrases in zip(predictions, self.explain(texts), strict=True):
                prediction["explanation"] = phrases
        return predictions

    def explain(self, texts: Any) -> list[list[Phrase]]:
        """For each text, the stretches of it that pushed towards its most probable class."""
        return explanations(self.predictor, as_texts(texts))

    def score(self, texts: Any, labels: Any) -> float:
        """Accuracy; for multi-label, the share of texts that get exactly their labels."""
        same = set if self.predictor.multilabel else lambda label: label
        pairs = zip(self.predict(texts), as_list(labels, "labels"), strict=True)
        return float(np.mean([same(predicted) == same(label) for predicted, label in pairs]))

    def describe(self) -> dict[str, Any]:
        """What the model is, what it was trained on and how it scored, as JSON values."""
        predictor = self.predictor
        made_of, policy = predictor.model.describe(), predictor.policy
        return predictor.about.state() | {
            "model": self.model,
            "settings": self.settings_,
            "format": model_file.FORMAT_VERSION,
            "classes": predictor.classes,
            "multilabel": predictor.multilabel,
            "layers": made_of.layers,
            "features": made_of.features,
            "parameters": made_of.parameters,
            "calibrated": predictor.calibrated,
            "target_accuracy": predictor.target_accuracy(),
            "levels": policy.levels,
            "ignore": list(policy.ignore),
            "rules": [{"contains": a, "unless": b, "class": c} for a, b, c in policy.rules],
            "catch": {str(label): recall for label, recall in policy.catch},
            "holds_rows": any(member.holds_rows for member in members_of(predictor.model)),
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        model_file.write(path, self.state())

    @property
    def predictor(self) -> Predictor:
        try:
            return self.predictor_
        except AttributeError:
            raise usage_errors.NOT_FITTED() from None

    def state(self) -> State:
        # These name things on the training machine, and the file holds all it needs of them.
        local = ("encoder", "vectors", "device", "distil")
        settings = {k: v for k, v in self.settings_.items() if k not in local}
        made_by = {key: getattr(self, key) for key in _MADE_BY} | {"settings": settings}
        return self.predictor.state() | {"made_by": made_by}

    @classmethod
    def restore(cls, state: State) -> Self:
        made_by = state["made_by"]
        return cls(**{key: made_by[key] for key in _MADE_BY})._become(
            Predictor.restore(state), dict(made_by["settings"])
        )

    def _become(self, predictor: Predictor, settings: dict[str, Any]) -> Self:
        self.predictor_, self.settings_ = predictor, settings
        self.calibrated_ = predictor.calibrated
        self._labels = np.array([*predictor.classes, None], object)
        kinds = set(map(type, predictor.classes))
        numeric = len(kinds) == 1 and str not in kinds
        self.classes_ = np.array(predictor.classes) if numeric else self._labels[:-1]
        return self

    def _levels(self, answers: Answers) -> list[list[LevelPrediction]]:
        numbers, names = answers.chosen.values.tolist(), self.predictor.decisions.level_names
        levels = [
            [
                LevelPrediction(label=own[number], confidence=confidence, review=review)
                for number, confidence, review in zip(
                    numbers, *(each.tolist() for each in columns), strict=True
                )
            ]
            for own, columns in zip(names, answers.by_level(), strict=True)
        ]
        return list(map(list, zip(*levels, strict=True)))

    def _top(self, answers: Answers, count: int) -> list[list[Guess]]:
        order, shares = answers.top(count)
        rows = zip(self._labels[order].tolist(), shares.tolist(), strict=True)
        return [
            [Guess(label=a, confidence=b) for a, b in zip(*row, strict=True) if a is not None]
            for row in rows
        ]

    # scikit-learn's estimator protocol, written out because importing its base class is slow.

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _PARAMETERS}

    def set_params(self, **parameters: Any) -> Self:
        """Besides the constructor's arguments, `settings__KEY` sets one setting."""
        for name, value in sorted(parameters.items()):
            if name.startswith("settings__"):
                self.settings = {**(self.settings or {}), name.removeprefix("settings__"): value}
            elif name in _PARAMETERS:
                setattr(self, name, value)
            else:
                raise unknown(Message("parameter"), name, [*_PARAMETERS, "settings__KEY"])
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(one_d_array=True, two_d_array=False, string=True),
        )

    def __getstate__(self) -> State:
        fitted = self.state() if hasattr(self, "predictor_") else None
        return {"parameters": self.get_params(), "fitted": fitted}

    def __setstate__(self, state: State) -> None:
        vars(self).update(vars(self.restore(state["fitted"]) if state["fitted"] else Classifier()))
        vars(self).update(state["parameters"])

    def __repr__(self) -> str:
        defaults = Classifier().get_params()
        changed = (f"{k}={v!r}" for k, v in self.get_params().items() if v != defaults[k])
        return f"Classifier({', '.join(changed)})"


def load(path: str | os.PathLike[str], device: str | None = None) -> Classifier:
    """Open a model file. It holds only numbers and JSON, so opening it runs no code from it.

    `device` ("cpu", "cuda" or "mps") is where a network runs: by default on a GPU, if one works.
    Other models always use the CPU.
    """
    classifier = model_file.read(path, Classifier.restore)
    for member in members_of(classifier.predictor.model):
        if hasattr(member, "use_device"):
            member.use_device(device or "auto")
    return classifier
