"""Why an output cannot be written."""

from fenlei.messages.message import ErrorTemplate

SHARED_NAME = ErrorTemplate("The model, the report and the charts each need a name of their own.")
CHARTS_FOLDER = ErrorTemplate(
    "{folder} is not a folder that can be written. Give {--charts} another."
)
TAG_IN_TEXT = ErrorTemplate(
    "Row {row} has {tag} in its text, which fastText's format would take for a label. Write "
    ".jsonl instead."
)
TAGS_COLLIDE = ErrorTemplate(
    "fastText's format takes no space or comma in a label, and without them two labels would be"
    " the same (see {labels}). Write .jsonl instead."
)
UNKNOWN_FORMAT = ErrorTemplate("Cannot write {name}: unknown format. Use one of: {endings}.")
LATE_COLUMN = ErrorTemplate(
    "The column {column} appears only late in the input, after the header was written. Choose "
    "the columns with {--keep}, or write .jsonl, .parquet or .xlsx."
)
SHEET_ROWS = ErrorTemplate(
    "An xlsx sheet holds only {limit:,} rows. Write .csv, .jsonl or .parquet instead."
)
SHEET_COLUMNS = ErrorTemplate(
    "An xlsx sheet holds only {limit:,} columns. Write .csv, .jsonl or .parquet instead."
)
CELL_TOO_LONG = ErrorTemplate(
    "An xlsx cell holds only {limit:,} characters, and {column} has {length:,} in row {row:,}. "
    "Write .csv, .jsonl or .parquet instead."
)
CANNOT_COPY_WORKBOOK = ErrorTemplate(
    "Cannot copy the formats of {name} ({cause}). Open it and save it again, or write .csv, "
    ".jsonl or .parquet."
)
MACRO_SHEETS = ErrorTemplate("{name} has macro sheets, which xlsx cannot hold. Write .xlsm.")
CANNOT_MAKE_FOLDER = ErrorTemplate("Cannot make the folder {folder}: {cause}.")
CANNOT_WRITE = ErrorTemplate("Cannot write {path}: {cause}.")
IS_A_FOLDER = ErrorTemplate("{path} is a folder. Give the name of a file to write.")
NO_FOLDER = ErrorTemplate("The folder {folder} does not exist. Create it first.")
READ_ONLY_FOLDER = ErrorTemplate("The folder {folder} is read-only. Write somewhere else.")
NOT_A_FILE = ErrorTemplate("{path} is not an ordinary file. Give the name of a file to write.")
IS_AN_INPUT = ErrorTemplate("{path} is an input, which is never replaced. Choose another name.")
OPEN_ELSEWHERE = ErrorTemplate(
    "{path} is open in Excel or another program, or is read-only. Close it."
)
EXISTS = ErrorTemplate("{path} exists. Pass {--force} to replace it, or choose another name.")
CANNOT_WRITE_IN = ErrorTemplate("Cannot write in {folder}: {cause}. Choose another.")
OUTPUTS_AMONG_INPUTS = ErrorTemplate(
    "Outputs in {out} would be read as inputs. Write outside {folder}."
)
SHARED_OUTPUT = ErrorTemplate("{first} and {second} would share one output. Rename one.")
NO_TABLES = ErrorTemplate("{folder} has no tables. For documents, write one file, not a folder.")
EDITED_OUTPUT = ErrorTemplate(
    "{target} was edited, or is not an output. Move it, or pass {--force}."
)
TABLES_FAILED = ErrorTemplate(
    "{failed:,} of {tables:,} tables have no current output. Mend these and run this again; the"
    " others are done.\n{causes}"
)
XLSM_NEEDS_A_WORKBOOK = ErrorTemplate(
    "Cannot write {path}: only the labelled copy of a whole xlsx or xlsm workbook can be .xlsm. "
    "Write .xlsx instead."
)
RESERVED_NAME = ErrorTemplate(
    "Windows does not allow a file to be called {name}. Choose another name, without any of : *"
    ' ? " < > |'
)
FOLDER_IN_USE = ErrorTemplate(
    "Another run is writing into {folder}. Wait for it to end, or choose another folder."
)
