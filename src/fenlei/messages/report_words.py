"""The report's phrases. One that follows another in a paragraph starts with its own space."""

from fenlei.messages.message import Template

TITLE_TRAIN = Template("Training report")
TITLE_EVALUATE = Template("Evaluation report")
TITLE_COMPARE = Template("Comparison report")
VERDICT_ACCURACY = Template("The {model} model is right on {score:.1%} of the scored texts")
VERDICT_CLEAR = Template("{model} is clearly the best of {trials} trials")
VERDICT_TIED = Template("{model} scores highest of {trials} trials, tied with {ties} more")
LEAD = Template("The score is from {method}, on {rows:,} rows.")
LEAD_TIES = Template(" These rows cannot tell it apart from: {ties}.")
LEAD_ALL_TIED = Template(" These rows cannot tell it apart from any other trial.")
LEAD_SELECTION = Template(
    " Its score is a selection score: being the best of {trials} flatters it, so confirm it on "
    "new rows before you report it."
)
TRIALS_NOTE = Template("A trial is one model with one choice of settings.")
FOLDS_NOTE = Template(
    " In cross-validation, the rows are cut into parts, and each part is answered by a model that "
    "learnt only from the others."
)
MEANS_ACCURACY = Template("The share of texts that got the right class.")
MEANS_ACCURACY_MULTILABEL = Template("The share of texts that got all their labels and no other.")
MEANS_PRECISION_AT_1 = Template("The share of texts whose first label was right.")
MEANS_MACRO_F1 = Template(
    "A mark from 0 to 1 in which a small class counts as much as a large one."
)
MEANS_MICRO_F1 = Template("A mark from 0 to 1 in which every label counts the same.")
INTERVAL = Template("Likely range (95%): {ends}")
BASELINE = Template("Always answering the commonest class: {score}")
DATA_NOTE = Template(
    "A copy has the same text as another row, and a near copy almost the same. Half of the texts "
    "are shorter than the median."
)
CURVE_NOTE = Template("How often models were right that had learnt from fewer of the labels.")
WORST_FIRST = Template(" The weakest classes come first.")
CONFIDENCE_NOTE = Template(
    "With each answer the model gives its confidence: the chance that it is right. Rows of low "
    "confidence are flagged for review, so that the others reach a target accuracy."
)
SIZES_NOTE = Template(
    "Features are the pieces of text that a model looks for, and parameters the numbers that it "
    "learnt. A model always does better on its own training rows than on new ones."
)
MISTAKES_COUNT = Template("These are {shown:,} of its {mistakes:,} mistakes.")
MISTAKES_EXPORT = Template(" `{--charts}` saves them all, as mistakes.csv. ")
PRECISION = Template("Precision")
RECALL = Template("Recall")
HEADING_DATA = Template("The data")
ROWS = Template("Rows")
ROW = Template("Row")
CLASS = Template("Class")
CLASSES = Template("Classes")
CHARACTERS = Template("Characters in a text")
MEDIAN_LENGTH = Template("Median characters")
COPIES = Template("Copies")
NEAR_COPIES = Template("Near copies")
SKIPPED = Template("Skipped rows")
IN_TEST = Template("test data: {reason}")
MORE_CLASSES = Template("Show {count:,} more classes")
SEGMENTATION = Template("How texts are cut into words")
WORDS = Template("Words")
HEADING_RANKING = Template("Ranking")
TRIAL = Template("Trial")
BEST = Template("best")
TIED = Template("tied")
TRAIN_SECONDS = Template("Training s")
TEXTS_PER_SECOND = Template("Texts/s")
FILE_SIZE = Template("File")
MORE_TRIALS = Template("Show {count:,} more")
FAILED = Template("{trial} failed: {error}")
RANKING_CAPTION = Template(
    "Scores with their 95% intervals. Blue trials are the best and those tied with it."
)
RANKING_CUT = Template(" The first {shown} are drawn.")
RANKING_NOTE = Template(
    "All trials share the same splits. A trial is tied unless the best leads it by more than "
    "chance gives between any two of them, in 95% of paired bootstrap resamples. Copies, and a "
    "row's repeats, are resampled together. Training time is for one fit from raw texts, and "
    "speed is predicting from raw texts."
)
LEARNING_CURVE = Template("Learning curve")
LABELLED_ROWS = Template("labelled rows")
CURVE_SCORE = Template("score")
CANDIDATES_NOTE = Template(
    "fenlei tried these on the training rows, and the last column shows which went into the "
    "model. Choosing the best flatters it, so their selection scores are not the model's score."
)
CANDIDATE = Template("Candidate")
SELECTION_SCORE = Template("Selection score")
SHARE_OF_MODEL = Template("Share of the model")
HEADING_SETTINGS = Template("Settings")
VARY_CAPTION = Template("{measure} against {key}.")
VARY_CUT = Template(" The best {shown} of {lines} lines are drawn.")
VARY_NOTE = Template(
    "The vertical axis spans only the scores, so small gaps look large. The ranking says which "
    "gaps are clear."
)
HEADING_CLASSES = Template("Class by class")
OF_BEST = Template("This part, and the mistakes below, are about {trial}.")
OF_REPEATS = Template(
    " Each row counts once here, with its answer from the first split that scored it."
)
RIGHT_IF_UNFLAGGED = Template("Right if unflagged")
CLASSES_NOTE = Template(
    "Precision is the share of the rows given a class that truly have it. Recall is the share "
    "of a class's rows that were given it. F1 is one mark for both."
)
CONFUSION = Template("Confusion matrix")
CONFUSION_CAPTION = Template(
    "Each cell counts the rows of one true class that were given one predicted class: blue is "
    "right and red is wrong, shaded by share of the true class."
)
CONFUSION_CUT = Template(
    " These are the {shown} most confused of {classes:,} classes; the last row and column hold "
    "all the others."
)
TRUE_CLASS = Template("True class")
PREDICTED_CLASS = Template("Predicted class")
PAIRS = Template("Most often confused")
LABEL_MISSED = Template("Label missed")
LABEL_ADDED = Template("Label given instead")
BY_ROW = Template("True against predicted, row by row")
ROWS_CAPTION = Template("A red line joins a row's true class to its wrong prediction.")
ROWS_CUT = Template(" {shown:,} of the {rows:,} rows are drawn, evenly spaced.")
PREDICTED_RIGHT = Template("Predicted, right")
PREDICTED_WRONG = Template("Predicted, wrong")
OTHER_CLASSES = Template("(other classes)")
POSITION = Template("Position in the data")
HEADING_REVIEW = Template("Confidence and review")
CONFIDENCE = Template("Confidence")
SHARE_RIGHT = Template("Share that was right")
RELIABILITY_CAPTION = Template(
    "Reliability: on the dashed line, confidence means what it says. Larger dots hold more "
    "rows. Expected calibration error: {error:.3f}."
)
TARGET_ACCURACY = Template("Target accuracy")
SHARE_ANSWERED = Template("Answered without review")
ANSWERED_NOTE = Template(
    "Set with `{--target-accuracy}`. These are shares of the scored rows, and hold while new "
    "texts resemble them. The least sure rows are flagged at any target."
)
REVIEW_MEASURED = Template(
    "Of the scored rows, {share:.1%} were not flagged for review, and {right:.1%} of those were"
    " right."
)
REVIEW_MULTILABEL = Template(
    "A row counts as right if none of the labels that it was given is wrong. Of the scored "
    "rows, {share:.1%} were not flagged, and {right:.1%} of those were right."
)
ALL_FLAGGED = Template("Every scored row was flagged for review.")
HEADING_TERMS = Template("Telling terms")
TERMS_NOTE = Template(
    "Counted in {rows:,} rows of the data, not read from the model, whose features are hashes. "
    "Words are ranked by how much more often a class's texts have them than other texts do. "
    "Only words found in at least {fewest} different texts (and groups) are shown."
)
NO_TERMS = Template("No word is both common enough to show and typical of one class.")
HEADING_MISTAKES = Template("Worst mistakes")
MISTAKES_NOTE = Template(
    "The rows below are those where the model was surest, yet wrong. Check their labels: a sure"
    " mistake is often a wrong label."
)
ROWS_OF_TEST = Template(" These are rows of the test data.")
MARKS_NOTE = Template(" Marked words push the saved model towards the predicted class.")
UNQUOTED_NOTE = Template(" `{--quote}` adds the texts.")
NO_MISTAKES = Template("The most probable class was right on every scored row.")
HEADING_MODELS = Template("Models")
FEATURES = Template("Features")
PARAMETERS = Template("Parameters")
ON_TRAINING = Template("{measure}, {rows:,} training rows")
ON_HELD_OUT = Template("{measure}, validation (scored rows)")
MODELS_NOTE = Template(
    "Each model is shown at its best settings. Its sizes, training score and curves are from "
    "the first split."
)
CURVES_CAPTION = Template(
    "In these curves, the validation rows are a part of the training rows, set aside to choose "
    "the epoch."
)
EPOCH = Template("Epoch")
LOSS = Template("Loss")
TRAINING = Template("Training")
VALIDATION = Template("Validation")
HEADING_REPEAT = Template("Repeat it")
COMMAND_AGAIN = Template("To repeat this run:")
COMMAND_WINNER = Template("To train the best trial:")
COMMANDS_NOTE = Template("Paths keep only as many folders as tell the files apart.")
FOOTER_SHAREABLE = Template(
    "This report quotes no text. It shows labels, row numbers or file names, and words found in"
    " at least {fewest} different texts."
)
FOOTER_QUOTED = Template("This report quotes texts. Share it only with those who may read them.")
ACCURACY = Template("Accuracy")
VERDICT_NO_SCORE = Template("These rows give no honest score")
HEADING_POLICY = Template("Levels, rules and classes to catch")
TITLE_TRENDS = Template("Trends")
HEADING_RISING = Template("What is rising")
TRENDS_CHART = Template(
    "The {shown} classes that moved most, of {classes}. Bands are 95% intervals."
)
FOOTER_TRENDS = Template(
    "It quotes no text, only phrases found in at least {fewest} different texts."
)
HEADING_CANDIDATES = Template("Methods tried")
UNFLAGGED_NOTE = Template(" “Right if unflagged” is the precision among rows that need no review.")
CONFUSION_UNWEIGHTED = Template(" Each row counts once here, whereas the scores weight the rows.")
