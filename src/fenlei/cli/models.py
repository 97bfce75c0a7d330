"""`fenlei models`"""

from dataclasses import fields
from typing import Any

from fenlei.cli.console import show, show_json, show_table, worded
from fenlei.messages import Message, terminal


def models(name: str | None = None, json: bool = False) -> None:
    if json:
        show_json({"model": name, "settings": _settings(name)} if name else {"models": _models()})
    elif name:
        for key, facts in worded(_settings(name)).items():
            show(f"{key}={facts['default']}  ({facts['takes']})\n    {facts['help']}")
    else:
        yes, extra = Message("yes"), Message("neural extra")
        rows = (
            [
                m["name"],
                m["summary"],
                yes if m["multilabel"] else "",
                "" if m["installed"] else extra,
            ]
            for m in _models()
        )
        header = Message("model"), Message("what it is"), Message("multi-label"), Message("needs")
        show_table(header, rows, "<<<<")
        show(terminal.MODEL_SETTINGS(), gap=True)


def _models() -> list[dict[str, Any]]:
    from fenlei.messages.principles import PRINCIPLES
    from fenlei.models.registry import CHOICES

    return [
        {"name": name, "summary": PRINCIPLES[name].summary}
        | {"multilabel": entry.multilabel, "installed": entry.installed}
        for name, entry in CHOICES.items()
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
    help = Message("Tune confidence and review on held-out rows.")
    return declared | {"calibrate": {"default": "true", "takes": FLAG.expects, "help": help}}
