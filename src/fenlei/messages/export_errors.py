"""What an ONNX file cannot carry."""

from fenlei.messages.message import ErrorTemplate, Template

ONNX_FILE = Template("An ONNX file")
NOT_CARRIED = ErrorTemplate(
    "An ONNX file cannot carry {what}. Leave that out, or train a .fenlei model."
)
SETTING = Template("the setting `{key}`")
PATTERNS = Template("the patterns of {--ignore}")
WORDS = Template("the segmenter that {--set:tokens={tokens}} needs for Chinese")
MODEL_NOT_CARRIED = ErrorTemplate(
    "An ONNX file cannot carry the model `{model}`. Train a .fenlei model, or choose from: {able}."
)
NEEDS_LABELS = ErrorTemplate(
    "An ONNX file cannot carry a model that has no labelled rows. Label some, or train a "
    ".fenlei model."
)
NOT_FITTED_FOR_GRAPH = ErrorTemplate(
    "This model uses something that an ONNX file cannot carry. Fit it again with "
    "{--set:onnx=true}, or save it as a .fenlei file."
)
UNLABELLED_UNUSED = Template(
    "The unlabelled texts were not used, because an ONNX file cannot carry what `auto` learns "
    "from them. A .fenlei model may score higher."
)
