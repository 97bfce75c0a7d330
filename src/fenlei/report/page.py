"""The report as one HTML file that needs nothing else."""

import os
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from fenlei import __version__
from fenlei.classifier import Classifier
from fenlei.evaluation.scores import Evaluation
from fenlei.messages import Message, abridged
from fenlei.messages.message import Medium
from fenlei.messages.usage_errors import check_language
from fenlei.report import figures
from fenlei.report.sections import Sections
from fenlei.report.wording import Wording
from fenlei.runtime.files import replacing
from fenlei.runtime.progress import task
from fenlei.text.identifiers import FEWEST_TEXTS_TO_SHOW
from fenlei.workflows.results import Result


def _breakable(label: object) -> Markup:
    """Browsers do not end a line at an underscore, and would cut a word in two instead."""
    return Markup("_<wbr>").join(str(label).split("_"))


TEMPLATES = Environment(
    loader=PackageLoader("fenlei.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {
    each.__name__: each
    for each in (figures.score, figures.percent, figures.count, figures.rough, figures.size)
} | {"abridged": abridged, "breakable": _breakable}


def save_report(
    result: Any,
    path: str | os.PathLike[str] | None,
    *,
    language: str | None = None,
    quote: bool = False,
    charts: str | os.PathLike[str] | None = None,
    classifier: Classifier | None = None,
    model_file: str | os.PathLike[str] | None = None,
    medium: Medium = "python",
) -> None:
    """Write the report on what `train`, `evaluate` or `compare` returned.

    `language` is en or zh, by default the locale's. `quote` adds texts, so that the report is no
    longer fit to share. `charts` is a folder for the charts as SVG and the tables as CSV. With an
    evaluation, pass its `classifier` to have the model described and its mistakes explained.
    `model_file` is where the model is saved, and
    `medium` says in whose terms options are named.
    """
    with task(Message("Writing the report")):
        if isinstance(result, Evaluation):
            result = Result.of_evaluation(result, classifier)
        sections = Sections(
            result,
            Wording(check_language(language), medium),
            quote,
            os.fspath(model_file or ""),
        )
        if path is not None:
            write_page(_render(sections), path)
        if charts is not None:
            from fenlei.report.exports import export

            export(result, sections.charts.values(), Path(charts), quote)


def write_page(page: str, path: str | os.PathLike[str]) -> None:
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="replace")


def _render(sections: Sections) -> str:
    return TEMPLATES.get_template("report.html").render(
        **sections.context(),
        say=sections.say.phrase,
        worded=sections.say,
        quote=sections.quote,
        shareable=sections.shareable,
        fewest_texts=FEWEST_TEXTS_TO_SHOW,
        version=__version__,
    )
