"""What is wrong with levels, renamings, rules, patterns or weights."""

from fenlei.messages.message import ErrorTemplate

PARENT_CYCLE = ErrorTemplate(
    "{name}, row {row}: the parents go round in a circle: {cycle: → }. Clear one of them."
)
NAME_TAKEN = ErrorTemplate(
    "{name}, row {row}: the old name {old!r} is also in row {other}. A name can mean only one "
    "class, so take it out of one row."
)
BAD_IGNORE = ErrorTemplate(
    "{--ignore} cannot use the regular expression {pattern} ({cause}). Put \\ before a sign that"
    " means itself."
)
ALL_IGNORED = ErrorTemplate("{--ignore} leaves nothing of any text. Give a narrower pattern.")
PARENTS_AND_LEVELS = ErrorTemplate(
    "A codebook's parents are joined by {separator}, so leave out {--levels} or the parents."
)
UNKNOWN_CLASS = ErrorTemplate("{where}: there is no class {label!r}. The classes are {classes}.")
BAD_RECALL = ErrorTemplate(
    "{--catch} takes a share above 0 and below 1 for {label!r}, such as 0.99, not {share!r}."
)
RULE_WITHOUT_PHRASE = ErrorTemplate(
    "{where}: the rule has no phrase in `contains`. Give it one, or delete it."
)
NUMBER_OF_RULES = ErrorTemplate("There are {rules:,} rules, and it takes from 1 to {limit:,}.")
RULE_COLUMNS = ErrorTemplate(
    "Rules need the column `contains`, and if wanted `unless` and `class`, once each, but {name} "
    "has {columns}. Rename any other column to `note`, or remove it."
)
NOT_A_WEIGHT = ErrorTemplate(
    "{name}, row {row}: {cell!r} in the column {column} is no weight. Write a number, 0 or more."
)
CHILD_WITHOUT_PARENT = ErrorTemplate(
    "{name}, row {row}: the column {column} is blank, but a lower level is not. Fill it in."
)
BAD_CLASS_WEIGHTS = ErrorTemplate(
    "class_weights takes a positive number for each class, such as a:5,b:2, not {weights!r}."
)
NOTHING_TO_COMPARE = ErrorTemplate(
    "No labelled row is new to both models, so they cannot be compared. Give rows that neither "
    "was trained on."
)
OTHER_KIND_OF_MODEL = ErrorTemplate(
    "The two models do not label the same thing, so they cannot be compared: one has {new}, and"
    " the other {old}."
)
NO_DATED_ROW = ErrorTemplate(
    "No row of {name} has a date in the column {column}. Name another with {--time}."
)
OUTPUT_NEEDS_AGAINST = ErrorTemplate(
    "{--output} is for the rows whose answers changed, so it needs {--against} or "
    "{--against-column}. For a report, use {--report}."
)
COUNTED_TWICE = ErrorTemplate(
    "{one} and {other} share {rows:,} rows, with the same text and date, which would be counted"
    " twice. Give only one of them."
)
