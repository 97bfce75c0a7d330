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
TIED = Template("people's labels are tied")
AGREEMENT = Template(
    "{texts:,} texts were labelled by several people, and the majority decides. Each one's "
    "agreement with the rest: {people}."
)
ALPHA_RELIABLE = Template("Krippendorff's alpha is {alpha:.2f}: people agree well.")
ALPHA_USABLE = Template(
    "Krippendorff's alpha is {alpha:.2f}: people agree fairly well. From 0.80, labels count as "
    "reliable."
)
ALPHA_LOW = Template(
    "Krippendorff's alpha is {alpha:.2f}: people understand the classes differently. Agree on "
    "their descriptions before labelling more."
)
CONFUSED_PAIR = Template("{one} and {other} ({texts:,})")
DISPUTES = Template("People differ on {texts:,} texts, most often between {pairs}.")
TIES = Template(
    "{texts:,} texts are tied, and neither teach nor count in the score until someone settles "
    "them. `{fenlei:audit}` writes the sheet of disputes."
)
DISPUTED = Template("people differ: {votes}")
DISPUTED_AND_TIED = Template("tied: {votes}")
ONLY_DISPUTES = Template(
    "The sheet has only the disputes, since no model could judge the labels: {cause}"
)
