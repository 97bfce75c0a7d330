"""The command line: it parses, calls a workflow and prints."""


def main() -> None:
    from fenlei.cli.app import run

    run()
