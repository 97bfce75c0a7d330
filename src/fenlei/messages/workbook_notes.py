"""What a user should know about a workbook's sheets, and about its labelled copy."""

from fenlei.messages.message import ErrorTemplate, Template

SHEETS_PASSED_OVER = Template(
    "{name}: the sheet {sheets} was not read, as it looks like a cover or a legend. If it has "
    "texts, choose it with {--sheet}."
)
SHEETS_NOT_CHOSEN = Template("{name}: the sheet {sheets} was not chosen, and so not read.")
HIDDEN_SHEETS = Template("{name}: a hidden sheet is read only when {--sheet} names it: {sheets}.")
COPY_READ = Template(
    "{name}: the labelled sheet {copy} is read in place of {sheet}. To read {sheet} itself, hide "
    "or delete {copy}."
)
STRAY_CELLS = Template("{name}: not read, for standing far from the table: {cells}.")
CELLS = Template("{count:,} cells, from {first}")
UNSAVED_TEXTS = ErrorTemplate(
    "{name} has formulas with no saved value ({cells}), so its texts or labels cannot be read. "
    "Open it in Excel or WPS, save it, and try again."
)
UNSAVED = Template(
    "{name} has formulas with no saved value ({cells}). To give them one, open it in Excel or WPS "
    "and save it."
)
LABELLED_ON_NEW_SHEET = Template(
    "The sheet {sheet} is unchanged, and its labelled rows are on the new sheet {new}, because "
    "{cause}. Sort and correct them there."
)
NO_HEADER = Template("it has no header row")
SORTED_APART = Template("sorting it would part the texts from new columns beside them")
TEXTS_ARE_FORMULAS = Template("its texts come from formulas or a query, and may move")
NO_ROOM = Template("the cells to the right of the table are in use")
REACHED = Template("a formula or a validation reaches the cells that would change")
HEADER_TAKEN = Template("one of its columns has a new column's name, and cannot be renamed")
CONVERTED = Template(
    "{name} is not an xlsx file. Its copy has every sheet, with the values and merged cells. "
    "Formulas became their values, hidden rows and columns are shown, and styles, charts, comments "
    "and macros were not kept. To keep those, save it as xlsx first."
)
MACROS_LEFT_OUT = Template(
    "An xlsx file cannot hold the macros of {name}. To keep them, write .xlsm."
)
