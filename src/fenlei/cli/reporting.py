"""The report's options, and its outputs checked before any work."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fenlei.cli.console import languages, say
from fenlei.messages import terminal, usage_errors, write_errors
from fenlei.report.outputs import is_export, is_report
from fenlei.runtime.files import check_output, free_name

if TYPE_CHECKING:
    from fenlei.workflows.results import Result

_SECONDS_TO_WRITE = 1.5


@dataclass(frozen=True)
class Reporting:
    report: Path | None = None
    no_report: bool = False
    quote: bool = False
    charts: Path | None = None

    def __post_init__(self) -> None:
        if self.report and self.no_report:
            raise usage_errors.REPORT_AND_NO_REPORT()

    def __bool__(self) -> bool:
        return bool(self.report or self.charts)

    def checked(
        self,
        default: Path | None,
        inputs: Sequence[str | Path],
        force: bool,
        model: Path | None = None,
    ) -> "Reporting":
        """With the report's path settled. `model` is a file that this command will write."""
        path = self.report
        if path is None and default is not None and not self.no_report:
            if model and default.resolve() == model.resolve():
                default = default.with_stem(f"{default.stem}-report")
            # --force may be meant for another file, so it replaces only an older report.
            path = default if force and is_report(default) else free_name(default)
        outputs = [each.resolve() for each in (model, path, self.charts) if each]
        if len(set(outputs)) < len(outputs):
            raise write_errors.SHARED_NAME()
        if self.charts:
            _check_folder(self.charts, inputs, force)
        return replace(self, report=path and check_output(path, inputs, force))

    def reserve_seconds(self) -> float:
        """The time that a budget must leave. The libraries load now, so that they are counted."""
        if not self:
            return 0
        import_module("fenlei.report.page")
        return _SECONDS_TO_WRITE

    def to_dict(self) -> dict[str, str | None]:
        return {"report": str(self.report) if self.report else None}

    def write(self, result: "Result", model_file: Path | None = None) -> None:
        from fenlei.report.page import save_report

        how: dict[str, Any] = {
            "language": languages.terminal,
            "medium": "command",
            "model_file": model_file,
        }
        save_report(result, self.report, quote=self.quote, charts=self.charts, **how)
        if self.report:
            saved = terminal.SAVED_QUOTING_REPORT if self.quote else terminal.SAVED_REPORT
            say(saved(path=self.report))
        if self.charts:
            say(terminal.SAVED_CHARTS(path=self.charts))


def _check_folder(folder: Path, inputs: Sequence[str | Path], force: bool) -> None:
    if not folder.exists():
        check_output(folder, inputs, force)
    elif not folder.is_dir() or not os.access(folder, os.W_OK):
        raise write_errors.CHARTS_FOLDER(folder=folder)
    else:
        for older in filter(is_export, sorted(folder.iterdir())):
            check_output(older, inputs, force)
