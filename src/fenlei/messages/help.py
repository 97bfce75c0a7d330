"""What `--help` says of each command and each option."""

from fenlei.messages.message import Message

ABOUT = Message(
    "Classify Chinese and English texts: train on the file you have, then label new ones."
)
HELP_OPTION = Message("Show this message and exit.")

# What each command does, and an example of its arguments.
COMMANDS = {
    "app": (
        Message("Do the whole job in a browser: label, train, use the model and improve it."),
        "my-projects",
    ),
    "train": (
        Message("Fit the best model for labelled texts, score it honestly, and save it."),
        "reports.xlsx -o reports.fenlei",
    ),
    "predict": (
        Message(
            "Label texts: each input row comes out with `predicted`, `confidence` and `review`."
        ),
        "reports.fenlei new.xlsx -o labelled.xlsx",
    ),
    "evaluate": (
        Message("Score a model on labelled texts, or on the checked rows of a corrected sheet."),
        "reports.fenlei new-reports.xlsx",
    ),
    "compare": (
        Message("Score several models or settings on the same splits, and say which are tied."),
        "reports.xlsx --model bayes --model linear --vary tokens=char,word",
    ),
    "audit": (
        Message("Write a sheet of the labels most worth a second look. The data is not changed."),
        "reports.xlsx -o to-check.xlsx",
    ),
    "discover": (
        Message("Find the topics in unlabelled texts, and the matters that many people raise."),
        "new.xlsx --group 留言用户 -o topics.xlsx",
    ),
    "pick": (
        Message("Write a sheet of the unlabelled rows that are most worth labelling next."),
        "new.xlsx --codebook classes.csv -o to-label.xlsx",
    ),
    "label": (
        Message("Have a language model label the rows that are most worth asking about."),
        "new.xlsx --codebook classes.csv --llm http://127.0.0.1:11434/v1 --llm-model qwen3",
    ),
    "trends": (
        Message("Count each class month by month, and list what recurs and what is rising."),
        "reports.fenlei 2026.xlsx --time 日期 -o trends.html",
    ),
    "inspect": (Message("Show how data is read, or what a model file holds."), "reports.xlsx"),
    "convert": (
        Message(
            "Write any readable data as a clean table of texts and labels, or as "
            "fastText lines (.txt). Or save a model as a .fenlei or .onnx file."
        ),
        "documents/ -o documents.xlsx",
    ),
    "models": (Message("List the models, or one model's settings."), "linear"),
    "serve": (
        Message("Serve a model: a page for people, and POST /predict for programs."),
        "reports.fenlei --port 8000",
    ),
}

# Each parameter's placeholder and help. With a command's name before it, it is for that one alone.
PARAMETERS = {
    "data": ("DATA...", Message("Files or folders, or - for standard input.")),
    "convert data": (
        "DATA...",
        Message("Data, or a model. After a fastText model, any labelled data to calibrate it on."),
    ),
    "predict data": ("DATA", Message("A file, a folder, or - for standard input.")),
    "paths": ("DATA|MODEL", Message("Data, or one model file.")),
    "folder": (
        "[FOLDER]",
        Message("Where projects are kept; by default, fenlei-projects at home."),
    ),
    "name": ("[NAME]", Message("Show this model's settings.")),
    "model_file": (
        "MODEL",
        Message("A file that `fenlei train` wrote, or a fastText .bin or .ftz."),
    ),
    "train output": (
        "M.fenlei",
        Message("The model file to write. An .onnx file also runs in ONNX Runtime."),
    ),
    "predict output": (
        "OUT",
        Message("A file, or a folder for a folder of tables. By default, standard output."),
    ),
    "audit output": ("OUT", Message("The review sheet; by default, xlsx.")),
    "discover output": ("OUT", Message("A workbook (.xlsx), or only the draft codebook (.csv).")),
    "topics": ("N", Message("How many topics to find; by default, as many as suit the texts.")),
    "discover settings": (
        "KEY=VALUE",
        Message("vectors=auto adds word vectors, which give better topics."),
    ),
    "discover group": ("COLUMN", Message("Who wrote each row. A matter counts each person once.")),
    "discover time": ("COLUMN", Message("The column of dates, for each matter's first and last.")),
    "pick output": ("OUT", Message("The sheet to label; by default, xlsx.")),
    "rows": ("N", Message("How many rows to pick, for each person.")),
    "people": ("N", Message("Write a sheet for each of N people, with some rows in all of them.")),
    "pick keep": ("COLUMNS", Message("Carry these columns, such as an ID, into the sheet.")),
    "label output": ("OUT", Message("The rows with their machine labels; by default, xlsx.")),
    "label rows": ("N", Message("How many different texts to ask about; by default, 500.")),
    "multilabel": ("", Message("A text may have several classes, though no label shows it yet.")),
    "llm": (
        "URL",
        Message("An OpenAI-compatible server's base address. Its key goes in FENLEI_LLM_KEY."),
    ),
    "llm_model": ("NAME", Message("The language model's name on that server.")),
    "llm_share": (
        "P",
        Message("Send on this share of the rows, the least sure; by default, the flagged ones."),
    ),
    "against_column": ("COLUMN", Message("Compare with another system's answers in this column.")),
    "unlabelled": ("DATA", Message("Texts without labels, to learn from too. Repeatable.")),
    "codebook": (
        "FILE",
        Message(
            "A table of the classes: `class`, and if wanted `description`, `parent` and `formerly`."
        ),
    ),
    "rules": ("FILE", Message("A table of rules: `contains`, and if wanted `unless` and `class`.")),
    "ignore": ("REGEX", Message("Leave this out of every text, such as a signature. Repeatable.")),
    "catch": ("CLASS=RECALL", Message("Give or flag at least this share of a class. Repeatable.")),
    "weight": ("COLUMN", Message("The column that says how much each row counts.")),
    "levels": ("SEP", Message("What parts the levels in a label, such as /.")),
    "against": (
        "OLD_MODEL",
        Message("Compare with this model. The exit status is 1 if the new one is worse."),
    ),
    "evaluate output": (
        "OUT",
        Message("The sheet of rows whose answers changed; by default, xlsx."),
    ),
    "trends output": ("OUT", Message("A report (.xlsx or .html), or a table such as .csv.")),
    "by": ("COLUMN", Message("Break the tally down by this column, such as a district.")),
    "trends group": ("COLUMN", Message("Who wrote each row. A matter counts each person once.")),
    "trends time": ("COLUMN", Message("The column of dates. Without it, each file is a period.")),
    "convert output": (
        "OUT",
        Message(".xlsx, .csv, .tsv, .jsonl, .parquet or .txt; for a model, .fenlei or .onnx"),
    ),
    "format": ("NAME", Message("The format, if OUT's extension does not say it.")),
    "predict format": (
        "NAME",
        Message("csv, tsv, jsonl, parquet or xlsx; by default, OUT's extension."),
    ),
    "model": ("NAME", Message("See `fenlei models`.")),
    "models": ("NAME", Message("Repeatable. Default: all that need no download.")),
    "settings": ("KEY=VALUE", Message("A setting; see `fenlei models NAME`. Repeatable.")),
    "vary": ("KEY=V1,V2", Message("Try each value. Repeat it to cross settings.")),
    "budget": ("SECONDS", Message("Search for this long, scoring included.")),
    "max_size": ("MB", Message("Keep the most useful features, so that the file is no larger.")),
    "metric": ("accuracy|macro_f1", Message("What to fit for and rank by.")),
    "seed": ("N", Message("The same data and seed give the same result.")),
    "folds": ("K", Message("Score by K-fold cross-validation.")),
    "holdout": ("FRACTION", Message("Score on this share of rows.")),
    "repeats": ("N", Message("Score on N different splits.")),
    "test": ("DATA", Message("Take the score from this data.")),
    "machine_labelled": (
        "DATA",
        Message("Rows whose labels a machine gave. They teach, and never score. Repeatable."),
    ),
    "train target_accuracy": (
        "P",
        Message("Save this target: the model flags rows so that the others are at least P right."),
    ),
    "target_accuracy": ("P", Message("Flag rows so that the others are at least P right.")),
    "top": ("K", Message("Add the K likeliest classes.")),
    "evaluate top": ("K", Message("Add precision and recall among the 1 to K likeliest classes.")),
    "probability": ("CLASS", Message("Add this class's probability, as p_CLASS. Repeatable.")),
    "threshold": ("CLASS=P", Message("Give this class exactly when it reaches P. Repeatable.")),
    "only": ("CLASS", Message("Write only the rows that are given this class. Repeatable.")),
    "skip_bad_lines": ("", Message("List the lines that cannot be read, and go on.")),
    "explain": ("", Message("Add the deciding phrases.")),
    "keep": ("COLUMNS", Message("Pass on only these input columns.")),
    "text": ("COLUMN", Message("The text column. Repeatable.")),
    "label": (
        "COLUMN",
        Message("The label column; repeat it for levels, or for several 0/1 columns."),
    ),
    "group": ("COLUMN", Message("Rows of one group stay together in a split.")),
    "time": ("COLUMN", Message("The column of dates, by which the latest rows are scored too.")),
    "sheet": ("NAME", Message("A sheet, or `all`.")),
    "encoding": ("NAME", Message("Such as gb18030.")),
    "pattern": ("REGEX", Message("A line's form, with groups `label` and `text`.")),
    "label_names": ("FILE", Message("Names for class numbers, one a line from 0.")),
    "label_sep": ("CHAR", Message("What parts several labels in one cell, or `none`.")),
    "classes": ("A,B", Message("Keep only these classes.")),
    "report": ("PATH", Message("The HTML report to write.")),
    "no_report": ("", Message("Write no report.")),
    "quote": ("", Message("Put texts in the report, which then is not for sharing.")),
    "charts": ("FOLDER", Message("Save the charts as SVG and the tables as CSV.")),
    "host": ("H", Message("Any but a loopback address needs FENLEI_API_KEY.")),
    "port": ("N", Message("Up to 65535; 0 takes a free one.")),
    "device": ("NAME", Message("For networks: cpu, cuda or mps.")),
    "cluster": ("ADDRESS|local", Message("Spread the work over a Dask cluster.")),
    "threads": ("N", Message("Threads to use; by default, every core.")),
    "force": ("", Message("Replace an output that exists.")),
    "json": ("", Message("Print one JSON object and nothing else.")),
    "lang": (
        "en|zh",
        Message("The language; by default the locale's. zh also gives Chinese sheets."),
    ),
    "version": ("", Message("Print the version.")),
}
