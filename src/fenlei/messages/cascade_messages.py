"""What is said of a cascade."""

from fenlei.messages.message import ErrorTemplate, Template

WILL_TAKE = Template("Fine-tuning the encoder, which should take about {minutes:,} min")
TUNED_AGAIN = Template(
    "Training and scoring. To score in this way, the encoder is fine-tuned {times} times in all"
)
FINE_TUNING = Template("Teaching the encoder {rows:,} rows")
READING = Template("The encoder is reading {count:,} texts")
ENCODER = Template("{kind} encoder: {depth} layers of {width}, fine-tuned, in one-byte weights")
WINDOWS = Template("mean over at most {most} windows of {window}")
SENT_ON = Template("for the least sure {share:.0%} of texts")
KEPT = Template(
    "The least sure {share:.0%} of texts go on to the encoder. On {rows:,} held-out rows, "
    "`auto` alone got {first:.1%} right, and the encoder alone {second:.1%}."
)
LEFT_OUT = Template(
    "The encoder was left out, because it added nothing on {rows:,} held-out rows: `auto` alone"
    " got {first:.1%} right, and the encoder alone {second:.1%}. This model answers as `auto` "
    "does."
)
NOTHING_HELD_OUT = Template(
    "The encoder was left out, because no rows could be held out to check it. This model "
    "answers as `auto` does."
)
CANNOT_QUANTISE = ErrorTemplate(
    "This {kind} encoder cannot be turned into a graph for ONNX Runtime ({cause}). Name another"
    " with {--set:encoder=NAME}, or use it with {--model:bert}."
)
NO_LIMITS = ErrorTemplate(
    "`cascade` takes no limit on time or size. Fewer layers make it quicker and smaller: try "
    "{--set:depth=3}."
)
