"""`fenlei serve`"""

from typing import Annotated

from typer import Option

from fenlei.cli import options
from fenlei.cli.console import say
from fenlei.runtime.extras import require_extra


def serve(
    model: options.ModelFile,
    host: Annotated[
        str, Option(metavar="H", help="Any but a loopback address needs FENLEI_API_KEY.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes a free one.")] = 8000,
    device: options.Device = None,
    *,
    threads: None,
) -> None:
    """Serve a model: a page for people, and POST /predict for programs.

    Example: fenlei serve reports.fenlei --port 8000
    """
    require_extra("serve", "fenlei serve")
    from fenlei.classifier import load
    from fenlei.server import run

    def announce(url: str) -> None:
        say(f"Serving {model} at {url} (open it in a browser; Ctrl+C stops it).")

    run.serve(load(model, device), host, port, announce, device)
