"""Learning from few labels or none: vectors, unlabelled rows, codebooks and picking rows."""

from fenlei.messages.message import ErrorTemplate, Message, NothingToLearn, Template

WORD_VECTORS = Message("word vectors")
VECTOR_MEANS = Message("word vectors, class means")
VECTOR_NAMES = Message("word vectors of class names")
SELF_TRAINED = Message("self-trained naive Bayes")
STUDENT = Message("self-trained SVM")
DISTILLED = Message("SVM taught by the encoder")
TOPICS = Message("topics of unlabelled rows")
ENCODER_MEANS = Message("encoder, class means")
NAME_LIKENESS = Message("encoder's likeness to class names")

DISTIL_NEEDS_ENCODER = ErrorTemplate(
    "distil needs an encoder to learn from. Add {--set:encoder=auto}."
)
DISTIL_NEEDS_TEXTS = ErrorTemplate(
    "distil needs at least {needed:,} unlabelled texts that differ from the labelled ones, and "
    "there are {found:,}. Add some with {--unlabelled}."
)
DISTIL_MULTILABEL = ErrorTemplate(
    "distil gives each text one label, but this data has several for a text. Leave it out."
)
NO_TEXTS_FOR_CODEBOOK = ErrorTemplate(
    "With no labels, a model learns from the codebook and from unlabelled texts, and there are "
    "too few of those. Add some with {--unlabelled}.",
    NothingToLearn,
)
LABELS_NEEDED = ErrorTemplate(
    "`{model}` needs labelled rows. Label some, or use `auto`, which can start from a codebook."
)
NAMES_UNSEEN = ErrorTemplate(
    "The texts have no word of the classes' names or descriptions, so there is nothing to start "
    "from. Describe each class in the codebook with words that its texts use.",
    NothingToLearn,
)
NO_CLASS_COLUMN = ErrorTemplate(
    "The codebook {name} has no column `class` or `类别`; it has {columns}. Give it that header, "
    "and `description` or `说明` over the descriptions."
)
BLANK_CLASS = ErrorTemplate(
    "Row {row} of the codebook {name} has no class. Name the class, or delete the row."
)
REPEATED_CLASS = ErrorTemplate(
    "Row {row} of the codebook {name} names the class {label!r} again. Give each class one row."
)
EMPTY_CODEBOOK = ErrorTemplate("The codebook {name} names no class. Give each class a row.")
BAD_ROWS_TO_PICK = ErrorTemplate("{--rows} is a whole number from 1, not {rows!r}.")
NOTHING_TO_PICK = ErrorTemplate(
    "Every text has a label already, so there is nothing to pick. Add unlabelled texts."
)
SAVED_PICKED = Template(
    "Saved {rows:,} rows to label in {path}; {random:,} of them are random, and the score will "
    "rest on those. Fill in `corrected`, then give the sheet to `{fenlei:train}`, or to "
    "`{fenlei:pick}` beside the data for more."
)
FIRST_MODEL = Template(
    "No row has a label, so this first model rests on the codebook's {classes:,} classes and "
    "{texts:,} unlabelled texts. It promises nothing, and flags every row. `{fenlei:pick}` "
    "chooses the rows to label first."
)
UNLABELLED_USED = Template(
    "The model also learnt from {texts:,} unlabelled texts, which make {share:.0%} of it. Scores "
    "rest on labelled rows alone."
)
UNLABELLED_NO_HELP = Template(
    "Learning from {texts:,} unlabelled texts did not help on held-out rows, so it was left out."
)
TOO_FEW_UNLABELLED = Template(
    "The unlabelled texts were not used: {found:,} differ from each other and from the scored "
    "rows, and it takes {needed:,}."
)
ONLY_AUTO = Template("`{model}` does not learn from unlabelled texts; `auto` does.")
TRY_VECTORS = Template(
    "With few labels, word vectors often help: add {--set:vectors=auto}, which downloads them once."
)
PRETRAINED_NO_HELP = Template(
    "The pretrained model's own scores did not help on held-out rows, so they were left out."
)
NOT_IN_CODEBOOK = Template("These labels are not in the codebook: {classes}.")
ONLY_IN_CODEBOOK = Template(
    "These classes of the codebook have no labelled row, and will seldom be predicted: {classes}."
)
MORE_LIKELY = Template(
    "More labels are likely to help: the last doubling changed the score by {points:+.1f} points."
)
MORE_UNLIKELY = Template(
    "More labels of this kind are unlikely to help much: the last doubling changed the score by "
    "{points:+.1f} points."
)
MORE_UNCLEAR = Template(
    "Too few rows were scored to say whether more labels will help: the last doubling changed "
    "the score by {points:+.1f} points."
)
MORE_FOR_SOME = Template(
    "More labels are needed for the classes that are never given. Over all rows, the last "
    "doubling changed the score by {points:+.1f} points."
)
BAD_PEOPLE = ErrorTemplate("{--people} must be a whole number from 1 to {most}, not {people!r}.")
SAVED_ROUND = Template(
    "Saved a sheet for each of {people} people: {paths}. {shared:,} rows are in all of them, to"
    " show how well people agree. Have each person fill in `corrected` alone, then give all the"
    " sheets to `{fenlei:train}`."
)
