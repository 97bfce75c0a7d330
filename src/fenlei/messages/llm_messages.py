"""What is said about asking a language model."""

from fenlei.messages.message import ErrorTemplate, FenleiError, Template


class Refusal(FenleiError):
    """The server will not take this request, though it may take others."""


class Outage(FenleiError):
    """The server kept failing on this request."""


NEEDS_BOTH = ErrorTemplate(
    "A language model needs both its server's address, {--llm}, and its name, {--llm-model}."
)
BAD_ADDRESS = ErrorTemplate(
    "{--llm} takes a server's base address, such as http://127.0.0.1:11434/v1, with no password"
    " or query in it. A key goes in the environment variable {variable}."
)
BAD_KEY = ErrorTemplate(
    "The key in {variable} has a space or a character that no key has. Copy it again."
)
NO_KEY = ErrorTemplate("{url} wants a key. Put it in the environment variable {variable}.")
WRONG_KEY = ErrorTemplate("{url} refused the key. Check the environment variable {variable}.")
FORBIDDEN = ErrorTemplate(
    "{url} does not allow this request. Check that the key in {variable} may use {model!r}. It "
    "said ({status}): {said}"
)
WRONG_MODEL = ErrorTemplate(
    "{url} has no model {model!r}. Check {--llm-model}. It said ({status}): {said}"
)
SPENT = ErrorTemplate(
    "The quota or the balance at {url} is spent. Top it up, and run this again. It said "
    "({status}): {said}"
)
LONG_WAIT = ErrorTemplate(
    "{url} asks for a wait of {minutes:,.0f} minutes, so its quota seems to be spent. Run this "
    "again later. It said ({status}): {said}"
)
LIMITED = ErrorTemplate(
    "{url} is still too busy, or over its rate limit, after many tries. Run this again later. "
    "It said ({status}): {said}"
)
UNREACHABLE = ErrorTemplate(
    "Cannot reach {url} ({cause}). Check that the server is running, and that {--llm} has its "
    "address."
)
REDIRECTED = ErrorTemplate(
    "{url} redirects to another address, and texts go only to the one that you give. Give the "
    "server's own address as {--llm}."
)
NO_CHAT = ErrorTemplate(
    "{url} does not answer as an OpenAI-compatible server. Its base address usually ends in "
    "/v1. It said: {said}"
)
SILENT = ErrorTemplate(
    "{url} gave no reply in {seconds} seconds. Check the server, or take a smaller model."
)
FAILING = ErrorTemplate(
    "{url} kept failing. It said ({status}): {said}",
    Outage,
)
REFUSED = ErrorTemplate(
    "{url} refused the request. It said ({status}): {said}",
    Refusal,
)
STOPPED = ErrorTemplate("{cause}\n{used} Every answer is kept, and will not be paid for again.")
NO_CLASSES = ErrorTemplate(
    "A language model needs at least two classes to choose from. Name them with {--codebook}."
)
BAD_SHARE = ErrorTemplate("{--llm-share} is a share from 0 to 1, such as 0.3, not {share!r}.")
NOT_ON_A_CLUSTER = ErrorTemplate(
    "{--llm} does not work with {--cluster}, since the key would have to travel to every "
    "worker. Leave one out."
)
TWO_RIVALS = ErrorTemplate("Give {--against} or {--against-column}, not both.")
COLUMN_IS_LABEL = ErrorTemplate(
    "The column {column!r} was read as the true labels, so it cannot also be compared with "
    "them. Name the true labels with {--label}."
)
COLUMN_IS_OTHER = ErrorTemplate(
    "No scored row has one of the model's classes in the column to compare with, which has: "
    "{found}. The classes are: {classes}."
)
COLUMN_WITHOUT_FILE = ErrorTemplate(
    "A Dataset has no columns to name. Give the file or the frame, or give {--against-column} "
    "one answer for each row."
)
TO_THIS_MACHINE = Template(
    "Sending at most {requests:,} requests to {model} at {url}, on this machine. Phone, identity "
    "and card numbers and e-mail addresses are masked."
)
TO_ANOTHER = Template(
    "Sending at most {requests:,} requests to {model} at {url}. The texts leave this machine, "
    "with phone, identity and card numbers and e-mail addresses masked."
)
EVERY_ROW_FLAGGED = Template(
    "Every row is flagged, so every row is sent. To send only the least sure, stop this and add"
    " {--llm-share:0.3}."
)
ASKING = Template("Asking {model}")
FINDING_UNSURE = Template("Finding the least sure rows")
USED = Template(
    "{asked:,} new answers took {prompt_tokens:,} tokens in and {completion_tokens:,} tokens "
    "out; {kept:,} were kept from earlier runs."
)
NO_CLASS = Template("{count:,} replies named no class, and gave no label.")
SOME_FAILED = Template(
    "{count:,} texts got no reply from the language model. The next run will ask again. The "
    "last fault: {cause}"
)
CUT = Template("Of {count:,} long texts, only the first {size:,} bytes were sent.")
UNCOUNTED = Template("The server did not count the tokens of {count:,} replies.")
BEYOND_CODEBOOK = Template(
    "These classes are in the labels but not in the codebook, so the language model cannot give"
    " them: {classes}."
)
LABELLED = Template("{rows:,} of the {total:,} rows got a machine label.")
SENT_ON = Template(
    "{model} answered {rows:,} of the least sure rows. They stay flagged, since nothing is "
    "promised of them."
)
SERVER_FAILED = Template(
    "The language model failed, so the model's own answer stands for {rows:,} rows that were to"
    " be sent on. {cause}"
)
MODEL_IS_BETTER = Template(
    "The model is better than the column: {measure} is {new:.3f}, against {old:.3f}."
)
COLUMN_IS_BETTER = Template(
    "The column is better than the model: {measure} is {old:.3f}, against {new:.3f}."
)
TIED_WITH_COLUMN = Template(
    "The model and the column are tied: {measure} is {new:.3f} for the model and {old:.3f} for "
    "the column, which chance can explain."
)
DIFFERENCE = Template(
    "Model minus column: {difference:+.3f} (95% interval {low:+.3f} to {high:+.3f}), on "
    "{basis}. Answers that differ: {changed:,}."
)
ANSWERED_ROWS = Template("the {rows:,} scored rows that the column answers")
BLANK_IN_COLUMN = Template(
    "{rows:,} scored rows are blank in the column, and are left out of the comparison."
)
STRANGE_IN_COLUMN = Template(
    "{rows:,} of the column's answers have a name that is no class, and count as wrong: {names}."
)
HYBRID = Template("If the least sure rows take the column's answer")
SHARE_SENT_ON = Template("share sent on")
CHECKED = Template(
    "{checked:,} of the texts asked about have a person's label too, so {fenlei:train} can tell"
    " how often the language model is right."
)
WRITING = Template("Writing the rows")
NOTHING_SCORED = ErrorTemplate(
    "These rows give the model no honest score, so it cannot be compared. Give labelled rows "
    "that it was not trained on."
)
NEVER_A_CLASS = ErrorTemplate(
    "None of the first {count:,} replies named a class, so no more were asked for. Check the "
    "codebook, or try another model. To ask this one afresh, delete {file}."
)
