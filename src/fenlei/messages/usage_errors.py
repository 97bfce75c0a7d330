"""Mistakes in a command's options or a function's arguments."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

from fenlei.messages.language import LANGUAGES, system_language
from fenlei.messages.message import ErrorTemplate, FenleiError, Message

NOT_FITTED = ErrorTemplate("This classifier is not fitted yet. Call fit first.")
NOT_A_PAIR = ErrorTemplate("{option} takes KEY=VALUE, such as ngrams=1-3, not {pair!r}.")
REPORT_AND_NO_REPORT = ErrorTemplate("Give either {--report} or {--no-report}, not both.")
BAD_LABEL = ErrorTemplate(
    "{label!r} cannot be a label. Give every text a string or a number as its label, or leave "
    "the row out."
)
FOLDS_AND_HOLDOUT = ErrorTemplate("Give either {--folds} or {--holdout}, not both.")
BAD_HOLDOUT = ErrorTemplate("{--holdout} is a share between 0 and 1, not {holdout!r}.")
NOT_A_LIST = ErrorTemplate("Give `{name}` as a list, even for one: [{value!r}].")
NOT_ONE_COLUMN = ErrorTemplate("Give `{name}` as one column, not a table of shape {shape}.")
NOT_A_TEXT = ErrorTemplate("A text must be a string, not {kind}.")
BAD_TOP = ErrorTemplate("{--top} must be at least 1, not {count}.")
NO_TARGET_FOR_MULTILABEL = ErrorTemplate(
    "This multi-label model was saved with no target accuracy: a row is flagged when it gets no"
    " label. Leave {--target-accuracy} out, or train it again."
)
BAD_SETTING = ErrorTemplate("The setting {key} takes {expects}, not {value!r}.")
BAD_THREADS = ErrorTemplate("The number of threads must be at least 1, not {count}.")
BAD_TARGET = ErrorTemplate("The target accuracy is a share such as 0.97, not {target!r}.")
BAD_BUDGET = ErrorTemplate("The budget is a number of seconds above 0, not {budget!r}.")
BAD_SEED = ErrorTemplate("The seed is a whole number from 0 to {limit}, not {seed!r}.")
BAD_REPEATS = ErrorTemplate("{--repeats} is a whole number from 1, not {repeats!r}.")
TEST_AND_SPLITS = ErrorTemplate(
    "With {--test}, the test file gives the score. Drop {--folds}, {--holdout} and {--repeats}."
)
TOO_MANY_REPEATS = ErrorTemplate(
    "These rows gave only {ways} different way(s) to make {splitting}. Use {--repeats:{ways}}, "
    "or fewer folds."
)
UNLABELLED = ErrorTemplate("The data has no labels. Name the label column with {--label}.")
SEVERAL_LABELS = ErrorTemplate(
    "This data has several labels for a text, but the model gives one. Train a model on "
    "multi-label data to score it here."
)
CANNOT_SPLIT = ErrorTemplate(
    "No rows can be set aside for {splitting}: copies and the rows of one group stay together, "
    "which leaves {groups} group(s). Add different texts, choose another {--group} column, or "
    "take the score from {--test}."
)
SET_AND_VARIED = ErrorTemplate("{key} is given to both {--set} and {--vary}. Keep one of them.")
EMPTY_VARY = ErrorTemplate(
    "In {--vary}, {key} has an empty value. Give it values, as in {key}=V1,V2."
)
FOR_MODEL = ErrorTemplate("For `{model}`: {cause}")
UNEQUAL_LENGTHS = ErrorTemplate("There are {texts} texts but {count} {name}.")
ONE_CLASS = ErrorTemplate(
    "The data has only one class ({label!r}). A classifier needs rows of at least two classes: "
    "add some, or choose another column with {--label}."
)
NO_LABELLED_ROW = ErrorTemplate(
    "The data has no row with a text and a label. A classifier needs rows of at least two "
    "classes: add some, or choose another column with {--label}."
)
FRACTIONAL_GROUPS = ErrorTemplate(
    "groups has fractions, so it looks like weights. It names each row's group; give weights as "
    "sample_weight=, or to a Dataset as weights=."
)
BAD_WEIGHT = ErrorTemplate("{weight!r} cannot be a weight. Give every text a number from 0 up.")
NEEDS_EXTRA = ErrorTemplate(
    "{needed_by} needs the `{extra}` extra (fenlei[{extra}]). In your copy of the fenlei "
    'repository, run: pip install ".[{extra}]"'
)
NEEDS_PACKAGE = ErrorTemplate(
    "This needs the package {name}, which a slim install leaves out. In your copy of the fenlei"
    " repository, run: pip install ."
)
OUT_OF_MEMORY = ErrorTemplate(
    "Out of memory. Use fewer rows, or fewer features ({--set:max_features=N})."
)
_UNKNOWN = ErrorTemplate("Unknown {kind} {value!r}. Choose from: {choices}.")
_MISSPELT = ErrorTemplate(
    "Unknown {kind} {value!r}. Did you mean {close!r}? Choose from: {choices}."
)


def unknown(kind: Message, value: str, choices: Iterable[str], meant: str = "") -> FenleiError:
    """The error for a name that is not among its choices. `meant` is a better guess at it."""
    names = list(choices)
    if close := get_close_matches(meant or str(value), names, n=1):
        return _MISSPELT(kind=kind, value=value, close=close[0], choices=names)
    return _UNKNOWN(kind=kind, value=value, choices=names)


def check_language(language: str | None) -> str:
    """`en` or `zh`, from a name such as zh_CN; with no name, the system's."""
    short = system_language() if language is None else re.split("[-_.]", language.lower())[0]
    if short not in LANGUAGES:
        raise unknown(Message("language"), str(language), LANGUAGES)
    return short


MISSING = ErrorTemplate("Missing {name}: {help}")
BAD_VALUE = ErrorTemplate("Invalid value for {name}, which takes a number: {help}")
NEEDS_VALUE = ErrorTemplate(
    "Option {name} was given with no value, or with one that it does not take."
)
BAD_USAGE = ErrorTemplate("The command is not complete, or has a word too many ({cause}).")
BAD_MAX_SIZE = ErrorTemplate("{--max-size} is a number of megabytes above 0, not {size!r}.")
BAD_THRESHOLD = ErrorTemplate(
    "{--threshold} takes a probability from 0 to 1 for {label!r}, such as 0.8, not {least!r}."
)
BAD_FOLDS = ErrorTemplate("{--folds} is a whole number from 2, not {folds!r}.")
NOT_A_MAPPING = ErrorTemplate("Give `{name}` as a dict of settings by name, not {value!r}.")
MODEL_NOT_A_NAME = ErrorTemplate(
    "Give the model by its name, such as 'linear', not as a {kind}. Texts and their labels go "
    "in together, as fenlei.Dataset(texts, labels)."
)
NOT_A_COLUMN = ErrorTemplate("Give `{name}` as a list or a column, not as {kind}.")
LABELS_FOR_MODEL = ErrorTemplate(
    "The second argument is a model's name. Give texts and labels together, as "
    "fenlei.Dataset(texts, labels)."
)
OPTION_OF_READ = ErrorTemplate(
    "`{name}` says how to read the data. Give the data as fenlei.read(path, {name}=...)."
)
TAKES_ONE_FILE = ErrorTemplate(
    "{name} was given more than once, but it takes one file. Choose one, or join them."
)
