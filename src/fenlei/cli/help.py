"""Help and usage errors in the user's language. Typer words most of its own in English only."""

import textwrap
from typing import Any

from typer._click import exceptions
from typer.core import TyperCommand, TyperGroup

from fenlei.cli.console import worded
from fenlei.messages import FenleiError, Message, terminal, usage_errors
from fenlei.messages.help import ABOUT, COMMANDS, HELP_OPTION
from fenlei.messages.usage_errors import unknown

# As is usual, the last of a repeated option counts. With these, a file would be dropped unseen.
_ONE_FILE = ("test", "codebook", "rules", "against")


class _WordedHelp:
    def format_help(self: Any, context: Any, formatter: Any) -> None:
        summary, example = COMMANDS.get(self.name, (ABOUT, ""))
        arguments = [each.metavar for each in self.params if each.param_type_name == "argument"]
        usage = " ".join([context.command_path, *(arguments or ["COMMAND"]), "[OPTIONS]"])
        parts = [terminal.USAGE(usage=usage), summary]
        parts += [terminal.EXAMPLE(command=f"{context.command_path} {example}")] if example else []
        formatter.write("\n\n".join(textwrap.fill(worded(part), formatter.width) for part in parts))
        formatter.write_paragraph()
        sections: dict[str, list[tuple[str, str]]] = {
            Message("Arguments and options"): list(map(_describe, self.get_params(context))),
            Message("Commands"): [
                (name, COMMANDS[name][0]) for name in getattr(self, "commands", ())
            ],
        }
        for title, rows in sections.items():
            if rows:
                with formatter.section(worded(title)):
                    formatter.write_dl([(name, worded(text)) for name, text in rows])


class Command(_WordedHelp, TyperCommand):
    def parse_args(self, context: Any, arguments: list[str]) -> list[str]:
        given = [each.name for each in self.make_parser(context).parse_args([*arguments])[2]]
        for name in _ONE_FILE:
            if given.count(name) > 1:
                raise usage_errors.TAKES_ONE_FILE(name=f"--{name}")
        return super().parse_args(context, arguments)


class Group(_WordedHelp, TyperGroup):
    def resolve_command(self, context: Any, arguments: list[str]) -> Any:
        if arguments[0] not in self.commands:
            raise unknown(Message("command"), arguments[0], self.commands)
        return super().resolve_command(context, arguments)


def usage_error(error: exceptions.UsageError) -> FenleiError:
    if isinstance(error, exceptions.NoSuchOption) and error.ctx:
        names = [name for each in error.ctx.command.params for name in each.opts if name[0] == "-"]
        return unknown(Message("option"), error.option_name, names)
    if isinstance(error, exceptions.BadOptionUsage):
        return usage_errors.NEEDS_VALUE(name=error.option_name)
    if not (isinstance(error, exceptions.BadParameter) and error.param):
        return usage_errors.BAD_USAGE(cause=error.format_message().rstrip("."))
    name, help = _describe(error.param)
    missing = isinstance(error, exceptions.MissingParameter)
    return (usage_errors.MISSING if missing else usage_errors.BAD_VALUE)(name=name, help=help)


def _describe(parameter: Any) -> tuple[str, str]:
    names = ", ".join(sorted((name for name in parameter.opts if name[0] == "-"), key=len))
    help = HELP_OPTION if "--help" in names else Message(parameter.help)
    if type(parameter.default) in (str, int):
        help = terminal.DEFAULT(help=help, default=parameter.default)
    return f"{names} {parameter.metavar or ''}".strip(), help
