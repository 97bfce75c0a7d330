"""Run the manual's recipe on a local Spark. It needs Java, pyspark, pyarrow and pandas."""

import os
import re
import shutil
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from polars.testing import assert_frame_equal

import fenlei

ROOT = Path(__file__).resolve().parent.parent
LOCAL = "--master local[1] --conf spark.ui.enabled=false pyspark-shell"

if __name__ == "__main__":
    page = (ROOT / "docs" / "deploying.md").read_text("utf-8")
    (recipe,) = re.findall(r"(?s)### Spark.*?```python\n(.*?)```", page)
    os.environ.update(
        PYSPARK_PYTHON=sys.executable, PYSPARK_SUBMIT_ARGS=LOCAL, SPARK_LOCAL_IP="127.0.0.1"
    )
    with TemporaryDirectory() as folder, chdir(folder):
        data = fenlei.read(shutil.copy(ROOT / "examples" / "tickets.csv", folder))
        model = fenlei.Classifier("linear").fit(data.texts, data.labels)
        model.save("tickets.fenlei")
        with Path("tickets.csv").open("a", encoding="utf-8") as file:
            file.write("9999,,\n")
        exec(recipe, {})
        expected = model.classify_frame([*data.texts, None])
        labelled = pl.read_parquet("labelled.parquet/*.parquet")
        assert_frame_equal(labelled.select(expected.columns), expected)
    print(f"Spark gave all {len(labelled)} rows the answers that fenlei does.")
