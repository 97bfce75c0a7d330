"""Run the commands of docs/experiments.md as they are written there."""

import json
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import common

PAGE = Path(__file__).parent.parent / "docs" / "experiments.md"
# For each experiment's first command: the accuracy that every one of its trials should reach.
REACH = {1: 0.80, 2: 0.90, 3: 0.88, 4: 0.79, 5: 0.90, 6: 0.88, 8: 0.89}


def experiments() -> Iterator[tuple[int, list[list[str]]]]:
    page = PAGE.read_text(encoding="utf-8")
    for number, code in re.findall(r"(?ms)^## (\d+)\..*?^```sh\n(.*?)^```", page):
        yield int(number), list(map(shlex.split, code.replace("\\\n", " ").splitlines()))


def run(command: list[str], corpora: Path) -> list[dict]:
    """The trials of a comparison, or the one result of a training run."""
    words = [word.replace("$DATA", str(corpora.resolve())) for word in command]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [sys.executable, "-m", *words, "--json"], cwd=folder, capture_output=True
        )
    if done.returncode:
        sys.exit(done.stderr.decode())
    result = json.loads(done.stdout)
    return result.get("trials", [result])


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--only", type=int, action="append", help="an experiment; repeatable")
    arguments, targets = parser.parse_args(), common.Targets()
    common.header("experiment", "command", "trial", "accuracy", "macro-F1", "seconds")
    for number, commands in experiments():
        if number not in (arguments.only or [number]):
            continue
        for position, command in enumerate(commands, 1):
            seconds, trials = common.timed(lambda words=command: run(words, arguments.corpora))
            for trial in trials:
                scores = (f"{trial['scores'][key]:.3f}" for key in ("accuracy", "macro_f1"))
                label = trial.get("label", trial["model"])
                common.row(number, position, label, *scores, f"{seconds:.0f}")
            if position == 1 and number in REACH:
                least = min(trial["scores"]["accuracy"] for trial in trials)
                targets.at_least(f"experiment {number}", least, REACH[number], "{:.3f}")
    targets.finish()


if __name__ == "__main__":
    main()
