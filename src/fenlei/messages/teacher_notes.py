"""What `train` says of a machine's labels."""

from fenlei.messages.message import ErrorTemplate, Template

STUDENT = Template("student of the machine's labels")
MENDED = Template("student of the machine's labels, mended")
REMAPPED = Template("mapped through the teacher's confusion")
A_MACHINE = Template("the machine")
READ = Template(
    "{rows:,} rows have a label from {name}. A machine's labels never count as the truth."
)
BESIDE_THE_MODEL = Template(
    "On the {rows:,} checked rows that the teacher ({name}) answered too, it got {accuracy:.1%}"
    " right, and this model {model_accuracy:.1%}."
)
ONLY_AGREEMENT = Template(
    "The model agrees with its teacher ({name}) on {agreement:.1%} of {rows:,} rows that it had"
    " not learnt from. Nobody knows how often either is right, so nothing is promised and every"
    " row is flagged."
)
NOT_JUDGED = Template(
    "The teacher ({name}) answered too few of the checked rows to be scored itself. "
    "`{fenlei:label}` asks it about some of them."
)
AGREES = Template("Of 100 new texts, the model should agree with its teacher on about {agreed}")
LABEL_SOME = Template(
    "For a true score, have a person label the random rows that `{fenlei:pick}` offers, and "
    "train again with them."
)
EARNED = Template("The {rows:,} labels from {name} make up {share:.0%} of the model.")
EARNED_NOTHING = Template(
    "The {rows:,} labels from {name} did not help on people's rows, and were left out."
)
TOO_FEW = Template(
    "Only {rows:,} of the machine's labels are on texts that people have not labelled. It takes"
    " {fewest} to learn from."
)
OTHER_CLASSES = ErrorTemplate(
    "None of the machine's classes ({theirs}) is among people's ({ours}). Give both the same "
    "names, or list the machine's under `formerly` in a codebook."
)
NOT_A_PAIR = ErrorTemplate(
    "machine_labelled takes a pair of texts and labels, a file or a data frame."
)
ONLY_MACHINE = ErrorTemplate(
    "These rows have only a machine's labels, which are never taken for the truth. Add rows "
    "that a person has labelled; `{fenlei:pick}` chooses them."
)
CANNOT_CONVERT = ErrorTemplate(
    "The data has a machine's labels, which converting would lose. `{fenlei:train}` reads it as"
    " it is."
)
