"""What is worth knowing about data, a model and its score, and why a row needs review."""

from fenlei.messages.message import FindingTemplate, Template, Topic

COPIES = Template(
    "{rows:,} of the rows are copies of another row. Copies stay on one side of every split."
)
NEAR_COPIES = Template(
    "{texts:,} of the texts are near copies of another, and stay with it in every split."
)
TEMPLATES = FindingTemplate(
    "Nearly all texts are near copies of a few templates, which no split can keep apart. The "
    "score holds only for more texts from those templates.",
    Topic.SCORE,
)
CONFLICTS = FindingTemplate(
    "Copies of {texts:,} of the texts have conflicting labels (rows {rows}). `{fenlei:audit}` "
    "lists them.",
    Topic.LABELS,
)
SMALL_CLASSES = Template(
    "Too small to judge from this data, with fewer than {fewest} different texts: {classes}. "
    "They stay in the model."
)
ROUGH = FindingTemplate(
    "Only {texts:,} different texts were scored, so the score is rough: go by its interval.",
    Topic.SCORE,
)
NO_BETTER = FindingTemplate(
    "The model is no better than the baseline of always answering {label}: the baseline's score"
    " is not below the model's interval.",
    Topic.SCORE,
)
UNCALIBRATED = FindingTemplate(
    "Confidence is uncalibrated: calibrating takes at least {fewest} different texts, and is "
    "skipped with calibrate=false.",
    Topic.REVIEW,
)
NO_PROMISE = FindingTemplate(
    "An accuracy of {target:.1%} cannot be promised, so every row is flagged for review. The "
    "most that the held-out rows support is {most:.1%}.",
    Topic.REVIEW,
)
NO_EVIDENCE = FindingTemplate(
    "No row that a person labelled was held out when the model was fitted, so no accuracy can "
    "be promised and every row is flagged for review.",
    Topic.REVIEW,
)
HOLDS_ROWS = FindingTemplate(
    "This model holds the features of every training row. Share its file only with those who "
    "may read the texts.",
    Topic.SCORE,
)
RARE_FEATURES = Template(
    "With min_df=1 the model keeps features found in only one text, which can reveal that text."
)
NEGATIONS_KEPT = Template(
    "{words:,} of the stop list's words negate or give a sign, and are not dropped."
)
UNSEEN_LABELS = FindingTemplate(
    "Rows with a label that the model never saw count as errors: {classes}.", Topic.SCORE
)
CHECKED_ONLY = FindingTemplate(
    "Estimated from {rows:,} rows with a label. Each checked row stands for unchecked ones "
    "like it.",
    Topic.SCORE,
)
MIX_MOVED = FindingTemplate(
    "The mix of classes has moved from training, most of all {label}: {now:.1%} of these rows "
    "against {then:.1%}. The promised accuracy may not hold; check the spot_check rows.",
    Topic.REVIEW,
)
REVIEW_MOVED = FindingTemplate(
    "The review rate has moved: {now:.1%} of these rows against {then:.1%} in training. The "
    "promised accuracy may not hold; check the spot_check rows.",
    Topic.REVIEW,
)
FOLDS = Template("{number}-fold cross-validation")
HOLDOUT = Template("a held-out {number}% of the rows")
TEST_DATA = Template("the test data")
REPEATED = Template("{method}, repeated on {repeats} different splits")
EMPTY_TEXT = Template("empty text")
OUT_OF_DISTRIBUTION = Template("unlike the training texts")
NO_LIKELY_LABEL = Template("no label is likely enough")
LOW_CONFIDENCE = Template("low confidence")
TARGET_NOT_PROMISED = Template("the target accuracy cannot be promised")
CONFLICTING_COPY = Template("conflicting label on a copy of this text: row {rows}")
LIKELY_WRONG = Template(
    "doubtful label: {suggested} is {rival:.0%} likely, the given label {own:.1%}"
)
STOCK_TEXTS = Template(
    "{rows:,} of the rows have a text so frequent that new rows will have it too. These count "
    "as often as they occur, and may be on both sides of a split."
)
TEST_COPIES = FindingTemplate(
    "{copies:,} of the {rows:,} test rows are copies or near copies of training rows.", Topic.SCORE
)
OVERLAP = Template(
    "About {share:.0%} of the {rows:,} rows are texts that the model was trained on, or near "
    "copies of them."
)
SCORED_WITH_COPIES = FindingTemplate(
    "{overlap} Without them, {measure} is {score:.3f}.", Topic.SCORE
)
SCORED_WITHOUT_COPIES = FindingTemplate(
    "{overlap} The score is from {others:,} other rows.", Topic.SCORE
)
NOTHING_UNSEEN = FindingTemplate(
    "{overlap} So there is no honest score: use rows that the model has not seen.", Topic.SCORE
)
LABELS_ARE_ANSWERS = FindingTemplate(
    "The labels agree even with the answers that the model was least sure of, so they are its "
    "own predictions or its training rows, and there is no honest score. Use new rows that a "
    "person has checked.",
    Topic.SCORE,
)
NO_RANDOM_ROWS = FindingTemplate(
    "The labelled rows are no fair sample, so there is no honest score. Label every row that is"
    " marked `spot_check`, also where the prediction is right.",
    Topic.SCORE,
)
UNSEEN_ROWS = Template("the test rows that the model has not seen")
LATEST_ROWS = Template("the latest rows, by models of the earlier ones")
LATEST_AS_GOOD = Template(
    "From {since} on (by {column}), {rows:,} rows were also scored by models of the earlier "
    "ones: {measure} {score:.3f}, which is not clearly worse."
)
LATEST_WORSE = FindingTemplate(
    "From {since} on (by {column}), rows do clearly worse than the {overall:.3f} of {method}. "
    "The texts or the way of labelling have changed, so those rows give the score and set every"
    " promise. Check whether the older labels still hold.",
    Topic.SCORE,
)
METHODS = (FOLDS, HOLDOUT, TEST_DATA, UNSEEN_ROWS, LATEST_ROWS)
FASTTEXT_UNCALIBRATED = FindingTemplate(
    "This model came from fastText and is uncalibrated, so no accuracy can be promised and every "
    "row is flagged for review. To calibrate it, give labelled rows that it has not seen: "
    "`fenlei convert MODEL DATA -o MODEL.fenlei`.",
    Topic.REVIEW,
)
NEVER_GIVEN = FindingTemplate(
    "The model never gives {classes}. Label more rows of such a class, or train with "
    "`{--catch:{catch}}`, which flags the rows that may be of it.",
    Topic.SCORE,
)
FAR_ABOVE_HELD_OUT = FindingTemplate(
    "This is far above the {usual:.3f} that the model scored in training. Either these rows are"
    " easier, or they are reworded copies of its training rows. Expect {usual:.3f} on new texts"
    " like those it learnt from.",
    Topic.SCORE,
)
LATEST_BREAK_PROMISE = FindingTemplate(
    "From {since} on (by {column}), rows break a promise that the earlier ones supported, so "
    "they give the score and set every promise. By {method}, the score is {overall:.3f}.",
    Topic.SCORE,
)
ONLY_CAUGHT = FindingTemplate(
    "The model never gives {classes}, and only flags the rows that may be of such a class. "
    "Label more rows of it.",
    Topic.SCORE,
)
