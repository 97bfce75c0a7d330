"""What fenlei says of topics, recurring matters and the month's report."""

from fenlei.messages.message import ErrorTemplate, Template

TOPIC = Template("topic")
TOPICS = Template("Topics")
MATTER = Template("matter")
RECURRING = Template("Recurring matters")
CODEBOOK = Template("Draft codebook")
ROWS = Template("All rows")
PHRASES = Template("key phrases")
TYPICAL = Template("typical text {number}")
PEOPLE = Template("people")
WEIGHT = Template("total weight")
FIRST = Template("first date")
LAST = Template("last date")
NEW = Template("{name} (new)")
NOTHING_RECURS = Template("No matter was raised by several people.")
FEWER_TOPICS = Template(
    "The texts are too few or too alike for {topics:,} topics, so there are {found:,}."
)
UNNAMED = Template(
    "{topics:,} topics got no name from the language model, and are named by their phrases."
)
BAD_COUNT = ErrorTemplate("{--topics} must be a whole number from 1 to {most}, not {topics!r}.")
BAD_SEED = ErrorTemplate("{--seed} must be a whole number from 0, not {seed!r}.")
NO_TEXTS = ErrorTemplate("There is no text to look for topics in.")
REPORT = Template("Report")
REPORT_TITLE = Template("Report for {period}")
TALLY = Template("Tally")
TALLY_OF = Template("Rows in each final class in {period}")
TALLIED = Template("{name} (tally)")
ESTIMATES = Template("Corrected estimates")
BREAKDOWN = Template("Breakdown")
BY = Template("By {column}")
OVER_TIME = Template("The largest classes over time")
RECEIVED = Template("{rows:,} rows in all.")
CHECKED = Template(
    "{rows:,} have a class that a person gave or checked, and a model classed the rest."
)
NO_CLASS = Template("(no class)")
TOTAL = Template("All rows together")
ALL_CLASSES = Template("all classes")
SHARE = Template("share of rows")
BEFORE = Template("in {period}")
CHANGE = Template("change")
GROWTH = Template("change in %")
BLANK = Template("(blank)")
OTHERS = Template("all others")
SAMPLED = Template(
    "There are so many rows that matters were sought, and counted, in a random {rows:,} of each"
    " period."
)
NO_ROWS_TO_COUNT = ErrorTemplate("No row has a text to count.")
MORE = Template("That is {change:,} more than in {period}.")
FEWER = Template("That is {change:,} fewer than in {period}.")
AS_MANY = Template("That is as many as in {period}.")
