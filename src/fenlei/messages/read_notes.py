"""What a user should know about how data was read, and why rows were skipped."""

from fenlei.messages.message import FindingTemplate, Template, Topic

BLANK_TEXT = Template("blank text")
BLANK_LABEL = Template("blank label")
ZERO_WEIGHT = Template("a weight of 0")
NO_CLASS_FOLDER = Template("not in the subfolder of a class")
NO_TAG = Template("no __label__ tag")
NO_MATCH = Template("no label found by {--pattern}")
UNCHECKED = Template("an unchecked prediction; fill in `corrected` to use it")
NOT_CORRECTED = Template("an audit row with nothing in `corrected`")
COLUMN_RENAMED = Template("The input's own column {old} is now called {new}.")
ONLY_IN_CORRECTIONS = Template(
    "These classes occur only in corrections: {classes}. If one is a slip, mend it in the "
    "sheet; if it is a class's old name, list it under `formerly` in {--codebook}."
)
CLASSES_LEFT_OUT = Template("{--classes} leaves out {rows:,} rows of other classes.")
TAGS_RESPELT = Template("Spaces and commas in labels became _, as in {example}.")
CORRECTIONS = Template("Corrections read: {read:,}. Older labels changed by them: {changed:,}.")
NO_FLAGGED_ROW_CHECKED = Template(
    "{name}: no checked row stands for the {rows:,} rows flagged for review, so a score says "
    "nothing about them."
)
NO_UNFLAGGED_ROW_CHECKED = Template(
    "{name}: no checked row stands for the {rows:,} rows not flagged, so a score says nothing "
    "about them."
)
SEPARATOR_IN_TEXT = Template(
    "{name}: an unquoted {separator!r} inside a text was kept as part of that text."
)
NOT_TEXT = Template("Neither tables nor plain text, and not read: {files}.")
SPELLINGS_MERGED = Template(
    "Merged {others} into the label {label!r}: they differ only in letter case, character width"
    " or spacing."
)
LABELS_ALIKE = Template("The labels {one!r} and {other!r} look alike, but are two classes.")
LABELS_AS_WRITTEN = Template("Labels are kept as written: {label!r} is a name, not a number.")
FIRST_ROW_AS_DATA = Template(
    "{name}: row {row} was read as data, though no other row has its label. If it is a header, "
    "pass its names as {--text} and {--label}."
)
NOT_TABLES = Template("Not tables, and not read: {files}.")
STALE_OUTPUTS = Template("Left from an earlier run, and not outputs of this one: {files}.")
NOT_ANNOTATED = Template("not annotated yet, or the annotators disagree")
STRAY_LABELS = Template("several labels, where nearly all rows have one")
LABELS_SPLIT = Template(
    "A label such as {cell!r} was read as several classes. To keep it whole, pass "
    "{--label-sep:none}."
)
TITLE_USED = Template(
    "The text is the title in {title} followed by {body}. To leave the title out, pass {option}."
)
NO_TITLE = Template("{name} has no column {title}, so its texts have no title.")
PROSE_UNUSED = FindingTemplate(
    "Other columns of prose are not used, since they may give the label away: {columns}. To use "
    "one, name every text column with {--text}.",
    Topic.COLUMNS,
)
TOTALS = Template("{name}: a row of totals is not a text: row {rows}.")
FILE_A_CLASS = Template(
    "Each file in {folder} was read as one class, named after the file, with one text a line."
)
BAD_BYTES = Template("bytes that are not text in the file's encoding")
BAD_JSON = Template("not valid JSON")
NOT_AN_OBJECT = Template("not a JSON object like the others")
TOO_MANY_CELLS = Template("more cells than the table has")
UNPAIRED_QUOTES = Template("a quote that is never closed")
BAD_TEXT = Template("the text is too long, or is a list or an object")
NOT_THE_LABELS = Template(
    "{name}: {columns} does not seem to hold the classes, so the rows count as unlabelled. If it "
    "does, name it with {--label}."
)
ENCODING_GUESSED = Template(
    "{name} was read as {encoding}, which is a guess, and gives {words}. If that is garbled, name "
    "the encoding with {--encoding}, such as gb18030 for GBK."
)
FAILS_AT = Template("As {encoding}, it fails at line {line}.")
NOT_ACCEPTED = Template("its label was rejected or ignored")
LABELS_GATHERED = Template(
    "{name}: {texts:,} texts are repeated under one {column} with different labels, so each was "
    "read as one text with several labels. To keep the rows apart, pass {--label-sep:none}."
)
ROWS_IN_QUOTES = Template("a quoted cell whose lines look like rows")
UNCHECKED_ROWS = Template(
    "Rows that nobody checked: {count:,}. Their predictions are not taken for labels."
)
