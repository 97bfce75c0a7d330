"""What fenlei says of levels, rules, classes to catch, shortcuts, comparisons and trends."""

from fenlei.messages.message import FindingTemplate, Template, Topic

ALL_IGNORED = Template("nothing is left once the pattern is ignored")
MAY_BE = Template("may be {label}, which must be caught")
RULE = Template("rule {number}: contains {phrase}")
CATCH_COST = FindingTemplate(
    "At least {recall:.1%} of {label} is promised to be given that label or flagged. That adds "
    "{cost:.1%} of all rows to review.",
    Topic.POLICY,
)
CATCH_TOO_FEW = FindingTemplate(
    "The class {label} has too few rows to promise that {recall:.1%} of it is caught: it takes "
    "{needed:,} held-out texts, and there are {rows:,}. Rows that may be of it are still "
    "flagged, which adds {cost:.1%} of all rows to review.",
    Topic.POLICY,
)
RULES_UNUSED = FindingTemplate(
    "These rules matched no training text, so their accuracy is unknown and their rows are "
    "flagged: {rules}. Part several phrases with |.",
    Topic.POLICY,
)
RULES_WRONG = FindingTemplate(
    "These rules were right too seldom, or on too few texts, for the target accuracy, so their "
    "rows are flagged: {rules}.",
    Topic.POLICY,
)
SHORTCUT = FindingTemplate(
    "The score rests on a fixed part of the texts, such as {example!r}, and will not hold if "
    "that changes. Without it, {measure} is {score:.3f}. To leave it out, add "
    "`{--ignore:{pattern}}`.",
    Topic.SCORE,
)
BETTER = Template("The new model is better: {measure} is {new:.3f}, against {old:.3f}.")
WORSE = Template("The new model is worse: {measure} is {new:.3f}, against {old:.3f}.")
TIED = Template(
    "The models are tied: {measure} is {new:.3f} for the new one and {old:.3f} for the old, "
    "which chance can explain."
)
DIFFERENCE = Template(
    "New minus old: {difference:+.3f} (95% interval {low:+.3f} to {high:+.3f}), on {basis}. "
    "Answers that changed: {changed:,}."
)
WORSE_CLASSES = Template("Classes that got worse")
NO_SKETCH = Template(
    "A model from release 0.1 cannot tell its training rows. Make sure that it saw none of these."
)
PLAIN_COUNTS = Template(
    "This model has no record of its held-out mistakes, so the counts are not corrected. Train "
    "it again to have them corrected."
)
UNDATED = Template("Rows with no date are left out: {rows:,}.")
RISING = Template("Rising in {period}: {phrases}")
NOTHING_RISING = Template("No phrase and no kind of text rose by more than chance explains.")
COUNTS = Template("Estimated rows in each class, with 95% intervals")
COUNTS_METHOD = Template(
    "Checked rows count as they are. The others are shared out by the mistakes that the model "
    "made on held-out rows."
)
UNSEEN_BY_BOTH = Template("{rows:,} rows that neither model saw")
NO_SIGN_OF_SEEING = Template(
    "all {rows:,} rows, which show no sign of being either model's training rows"
)
LABELLED_SINCE = Template(
    "{rows:,} rows labelled since the old model, each answered by a new model that was fitted "
    "without it"
)
LOST_CLASSES = Template(
    "The new model fails the check, because it has lost much of these classes: {classes}."
)
FINAL_COUNTS = Template(
    "These are the final classes, as in the workbooks: a person's answer, or else that of the "
    "model which labelled the file."
)
NOT_THE_MODELS = Template(
    "The model does not have these classes, so only the rows that were given them are counted: "
    "{classes}. If one is a slip, mend it in the sheet."
)
REVIEW_LOADS = Template(
    "Of texts like these, the new model would send {new:.0%} to review, and the old one {old:.0%}."
)
