"""`fenlei app`"""

from pathlib import Path

from fenlei.cli.console import say
from fenlei.runtime.imports import require_extra


def app(folder: Path | None = None, port: int | None = None) -> None:
    require_extra("serve", "fenlei app")
    from fenlei.app.run import open_app

    open_app(folder or Path.home() / "fenlei-projects", port, say)
