"""The phrases of the app's page, beside those that it shares with the server's."""

from fenlei.messages.message import Template

STAYS_HERE = Template("Your texts and labels stay on this computer.")
STEP_DATA = Template("Data")
STEP_CLASSES = Template("Naming classes")
STEP_LABEL = Template("Labelling")
STEP_TRAIN = Template("Train a model")
STEP_USE = Template("Monthly use")
STEP_IMPROVE = Template("Improve")
TO_DATA = Template("Add a file")
TO_CLASSES = Template("Next: name the classes")
TO_LABEL = Template("Next: label some rows")
TO_TRAIN = Template("Next: train a model")
TO_USE = Template("Next: use it on a new file")
TO_IMPROVE = Template("Next: improve the model")
NEEDS_DATA = Template("This project has no texts yet.")
NEEDS_CLASSES = Template("Name at least two classes first.")
NEEDS_MODEL = Template("There is no model yet.")
NEEDS_MONTH = Template("Once you have labelled a month's file, its counts appear here.")
DELETE = Template("Delete")
REMOVE = Template("Remove")
CANCEL = Template("Cancel")
STARTING = Template("Starting")
SECONDS_LEFT = Template("About {count} seconds left.")
MINUTES_LEFT = Template("About {count} minutes left.")
START_TITLE = Template("Sort your texts into classes")
START_HELP = Template("Start with a sheet of texts. Its rows may have all, some or no labels.")
DROP_FIRST = Template("Drop your files here, or click to choose them")
DROP_MORE = Template("Drop more files here, or click to choose them")
DROP_MONTH = Template("Drop this month's file here, or click to choose it")
TRY_EXAMPLE = Template("Try the example")
TRY_EXAMPLE_MONTH = Template("Try the example's next month")
EXAMPLE = Template("Example tickets")
EXAMPLE_MONTH = Template("Next month's tickets")
YOUR_PROJECTS = Template("Your projects")
KEPT_IN = Template("They are kept in {folder}.")
ROWS_LABELLED = Template("{rows} rows, {labelled} labelled")
CONFIRM_DELETE_PROJECT = Template(
    "Delete “{name}” with all its labels, models and copies of files? This cannot be undone."
)
CONFIRM_DELETE_FILE = Template(
    "Remove “{name}” from the project, with the labels given to its rows? This cannot be undone."
)
DATA_TITLE = Template("The texts to learn from")
WHICH_COLUMNS = Template(
    "Check the ticks: “Text” on the column to read, and “Class” on any column of labels that "
    "you already have."
)
AS_GROUP = Template("Group")
WHICH_GROUP = Template(
    "If one patient or customer has several rows, tick “Group” on the column that tells them "
    "apart, or the score will be too high."
)
READ_FILE = Template("These are right: read the file")
LEAVE_OUT = Template("Leave this file out")
TRY_AGAIN = Template("Try again")
NOT_READ = Template("This file has not been read.")
FILES_WAITING = Template("Next: {names}")
CLASSES_TITLE = Template("Your classes")
CLASSES_HELP = Template(
    "A few keywords under “Description” help a lot while labels are few. Changes are saved as"
    " you go."
)
CLASS_NAME = Template("Name")
CLASS_DESCRIPTION = Template("Description")
CLASS_PARENT = Template("Parent (optional)")
CLASS_CATCH = Template("Must catch, %")
CLASS_ROWS = Template("Rows")
CATCH_HELP = Template(
    "For a class that must not be missed, enter a share such as 99: that many of its rows "
    "will be given it or marked for review."
)
NEW_CLASSES = Template(
    "New classes, one a line (you can paste names, descriptions and parents from Excel)"
)
ADD_CLASSES = Template("Add classes")
SEVERAL = Template("A text may have several classes")
MERGE_TITLE = Template("Merge two classes")
MERGE_HELP = Template("The rows of the first become rows of the second.")
MERGE_FROM = Template("This class…")
MERGE_INTO = Template("…into this one")
MERGE = Template("Merge")
CONFIRM_MERGE = Template("Merge “{gone}” into “{kept}”? This cannot be undone.")
RULES_TITLE = Template("Rules (optional)")
RULES_HELP = Template(
    "A rule overrides the model, from the next training on. The first that matches counts. "
    "Part several phrases with |."
)
CONTAINS = Template("If the text contains…")
UNLESS = Template("…and does not contain")
RULE_CLASS = Template("Its class")
SEND_TO_REVIEW = Template("Send to review")
ADD_RULE = Template("Add the rule")
RULE = Template("Contains “{contains}” → {label}")
RULE_UNLESS = Template("Contains “{contains}” but not “{unless}” → {label}")
LABEL_TITLE = Template("Which class is this?")
CHOOSE_HINT = Template("Press a number, or type a class's name")
KEYS = Template("Enter takes the outlined class · ↑ ↓ move · → skips · ← undoes")
KEYS_SEVERAL = Template("A number ticks or unticks a class · Enter saves · → skips · ← undoes")
NEW_CLASS = Template("+ New class “{name}”")
TYPE_FOR_MORE = Template("Type to find {count} more.")
SAVE_CLASSES = Template("Save these classes")
SKIP = Template("Skip")
UNDO = Template("Undo")
SAVED = Template("Saved: {label}")
SKIPPED = Template("Skipped.")
UNDONE = Template("Undone.")
SUGGESTED = Template("Suggested: {label}")
LABELLED_AS = Template("Now labelled: {label}")
RANDOM_ROW = Template("Drawn at random to measure the model, so there is no suggestion.")
ROWS_WAITING = Template("{count} to go")
TEXT_CUT = Template(" … (it has {length} characters in all)")
SHOW_SKIPPED = Template("Show the skipped rows again")
ALL_LABELLED = Template("No row is waiting for a label.")
OF_ROWS_LABELLED = Template("of {rows} rows are labelled")
WHEN_TO_STOP = Template("When can I stop?")
NO_CURVE = Template("From about 40 labels on, this shows whether more are still helping.")
FROM_LABELS = Template("{count} labels")
SUGGESTING = Template("Learning from your latest labels. No need to wait.")
SEARCH_TITLE = Template("Search, and label many at once")
SEARCH_WORDS = Template("Words that the text contains")
SEARCH = Template("Search")
MATCHES = Template("{total} rows match, and {unlabelled} of them have no label. {shown} are shown.")
NO_MATCHES = Template("No row has those words.")
GIVE_CLASS = Template("The class to give")
LABEL_TICKED = Template("Label the ticked rows")
LABEL_ALL = Template("Label all that have none")
CONFIRM_LABEL_ALL = Template("Give this class to {count} rows, including those not shown?")
TRAIN = Template("Train")
TRAIN_AGAIN = Template("Train again")
WILL_LEARN = Template(
    "The model will learn from {labelled} labelled rows, corrections included. {others} "
    "others have no label."
)
WILL_GUESS = Template(
    "No row has a label yet, so the model can go only by the classes' names and descriptions,"
    " and will have no score."
)
TRAINING_HELP = Template("You can go on labelling meanwhile.")
ADD_VECTORS = Template("Add word vectors (they help most with few labels)")
VECTORS_DOWNLOAD = Template(
    "This downloads {name} from Hugging Face, once. None of your texts is sent. With no "
    "network, give a folder instead."
)
VECTORS_FOLDER = Template("A folder of word vectors (optional)")
MODEL_MADE = Template("Model {id}, trained on {made} with {labels} labels")
OPEN_REPORT = Template("Open the report")
DOUBTS_TITLE = Template("Doubtful labels: is this one right?")
DOUBTS_DONE = Template("You have looked at them all. If you changed any, train again.")
IS_IT_BETTER = Template("Is it better than the model in use?")
USE_NEW = Template("Use the new model")
STILL_IN_USE = Template("Until then, model {id} stays in use.")
USE_TITLE = Template("Label a new file")
USE_HELP = Template("Model {id} labels every row, and marks those that a person should check.")
MONTHS_TITLE = Template("Labelled files")
MONTH_COUNTS = Template(
    "{rows} rows: {flagged} to review and {spot_checks} to spot-check, of which {labelled} are done"
)
START_REVIEW = Template("Review")
REVIEW_TITLE = Template("Reviewing {name}, the most urgent first")
REVIEW_DONE = Template("No row is waiting for review.")
ALL_MONTHS = Template("Back to the files")
DOWNLOAD_WORKBOOK = Template("Download with final classes")
MODELS_TITLE = Template("All models")
MODELS_HELP = Template(
    "Each score is from the rows of its own time, so go by the comparison above."
)
SCORE = Template("{score} right")
NO_SCORE = Template("No score")
IN_USE = Template("In use")
USE_THIS = Template("Use this one")
DOWNLOAD_MODEL = Template("Download the model")
TRENDS_TITLE = Template("Trends")
TRENDS_HELP = Template("How many rows each class had in each file, and what is rising.")
OPEN_TRENDS = Template("Open the trends")
LABELS_TITLE = Template("All labels")
LABELS_HELP = Template(
    "Sheets of every label, class and rule, with the command that trains the same model from them."
)
DOWNLOAD_LABELS = Template("Download all labels")
TARGET_LIST = Template("Target accuracy")
TARGET_AUTOMATIC = Template("automatic")
