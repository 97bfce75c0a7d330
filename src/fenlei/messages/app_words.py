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
NEW_CLASSES = Template("New classes, one a line")
ADD_CLASSES = Template("Add classes")
SEVERAL = Template("A text may have several classes")
MERGE_TITLE = Template("Merge two classes")
MERGE_HELP = Template("The rows of the first become rows of the second.")
MERGE_FROM = Template("This class…")
MERGE_INTO = Template("…into this one")
MERGE = Template("Merge")
RULES_TITLE = Template("Rules (optional)")
RULES_HELP = Template(
    "A rule overrides the model, from the next training on. The first that matches counts. "
    "Part several phrases with |."
)
RULE_CONTAINS = Template("If the text contains…")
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
SUGGESTING = Template("Learning from your latest labels. No need to wait.")
SEARCH_TITLE = Template("Search, and label many at once")
SEARCH_WORDS = Template("Words that the text contains")
SEARCH = Template("Search")
NO_MATCHES = Template("No row matches.")
GIVE_CLASS = Template("The class to give")
LABEL_TICKED = Template("Label the ticked rows")
CONFIRM_LABEL_ALL = Template(
    "Label all {total} rows as {label}, including those not shown? {labelled} of them have a "
    "label, which will be replaced."
)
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
    "Model {model} marked {flagged} to review and {spot_checks} to spot-check. Done: {checked}."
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
TRENDS_HELP = Template("How many rows each class had in each month, and what is rising.")
OPEN_TRENDS = Template("Open the trends")
LABELS_TITLE = Template("All labels")
LABELS_HELP = Template(
    "Sheets of every label, class and rule, with the command that trains the same model from them."
)
DOWNLOAD_LABELS = Template("Download all labels")
TARGET_LIST = Template("Target accuracy")
TARGET_AUTOMATIC = Template("automatic")
STAYS_BUT = Template(
    "Your texts and labels stay on this computer, except those that you send to {url}."
)
STEP_ROWS = Template("Every row")
STEP_HISTORY = Template("History")
RENAME = Template("The project's name: click to change it")
CLOSE = Template("Close")
APP_OFFLINE = Template(
    "The app is not running, so nothing can be saved, and any training has stopped. Start it "
    "again; all that was saved is safe."
)
MODEL_READY = Template("The new model is ready.")
SEE_RESULT = Template("See the result")
COPY_IN = Template("A copy, in the folder “{folder}”")
PAGING = Template("{first}–{last} of {total}")
PREVIOUS_PAGE = Template("Previous page")
NEXT_PAGE = Template("Next page")
TWIN = Template(
    "{shared} of these rows are in the project already, in {name}. Is this a new version of "
    "that file?"
)
TWIN_HELP = Template(
    "Replacing it keeps the answers that you gave there ({answers}). Keeping both counts those "
    "rows twice."
)
REPLACE_TWIN = Template("Replace it, and keep my answers")
KEEP_BOTH = Template("They are other rows: keep both")
HAS_CORRECTIONS = Template(
    "This workbook has fenlei's columns. Check the text column, and the corrections typed in it"
    " will be taken."
)
PASTE_HELP = Template(
    "You can paste from Excel: names, descriptions and parents, or a column for each level, "
    "with or without the header."
)
RULE_MATCHES = Template("Rows that match: {count}")
RULE_MATCHES_NONE = Template("No row matches this rule.")
ITS_RULES = Template("Its rules")
MACHINE_SAYS = Template("Language model: {label}")
COPIES_DISAGREE = Template("Copies of this text have different labels.")
ROWS_SKIPPED = Template("Only skipped rows are left: {count}.")
CURVE_AXIS = Template("Labels learnt from")
MACHINE_TITLE = Template("Let a language model label")
MACHINE_HELP = Template(
    "Its labels teach your model, but never count as the truth. The score rests on the rows "
    "that you label, so label some as well."
)
LLM_URL = Template("Address")
LLM_MODEL = Template("Model name")
LLM_KEY = Template("Key (if it needs one)")
LLM_ROWS = Template("How many more texts to send")
LLM_KEY_HELP = Template(
    "Any server that is compatible with OpenAI's will do, such as Ollama, DeepSeek or Qwen. The"
    " key is never saved, and is forgotten when the app stops."
)
SENT_THERE = Template(
    "Your texts will be sent to this address, with the classes and some labelled rows as examples."
)
SENT_HERE = Template(
    "Your texts will be sent to {url}, on this computer, with the classes and some labelled "
    "rows as examples."
)
SENT_AWAY = Template(
    "Your texts will leave this computer. They will be sent to {url}, with the classes and some"
    " labelled rows as examples. Phone, identity and card numbers and e-mail addresses are "
    "masked first; names and addresses are not."
)
SEND_TEXTS = Template("Send the texts and label them")
MACHINE_LABELS = Template("Labels from the language model: {count}")
CONFIRM_REMOVE_MACHINE = Template("Remove all the language model's labels? Your own stay.")
WILL_LEARN_MACHINE = Template(
    "A language model's {machine} labels teach it too, as far as they help."
)
WILL_COPY_MACHINE = Template(
    "The model will learn from a language model's {machine} labels. Until you label some rows, "
    "nobody can say how often it is right."
)
OUTDATED = Template(
    "The classes or rules have changed since model {id} was trained, and it does not know of "
    "that. Train again to bring them in."
)
NOTHING_TO_CATCH = Template(
    "“{label}” must be caught, but no row has that label, so nothing can be promised of it. "
    "Label some first."
)
TARGET_HELP = Template(
    "How often the rows that need no review must be right. A higher target sends more to review."
)
SHOW_DOUBTS = Template("See all doubtful labels in the table")
COMPARISON_HELP = Template(
    "“Download all labels”, under “Improve”, has these rows with both models' answers."
)
DROP_MONTH_OR_WORKBOOK = Template("Drop a new month's file, or a workbook that you have corrected")
ROW_COUNT = Template("Rows: {rows}")
LEFT_TO_REVIEW = Template("{count} to review")
REVIEWED = Template("Reviewed")
NO_MONTH = Template("No date")
ITS_MONTH = Template("Its month")
MONTH_FORM = Template("A year and a month, such as 2025-03")
UNCLASSED = Template("Rows with no final class: {unclassed}.")
BLANK_ROWS = Template("Rows that have no text, and so no final class: {blank}.")
SHOW_ROWS = Template("Show the rows")
ANY_FILE = Template("Any file")
ANY_MONTH = Template("Any month")
ANY_CLASS = Template("Any class")
ANY_SOURCE = Template("By anyone")
ANY_KIND = Template("Any state")
SOURCE_PERSON = Template("You")
SOURCE_COLLEAGUE = Template("Colleagues")
SOURCE_FILE = Template("The file")
SOURCE_MODEL = Template("The model")
SOURCE_MACHINE = Template("Language model")
SOURCE_NOBODY = Template("Nobody yet")
ONLY_FLAGGED = Template("Marked for review")
ONLY_DOUBTFUL = Template("Doubtful")
ONLY_UNCLASSED = Template("No final class")
DRAWN = Template("Drawn for the score")
OF_ACTION = Template("Of one action ×")
GIVEN_BY = Template("Labelled by")
IN_FILE = Template("From the file")
WHOLE_TEXT = Template("Show all")
TICK_ROW = Template("Tick this row")
TICK_PAGE = Template("Tick the rows on this page")
TICK_ALL = Template("All {total} that match, on every page")
TICK_SOME = Template("Tick the rows to change")
TICKED = Template("Ticked: {count}")
NONE_OF_THEM = Template("None of these")
CLEAR_TICKED = Template("Clear their labels")
CONFIRM_CLEAR_ALL = Template("Clear {labelled} labels, including those not shown?")
HISTORY_HELP = Template(
    "Any of these can be undone, in any order. A row that was labelled again since keeps its "
    "later label."
)
NO_HISTORY = Template("Nothing has been done yet.")
WAS_UNDONE = Template("Undone")
DOWNLOAD_TRENDS = Template("Download the month's report")
TWIN_LACKS = Template(
    "Rows of {name} that this file lacks: {lacking}. Replacing removes them, except for those "
    "with a label."
)
TOPICS_TITLE = Template("Not sure which classes you need?")
TOPICS_HELP = Template(
    "fenlei can group your texts by topic, and find the matters that recur. It needs no labels."
)
TOPICS_CHOOSE = Template(
    "Rename the topics that you want as classes, and merge or leave out the others."
)
SUGGEST_CLASSES = Template("Suggest classes")
TOPIC_COUNT = Template("How many")
TOPICS_AUTO = Template("Any")
TOPICS_NAMED = Template(
    "Have {model} name them. Each topic's phrases and a few of its texts are sent to {url}."
)
TOPIC_KEEP = Template("Keep as a class")
TOPIC_LEAVE = Template("Leave this out")
TOPIC_MERGE = Template("Merge into {name}")
TOPICS_ADD = Template("Add the kept ones as classes")
TOPICS_DISCARD = Template("Discard these suggestions")
MATTERS_TITLE = Template("Matters that recur")
MATTERS_HELP = Template(
    "Each is many messages about one thing. They are for your attention, and are not classes."
)
MATTER_PEOPLE = Template("{rows} rows from {people} people")
COLLEAGUES_TITLE = Template("Share the labelling with colleagues")
COLLEAGUES_HELP = Template(
    "Each gets an Excel sheet and fills in its “corrected” column. Drop the sheets on this page"
    " when they come back. Some rows are in every sheet, to show how well people agree."
)
COLLEAGUE_NAMES = Template("Their names, with commas between")
ROWS_EACH = Template("Rows each")
DOWNLOAD_SHEETS = Template("Download the sheets")
SHEETS_TO_LABEL = Template("to label")
COLLEAGUE_LABELS = Template("{name}: {count} labels")
DISPUTES_TITLE = Template("Disputed rows: {count}")
DISPUTES_HELP = Template(
    "Click the right class to settle a row. For any other class, find the row under “Every row”."
)
VOTE = Template("{label} ({names})")
TIED = Template("A tie, so it has no label yet")
REPORT_BY = Template("Break down by")
BY_NOTHING = Template("No column")
OTHER_COLUMNS_HELP = Template(
    "Under a header, other columns such as a department are kept, and come out in each month's "
    "workbook."
)
BESIDE_TEXT = Template(
    "A column such as the channel can be ticked as “Text” too, if it helps to tell the class "
    "and every month's file has it."
)
USE_CASCADE = Template("Fine-tune an encoder too (more accurate, but training takes much longer)")
CASCADE_HELP = Template(
    "This downloads {name} from Hugging Face, once; none of your texts is sent. Training takes "
    "from a few minutes to an hour, and says how long when it starts."
)
