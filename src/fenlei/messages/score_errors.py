"""Why no honest model can be made of the groups."""

from fenlei.messages.message import ErrorTemplate, NothingToLearn

TOO_FEW_GROUPS = ErrorTemplate(
    "The groups leave nothing to learn from or to hold out: it takes at least {fewest}. A group"
    " is the rows that belong together, such as one patient's, and not a weight. Leave "
    "the groups out, or choose others.",
    NothingToLearn,
)
GROUPS_ARE_CLASSES = ErrorTemplate(
    "Most classes lie within one group each, so none could be both learnt and held out. A group"
    " is the rows that belong together, such as one patient's, and not a weight. Leave "
    "the groups out, or choose others.",
    NothingToLearn,
)
