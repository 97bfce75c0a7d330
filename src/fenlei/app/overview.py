"""All that the page shows of a project, apart from its rows."""

import json
from collections import Counter
from typing import Any

from fenlei.app.classes import Classes
from fenlei.app.jobs import Jobs
from fenlei.app.labelling import count_in
from fenlei.app.project import TO_MEND, Project
from fenlei.features.vectors import DEFAULT_VECTORS

_SETTINGS = ("name", "multilabel", "vectors", "target", "model", "curve", "changes", "group_column")


def overview(project: Project, jobs: Jobs) -> dict[str, Any]:
    # The jobs come first, so that the result of one that has ended is in what follows.
    running = {kind: job.to_dict() for kind, job in jobs.of(project).items()}
    with project.unchanging():
        classes, sizes = Classes.of(project), Counter[int]()
        files = {row["id"]: _file(row) for row in project.rows("SELECT * FROM files")}
        for file, label, origin, review, spot_check, count in project.rows(
            "SELECT file, label, origin, review, spot_check, count(*) FROM rows GROUP BY 1, 2, "
            "3, 4, 5"
        ):
            sizes.update(dict.fromkeys(classes.read(label) or (), count))
            kinds = {"rows": True, "labelled": label, "scored": origin in ("file", "random")}
            kinds |= {"flagged": review, "spot_checks": spot_check}
            files[file]["counts"].update({kind: count * bool(own) for kind, own in kinds.items()})
        models = project.rows("SELECT id, made, result FROM models ORDER BY id DESC")
        return {key: project.setting(key) for key in _SETTINGS} | {
            "jobs": running,
            "files": list(files.values()),
            "classes": [each | {"rows": sizes[id]} for id, each in classes.live.items()],
            "rules": list(map(dict, project.rows("SELECT * FROM rules ORDER BY id"))),
            "models": [
                {"id": id, "made": made, **json.loads(result)} for id, made, result in models
            ],
            "doubts": count_in(project, TO_MEND, "waiting"),
            "default_vectors": DEFAULT_VECTORS[project.setting("language", "other")],
        }


def _file(row: Any) -> dict[str, Any]:
    parsed = {
        key: json.loads(row[key] or "null") for key in ("preview", "reading", "notes", "reasons")
    }
    return dict(row) | parsed | {"counts": Counter()}
