"""What was made of a review sheet."""

from fenlei.messages.message import FindingTemplate, Template, Topic

COPIED_PREDICTIONS = Template(
    "{name}: in {rows:,} rows, {column} only repeats a prediction that nobody checked, so it is"
    " not used as a label. Put checked classes in `corrected`."
)
NOT_LABELLED_YET = Template("not labelled yet")
CORRECTIONS_UNUSED = Template(
    "{name}: its corrections are for other classes ({classes}) than those in {column}, and are not"
    " used."
)
ONLY_MISTAKES = FindingTemplate(
    "{name}: `corrected` is filled only where the prediction was wrong, so an empty cell may be"
    " right or unchecked. These corrections teach, but give no score. For a score, also tick "
    "the right predictions among the rows marked `review` or `spot_check`.",
    Topic.SCORE,
)
