"""The table of all rows: finding them, and what each shows."""

from typing import Any

from fenlei.app.requests import Filter
from fenlei.app.store import TO_MEND, Project
from fenlei.data.policy import phrases
from fenlei.text.scripts import Scripts

PAGE = 50
_SHOWN_CHARACTERS, _MOST_WORDS, _MOST_PHRASES, _EXAMPLES = 200, 20, 400, 3

# No machine's answer shows on a row that was drawn for the score, since it would sway the person.
_ROWS = """(
    SELECT *, coalesce(label, CASE WHEN NOT is_drawn THEN ifnull(predicted, machine) END) AS shown,
        CASE WHEN label IS NOT NULL AND labelled_by != '' THEN 'colleague'
            WHEN label IS NOT NULL THEN CASE WHEN labelled_by IS NULL THEN 'file' ELSE 'person' END
            WHEN is_drawn THEN 'nobody'
            WHEN predicted IS NOT NULL THEN 'model'
            WHEN machine IS NOT NULL THEN 'machine'
            ELSE 'nobody' END AS source
    FROM (
        SELECT *, id IN (SELECT row FROM queue WHERE is_random) AS is_drawn,
            id IN (SELECT row FROM queue WHERE list = {doubts} AND state != 'done') AS is_doubtful,
            (SELECT label FROM annotations WHERE row = id AND source = 'machine') AS machine
        FROM rows
    )
)""".replace("{doubts}", str(TO_MEND))


def page_of(project: Project, wanted: Filter, page: int) -> dict[str, Any]:
    """A page past the last is the last."""
    (where, values), classes = _matching(project, wanted), project.classes()
    total, labelled = project.query(f"SELECT count(*), count(label) {where}", *values)[0]
    page = min(page, max(total - 1, 0) // PAGE)
    found = project.query(
        f"SELECT * {where} ORDER BY id LIMIT ? OFFSET ?", *values, PAGE, page * PAGE
    )
    facts = ("id", "file", "revision", "source", "review", "is_doubtful", "is_drawn")
    rows = [
        {key: row[key] for key in facts}
        | {"classes": classes.read(row["shown"]), "text": _excerpt(row, _words(wanted))}
        | {"is_cut": len(row["text"]) > _SHOWN_CHARACTERS}
        for row in found
    ]
    counts = {"total": total, "labelled": labelled, "page": page, "page_size": PAGE}
    return counts | {"rows": rows}


def revisions_of(project: Project, wanted: Filter) -> dict[int, int]:
    where, values = _matching(project, wanted)
    return dict(map(tuple, project.query(f"SELECT id, revision {where}", *values)))


def labelled_among(project: Project, wanted: Filter) -> int:
    where, values = _matching(project, wanted)
    return project.value(f"SELECT count(label) {where}", *values)


def rule_matches(project: Project, contains: str, unless: str) -> dict[str, Any]:
    """How many rows a rule would match by itself, and the first few."""
    wanted, unwanted = (phrases(cell)[:_MOST_PHRASES] for cell in (contains, unless))
    has, lacks = (
        " OR ".join(["0", *["instr(normalised, ?)"] * len(own)]) for own in (wanted, unwanted)
    )
    where, values = f"FROM rows WHERE ({has}) AND NOT ({lacks})", [*wanted, *unwanted]
    first = project.query(f"SELECT * {where} LIMIT {_EXAMPLES}", *values)
    examples = [_excerpt(row, wanted, _SHOWN_CHARACTERS // 3) for row in first]
    return {"count": project.value(f"SELECT count(*) {where}", *values), "examples": examples}


def _matching(project: Project, wanted: Filter) -> tuple[str, list[Any]]:
    given = {
        "file = ?": wanted.file,
        "substr(time, 1, 7) = ?": wanted.month,
        "source = ?": wanted.source,
        "id IN (SELECT row FROM history WHERE action = ?)": wanted.action,
    }
    values = [value for value in given.values() if value is not None] + _words(wanted)
    tests = [test for test, value in given.items() if value is not None]
    tests += ["instr(normalised, ?)"] * len(_words(wanted))
    if wanted.label is not None:
        tests.append(f"shown IN {_labels_with(project, wanted.label)}")
    if wanted.only == "unclassed":
        tests.append(
            f"review IS NOT NULL AND ifnull(label, predicted) IN {_labels_with(project, None)}"
        )
    elif wanted.only:
        tests.append({"flagged": "review", "doubtful": "is_doubtful"}[wanted.only])
    return f"FROM {_ROWS} WHERE {' AND '.join(tests) or 1}", values


def _labels_with(project: Project, id: int | None) -> str:
    """In SQL, the labels that have this class, or none. They are only digits and brackets."""
    places = ("label FROM rows", "predicted FROM rows", "label FROM annotations")
    query = " UNION ".join(f"SELECT {place}" for place in places)
    classes = project.classes()
    read = {stored: classes.read(stored) or [] for (stored,) in project.query(query) if stored}
    labels = (stored for stored, ids in read.items() if (id in ids if id else not ids))
    return f"({', '.join(map(repr, labels))})"


def _words(wanted: Filter) -> list[str]:
    return Scripts.FOLDED.normalise(wanted.words).split()[:_MOST_WORDS]


def _excerpt(row: Any, words: list[str], size: int = _SHOWN_CHARACTERS) -> str:
    """Around the first word that is found."""
    text, places = row["text"], (row["normalised"].find(word) for word in words)
    start = max(min(next((at for at in places if at >= 0), 0) - size // 2, len(text) - size), 0)
    return "…" * (start > 0) + text[start : start + size] + "…" * (start + size < len(text))
