"""Run the built bundle under Wine, as on a Chinese Windows: test_bundle.py, then other tests."""

import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path

from build import INSTALLER, ROOT, ZIP, pip_install, require, run

# Two runs side by side, of about equal length. The app's other tests train again and again, which
# is slow under Wine.
USUAL_RUNS = [
    ["windows/test_bundle.py"],
    [
        "tests/io",
        "tests/cli",
        *(f"tests/app/test_{name}.py" for name in ("access", "jobs", "store")),
    ],
]
FOLDER = "我的 软件"
_TEST_TOOLS = "httpx", "hypothesis", "pandas", "playwright", "psutil", "pytest"
_MOST_SECONDS = 3600

# Wine's C runtime lacks functions that NumPy needs, and Python aborts in its propsys. Its
# drivers would be asked about every file that is looked at, which slows each import. The others
# would offer downloads, open a browser, or write to this machine's menus.
_OVERRIDES = (
    "ucrtbase,vcruntime140,vcruntime140_1,msvcp140,vcomp140=n,b;"
    "propsys,winedevice.exe,mscoree,mshtml,winebrowser.exe,winemenubuilder.exe=d"
)
_RANDOM_BYTES = "EXPORTS\nProcessPrng = advapi32.SystemFunction036\n"


@contextmanager
def chinese_windows(folder: Path) -> Iterator[dict[str, str]]:
    """The environment of a new Wine prefix whose code page is 936."""
    run("localedef", "-i", "zh_CN", "-f", "UTF-8", folder / "zh_CN.UTF-8")
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "LOCPATH": str(folder),
        "LC_ALL": "zh_CN.UTF-8",
        "WINEPREFIX": str(folder / "wine"),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": _OVERRIDES,
    }

    def quietly(*command: str) -> None:
        # Wine's services outlive the command, and would hold a pipe open.
        nowhere = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run(command, env=environment, check=True, timeout=600, **nowhere)

    (folder / "wine").mkdir()
    quietly("wineserver", "--persistent")
    try:
        quietly("wineboot", "--init")
        _add_random_bytes(folder)
        drivers = r"HKCU\Software\Wine\Drivers"
        quietly("wine", "reg", "add", drivers, "/v", "Graphics", "/d", "null", "/f")
        quietly("wine", "winecfg", "-v", "win10")
        quietly("wineserver", "--kill")  # The driver that needs no screen is read at the start.
        quietly("wineserver", "--wait")
        quietly("wineserver", "--persistent")
        quietly("wineboot")
        yield environment
    finally:
        subprocess.run(["wineserver", "--kill"], env=environment)
        subprocess.run(["wineserver", "--wait"], env=environment)


def _add_random_bytes(folder: Path) -> None:
    """Rust asks for them from a library that Wine 8 lacks."""
    library = folder / "wine/drive_c/windows/system32/bcryptprimitives.dll"
    if not library.exists():
        (folder / "random.def").write_text(_RANDOM_BYTES)
        run("ld", "-m", "i386pep", "--shared", "-e", "0", "-o", library, folder / "random.def")


def unpack(drive: Path) -> None:
    """The tests are copied too, since Linux's own folders would show through on any other drive."""
    with zipfile.ZipFile(ZIP) as archive:
        archive.extractall(drive / FOLDER)
    shutil.copy(INSTALLER, drive / "setup.exe")
    pip_install(drive / "tools", *_TEST_TOOLS)
    for name in ("docs", "examples", "tests", "tools", "windows"):
        shutil.copytree(ROOT / name, drive / "source" / name)
    shutil.copy(ROOT / "pyproject.toml", drive / "source")


def passes(environment: dict[str, str], drive: Path, number: int, tests: list[str]) -> bool:
    python = drive / FOLDER / "fenlei" / "fenlei-python" / "python.exe"
    # Windows has no LC_ALL, so it goes as soon as Wine has read it.
    program = "import os, pytest; del os.environ['LC_ALL']; raise SystemExit(pytest.main())"
    options = "-q", "-rfEs", "--tb=short", "--durations=5", rf"--basetemp=C:\{FOLDER}\{number}"
    done = subprocess.run(
        ["wine", python, "-c", program, *options, *tests],
        # The launchers ignore PYTHONPATH, so the tools cannot hide a package that the bundle lacks.
        env=environment | {"PYTHONPATH": r"C:\tools"},
        cwd=drive / "source",
        timeout=_MOST_SECONDS,
        input=b"",  # Wine can give a program this machine's pipes, but not its files.
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    print(f"{' '.join(tests)}\n{done.stdout.decode('gbk', 'replace')}", flush=True)
    return done.returncode == 0


if __name__ == "__main__":
    require("wine", "wineserver", "localedef", "ld")
    if not (ZIP.exists() and INSTALLER.exists()):
        sys.exit("Run `make windows` first.")
    runs = [sys.argv[1:]] if sys.argv[1:] else USUAL_RUNS
    with tempfile.TemporaryDirectory() as temporary, chinese_windows(Path(temporary)) as wine:
        unpack(drive := Path(wine["WINEPREFIX"], "drive_c"))
        with ThreadPoolExecutor() as pool:
            passed = all(list(pool.map(partial(passes, wine, drive), count(), runs)))
    sys.exit(0 if passed else "The bundle failed under Wine.")
