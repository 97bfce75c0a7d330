"""The public object: fit, predict, save and load."""

import os
from collections.abc import Mapping
from dataclasses import replace
from types import ModuleType
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fenlei.data.dataset import Dataset, as_machine_labelled
from fenlei.data.examples import Examples
from fenlei.data.values import as_indicated, as_list, as_texts
from fenlei.inference import model_file
from fenlei.inference.answers import Prediction
from fenlei.inference.explanations import explanations
from fenlei.inference.phrases import Phrase
from fenlei.inference.predictions import Selection, full_predictions
from fenlei.inference.predictor import Predictor
from fenlei.messages import Message, export_errors, usage_errors
from fenlei.messages.usage_errors import unknown
from fenlei.models.blend import members_of
from fenlei.models.converted.file import is_fasttext_model
from fenlei.runtime.checks import State
from fenlei.runtime.clock import Deadline
from fenlei.runtime.imports import require_extra

if TYPE_CHECKING:
    import polars as pl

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
        machine_labelled: Any = None,
        codebook: Any = None,
        levels: str | None = None,
        ignore: Any = None,
        rules: Any = None,
        catch: Mapping[Any, Any] | None = None,
    ) -> Self:
        """Choose, fit and calibrate. Lists of labels, or a 0/1 matrix, make it multi-label.

        Rows with the same value in `groups` stay on one side of every split. `auto` also learns
        from `unlabelled` texts and from a `codebook` (a path, or a mapping of classes to their
        descriptions), and with both it needs no labelled text. `machine_labelled` is a
        pair of texts and a machine's labels for them. The others are as for `train`.
        """
        from fenlei.search.config import FitConfig

        config = FitConfig.of(**self.get_params())
        others = [] if unlabelled is None else unlabelled
        columns, labels = as_indicated(labels)
        data = Dataset(texts, labels, groups=groups, weights=sample_weight, unlabelled=others)
        if machine_labelled is not None:
            data = data.with_machine_labels(as_machine_labelled(machine_labelled))
        policy = codebook, levels, ignore, rules, catch
        if any(each is not None for each in policy):
            from fenlei.reading.instructions import Instructions

            data = Instructions.read(*policy).applied(data)
        self.fit_examples(config, Examples.of(data.to_learn_from(), classes=columns))
        self.gives_indicators_ = columns is not None
        self.predictor.check_usable()
        return self

    def fit_examples(
        self, config: "FitConfig", data: Examples, deadline: Deadline | None = None
    ) -> Self:
        """`fit`, for callers that have checked the settings and gathered the rows."""
        from fenlei.search.fit import fit

        predictor, fitted = fit(config, data, deadline)
        self.ranking_, self.effort_ = fitted.candidates, fitted.effort
        return self.become(predictor, fitted.settings)

    def predict(self, texts: Any) -> Any:
        """An array of labels; for multi-label, lists or a 0/1 matrix, as `fit` was given.

        An empty text gets the commonest class, or none of several.
        """
        predictor = self.predictor
        if predictor.multilabel:
            answers = predictor.answer(as_texts(texts))
            return answers.chosen.values.astype(int) if self.gives_indicators_ else answers.labels()
        return self._classes_or_commonest[predictor.best(as_texts(texts))]

    def predict_proba(self, texts: Any) -> np.ndarray:
        """A row for each text and a column for each of `classes_`."""
        return self.predictor.answer(as_texts(texts)).probabilities

    def classify(
        self,
        texts: Any,
        target_accuracy: float | None = None,
        top: int | None = None,
        explain: bool = False,
        *,
        probability: Any = None,
        threshold: Mapping[Any, float] | None = None,
        only: Any = None,
    ) -> list[Prediction]:
        """An answer for each text. Those without `review` are at least `target_accuracy` right.

        `probability` names classes whose own to add, as `p_CLASS`. A class with a `threshold` is
        given exactly when it reaches it. With `only`, the answers of other classes are dropped, and
        each that is left has its text's `index`.
        """
        texts, predictor = as_texts(texts), self.predictor
        selects = probability is not None or threshold or only is not None
        is_alone = len(texts) == 1 and top is None and not (explain or selects)
        if is_alone and (answer := predictor.prediction(texts[0], target_accuracy)):
            return [answer]
        selection = Selection.of(probability, threshold, only)
        return full_predictions(predictor, texts, target_accuracy, top, explain, selection)

    def classify_frame(
        self,
        texts: Any,
        target_accuracy: float | None = None,
        top: int | None = None,
        explain: bool = False,
        *,
        probability: Any = None,
        threshold: Mapping[Any, float] | None = None,
        only: Any = None,
    ) -> "pl.DataFrame":
        """`classify`'s answers as a Polars frame, which is the quickest way for many texts.

        A Polars, pandas or Arrow column of strings is read without making a Python object of each.
        """
        from fenlei.inference.frames import column_texts, prediction_frame

        asked = target_accuracy, top, explain, Selection.of(probability, threshold, only)
        return prediction_frame(self.predictor, column_texts(texts), *asked)

    def explain(self, texts: Any) -> list[list[Phrase]]:
        """For each text, the stretches of it that pushed towards its most probable class."""
        return explanations(self.predictor, as_texts(texts))

    def score(self, texts: Any, labels: Any) -> float:
        """Accuracy; for multi-label, the share of texts that get exactly their labels."""
        several, labels = self.predictor.multilabel, as_list(as_indicated(labels)[1], "labels")
        given = self.predictor.answer(as_texts(texts)).labels() if several else self.predict(texts)
        if len(given) != len(labels):
            raise usage_errors.UNEQUAL_LENGTHS(texts=len(given), count=len(labels), name="labels")
        # A file gives "1" for the model's 1.
        own = {str(each): each for each in self.predictor.classes}

        def same(label: Any) -> Any:
            return {own.get(str(each), each) for each in (label if several else [label])}

        return float(np.mean([same(a) == same(b) for a, b in zip(given, labels, strict=True)]))

    def describe(self) -> dict[str, Any]:
        """What the model is, what it was trained on and how it scored, as JSON values."""
        predictor = self.predictor
        made_of, policy = predictor.model.describe(), predictor.policy
        return predictor.about.state() | {
            "model": self.model,
            "settings": self.settings_,
            "format": self._format,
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
        """Write a model file; or, if the path ends in .onnx, one that ONNX Runtime runs too."""
        if model_file.is_named_onnx(path):
            _onnx_file().write(path, self.predictor, self.state())
        else:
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
        return self.predictor.state() | {"made_by": made_by, "indicators": self.gives_indicators_}

    @classmethod
    def restore(cls, state: State) -> Self:
        made_by = state["made_by"]
        made = cls(**{key: made_by[key] for key in _MADE_BY})
        made.become(Predictor.restore(state), dict(made_by["settings"]))
        made.gives_indicators_ = bool(state.get("indicators"))
        made._format = state.get("format", made._format)
        return made

    def describing(self, predictor: Predictor, **about: Any) -> Self:
        """A copy that has this predictor, with more facts about the run that made it."""
        made = object.__new__(type(self))
        vars(made).update(
            vars(self), predictor_=replace(predictor, about=replace(predictor.about, **about))
        )
        return made

    def become(self, predictor: Predictor, settings: dict[str, Any]) -> Self:
        self.predictor_, self.settings_, self.gives_indicators_ = predictor, settings, False
        self.calibrated_, self._format = predictor.calibrated, model_file.FORMAT_VERSION
        kinds = set(map(type, predictor.classes))
        numeric = len(kinds) == 1 and str not in kinds
        self.classes_ = np.array(predictor.classes, None if numeric else object)
        commonest = np.argmax(predictor.about.class_sizes)
        self._classes_or_commonest = np.append(self.classes_, self.classes_[[commonest]])
        return self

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
            target_tags=TargetTags(required=True, multi_output=True),
            classifier_tags=ClassifierTags(multi_label=True),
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


def _onnx_file() -> ModuleType:
    require_extra("onnx", export_errors.ONNX_FILE())
    from fenlei.export import file

    return file


def load(path: str | os.PathLike[str], device: str | None = None) -> Classifier:
    """Open a .fenlei or .onnx model, or a supervised fastText .bin or .ftz. No code in it is run.

    `device` ("cpu", "cuda" or "mps") is where a network runs: by default on a GPU, if one works.
    Other models always use the CPU.
    """
    if is_fasttext_model(path):
        from fenlei.inference.converting import predictor_of

        return Classifier("fasttext").become(predictor_of(path), {})
    reader = _onnx_file() if model_file.is_own_onnx(path) else model_file
    classifier = reader.read(path, Classifier.restore)
    for member in members_of(classifier.predictor.model):
        if hasattr(member, "use_device"):
            member.use_device(device or "auto")
    return classifier
