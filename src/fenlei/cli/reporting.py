"""The report's options, and its outputs checked before any work."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from fenlei.cli.console import say
from fenlei.messages import usage_errors, write_errors
from fenlei.report.outputs import is_export, is_report
from fenlei.report.wording import check_language
from fenlei.runtime.files import check_output, free_name

if TYPE_CHECKING:
    from fenlei.workflows.findings import Findings

_SECONDS_TO_WRITE = 1.5


@dataclass(frozen=True)
class Reporting:
    path: Path | None
    declined: bool
    language: str
    quote: bool
    charts: Path | None

    def __bool__(self) -> bool:
        return bool(self.path or self.charts)

    def checked(
        self,
        default: Path | None,
        inputs: Sequence[str | Path],
        force: bool,
        model: Path | None = None,
    ) -> "Reporting":
        """With the report's path settled. `model` is a file that this command will write."""
        path = self.path
        if path is None and default is not None and not self.declined:
            if model and default.resolve() == model.resolve():
                default = default.with_stem(f"{default.stem}-report")
            # --force may be meant for another file, so it replaces only an older report.
            path = default if force and is_report(default) else free_name(default)
        outputs = [each.resolve() for each in (model, path, self.charts) if each]
        if len(set(outputs)) < len(outputs):
            raise write_errors.SHARED_NAME()
        if self.charts:
            _check_folder(self.charts, inputs, force)
        return replace(self, path=path and check_output(path, inputs, force))

    def reserve_seconds(self) -> float:
        """The time that a budget must leave. The libraries load now, so that they are counted."""
        if not self:
            return 0
        import_module("fenlei.report.page")
        return _SECONDS_TO_WRITE

    def to_dict(self) -> dict[str, str | None]:
        return {"report": str(self.path) if self.path else None}

    def write(self, findings: "Findings") -> None:
        from fenlei.report.page import save_report

        save_report(
            findings, self.path, language=self.language, quote=self.quote, charts=self.charts
        )
        if self.path:
            say(f"Saved the report {self.path}{', which quotes texts' if self.quote else ''}.")
        if self.charts:
            say(f"Saved the charts and tables in {self.charts}.")


def report_options(
    report: Annotated[Path | None, Option(metavar="PATH", help="The HTML report to write.")] = None,
    no_report: Annotated[bool, Option("--no-report", help="Write no report.")] = False,
    lang: Annotated[
        str | None, Option(metavar="en|zh", help="The report's language; by default the locale's.")
    ] = None,
    quote: Annotated[
        bool, Option("--quote", help="Put texts in the report, which then is not for sharing.")
    ] = False,
    charts: Annotated[
        Path | None, Option(metavar="FOLDER", help="Save the charts as SVG and the tables as CSV.")
    ] = None,
) -> Reporting:
    if report and no_report:
        raise usage_errors.REPORT_AND_NO_REPORT()
    return Reporting(report, no_report, check_language(lang), quote, charts)


def _check_folder(folder: Path, inputs: Sequence[str | Path], force: bool) -> None:
    if not folder.exists():
        check_output(folder, inputs, force)
    elif not folder.is_dir() or not os.access(folder, os.W_OK):
        raise write_errors.CHARTS_FOLDER(folder=folder)
    else:
        for older in filter(is_export, sorted(folder.iterdir())):
            check_output(older, inputs, force)
