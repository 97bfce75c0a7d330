"""`fenlei serve`"""

from pathlib import Path

from fenlei.cli.console import say
from fenlei.runtime.imports import require_extra
from fenlei.runtime.threads import set_threads


def serve(
    model_file: Path,
    host: str = "127.0.0.1",
    port: int = 8000,
    device: str | None = None,
    threads: int | None = None,
) -> None:
    require_extra("serve", "fenlei serve")
    from fenlei.server import run

    set_threads(threads)
    run.serve(model_file, host, port, say, device)
