"""The app's HTTP routes. Those that use a project run on the event loop, one at a time."""

import json
import shutil
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import FileResponse, JSONResponse

from fenlei.app import requests
from fenlei.app.classes import Classes
from fenlei.app.jobs import Jobs, in_project
from fenlei.app.requests import Id, Language, Name
from fenlei.app.store import STALE_AFTER, TO_LABEL, TO_MEND, Project, parsed, storing
from fenlei.app.workspace import Workspace
from fenlei.calibration.selective import Target
from fenlei.data.class_tree import path_of
from fenlei.features.vectors import DEFAULT_VECTORS
from fenlei.messages import Message, app_errors
from fenlei.server import uploads
from fenlei.server.files import Folder, Processes, receive
from fenlei.server.guard import for_the_page
from fenlei.server.schemas import MAX_UPLOAD_BYTES, Reading

_EXAMPLES = Path(__file__).parent / "example"

_PRIVATE = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_REPORT = _PRIVATE | {"Content-Security-Policy": "sandbox; frame-ancestors 'none'"}

_SHOWN_CHARACTERS, _MATCH_CHARACTERS, _MATCHES_SHOWN = 20_000, 300, 50
_PROSE = ("notes", "reasons", "headline", "points", "sentences")
_SETTINGS = ("name", "multilabel", "vectors", "target", "model", "curve", "changes", "group_column")


@dataclass(frozen=True)
class Services:
    workspace: Workspace
    jobs: Jobs = field(default_factory=Jobs)
    apart: Processes = field(default_factory=Processes)

    async def made(self, work: str, project: Project, *arguments: object) -> Path:
        """The file that a function of the app writes, in another process."""
        return await self.apart(in_project, f"fenlei.app.{work}", project.folder, *arguments)

    def keep_suggestions_fresh(self, project: Project) -> None:
        last, changes = self.jobs.of(project).get("suggest"), project.setting("changes", 0)
        tried = last.arguments[0] if last else project.setting("suggested_at", -STALE_AFTER)
        if changes - tried >= STALE_AFTER and not self.jobs.is_running(project, "suggest"):
            self.jobs.start(project, "suggest", changes)


def add_routes(routes: APIRouter, services: Services) -> None:
    workspace, opened, jobs = services.workspace, services.workspace.project, services.jobs

    async def look(project: Project, file: int, encoding: str | None = None) -> None:
        upload, columns = project.upload(file), project.setting("text_columns", [])
        seen = await services.apart(
            uploads.preview,
            upload,
            Reading(name=upload.name, sheet=None, encoding=encoding),
            columns,
        )
        project.update("files", file, preview=seen.model_dump() | {"given_encoding": encoding})

    @routes.get("/projects")
    async def projects() -> dict[str, Any]:
        about = {"folder": str(workspace.folder), "upload_bytes": MAX_UPLOAD_BYTES}
        return about | {"projects": workspace.listing()}

    @routes.post("/projects")
    async def create(named: requests.Named) -> dict[str, str]:
        return {"id": workspace.create(named.name)}

    @routes.get("/{id}")
    async def state(id: str) -> dict[str, Any]:
        project = opened(id)
        # Labels that were given while suggestions were being made must not wait for the next one.
        if "suggest" in jobs.of(project) and not jobs.is_running(project, "train"):
            services.keep_suggestions_fresh(project)
        return overview(project, jobs)

    @routes.post("/{id}/delete")
    async def delete(id: str) -> None:
        jobs.cancel_all(workspace.folder / id)
        workspace.delete(id)

    @routes.post("/{id}/files", max_body_size=MAX_UPLOAD_BYTES)
    async def add_file(
        id: str, name: Name, is_month: bool, request: Request, example: bool = False
    ) -> int:
        project = opened(id)
        file = project.insert("files", name=name, is_month=is_month)
        upload = project.upload(file)
        try:
            with storing():
                upload.folder.mkdir(parents=True)
                await receive(request, upload)
                if example:
                    shutil.copyfile(
                        _EXAMPLES / ("month.csv" if is_month else "start.csv"), upload.source
                    )
        except BaseException:
            project.remove_file(file)
            raise
        return file

    @routes.post("/{id}/files/{file}/look")
    async def look_at_file(id: str, file: Id, given: requests.Encoding) -> None:
        await look(opened(id), file, given.encoding)

    @routes.post("/{id}/files/{file}/read")
    async def read_file(id: str, file: Id, reading: requests.Reading) -> None:
        project = opened(id)
        seen = json.loads(project.entry("files", file)["preview"] or '{"tables": []}')
        if reading.sheets.keys() - {each["name"] for each in seen["tables"]}:
            raise app_errors.GONE()
        jobs.start(project, "read", file, reading.model_dump())

    @routes.post("/{id}/files/{file}/delete")
    async def delete_file(id: str, file: Id) -> None:
        project = opened(id)
        if jobs.is_running(project, "read"):
            raise app_errors.BUSY()
        jobs.of(project).pop("read", None)
        project.remove_file(file)

    @routes.post("/{id}/classes")
    async def add_classes(id: str, new: requests.NewClasses) -> list[int]:
        cells = [f"{line}\t\t".split("\t")[:3] for line in new.lines if line.strip()]
        with opened(id).changing_classes() as classes:
            return [
                classes.add([*classes.parent_path(above, name), name], words)
                for name, words, above in cells
            ]

    @routes.post("/{id}/classes/{number}")
    async def edit_class(id: str, number: Id, change: requests.ClassChange) -> None:
        with opened(id).changing_classes() as classes:
            classes.edit(number, change.model_dump(exclude_unset=True))

    @routes.post("/{id}/classes/{number}/merge")
    async def merge_class(id: str, number: Id, merging: requests.Merging) -> None:
        with opened(id).changing_classes() as classes:
            classes.merge(number, merging.into)

    @routes.post("/{id}/classes/{number}/delete")
    async def delete_class(id: str, number: Id) -> None:
        opened(id).delete_class(number)

    @routes.post("/{id}/several")
    async def allow_several(id: str, several: requests.Several) -> None:
        opened(id).allow_several(several.allowed)

    @routes.post("/{id}/rules")
    async def add_rule(id: str, rule: requests.NewRule) -> None:
        opened(id).add_rule(rule.contains, rule.unless, rule.label)

    @routes.post("/{id}/rules/{number}/delete")
    async def delete_rule(id: str, number: Id) -> None:
        opened(id).delete_rule(number)

    def what_is_next(project: Project, queue: int, action: int | None = None) -> JSONResponse:
        row = _shown(project, project.next_row(queue, _SHOWN_CHARACTERS))
        if queue == TO_LABEL:
            services.keep_suggestions_fresh(project)
        counts = {each: project.count_in(queue, each) for each in ("waiting", "skipped")}
        return JSONResponse({"row": row, "action": action, **counts})

    @routes.post("/{id}/lists/{queue}/answer")
    async def answer(id: str, queue: Id, given: requests.Answer) -> JSONResponse:
        project = opened(id)
        if given.classes is None:
            return what_is_next(project, queue, project.skip(min(given.rows), queue))
        action = project.label(given.rows, given.classes, queue)
        return what_is_next(project, queue, action)

    @routes.post("/{id}/lists/{queue}")
    async def next_row(id: str, queue: Id) -> JSONResponse:
        return what_is_next(opened(id), queue, opened(id).last_action(queue))

    @routes.post("/{id}/lists/{queue}/skipped")
    async def bring_back_skipped(id: str, queue: Id) -> None:
        opened(id).bring_back_skipped(queue)

    @routes.post("/{id}/undo/{action}")
    async def undo(id: str, action: Id) -> None:
        opened(id).undo(action)

    @routes.post("/{id}/search")
    async def search(id: str, asked: requests.Search) -> dict[str, Any]:
        total, labelled, rows = opened(id).search(asked.words, _MATCHES_SHOWN)
        classes = opened(id).classes()
        shown = [_match(row, classes) for row in rows]
        return {"rows": shown, "total": total, "unlabelled": total - labelled}

    @routes.post("/{id}/search/label")
    async def label_matches(id: str, asked: requests.Search) -> int:
        return opened(id).label_matches(asked.words, asked.classes)

    @routes.post("/{id}/labels")
    async def label_rows(id: str, given: requests.Answer) -> int:
        return opened(id).label(given.rows, given.classes or [], None)

    @routes.post("/{id}/train")
    async def train(id: str, asked: requests.Training) -> None:
        with opened(id).changing():
            opened(id).set("vectors", asked.vectors)
            if "target" in asked.model_fields_set:
                opened(id).set("target", asked.target and Target(asked.target))
        if suggesting := jobs.of(opened(id)).pop("suggest", None):
            suggesting.cancel()  # A laptop has too few cores for both.
        jobs.start(opened(id), "train")

    @routes.post("/{id}/jobs/{kind}/cancel")
    async def cancel(id: str, kind: str) -> None:
        if job := jobs.of(opened(id)).pop(kind, None):
            job.cancel()

    @routes.post("/{id}/models/{model}/use")
    async def use(id: str, model: Id) -> None:
        opened(id).set("model", opened(id).entry("models", model)["id"])

    @routes.get("/{id}/models/{model}/file")
    async def model_file(id: str, model: Id) -> FileResponse:
        return _download(opened(id).model_file(model))

    @routes.get("/{id}/models/{model}/report")
    async def report(id: str, model: Id, lang: Language) -> FileResponse:
        return _page(opened(id).model_file(model).with_name(f"{lang}.html"))

    @routes.get("/{id}/trends")
    async def trends(id: str, lang: Language, folder: Folder) -> FileResponse:
        return _page(await services.made("exports:trends_page", opened(id), folder, lang))

    @routes.get("/{id}/files/{file}/workbook")
    async def workbook(id: str, file: Id, lang: Language, folder: Folder) -> FileResponse:
        return _download(
            await services.made("files:final_workbook", opened(id), folder, file, lang)
        )

    @routes.get("/{id}/labels")
    async def labels(id: str, lang: Language, folder: Folder) -> FileResponse:
        return _download(await services.made("exports:export_archive", opened(id), folder, lang))


def _download(path: Path) -> FileResponse:
    return FileResponse(
        _present(path), headers=_PRIVATE, media_type="application/octet-stream", filename=path.name
    )


def _page(path: Path) -> FileResponse:
    return FileResponse(_present(path), headers=_REPORT, media_type="text/html")


def _present(path: Path) -> Path:
    if not path.is_file():
        raise app_errors.GONE()
    return path


def _shown(project: Project, row: Any) -> dict[str, Any] | None:
    """Nothing may sway the answer for a row that the score rests on."""
    if row is None:
        return None
    classes = project.classes()
    hints = {
        key: None if row["is_random"] else classes.read(row[key]) for key in ("label", "suggested")
    }
    return dict(row) | hints | {"phrases": parsed(row["phrases"])}


def _match(row: Any, classes: Classes) -> dict[str, Any]:
    text = row["text"]
    start = max(min(row["start"] - _MATCH_CHARACTERS // 2, len(text) - _MATCH_CHARACTERS), 0)
    end = start + _MATCH_CHARACTERS
    own = {"id": row["id"], "revision": row["revision"], "label": classes.read(row["label"])}
    return own | {"text": "…" * (start > 0) + text[start:end] + "…" * (end < len(text))}


def overview(project: Project, jobs: Jobs) -> dict[str, Any]:
    """All that the page shows of a project, apart from its rows."""
    # The jobs come first, so that the result of one that has ended is in what follows.
    running = {kind: job.to_dict() for kind, job in jobs.of(project).items()}
    with project.unchanging():
        classes, sizes, files = project.classes(), Counter[int](), {}
        for row in project.entries("files"):
            facts = {key: parsed(row[key]) for key in ("notes", "reasons")}
            read = {key: json.loads(row[key] or "null") for key in ("preview", "reading")}
            files[row["id"]] = dict(row) | read | _worded(facts) | {"counts": Counter()}
        for file, label, sampling, review, spot_check, count in project.tally():
            sizes.update(dict.fromkeys(classes.read(label) or (), count))
            kinds = {"rows": True, "labelled": label, "scored": sampling in ("as found", "random")}
            kinds |= {"flagged": review, "spot_checks": spot_check}
            files[file]["counts"].update({kind: count * bool(own) for kind, own in kinds.items()})
        listed = [
            vars(each) | {"rows": sizes[id], "parent": path_of(classes.path(each.parent))}
            for id, each in classes.live.items()
        ]
        return _worded({key: project.setting(key) for key in _SETTINGS}) | {
            "jobs": running,
            "files": list(files.values()),
            "classes": [each for each in listed if each["rows"] or not each["is_level"]],
            "levels": [each for each in listed if each["is_level"] and not each["rows"]],
            "rules": list(map(dict, project.entries("rules"))),
            "models": [
                {"id": id, "made": made, **_worded(parsed(result))}
                for id, made, _, result in reversed(project.entries("models"))
            ],
            "doubts": project.count_in(TO_MEND, "waiting"),
            "default_vectors": DEFAULT_VECTORS[project.setting("language", "other")],
        }


def _worded(value: Any, is_prose: bool = False) -> Any:
    """The stored facts, with each message among them in every language."""
    if isinstance(value, dict):
        return {key: _worded(each, key in _PROSE) for key, each in value.items()}
    if isinstance(value, list):
        return [_worded(each, is_prose) for each in value]
    is_message = isinstance(value, str if is_prose else Message)
    return for_the_page(value) if is_message else value
