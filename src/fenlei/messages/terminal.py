"""What the commands print."""

from fenlei.messages.message import Template

ERROR = Template("Error: {cause}")
NOTE = Template("Note: {note}")
SAVED = Template("Saved {path}.")
SAVED_MODEL = Template("Saved {path} ({size:.2f} MB).")
SAVED_REPORT = Template("Saved the report {path}.")
SAVED_QUOTING_REPORT = Template("Saved the report {path}, which quotes texts.")
SAVED_CHARTS = Template("Saved the charts and tables in {path}.")
SAVED_FOLDER = Template("Saved {written:,} files in {path}; {reused:,} were current.")
SAVED_AUDIT = Template(
    "Saved {path}. Fill in its `corrected` column, then give it to `train` with the data."
)
READ = Template("Read {rows:,} rows from {sources}{details}.")
SKIPPED = Template("Skipped {count:,} ({reason}): row {rows}")
SCORES_FROM = Template("Scores from {method} ({rows:,} rows)")
LARGEST_CLASSES = Template("The {shown} largest of {classes:,} classes (--json has all)")
AT_TARGET = Template("At a target accuracy of {target:.1%}, {outcome}")
UNFLAGGED = Template(
    "{share:.1%} of the scored rows needed no review, and {right:.1%} of those were right."
)
ROWS_IN_CLASSES = Template("{rows:,} rows in {classes:,} classes")
ROWS_WITHOUT_LABELS = Template("{rows:,} rows with no labels")
LENGTHS = Template(
    "{rows}. Length in characters: shortest {shortest:,}, median {median:,}, longest {longest:,}."
)
ANSWERED = Template("Share answered without review, by target accuracy: {shares}.")
REPEAT_TUNED = Template("To repeat this model, replace --budget with: {options}")
CANDIDATES = Template(
    "Candidates by selection score (it flatters the best, so it is not the model's score)"
)
SUSPECTS = Template("{suspects:,} of {rows:,} rows are worth a second look.")
COMPARED_ON = Template("Scores from {method}, with 95% intervals")
BEST = Template("Best by {measure}: {trial}.")
TIED = Template("Tied with it, as these rows cannot tell them apart: {trials}.")
CLEARLY_AHEAD = Template("It is clearly ahead of every other trial.")
SELECTION_SCORE = Template(
    "Its {score:.3f} is a selection score: being the best of {trials} flatters it. Confirm it "
    "on new rows before you report it."
)
TO_TRAIN = Template("To train it:\n  {command}")
LABELLED = Template("Labelled {rows:,} rows{details}: {mix}")
FLAGGED = Template(
    "Flagged for review{aim}: {flagged:,} ({share:.1%}). Marked for a spot check: {spot_checks:,}."
)
FOR_TARGET = Template(" for a target accuracy of {target:g}")
SERVING = Template("Serving {model} at {url} (open it in a browser; Ctrl+C stops it).")
MODEL_SETTINGS = Template("`fenlei models NAME` shows a model's settings.")
USAGE = Template("Usage: {usage}")
EXAMPLE = Template("Example: {command}")
TRY_HELP = Template("Try '{command} --help' for help.")
DEFAULT = Template("{help} [default: {default}]")
TIME_LEFT = Template("{task}: {share:.0%} done, about {left} left")
DROPPED = Template("Dropped {dropped:,} rows of other classes, and kept {kept:,}.")
AT_K = Template("Among the k likeliest classes")
CALIBRATED_ON = Template(
    "Calibrated on {rows:,} rows, which fastText must not have been trained on."
)
RELOADED = Template("Now serving the new {model} (SHA-256 {checksum}).")
NOT_RELOADED = Template("The earlier model is still served. {cause}")
APP_OPEN = Template(
    "The app is at {url} and keeps its projects in {folder}. Leave this window open; Ctrl+C "
    "stops it.\nIf a browser is refused, give it this private address: {private}"
)
FIRST_RUN = Template(
    "{step} (slower the first time, while fenlei prepares its code for this computer's processor)"
)
WINDOW_TITLE = Template("fenlei (close this window to quit)")
WINDOW_OPENING = Template(
    "fenlei is opening in your browser. When you have finished, close this window to quit. "
    "Your work is saved as you go."
)
WINDOW_FAILED = Template("fenlei has stopped, for the reason above. Press Enter to close this.")
NEVER_GIVEN = Template(
    "Never given, whatever the score: {classes}. The notes below have the remedy."
)
DOWNLOADING = Template("Downloading {name} from Hugging Face ({size:,.0f} MB, only this once)")
UNTUNED = Template("To repeat this model, leave out --budget.")
