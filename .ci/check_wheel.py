"""Build the wheel, install it alone in a new environment, and do the main job with it."""

import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def run(*command: object, cwd: Path) -> None:
    # An ASCII locale, since nothing in the package may assume UTF-8.
    plain = {**os.environ, "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    subprocess.run(list(map(str, command)), cwd=cwd, env=plain, check=True, stdout=subprocess.PIPE)


def check_contents(wheel: Path) -> None:
    source = ROOT / "src"
    files = (path for path in source.rglob("*") if path.is_file())
    wanted = {f.relative_to(source).as_posix() for f in files if "__pycache__" not in f.parts}
    if missing := (wanted | {"fenlei/py.typed"}) - set(zipfile.ZipFile(wheel).namelist()):
        sys.exit(f"The wheel lacks {sorted(missing)}")


def check_slim_install(folder: Path, fenlei: Path) -> None:
    """A blend of weights and trees, and a model of segmented words, with no other package."""
    for name in ("blend", "linear"):
        model = ROOT / "tests" / "inference" / "golden" / f"v1-{name}.fenlei"
        expected = json.loads(model.with_suffix(".json").read_bytes())[0]
        (folder / "one.txt").write_text(expected["text"], encoding="utf-8")
        run(fenlei, "predict", model, "one.txt", "-o", f"{name}.jsonl", "--lang", "zh", cwd=folder)
        if (
            json.loads((folder / f"{name}.jsonl").read_bytes())["predicted"]
            != expected["predicted"]
        ):
            sys.exit("The slim install gave a wrong label.")


def check_main_job(folder: Path, wheel: Path) -> None:
    venv.create(folder / "env")
    scripts = folder / "env" / ("Scripts" if os.name == "nt" else "bin")
    pip = sys.executable, "-m", "pip", "--python", scripts / "python"
    install = *pip, "install", "-q", "--no-compile", "-c", ROOT / "constraints.txt"
    for name in ("tickets.csv", "new-tickets.txt"):
        shutil.copy(ROOT / "examples" / name, folder)
    fenlei = scripts / "fenlei"
    run(*install, "--no-deps", wheel, cwd=folder)
    run(*install, "-r", ROOT / "requirements-predict.txt", cwd=folder)
    check_slim_install(folder, fenlei)
    run(*install, wheel, cwd=folder)
    run(fenlei, "train", "tickets.csv", "--set", "stopwords=builtin", cwd=folder)
    run(fenlei, "predict", "tickets.fenlei", "new-tickets.txt", "-o", "out.csv", cwd=folder)
    with (folder / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        first = next(csv.DictReader(file))["predicted"]
    if first != "物流配送" or "<svg" not in (folder / "tickets.html").read_text(encoding="utf-8"):
        sys.exit("The installed wheel gave a wrong label or no report.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        run(sys.executable, "-m", "build", "--wheel", "--outdir", folder, cwd=ROOT)
        wheel = next(folder.glob("*.whl"))
        check_contents(wheel)
        check_main_job(folder, wheel)
    print("The wheel predicts with a slim install, and trains with core dependencies only.")
