"""Build fenlei for Windows, on Linux: a portable zip and a per-user installer, in dist/."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from base64 import b64encode
from collections.abc import Iterator
from importlib.metadata import distributions
from pathlib import Path

from markdown_it import MarkdownIt
from PIL import Image, ImageDraw

EXTRAS = ("serve", "llm", "onnx")
PYTHON = "3.13"
VECTORS = "spacy-model-zh_core_web_md=3.8.0"
# Their wheels have no licence file, but conda-forge's builds of them do.
LICENSED_ELSEWHERE = ("rjieba", "tokenizers")
MOST_BYTES = 300_000_000

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
WORK = ROOT / "build" / "windows"
BUNDLE = WORK / "fenlei"
RUNTIME = BUNDLE / "fenlei-python"
PACKAGES = RUNTIME / "Lib" / "site-packages"
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
ZIP = ROOT / "dist" / f"fenlei-{VERSION}-windows.zip"
INSTALLER = ROOT / "dist" / f"fenlei-{VERSION}-setup.exe"

_LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
_GUIDE_STYLE = """
body { max-width: 46em; margin: 2em auto; padding: 0 1em; font: 17px/1.8 sans-serif }
img { max-width: 100% } table { border-collapse: collapse }
th, td { border: 1px solid #ccc; padding: .3em .7em; text-align: left }
"""


def run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True)


def conda_install(name: str, *wanted: str) -> Path:
    channel = "--override-channels", "-c", "conda-forge"
    run("micromamba", "create", "-qy", "-p", WORK / name, *channel, *wanted)
    return WORK / name


def pip_install(target: Path, *wanted: str) -> None:
    """With uv, because pip would choose dependencies by this system's markers."""
    windows = "--python-platform", "x86_64-pc-windows-msvc", "--python-version", PYTHON
    pinned = "-c", ROOT / "constraints.txt", "--only-binary", ":all:", "--link-mode", "copy"
    run(sys.executable, "-m", "uv", "pip", "install", "-q", "--target", target, *windows, *pinned,
        *wanted)  # fmt: skip
    shutil.rmtree(target / "bin", ignore_errors=True)  # Its launchers are for Linux.


def add_python(conda: Path) -> None:
    """Laid out as python.org's is, so that no environment has to be activated."""
    unused = "site-packages", "__pycache__", "test", "idlelib", "tkinter", "turtledemo", "ensurepip"
    for folder in ("Lib", "DLLs"):
        ignore = shutil.ignore_patterns(*unused, "_test*.pyd", "_tkinter.pyd")
        shutil.copytree(conda / folder, RUNTIME / folder, ignore=ignore)
    for file in (conda / "python.exe", *conda.glob("*.dll")):  # With the Visual C++ runtime.
        shutil.copy(file, RUNTIME)
    for file in conda.glob("Library/bin/*.dll"):
        if not (RUNTIME / file.name).exists() and not file.name.startswith(("tcl", "tk")):
            shutil.copy(file, RUNTIME / "DLLs")


def add_packages() -> None:
    run(sys.executable, "-m", "uv", "build", "-q", "--wheel", "--out-dir", WORK, ROOT)
    wheel = next(WORK.glob("*.whl"))
    # Polars's usual build needs AVX2, which many an office PC lacks. Windows has no time zones
    # that Python can read.
    pip_install(PACKAGES, f"{wheel}[{','.join(EXTRAS)}]", "polars[rtcompat]", "tzdata")
    for folder in (*PACKAGES.glob("*polars_runtime_32*"), *PACKAGES.glob("*/**/tests")):
        shutil.rmtree(folder, ignore_errors=True)
    for origin in PACKAGES.glob("*.dist-info/direct_url.json"):  # It names this machine's folders.
        origin.unlink()


def add_vectors(conda: Path) -> None:
    vocabulary = next(conda.rglob("vocab"))
    shutil.copytree(vocabulary, RUNTIME / "share/fenlei/spacy/zh_core_web_md/vocab")


def conda_licences(*conda: Path) -> Iterator[tuple[dict[str, str], list[Path]]]:
    for record in sorted(path for folder in conda for path in folder.glob("conda-meta/*.json")):
        package = json.loads(record.read_bytes())
        unpacked = Path(package["extracted_package_dir"])
        yield package, [*unpacked.glob("info/licenses/**/*"), *unpacked.rglob("*-info/LICENSES_*")]


def licences(*conda: Path) -> Iterator[tuple[str, list[Path]]]:
    """Each package's name, version and licence, and the files that hold its terms."""
    for package, files in conda_licences(*conda):
        if package["name"] not in ("pip", "tk", "ca-certificates", "tzdata"):
            yield "{name} {version}: {license}".format(**package), files
    others = conda_licences(conda_install("licences", "--no-deps", *LICENSED_ELSEWHERE))
    elsewhere = {package["name"]: files for package, files in others}
    for package in sorted(distributions(path=[str(PACKAGES)]), key=lambda each: each.name.lower()):
        about = package.metadata
        classified = [each for each in about.get_all("Classifier", []) if "License ::" in each]
        named = about.get("License-Expression") or "; ".join(classified) or about.get("License", "")
        files = [PACKAGES / file for file in package.files if _LICENCE_FILE.search(str(file))]
        texts = [file for file in files if file.suffix != ".py"] or elsewhere.get(package.name)
        if not texts:
            sys.exit(f"{package.name} ships no licence file. Add it to LICENSED_ELSEWHERE.")
        yield f"{package.name} {package.version}: {named.strip().partition(chr(10))[0]}", texts


def add_licences(*conda: Path) -> None:
    with (BUNDLE / "licences.txt").open("w", encoding="utf-8-sig", newline="\r\n") as out:
        for title, files in licences(*conda):
            out.write(f"{'=' * 80}\n{title}\n{'=' * 80}\n\n")
            for file in sorted(files):
                if file.is_file() and file.suffix.lower() not in (".rtf", ".docx"):
                    out.write(f"--- {file.name}\n{file.read_text('utf-8', 'replace')}\n\n")


def add_guide() -> None:
    """One page that needs no other file, so links to other pages become plain words."""

    def embedded(image: re.Match[str]) -> str:
        content = b64encode((ROOT / "docs" / image[1]).read_bytes()).decode()
        return f'src="data:image/png;base64,{content}"'

    page = MarkdownIt("js-default").render((ROOT / "docs" / "guide.zh.md").read_text("utf-8"))
    page = re.sub(r'src="(.*?)"', embedded, re.sub(r"</?a\b[^>]*>", "", page))
    head = '<!doctype html><html lang="zh"><meta charset="utf-8"><title>fenlei 使用指南</title>'
    (BUNDLE / "使用指南.html").write_text(f"{head}<style>{_GUIDE_STYLE}</style>{page}", "utf-8")


def draw_icon() -> None:
    icon = Image.new("RGBA", (256, 256))
    draw = ImageDraw.Draw(icon)
    draw.rounded_rectangle((8, 8, 248, 248), 48, "#2563eb")
    for top, right in ((56, 208), (112, 160), (168, 112)):
        draw.rounded_rectangle((48, top, right, top + 32), 16, "white")
    icon.save(WORK / "fenlei.ico")


def makensis(script: str, output: Path) -> list[str]:
    values = {"OUTPUT": output, "BUNDLE": BUNDLE, "ICON": WORK / "fenlei.ico", "VERSION": VERSION}
    defines = [f"-D{name}={value}" for name, value in values.items()]
    # makensis reads file names in the locale's encoding.
    command = "env", "LC_ALL=C.UTF-8", "makensis", "-V2", "-WX", "-INPUTCHARSET", "UTF8"
    return [*command, *defines, str(HERE / script)]


def add_launchers() -> None:
    draw_icon()
    run(*makensis("launcher.nsi", BUNDLE / "启动 fenlei.exe"))
    shutil.copy(HERE / "start.py", RUNTIME)
    command = b'@"%~dp0fenlei-python\\python.exe" -I -m fenlei %*\r\n'
    (BUNDLE / "fenlei.cmd").write_bytes(command)


def pack() -> None:
    ZIP.parent.mkdir(exist_ok=True)
    with subprocess.Popen(makensis("installer.nsi", INSTALLER)) as installer:
        shutil.make_archive(str(ZIP.with_suffix("")), "zip", WORK, BUNDLE.name)
    if installer.returncode:
        sys.exit("makensis could not make the installer.")
    for file in (ZIP, INSTALLER):
        print(f"{file.relative_to(ROOT)}: {file.stat().st_size / 1e6:.0f} MB")
        if file.stat().st_size > MOST_BYTES:
            sys.exit(f"That is over {MOST_BYTES / 1e6:.0f} MB.")


def require(*programs: str) -> None:
    if missing := [name for name in programs if not shutil.which(name)]:
        sys.exit(f"Not on PATH: {', '.join(missing)}. docs/install.md says what to install.")


if __name__ == "__main__":
    require("micromamba", "makensis")
    shutil.rmtree(WORK, ignore_errors=True)
    WORK.mkdir(parents=True)
    python = conda_install("python", "--platform", "win-64", f"python={PYTHON}")
    vectors = conda_install("vectors", "--no-deps", VECTORS)
    add_python(python)
    add_packages()
    add_vectors(vectors)
    add_licences(python, vectors)
    add_guide()
    add_launchers()
    pack()
