"""Why a model cannot be fitted or opened."""

from fenlei.messages.message import ErrorTemplate, Message, NothingToLearn, Template

NO_MODEL_FILE = ErrorTemplate(
    "There is no model file {path}. Check the path, or run `{fenlei:train}`."
)
CUT_MODEL_FILE = ErrorTemplate(
    "{path} is not a fenlei model, or it was cut short or damaged. Give the .fenlei file that "
    "`fenlei train` wrote, or a fastText .bin or .ftz, or copy it again."
)
DAMAGED_MODEL_FILE = ErrorTemplate(
    "The model file {path} is damaged or was altered ({cause}). Copy or train it again."
)
SLOW_PATTERN = ErrorTemplate(
    "The regular expression {pattern} was stopped: it took too long on a text of {length:,} "
    "characters. Give its repeats a limit, as in .{{1,30}}, and put no repeat inside another. If "
    "it is a model's, train the model again."
)
FOREIGN_MODEL_FILE = ErrorTemplate(
    "{path} is not a fenlei model. Give a file that `fenlei train` wrote."
)
NEWER_MODEL_FILE = ErrorTemplate(
    "{path} was saved by a newer fenlei (format {format}; this one reads up to {known}). "
    "Upgrade fenlei to open it."
)
SOFTMAX_FOR_MULTILABEL = ErrorTemplate(
    "A softmax gives each text one label. For multi-label, pass {--set:loss=ova}."
)
EMPHASIS_WITH_PCA = ErrorTemplate(
    "emphasis and focus weigh n-grams, so they cannot be set with pca."
)
NO_DEVICE = ErrorTemplate(
    "PyTorch finds no device {name!r} on this machine. Choose from: auto, {present}."
)
TOO_MANY_LAYERS = ErrorTemplate("layers names {layers} layers. Give at most {limit}.")
WINDOW_TOO_LONG = ErrorTemplate(
    "This encoder reads at most {longest} tokens at once, so length cannot be {length}. Lower "
    "it: a longer text is still read whole, in windows."
)
NO_ENCODER_CONFIG = ErrorTemplate(
    "The folder {name} holds no encoder: it has no config.json. Give the folder that has the "
    "configuration, the weights and the tokenizer."
)
STATIC_ENCODER = ErrorTemplate(
    "{name} holds a vector for each word, and no encoder. Give it as {--set:vectors={name}}."
)
NO_ENCODER_FOLDER = ErrorTemplate(
    "There is no encoder folder {name}, and nothing was downloaded. Check the path, or give a "
    "Hugging Face name as owner/model, such as google-bert/bert-base-chinese."
)
UNUSABLE_ENCODER = ErrorTemplate(
    "The folder {source} holds no usable encoder: {cause}. It needs config.json, the weights "
    "and the tokenizer, for a model that runs without code of its own."
)
WIDTHS_AND_FILTERS = ErrorTemplate(
    "widths={widths} does not go with filters={filters}. Give one number for all convolutions, "
    "or one for each of at most {limit}."
)
VECTOR_WIDTH = ErrorTemplate(
    "The vectors in {file} have {width} numbers each, not {wanted}. Leave dim unset, or choose "
    "other vectors."
)
DIVERGED = ErrorTemplate("Training diverged with the learning rate lr={lr:g}. Set a lower one.")
CANNOT_READ_VECTORS = ErrorTemplate(
    "Cannot read the vectors in {name}: {cause}. Give a UTF-8 text file with a token and then "
    "its numbers on each line."
)
NO_KNOWN_VECTOR = ErrorTemplate(
    "{name} has a vector for none of the {tokens} in these texts. Choose vectors for this "
    "language, or set tokens to char or word to match them."
)
BINARY_VECTORS = ErrorTemplate(
    "{name} is binary, or its text is not UTF-8. Give a UTF-8 text file with a token and then "
    "its numbers on each line."
)
BAD_VECTOR_LINE = ErrorTemplate(
    "Line {line} of {name} is not a token and {width} numbers. Give a UTF-8 text file with a "
    "token and then its numbers on each line."
)
SINGLE_LABEL_ONLY = ErrorTemplate(
    "`{model}` gives each text one label, but this data has several for a text. Choose from: "
    "{able}."
)
NO_FEATURES = ErrorTemplate(
    "No feature is within min_df and max_df: by default, one must occur in two different texts."
    " Add rows, or loosen these settings ({--set:min_df=1}).",
    NothingToLearn,
)
EVERY_TRIAL_FAILED = ErrorTemplate("Every trial failed. {trial}: {cause}")
CANNOT_DOWNLOAD = ErrorTemplate(
    "Cannot get {name} from the Hugging Face Hub: {cause}. Check the name and the connection, or "
    "set HF_ENDPOINT to a mirror. Or, on a machine that is online, run `hf download {name} "
    "--local-dir FOLDER`, copy that folder here, and give it in place of the name."
)
NO_ANSWER = Template("no answer within {seconds} seconds")
NO_VECTORS_PATH = ErrorTemplate(
    "There is no file or folder of vectors {name}, and nothing was downloaded. Check the path, or "
    "give auto, or a Hugging Face name as owner/model, such as spacy/zh_core_web_md."
)
NO_VECTOR_FILES = Message("the files of a spaCy pipeline or a model2vec model were not found")
UNUSABLE_VECTORS = ErrorTemplate(
    "{name} holds no usable word vectors: {cause}. Give a spaCy pipeline with vectors, a "
    "model2vec model, or a word2vec, GloVe or fastText text file."
)
VECTORS_DO_NOT_FIT = ErrorTemplate(
    "{name} has a vector for no word of these texts. Choose vectors for their language."
)
TOO_LARGE_FOR_LIMIT = ErrorTemplate(
    "The model takes {size:.3g} MB, and leaving out features cannot bring it within {limit:g} MB. "
    "Raise {--max-size}, or choose `linear` with no encoder."
)
ONLY_WORD_VECTORS = ErrorTemplate(
    "{path} has fastText word vectors but no classes. Give a model that `fasttext supervised` "
    "trained, or use its .vec file with {--set:vectors=FILE}."
)
FEW_ROWS_TO_CALIBRATE = ErrorTemplate(
    "Calibrating takes at least {fewest} different texts of the model's classes, and these rows "
    "have {found}. Give more, and check that their labels are spelt as in {classes}."
)
CALIBRATING_ON_TRAINING_ROWS = ErrorTemplate(
    "These rows have the very labels, class by class, that fastText was trained on, so they would "
    "make it seem surer than it is. Give rows that it has not seen."
)
ONLY_FASTTEXT_TAKES_DATA = ErrorTemplate(
    "Only a model from fastText takes data to calibrate it on. To teach one of fenlei's own "
    "models new rows, run {fenlei:train} again."
)
MODEL_AMONG_OTHERS = ErrorTemplate(
    "{path} is a model, and models are inspected one at a time. Give it alone."
)
