import polars as pl
import pytest
from samples import TICKETS


@pytest.fixture
def tables(tmp_path):
    """A folder of six tables in three formats, with a number for each of their 1,200 rows."""
    folder = tmp_path / "in"
    (folder / "更多").mkdir(parents=True)
    texts = pl.read_csv(TICKETS).select("内容")
    names = ["a.csv", "b.csv", "c.csv", "d.jsonl", "更多/a.csv", "更多/e.parquet"]
    for number, name in enumerate(names):
        frame = texts.sample(fraction=1, shuffle=True, seed=number).with_row_index(
            "id", 200 * number
        )
        format = name.rpartition(".")[2].replace("jsonl", "ndjson")
        getattr(frame, f"write_{format}")(folder / name)
    return folder


@pytest.fixture
def outputs():
    """Every file in a folder but the receipts and the lock, with its content."""
    return lambda folder: {
        file.relative_to(folder).as_posix(): file.read_bytes()
        for file in folder.rglob("*")
        if file.is_file() and file.suffix != ".receipt" and file.name != ".lock"
    }
