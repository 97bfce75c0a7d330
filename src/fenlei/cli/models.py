"""`fenlei models`"""

from dataclasses import fields
from typing import Annotated, Any

from typer import Argument

from fenlei.cli import options
from fenlei.cli.console import show, show_json, show_table


def models(
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="Show this model's settings.")
    ] = None,
    json: options.Json = False,
) -> None:
    """List the models, or one model's settings.

    Example: fenlei models linear
    """
    if name:
        settings = _settings(name)
        if json:
            show_json({"model": name, "settings": settings})
            return
        for key, facts in settings.items():
            show(f"{key}={facts['default']}  ({facts['takes']})\n    {facts['help']}")
        return
    listed = _models()
    if json:
        show_json({"models": listed})
        return
    rows = (
        [m["name"], m["summary"], "yes" * m["multilabel"], "" if m["installed"] else "neural extra"]
        for m in listed
    )
    show_table(["model", "what it is", "multi-label", "needs"], rows, "<<<<")
    show("\n`fenlei models NAME` shows a model's settings.")


def _models() -> list[dict[str, Any]]:
    from fenlei.models.registry import AUTO, MODELS, Entry

    auto = Entry("", "tries several, and keeps the best or a blend (the default)", multilabel=True)
    return [
        {"name": name, "summary": e.summary, "multilabel": e.multilabel, "installed": e.installed}
        for name, e in ({AUTO: auto} | MODELS).items()
    ]


def _settings(model: str) -> dict[str, dict[str, str]]:
    from fenlei.models.settings import FLAG, show_value
    from fenlei.search.config import settings_type

    declared = {
        each.name: {
            "default": "auto" if each.default is None else show_value(each.default) or "off",
            "takes": each.metadata["kind"].expects,
            "help": each.metadata["help"],
        }
        for each in fields(settings_type(model))
    }
    help = "Tune confidence and review on held-out rows."
    return declared | {"calibrate": {"default": "true", "takes": FLAG.expects, "help": help}}
