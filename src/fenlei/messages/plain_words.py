"""A model's result for someone who has not studied machine learning."""

from fenlei.messages.message import Template

RIGHT = Template("Of 100 new texts, the model should get about {right} right")
FIRST_RIGHT = Template(
    "Of 100 new texts, the model's first label should be right for about {right}"
)
NO_BETTER = Template("The model does no better than always answering “{label}”")
NO_SCORE = Template("There is no honest score yet")

HOW_GOOD = Template("How good it is")
MEASURED = Template(
    "It was tried on {rows:,} texts that it had not learnt from. By the luck of that sample, the "
    "true figure may be anywhere from {low} to {high}. Always answering “{label}” would get {base}."
)
WEAK_CLASSES = Template("Weak classes")
FINDS = Template("“{label}” ({recall:.0%} of {rows:,} rows)")
WEAK = Template("It finds too few of {classes}.")
OVERUSED = Template("It is too quick to answer {classes}.")
WRONG_SHARE = Template("“{label}” (wrong {wrong:.0%} of the time)")
NONE_WEAK = Template("None is far behind. The weakest is “{label}”: it finds {recall:.0%} of them.")
TOO_SMALL = Template("Too few rows were tried to judge {classes}.")
TO_REVIEW = Template("How much to review")
FLAGGED = Template(
    "About {flagged} in 100 rows will be marked for a person to check. Of the others, "
    "{right:.1%} were right."
)
TARGET_MET = Template("That meets the target of {target:.1%}.")
TARGET_MISSED = Template("That misses the target of {target:.1%}.")
ALL_FLAGGED = Template(
    "Every row will be marked for a person to check, because these labels cannot yet show that "
    "any of its answers are safe."
)
CATCH_MISSED = Template(
    "Of “{label}” it caught {caught:.1%}, which misses the target of {recall:.1%}."
)
NEXT = Template("What to do next")
LABEL_MORE = Template("Label more rows: the score is still rising.")
LABEL_WEAK = Template("Check the labels of the weak classes, and give them more rows.")
CHECK_DATA = Template(
    "Check that the text and label columns are the right ones, and label more rows."
)
USE_IT = Template("To label a new file with this model, run `{command}`.")
READY = Template("Use it on new texts, and correct the rows that it marks.")
NEVER_GIVEN = Template(
    "The model never answers {classes}, though it should get about {right} of 100 new texts right"
)
QUOTED = Template("“{label}”")
TARGET_BY_DEFAULT = Template(
    "fenlei chose the target, as 95% or 90% if half the rows then need no review, or else 80%. "
    "You can set another with `{--target-accuracy}`."
)
TARGET_BY_USER = Template(
    "You set the target with `{--target-accuracy}`. A lower one marks fewer rows."
)
TARGET_KEPT = Template(
    "The target is the earlier model's, so that the two can be compared. You can set another "
    "with `{--target-accuracy}`."
)
LABEL_FIRST = Template("Label more rows first: for now, most texts would still need a person.")
TOO_FEW_TO_TELL = Template("Too few rows have been scored to tell how good the model is")
