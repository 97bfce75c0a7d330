"""Driving the app's routes as its page does."""

import time
from pathlib import Path
from urllib.parse import quote

import polars as pl

GOLDEN = sorted((Path(__file__).parent / "app" / "golden").iterdir())


class Client:
    def __init__(self, http, id=None):
        self.http = http
        self.id = id or http.post("/api/projects", json={"name": "项目"}).json()["id"]

    @classmethod
    def of(cls, http, folder):
        made = cls(http, quote(folder.name))
        made.folder = folder
        return made

    def send(self, path, **body):
        return self.http.post(f"/api/{self.id}/{path}", json=body)

    def post(self, path, **body):
        response = self.send(path, **body)
        assert response.status_code == 200, response.text
        return response.json()

    def get(self, path, language="en"):
        response = self.http.get(f"/api/{self.id}/{path}", params={"lang": language})
        assert response.status_code == 200, response.text
        return response.content

    def state(self):
        return self.http.get(f"/api/{self.id}").json()

    def file(self, id):
        return next(each for each in self.state()["files"] if each["id"] == id)

    def label_matches(self, words, classes):
        """Every row that has the words and no label."""
        wanted = {"words": words, "source": "nobody"}
        total = self.post("rows", filter=wanted)["total"]
        return self.post("rows/label-all", filter=wanted, total=total, labelled=0, classes=classes)

    def finished(self, kind):
        while (state := self.state())["jobs"][kind]["running"]:
            time.sleep(0.15)  # Asking more often would take the job's turn at the processor.
        assert not state["jobs"][kind]["problem"], state["jobs"][kind]["problem"]
        return state

    def add(self, content, name="rows.csv", is_month=False, group=(), label=None):
        """Bytes, or columns. They are read as the app suggests."""
        if isinstance(content, dict):
            content = pl.DataFrame(content).write_csv().encode()
        query = {"name": name, "is_month": is_month}
        file = self.http.post(f"/api/{self.id}/files", params=query, content=content).json()
        self.post(f"files/{file}/look")
        tables = self.state()["files"][-1]["preview"]["tables"]
        sheets = {
            each["name"]: {
                "text": each["text"],
                "label": label or [c for c in each["label"] if c not in group],
                "group": group,
            }
            for each in tables
        }
        self.post(f"files/{file}/read", sheets=sheets)
        self.finished("read")
        return file

    def train(self):
        self.post("train")
        return self.finished("train")["models"][0]

    def classes(self):
        return {each["name"]: each["id"] for each in self.state()["classes"]}

    def answer(self, row, classes, queue=0):
        return self.post(
            f"lists/{queue}/answer", rows={row["id"]: row["revision"]}, classes=classes
        )

    def work_through(self, queue, truth, most=10**9):
        """`truth` has each text's class names. Returns the rows as they were shown."""
        ids, shown, row = self.classes(), [], self.post(f"lists/{queue}")["row"]
        while row and len(shown) < most:
            shown.append(row)
            row = self.answer(row, [ids[name] for name in truth[row["text"]]], queue)["row"]
        return shown
