"""Compile every kernel that `fenlei serve` needs, by doing its work with each model in a folder."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from fenlei import FenleiError
from fenlei.server import uploads
from fenlei.server.schemas import Labelling, Reading
from fenlei.server.served import Served

# Kernels are compiled for each type of array, and ASCII text has a type of its own.
TEXTS = [["Where is my order?", "call 13812345678", ""], ["快递还没到…", "电话13812345678", ""]]
MANY = 300  # A small batch or file takes a shorter way.


def use(model: Path, folder: Path) -> None:
    classifier = Served.opened(model, None).classifier
    upload = uploads.Upload(folder, "texts.csv")
    shutil.copyfile(model, upload.model)
    for texts in TEXTS:
        for batch in (*([text] for text in texts), texts * MANY):
            classifier.classify(batch)
            classifier.classify(batch[:3], top=2, explain=True)
        rows = (f"{number},{text}" for number, text in enumerate(texts * MANY))
        upload.source.write_text("\n".join(["id,text", *rows]), "utf-8")
        uploads.preview(upload, Reading(name=upload.name), ["text"])
        uploads.label(upload, Labelling(name=upload.name, text=["text"]), None)


if __name__ == "__main__":
    for path in sorted(Path(sys.argv[1]).glob("*.fenlei")):
        with TemporaryDirectory() as temporary:
            try:
                use(path, Path(temporary))
            except FenleiError as error:
                if "extra" not in error.message.values:
                    raise
                print(f"Skipped {path.name}, which needs an extra that is not installed.")
