import csv
import io
from pathlib import Path

import openpyxl
import polars as pl
import pytest

TEXTS = [
    "快递三天了还没有送到，请帮我查一下",
    "想把这件外套退掉，尺码不合适",
    "包裹的物流信息一直没有更新",
    "收到的杯子碎了，我要退货退款",
    "请问什么时候可以发货呢",
    "颜色和图片差太多，申请退货",
]
LABELS = ["物流", "退货"] * 3


@pytest.fixture
def pairs():
    return [list(pair) for pair in zip(TEXTS, LABELS, strict=True)]


@pytest.fixture
def save(tmp_path):
    """Write text, bytes or rows under a name; rows become CSV, or a workbook for .xlsx."""

    def write(name, content, encoding="utf-8", **dialect):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list | dict) and path.suffix == ".xlsx":
            book = openpyxl.Workbook()
            book.remove(book.active)
            for title, rows in (content if isinstance(content, dict) else {"S": content}).items():
                sheet = book.create_sheet(title)
                for row in rows:
                    sheet.append(row)
            book.save(path)
            return path
        if isinstance(content, list):
            text = io.StringIO()
            csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(content)
            content = text.getvalue()
        path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a small file arrive in many blocks."""
    monkeypatch.setattr("fenlei.io.sources.BLOCK_BYTES", 256)
    monkeypatch.setattr("fenlei.io.formats.detect._SAMPLE_BYTES", 128)


@pytest.fixture
def pipe(monkeypatch):
    return lambda data: monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))


@pytest.fixture(scope="session")
def model():
    """Stands in for a classifier: returns are 退货, and a blank text is flagged."""

    def annotate(texts):
        return pl.DataFrame(
            {
                "predicted": [text and ("退货" if "退" in text else "物流") for text in texts],
                "confidence": [text and 0.75 for text in texts],
                "review": [text is None or "请" in text for text in texts],
                "corrected": [None] * len(texts),
            },
            schema_overrides={"predicted": pl.String, "confidence": float, "corrected": pl.String},
        )

    return annotate


@pytest.fixture
def as_found():
    folder = Path(__file__).resolve().parents[3] / "shared" / "data" / "as-found"
    if not folder.is_dir():
        pytest.skip("the public corpora are not here")
    return folder
