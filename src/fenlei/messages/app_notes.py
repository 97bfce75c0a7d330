"""What the app says was done: the lines of its history, and what became of a file."""

from fenlei.messages.message import Template

ROWS = Template("{count:,} rows")
QUOTED = Template("“{text}”")
NO_CLASS = Template("none of the classes")
LABELLED = Template("Labelled {rows} as {label}")
CLEARED = Template("Cleared the label of {rows}")
SKIPPED = Template("Skipped {rows}")
EARLIER_ACTION = Template("An answer given in an earlier version of fenlei")
ADDED = Template("Added classes: {names}")
RENAMED = Template("Changed the class “{old}” to “{new}”")
EDITED = Template("Edited the class “{old}”")
MERGED = Template("Merged “{gone}” into “{kept}”")
DELETED = Template("Deleted the class “{name}”")
RULE_ADDED = Template("Added the rule for “{contains}”")
RULE_DELETED = Template("Deleted the rule for “{contains}”")
CORRECTED = Template("Took corrections for {name} from its workbook: {count:,}")
NOT_CORRECTED = Template("The workbook has no new corrections for {name}")
UNDONE = Template("Undone: {action}")
UNDONE_IN_PART = Template(
    "Undone: {action}. Rows that were labelled again since keep their later label: {kept:,}."
)
NO_SUCH_CLASSES = Template(
    "These are not among the classes, so their cells were left out: {names}. Add the classes or"
    " mend the cells, and drop the workbook again."
)
OUTDATED = Template(
    "Cells that repeat an answer which you have since changed here were left out: {count:,}."
)
NOT_IN_MONTH = Template("Rows that {name} does not have were left out: {count:,}.")
ALREADY_ADDED = Template(
    "{name} is in the project already, as {earlier}, so it was not added again"
)
REPLACED = Template("Replaced {name}, and kept your answers: {kept:,}")
SET_ASIDE = Template(
    "Labelled rows that the new file lacks are kept under “Data”, and count in no month: {count:,}."
)
LEFT_OVER = Template(
    "This file was replaced by {name}. These are its labelled rows that the new file lacks."
)
CLASS_DELETED = Template("the model's first choice is a deleted class")
MODEL_LACKED = Template(
    "The model that labelled {periods} did not have the class {label}. Only the rows that a "
    "person gave it are counted there, so the true number may be higher."
)
ALREADY_OPEN = Template(
    "The app is already at {url} for {folder}, so that one is opened. If a browser is refused, "
    "give it this private address: {private}"
)
COLLEAGUE = Template("colleague")
SHEET_TAKEN = Template("Took labels from the sheet of {name}: {count:,}")
SHEET_EMPTY = Template("The sheet of {name} has no new labels")
SHEET_REVISED = Template(
    "Labels that replace earlier ones by {name}: {count:,}. If this sheet is someone else's, "
    "undo this, put their name in its “colleague” column, and drop it again."
)
NOT_HANDED_OUT = Template(
    "Rows whose text is not one that was handed out were left out: {count:,}."
)
