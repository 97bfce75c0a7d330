"""The app's HTTP routes. Those that use a project run on the event loop, one at a time."""

import json
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.responses import FileResponse, JSONResponse

from fenlei.app import history, lists, requests, table, votes
from fenlei.app.jobs import Jobs, in_project
from fenlei.app.overview import overview, worded
from fenlei.app.requests import Id, Language, Name
from fenlei.app.store import HANDED_OUT, STALE_AFTER, TO_LABEL, TO_MEND, Project, parsed, storing
from fenlei.app.workspace import Workspace
from fenlei.calibration.selective import Target
from fenlei.labelling.llm_client import LanguageModel
from fenlei.messages import Message, abridged, app_errors, app_notes
from fenlei.runtime.imports import require_extra
from fenlei.server import uploads
from fenlei.server.files import Folder, Processes, receive
from fenlei.server.schemas import MAX_UPLOAD_BYTES, Reading
from fenlei.text.normalise import normalise

_EXAMPLES = Path(__file__).parent / "example"

_PRIVATE = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_REPORT = _PRIVATE | {"Content-Security-Policy": "sandbox; frame-ancestors 'none'"}

_SHOWN_CHARACTERS = 20_000
# A space parts Chinese names too, unless it only pads one of two characters.
_BETWEEN_NAMES = re.compile(r"[,，、;；]|(?<=[一-鿿]{2})\s+(?=[一-鿿]{2})")


@dataclass(frozen=True)
class Services:
    workspace: Workspace
    jobs: Jobs = field(default_factory=Jobs)
    apart: Processes = field(default_factory=Processes)
    keys: dict[str, str] = field(default_factory=dict, repr=False)
    """The keys that were typed for language models, by address. They are kept nowhere else."""

    async def made(self, work: str, project: Project, *arguments: object) -> Path:
        """The file that a function of the app writes, in another process."""
        return await self.apart(in_project, f"fenlei.app.{work}", project.folder, *arguments)

    def language_model(self, url: str, name: str, key: str = "") -> LanguageModel:
        require_extra("llm", Message("A language model"))
        return LanguageModel(url, name, *filter(None, [key or self.keys.get(url)]))

    def keep_suggestions_fresh(self, project: Project) -> None:
        last, changes = self.jobs.of(project).get("suggest"), project.setting("changes", 0)
        tried = last.arguments[0] if last else project.setting("suggested_at", -STALE_AFTER)
        if changes - tried >= STALE_AFTER and not self.jobs.is_running(project, "suggest"):
            self.jobs.start(project, "suggest", changes)


def add_routes(routes: APIRouter, services: Services) -> None:
    workspace, opened, jobs = services.workspace, services.workspace.project, services.jobs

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

    @routes.get("/{id}/pulse")
    async def pulse(id: str) -> int:
        """It grows with every change, and costs next to nothing."""
        return opened(id).setting("changes", 0)

    @routes.post("/{id}/settings")
    async def change_settings(id: str, given: requests.Settings) -> None:
        project, changes = opened(id), given.model_dump(exclude_unset=True)
        with project.changing():
            if "multilabel" in changes:
                project.allow_several(given.multilabel)
            if "name" in changes:
                project.set("name", given.name.strip())
            if "target" in changes:
                project.set("target", given.target and Target(given.target))
            if "cascade" in changes:
                project.set("cascade", given.cascade)
            if "vectors" in changes:
                project.set("vectors", given.vectors)
                jobs.cancel(project, "suggest")
            project.count_changes(STALE_AFTER * bool(changes.keys() - {"name"}))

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
        project, encoding = opened(id), given.encoding
        upload, columns = project.upload(file), project.setting("text_columns", [])
        reading = Reading(name=upload.name, sheet=None, encoding=encoding)
        seen = await services.apart(uploads.preview, upload, reading, columns)
        project.update("files", file, preview=seen.model_dump() | {"given_encoding": encoding})

    @routes.post("/{id}/files/{file}/read")
    async def read_file(id: str, file: Id, reading: requests.Reading) -> None:
        project = opened(id)
        seen = json.loads(project.entry("files", file)["preview"] or '{"tables": []}')
        if reading.sheets.keys() - {each["name"] for each in seen["tables"]}:
            raise app_errors.GONE()
        jobs.start(project, "read", file, reading.model_dump(exclude={"twin"}), reading.twin)

    @routes.post("/{id}/files/{file}/month")
    async def set_month(id: str, file: Id, given: requests.Dating) -> None:
        opened(id).set_month(file, given.month)

    @routes.post("/{id}/files/{file}/delete")
    async def delete_file(id: str, file: Id) -> None:
        project = opened(id)
        if jobs.is_running(project, "read"):
            raise app_errors.BUSY()
        jobs.of(project).pop("read", None)
        project.remove_file(file)

    @routes.post("/{id}/classes")
    async def add_classes(id: str, new: requests.NewClasses) -> dict[str, Any]:
        with history.editing(opened(id)) as action, opened(id).changing_classes() as classes:
            ids = classes.add_lines(new.lines)
            action.said = app_notes.ADDED(names=abridged([classes.shown(own) for own in ids], 5))
        return _done(action) | {"ids": ids}

    @routes.post("/{id}/topics")
    async def suggest_classes(id: str, asked: requests.Discovering) -> None:
        llm = None
        if asked.named and (chosen := opened(id).setting("llm")):
            llm = services.language_model(chosen["url"], chosen["model"])
        jobs.start(opened(id), "discover", asked.count, llm)

    @routes.post("/{id}/topics/keep")
    async def keep_topics(id: str, given: requests.KeptTopics) -> dict[str, Any]:
        project, merged = opened(id), dict[str, list[requests.Topic]]()
        for topic in given.kept:
            merged.setdefault(normalise(topic.name), []).append(topic)
        with history.editing(project) as action, project.changing_classes() as classes:
            ids = [
                classes.add([own[0].name], "; ".join(each.description for each in own))
                for own in merged.values()
            ]
            action.said = app_notes.ADDED(names=abridged([classes.shown(own) for own in ids], 5))
            project.set("discovery", project.setting("discovery", {}) | {"topics": []})
        return _done(action)

    @routes.post("/{id}/classes/{number}")
    async def edit_class(id: str, number: Id, change: requests.ClassChange) -> dict[str, Any]:
        with history.editing(opened(id)) as action, opened(id).changing_classes() as classes:
            old = classes.shown(number)
            classes.edit(number, change.model_dump(exclude_unset=True))
            new = classes.shown(number)
            action.said = (app_notes.EDITED if old == new else app_notes.RENAMED)(old=old, new=new)
        return _done(action)

    @routes.post("/{id}/classes/{number}/merge")
    async def merge_class(id: str, number: Id, merging: requests.Merging) -> dict[str, Any]:
        with history.editing(opened(id)) as action, opened(id).changing_classes() as classes:
            gone, kept = classes.shown(number), classes.shown(merging.into)
            classes.merge(number, merging.into)
            action.said = app_notes.MERGED(gone=gone, kept=kept)
        return _done(action)

    @routes.post("/{id}/classes/{number}/delete")
    async def delete_class(id: str, number: Id) -> dict[str, Any]:
        with history.editing(opened(id)) as action:
            action.said = app_notes.DELETED(name=opened(id).classes().shown(number))
            opened(id).delete_class(number)
        return _done(action)

    @routes.post("/{id}/rules")
    async def add_rule(id: str, rule: requests.NewRule) -> dict[str, Any]:
        with history.editing(opened(id)) as action:
            opened(id).add_rule(rule.contains, rule.unless, rule.label)
            action.said = app_notes.RULE_ADDED(contains=rule.contains)
        return _done(action)

    @routes.post("/{id}/rules/matches")
    async def rule_matches(id: str, rule: requests.NewRule) -> dict[str, Any]:
        return table.rule_matches(opened(id), rule.contains, rule.unless)

    @routes.post("/{id}/rules/{number}/delete")
    async def delete_rule(id: str, number: Id) -> dict[str, Any]:
        with history.editing(opened(id)) as action:
            contains = opened(id).entry("rules", number)["contains"]
            action.said = app_notes.RULE_DELETED(contains=contains)
            opened(id).delete_rule(number)
        return _done(action)

    def what_is_next(project: Project, queue: int, **more: Any) -> JSONResponse:
        row = _shown(project, lists.next_row(project, queue, _SHOWN_CHARACTERS), queue)
        if queue == TO_LABEL:
            services.keep_suggestions_fresh(project)
        counts = {each: lists.count_in(project, queue, each) for each in ("waiting", "skipped")}
        return JSONResponse({"row": row, **counts, **more})

    @routes.post("/{id}/lists/{queue}/answer")
    async def answer(id: str, queue: Id, given: requests.Answer) -> JSONResponse:
        project = opened(id)
        if given.classes is None:
            action = history.skip(project, min(given.rows), queue)
        else:
            action = history.label(project, given.rows, given.classes, queue)
        return what_is_next(project, queue, **_done(action))

    @routes.post("/{id}/lists/{queue}")
    async def next_row(id: str, queue: Id) -> JSONResponse:
        return what_is_next(opened(id), queue)

    @routes.post("/{id}/lists/{queue}/skipped")
    async def bring_back_skipped(id: str, queue: Id) -> None:
        lists.bring_back_skipped(opened(id), queue)

    @routes.post("/{id}/history")
    async def actions(id: str, asked: requests.Paging) -> dict[str, Any]:
        found = history.listing(opened(id), asked.page)
        return worded(found | {"page": asked.page, "page_size": history.PAGE})

    @routes.post("/{id}/undo/{action}")
    async def undo(id: str, action: Id) -> dict[str, Any]:
        return worded({"said": history.undo(opened(id), action)})

    @routes.post("/{id}/rows")
    async def rows(id: str, asked: requests.Finding) -> dict[str, Any]:
        with opened(id).unchanging():
            return table.page_of(opened(id), asked.filter, asked.page)

    @routes.get("/{id}/rows/{row}")
    async def whole_text(id: str, row: Id) -> str:
        return opened(id).entry("rows", row)["text"]

    @routes.post("/{id}/rows/label")
    async def label_rows(id: str, given: requests.Answer) -> dict[str, Any]:
        return _done(history.label(opened(id), given.rows, given.classes))

    @routes.post("/{id}/rows/label-all")
    async def label_all(id: str, given: requests.AnswerForAll) -> dict[str, Any]:
        with (project := opened(id)).changing():
            rows = table.revisions_of(project, given.filter)
            if (given.total, given.labelled) != (
                len(rows),
                table.labelled_among(project, given.filter),
            ):
                raise app_errors.MATCHES_CHANGED()
            return _done(history.label(project, rows, given.classes))

    @routes.get("/{id}/sheets")
    async def sheets(
        id: str,
        names: requests.Phrase,
        rows: Annotated[int, Query(ge=1, le=2000)],
        lang: Language,
        folder: Folder,
    ) -> FileResponse:
        people = list(dict.fromkeys(filter(None, map(str.strip, _BETWEEN_NAMES.split(names)))))
        if not people:
            raise app_errors.NO_COLLEAGUE()
        return _download(
            await services.made("colleagues:hand_out", opened(id), folder, people, rows, lang)
        )

    @routes.post("/{id}/sheets/summary")
    async def agreement(id: str) -> dict[str, Any]:
        with opened(id).unchanging():
            return worded(votes.summary(opened(id)))

    @routes.post("/{id}/sheets/settle")
    async def settle(id: str, given: requests.Answer) -> dict[str, Any]:
        return _done(history.label(opened(id), given.rows, given.classes, HANDED_OUT))

    @routes.post("/{id}/machine")
    async def ask(id: str, asked: requests.Asking) -> None:
        llm = services.language_model(asked.url, asked.model, asked.key)
        jobs.start(opened(id), "ask", llm, asked.rows)
        services.keys[asked.url] = llm.key
        opened(id).set("llm", asked.model_dump(exclude={"key"}))

    @routes.post("/{id}/machine/delete")
    async def remove_machine_labels(id: str) -> None:
        jobs.cancel(opened(id), "ask")
        opened(id).remove_machine_labels()

    @routes.post("/{id}/train")
    async def train(id: str) -> None:
        jobs.cancel(opened(id), "suggest")  # A laptop has too few cores for both.
        opened(id).set("is_training", True)
        jobs.start(opened(id), "train")

    @routes.post("/{id}/jobs/{kind}/cancel")
    async def cancel(id: str, kind: str) -> None:
        jobs.cancel(opened(id), kind)
        if kind == "train":
            opened(id).set("is_training", False)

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
    async def trends(
        id: str, lang: Language, folder: Folder, by: str | None = None
    ) -> FileResponse:
        return _page(
            await services.made("trends:trends_report", opened(id), folder, "html", lang, by)
        )

    @routes.get("/{id}/trends/workbook")
    async def trends_workbook(
        id: str, lang: Language, folder: Folder, by: str | None = None
    ) -> FileResponse:
        return _download(
            await services.made("trends:trends_report", opened(id), folder, "xlsx", lang, by)
        )

    @routes.get("/{id}/files/{file}/workbook")
    async def workbook(id: str, file: Id, lang: Language, folder: Folder) -> FileResponse:
        return _download(
            await services.made("months:final_workbook", opened(id), folder, file, lang)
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


def _done(action: history.Action) -> dict[str, Any]:
    return worded({"action": action.id, "said": action.said})


def _shown(project: Project, row: Any, queue: int) -> dict[str, Any] | None:
    """Nothing may sway the answer for a row that the score rests on."""
    if row is None:
        return None
    classes = project.classes()
    hints = {
        key: None if row["is_random"] else classes.read(row[key])
        for key in ("label", "suggested", "machine")
    }
    copies = project.labels_of_copies(row["id"]) if queue == TO_MEND else []
    disagree = len({frozenset(classes.read(each) or ()) for each in copies}) > 1
    return dict(row) | hints | {"phrases": parsed(row["phrases"]), "copies_disagree": disagree}
