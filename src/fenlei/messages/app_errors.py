"""Why the app cannot do what was asked."""

from fenlei.messages.message import ErrorTemplate, Template

CANNOT_OPEN = ErrorTemplate("The project in {folder} cannot be opened ({cause}). {advice}")
OTHER_FORMAT = ErrorTemplate(
    "The project in {folder} has format {format}, which this fenlei does not read. Upgrade fenlei."
)
OLD_SQLITE = ErrorTemplate(
    "The app needs SQLite {needed} or later, and this Python has {found}. Install fenlei in a "
    "newer Python, such as conda's."
)
CANNOT_STORE = ErrorTemplate(
    "This was not saved ({cause}). {advice} All that was saved before is safe."
)
GONE = ErrorTemplate(
    "That is no longer there; it may have been changed in another tab. Reload the page."
)
CHANGED_ELSEWHERE = ErrorTemplate(
    "This row has been labelled again since, perhaps in another tab, so it was left as it is."
)
BUSY = ErrorTemplate("This project is still busy with that. Wait for it, or cancel it.")
STOPPED = ErrorTemplate(
    "The work stopped before it was done, perhaps for lack of memory. Your labels are safe. Try "
    "again."
)
BLANK_NAME = ErrorTemplate("A class needs a name.")
NAME_TAKEN = ErrorTemplate("There is already a class “{name}”. To join the two, merge them.")
CLASS_IN_USE = ErrorTemplate("Rows or rules have this class. Merge it into another one instead.")
RULE_FOR_A_PARENT = ErrorTemplate(
    "“{name}” cannot have both a rule and classes under it. Give the rule to one of those instead."
)
TOO_MANY_CLASSES = ErrorTemplate("A project may have {limit:,} classes.")
HAS_SEVERAL_LABELS = ErrorTemplate("Some rows have several classes, or none. Change those first.")
NOT_READY_TO_TRAIN = ErrorTemplate("Add a file and name at least two classes first.")
NO_MODEL = ErrorTemplate("Train a model first.")
NO_MONTH = ErrorTemplate("Trends need at least one month's file.")
FILE_CHANGED = ErrorTemplate(
    "The project's copy of {name} no longer has the rows that were labelled. Download all labels"
    " instead."
)
NOTHING_NEW = ErrorTemplate(
    "The two cannot be compared yet: that takes rows that the earlier model did not learn from. "
    "Finish reviewing a month's file, spot checks included, and train again."
)
NOT_YOURS = ErrorTemplate(
    "This app opens only for the person who started it. If that is you, copy the address that has "
    "“key=” in it from the window in which it runs. If not, start your own."
)
CLASSES_CHANGED = ErrorTemplate(
    "The classes have been changed in another tab, so nothing was saved. Choose again."
)
MATCHES_CHANGED = ErrorTemplate(
    "The matching rows have changed since they were shown, so nothing was saved. Look at them "
    "again."
)
NOTHING_TO_CHANGE = ErrorTemplate("Those rows are like that already, so nothing was changed.")
ALREADY_UNDONE = ErrorTemplate("This has been undone already: {action}")
ALL_CHANGED_SINCE = ErrorTemplate(
    "Nothing was undone, because a later label has taken its place: {action}"
)
CLASSES_CHANGED_SINCE = ErrorTemplate(
    "Nothing was undone, because later changes rest on this one. Undo those first, under “History”."
)
TRAINING_LOST = ErrorTemplate(
    "The app was closed during the last training, so that made no model. Your labels are safe. "
    "Train again."
)
FOLDER_IN_USE = ErrorTemplate(
    "Another app has the projects in {folder} open, and has not said where it is. Close it, and"
    " try again."
)
DISK_FULL = Template("The disk is full: make room, and try again.")
READ_ONLY = Template("You may not write in the projects' folder. Choose one of your own.")
NO_LOCKS = Template(
    "The folder may be on a network drive or in use by another program, such as one that syncs "
    "files. Keep the projects on this computer's own disk."
)
DISK_FAULT = Template(
    "Check that the disk is still connected and has room. A network drive cannot hold projects."
)
DAMAGED = Template("Its database is damaged. Put a backup of its folder in its place.")
NOTHING_TO_HAND_OUT = ErrorTemplate("Every row has a label already, so there are none to hand out.")
NO_COLLEAGUE = ErrorTemplate("Type the name of at least one colleague.")
