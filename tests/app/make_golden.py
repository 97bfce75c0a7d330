"""Write the golden project of a new format. That of a released format is never rewritten."""

import io
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
import samples
from app_client import Client
from servers import running

from fenlei.app.store import FORMAT_VERSION

GOLDEN = Path(__file__).parent / "golden" / f"v{FORMAT_VERSION}"

if __name__ == "__main__" and not GOLDEN.exists():
    (texts, labels), (month, truth) = samples.noisy(120), samples.noisy(30, seed=1)
    answers = {text: [label] for text, label in zip(texts + month, labels + truth, strict=True)}
    with tempfile.TemporaryDirectory() as folder:
        with running(["app", projects := Path(folder) / "projects"], Path(folder)) as app:
            client = Client(app.http)
            people = [f"P{at // 2:04}" for at in range(len(texts))]
            client.add(
                {"text": texts, "label": labels[:90] + [None] * 30, "who": people}, group=["who"]
            )
            client.work_through(0, answers, 12)
            client.post("rules", contains="冠军", label=client.classes()["体育"])
            client.train()
            client.work_through(file := client.add({"text": month}, "一月.csv", True), answers, 4)
            client.post(f"classes/{client.classes()['美食']}", name="餐饮", catch=0.9)
            zipfile.ZipFile(io.BytesIO(client.get("labels"))).extractall(GOLDEN / "labels")
            (GOLDEN / "month.csv").write_bytes(client.get(f"files/{file}/workbook"))
        shutil.make_archive(GOLDEN / "projects", "zip", projects)
