import csv
import io
import os
import shutil
import subprocess
import zipfile
from pathlib import Path

import polars as pl
import pytest
from samples import workbook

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
            content = workbook(content if isinstance(content, dict) else {"S": content})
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
    monkeypatch.setattr("fenlei.io.inputs._SAMPLE_BYTES", 128)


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


@pytest.fixture(scope="session")
def exports():
    """Files in the shapes that other tools write. They are model-written and model-labelled."""
    return Path(__file__).with_name("exports")


@pytest.fixture(scope="session")
def reported():
    """Files that are easily misread. They are model-written and model-labelled."""
    return Path(__file__).with_name("reported")


@pytest.fixture(scope="session")
def rewrite():
    """Change a workbook's parts: each function edits those with its word in their name."""

    def change(path, target=None, **changes):
        with zipfile.ZipFile(path) as archive:
            parts = {name: archive.read(name) for name in archive.namelist()}
        with zipfile.ZipFile(target or path, "w") as archive:
            for name, content in parts.items():
                for word, edit in changes.items():
                    if word == "every" or word in name:
                        content = edit(content.decode()).encode()
                archive.writestr(name, content)
        return target or path

    return change


@pytest.fixture(scope="session")
def office(tmp_path_factory):
    """Have LibreOffice open the files and save them in another format. Each call takes seconds."""
    program = shutil.which("soffice")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("soffice is not on PATH")
    profile = f"-env:UserInstallation={tmp_path_factory.mktemp('office').as_uri()}"

    def save_as(extension, *paths):
        folder = tmp_path_factory.mktemp("saved")
        command = [program, profile, "--headless", "--convert-to", extension, "--outdir", folder]
        subprocess.run([*command, *paths], check=True, capture_output=True, timeout=200)
        return [folder / f"{path.stem}.{extension}" for path in paths]

    return save_as


@pytest.fixture
def as_found():
    folder = Path(__file__).resolve().parents[3] / "shared" / "data" / "as-found"
    if not folder.is_dir():
        pytest.skip("the public corpora are not here")
    return folder
