"""Why a review sheet, or a column of dates, cannot be used."""

from fenlei.messages.message import ErrorTemplate

NOT_A_CLASS = ErrorTemplate(
    "{name}, row {row}: {cell!r} in `corrected` does not say which class is right. Write the "
    "class there."
)
NOT_A_DATE = ErrorTemplate(
    "{name}, row {row}: {cell!r} in {column} is not a date that can be read. Write dates with "
    "the year first, as in 2025-03-14, or name another column with {--time}."
)
FOR_ANOTHER_COLUMN = ErrorTemplate(
    "{name} was checked for another label column: its classes ({classes}) are not those of the "
    "other data. Leave it out, or name that column with {--label}."
)
