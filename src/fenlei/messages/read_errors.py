"""Why data cannot be read."""

from fenlei.messages.message import ErrorTemplate, NoUsableRows

CANNOT_READ = ErrorTemplate("Cannot read {name}: {cause}.")
NO_ROWS = ErrorTemplate("{name} has no rows of data. Give a file with one text in each row.")
NO_LABELS = ErrorTemplate(
    "{name} has texts but no labels. Give a table with a label column or a folder with a "
    "subfolder for each class, or describe the lines with {--pattern}, such as "
    "{--pattern:(?P<label>\\S+) (?P<text>.*)}."
)
NO_LABEL_COLUMN = ErrorTemplate(
    "{name} has no column that looks like a label: an ID, a date or a number is not taken for "
    "one. Name it with {--label}, from: {columns}. If nothing is labelled yet, start with "
    "`{fenlei:pick}`."
)
NO_CHOSEN_CLASS = ErrorTemplate(
    "No row has one of the classes in {--classes}. Check their spelling."
)
TRAINED_COLUMNS_MISSING = ErrorTemplate(
    "The model was trained on the columns {trained}, but {name} has only {found}. Name the ones"
    " to use with {--text}.",
    asks="text",
)
TEXT_IS_LABEL = ErrorTemplate(
    "{name}: {--text} and {--label} name the same column. Name two.", asks="text"
)
PREDICTION_AS_LABEL = ErrorTemplate(
    "{name}: an unchecked prediction is never a label. Put the right labels in the `corrected` "
    "column, and leave out {--label}."
)
NOT_A_FLAG = ErrorTemplate(
    "{name}, row {row}: {column} is {cell!r}, but each of several label columns must hold 0 or "
    "1. Mend the cell, or pass one {--label}."
)
LABELS_ARE_IDS = ErrorTemplate(
    "The label column {column} has {classes:,} different values in {rows:,} rows, so it looks "
    "like an ID or a text, not a class. Name the column of classes with {--label}, even if it is "
    "this one; if a cell holds several labels, pass {--label-sep}."
)
TOO_MANY_CLASSES = ErrorTemplate(
    "There are {classes:,} classes, and the limit is {limit:,}. Check the label column "
    "({--label}), merge rare classes, or keep some with {--classes}."
)
UNNAMED_LABEL = ErrorTemplate(
    "{--label-names} has no name for the label {label!r}. Give one name a line, counted from 0,"
    " or a number and its name on each line."
)
LINE_TOO_LONG = ErrorTemplate(
    "{name}, line {line}: the line is longer than {limit} MB, which is the limit. Give one text"
    " a line."
)
UNDECODABLE = ErrorTemplate(
    "{name}, line {line} (byte {byte}): this is not {encoding} text. If the file is in another "
    "encoding, name it with {--encoding} (gb18030 for GBK, big5, cp1252, utf-16). If it is "
    "damaged, mend that line.",
    asks="encoding",
)
UNKNOWN_ENCODING = ErrorTemplate(
    "Unknown encoding {encoding!r}. Pass {--encoding} with a name such as utf-8, gb18030, big5,"
    " utf-16 or cp1252.",
    asks="encoding",
)
ENCODING_UNCLEAR = ErrorTemplate(
    "{name}: the encoding is unclear, or the file is damaged. The best guess, {encoding}, gives "
    "{words}. {places: } Name the encoding with {--encoding} (utf-8, gb18030 for GBK, big5, "
    "cp1252).",
    asks="encoding",
)
CLASSES_IN_DOUBT = ErrorTemplate(
    "{name}: the encoding is unclear. The best guess, {encoding}, gives the classes {words}. If "
    "they are right, pass {--encoding:{encoding}}. If not, name the right one (gb18030 for GBK, "
    "big5, cp949, cp932).",
    asks="encoding",
)
WORDS_IN_DOUBT = ErrorTemplate(
    "{name}: the encoding is unclear. The best guess gives {words}. Save the file as UTF-8."
)
NOT_LEVELS = ErrorTemplate(
    "{name}: {child} does not lie within {parent}, so the label columns are not levels of one "
    "label. Train a model for each, with one {--label}. If they are levels, name the widest first;"
    " to join them as they are, pass {--levels:/}."
)
TOO_MANY_LAYERS = ErrorTemplate(
    "{name} is packed in more than {limit} layers, which is the limit. Unpack it first."
)
SAVE_AS_UTF8 = ErrorTemplate("{name} is damaged, or its encoding is unclear. Save it as UTF-8.")
TOO_MANY_CELLS = ErrorTemplate(
    "{name}, row {row}: there are more cells than the table's {width}. Put quotes around a "
    "text that holds {separator!r}, give every column a name, or describe the lines with "
    "{--pattern}."
)
UNPAIRED_QUOTES = ErrorTemplate(
    "{name}, row {row}: a quoted cell seems to run over several lines, but the file also has stray"
    " or unclosed quotes, so its rows cannot be told apart. Open it in a spreadsheet, check it and"
    " save it again, or describe the lines with {--pattern}."
)
FOREIGN_FILE = ErrorTemplate(
    "{name} is {kind}, which fenlei does not read. Give the texts as a table (xlsx or CSV), or as "
    "a folder of txt or docx files."
)
CANNOT_UNPACK = ErrorTemplate(
    "{name} has a password, or is packed or named in a way that cannot be read. Unpack it and give"
    " the folder."
)
LACKS_LABEL_COLUMN = ErrorTemplate(
    "{name} lacks the label column {label} of {lead}, and none of its own has the same classes: "
    "{columns}. Give the column the same name in every file, or leave this file out."
)
OBJECT_AS_TEXT = ErrorTemplate(
    "{name}, row {row}: {column} holds an object or a list, not a text. Name a column of texts "
    "with {--text}.",
    asks="text",
)
OBJECT_AS_LABEL = ErrorTemplate(
    "The label {cell} is an object or a nested list, not a class. Name a column of classes with "
    "{--label}. A field inside an object is written as {--label:meta.class}."
)
JOINED_LABELS = ErrorTemplate(
    "The label {cell!r} may be one class or several. Split at the sign, there are {parts:,} classes"
    " and a row may have several: pass {option}. Kept whole, there are {whole:,}: pass "
    "{--label-sep:none}."
)
EMPTY_FILE = ErrorTemplate("{name} is empty. Give a file with one text in each row.")
NO_TABLE_IN_PAGE = ErrorTemplate(
    "{name} is a web page or XML with no table in it. Open it in a spreadsheet and save it as xlsx."
)
EMBEDDED_TEXT = ErrorTemplate(
    "{name} has some of its text in an embedded file, which is not read. Open it in Word or WPS "
    "and save it again as docx."
)
BINARY_TEXT = ErrorTemplate(
    "{name}, row {row}: {column} holds bytes that are not UTF-8 text. Decode that column, and save "
    "it as strings."
)
DAMAGED_DOCUMENT = ErrorTemplate(
    "{name} is not a Word document that can be read. It may be damaged or locked with a password. "
    "Save it again as docx, or move it out of the folder."
)
ROWS_IN_QUOTES = ErrorTemplate(
    "{name}, row {row}: a quote opens here and closes several lines later, but those lines look "
    "like rows. If they are, remove the two quotes or describe the lines with {--pattern}. If they "
    "are one text, save the table as xlsx."
)
TOO_LARGE_TO_HOLD = ErrorTemplate(
    "{name} is larger than {limit:g} GB, the limit for a format that is read whole. Save it as "
    "CSV or JSON Lines."
)
EMPTY_FOLDER = ErrorTemplate(
    "The folder {folder} has no tables, plain text or docx files. Give a folder with a subfolder "
    "for each class and a txt or docx file for each document."
)
CANNOT_READ_FOLDER = ErrorTemplate("Cannot read the folder {folder}: {cause}.")
TABLE_AMONG_DOCUMENTS = ErrorTemplate(
    "{folder} has a subfolder for each class, but {file} is a table, not a document. Move it "
    "out of the folder, and give it as a file of its own."
)
SPLIT_FOLDERS = ErrorTemplate(
    "The subfolders of {folder} are parts of a split, not classes. Give {train}, and the test "
    "folder with {--test}."
)
GARBLED_FOLDER_NAME = ErrorTemplate(
    "The name of the folder {name} is garbled, as happens when a zip file comes from another "
    "system. Rename the folder after its class."
)
DAMAGED_PARQUET = ErrorTemplate("{name} is a damaged or cut-off Parquet file. Copy it again.")
INVALID_JSON = ErrorTemplate(
    "{name}, line {line}, column {column}: this is not valid JSON ({cause}). Mend it: give one "
    "array, or one object on each line."
)
JSON_TOO_DEEP = ErrorTemplate(
    "{name}, line {line}: the JSON is nested more than {limit} deep, which is the limit, or has an "
    "endless number."
)
NOT_AN_OBJECT = ErrorTemplate(
    '{name}, row {row}: expected an object such as {{"text": "...", "label": "..."}}. Give '
    "every row in that form."
)
DAMAGED_WORKBOOK = ErrorTemplate(
    "{name} is not a workbook that can be read ({cause}). It may be damaged, cut off or locked "
    "with a password. Open it and save it again as xlsx, with no password."
)
SHEET_TOO_LARGE = ErrorTemplate(
    "{name} has a sheet that reaches column {column} and row {row}, more than the limit of "
    "{limit:,} cells. Delete the stray cells."
)
NO_DATA = ErrorTemplate("No data was given. Name a file or a folder.")
UNPACKS_TOO_LARGE = ErrorTemplate(
    "{name} unpacks to more than {limit:,} MB, the limit for a compressed file of its size. "
    "Unpack it or save it as CSV first, or split it."
)
TOO_MANY_COLUMNS = ErrorTemplate(
    "{name} has more than {limit:,} columns, which is the limit. Give a table with one row for "
    "each text."
)
TEXT_TOO_LONG = ErrorTemplate(
    "{place}: the text is longer than {limit:,} characters, which is the limit. Split it into "
    "several texts."
)
TOO_MANY_ROWS = ErrorTemplate(
    "With {name} there are more than {limit:,} rows, which is the limit for data held in "
    "memory. Give fewer files at a time, or a sample."
)
NO_SUCH_FILE = ErrorTemplate("{name} does not exist. Check the name and the folder.")
DAMAGED_ARCHIVE = ErrorTemplate(
    "{name} is in a damaged or cut-off gzip, Zstandard or zip file. Copy it again."
)
CHANGED_WHILE_READ = ErrorTemplate("{source} changed while it was being read.")
NO_USABLE_ROWS = ErrorTemplate("There are no usable rows in {names}: {why:; }.", NoUsableRows)
ONLY_BLANK_ROWS = ErrorTemplate(
    "There are no usable rows in {names}: {why:; }. Check that {--text} and {--label} name the "
    "right columns.",
    NoUsableRows,
    asks="text",
)
IN_TABLE = ErrorTemplate("{name}: {cause}")
NO_TEXT_COLUMN = ErrorTemplate(
    "{name} has no column of text. Name one with {--text}. Its columns are: {columns}.", asks="text"
)
AMBIGUOUS_TEXT = ErrorTemplate(
    "{name}: the text could be in {columns: or }. Pass {options: or }, or give {--text} several"
    " columns to join them.",
    asks="text",
)
AMBIGUOUS_LABEL = ErrorTemplate(
    "{name}: the label could be in {columns: or }. Pass {options: or }."
)
AMBIGUOUS_FLAGS = ErrorTemplate(
    "{name}: the label could be in {columns: or }. Pass {options: or }, or give {--label} "
    "several columns for multi-label."
)
BAD_PATTERN = ErrorTemplate(
    "{--pattern} is not a regular expression: {cause}. For example: {--pattern:(?P<label>\\S+) "
    "(?P<text>.*)}"
)
PATTERN_WITHOUT_GROUPS = ErrorTemplate(
    "{--pattern} needs groups named label and text. For example: {--pattern:(?P<label>\\S+) "
    "(?P<text>.*)}"
)
SEVERAL_SHEETS = ErrorTemplate(
    "{name} has several sheets of data: {sheets}. Choose one with {--sheet:NAME}, or read them "
    "all with {--sheet:all}.",
    asks="sheet",
)
NOT_A_SOURCE = ErrorTemplate(
    "Cannot read {source}. Give the path of a file or a folder, a pandas or Polars data frame, "
    "or fenlei.Dataset(texts, labels)."
)
PATTERN_AS_NAME = ErrorTemplate(
    "{name} has a column called {column}. A name cannot both start with ^ and end with $: "
    "rename the column."
)
