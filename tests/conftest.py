import io
import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import excel_rules
import pytest
from hypothesis import settings
from samples import TICKETS

import fenlei

# No deadline, because a first call compiles its kernels.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Tests read messages in English, in this process and in those that it starts, whatever the locale.
os.environ["LC_MESSAGES"] = "C"
if whole_locale := os.environ.pop("LC_ALL", None):
    os.environ["LC_CTYPE"] = whole_locale

PATIENCE_MS = 240_000  # The app's jobs yield to the other tests, and may have kernels to compile.
OFFLINE_BROWSER = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Run `fenlei` in this process, in an empty folder."""
    from fenlei.cli.program import run

    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stopped:
            run(list(map(str, arguments)))
        return Ran(stopped.value.code or 0, *capfd.readouterr())

    return call


@pytest.fixture(scope="session")
def tickets_model(tmp_path_factory):
    """The path of a `linear` model of the example tickets."""
    path = tmp_path_factory.mktemp("model") / "tickets.fenlei"
    fenlei.train(TICKETS, "linear").classifier.save(path)
    return path


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE_BROWSER)


@pytest.fixture(autouse=True)
def _usual_threads():
    yield
    fenlei.set_threads(None)


@pytest.fixture(autouse=True)
def _workbooks_need_no_repair(request):
    """Those written in this process, and those that others leave in the test's folder."""
    from fenlei.io.write.xlsx_new import OutputBook

    save, checked = OutputBook.save, set()
    folder = request.getfixturevalue("tmp_path") if "tmp_path" in request.fixturenames else None

    def checked_save(book, file):
        save(book, content := io.BytesIO())
        assert not excel_rules.faults(content.getvalue())
        checked.add(hash(content.getvalue()))
        file.write(content.getvalue())

    OutputBook.save = checked_save
    yield
    OutputBook.save = save
    for path in filter(Path.is_file, folder.rglob("*.xls[xm]")) if folder else ():
        if hash(content := path.read_bytes()) not in checked and excel_rules.is_fenleis(content):
            assert not excel_rules.faults(content, path.suffix[1:]), path


@pytest.fixture
def visit(browser):
    """Open a server's page. It must raise no script error, and ask no other server for anything."""
    from playwright.sync_api import expect

    faults, pages, downloads = [], [], []
    expect.set_options(timeout=PATIENCE_MS)

    def open_page(server, locale):
        page = browser.new_page(locale=locale)
        pages.append(page)
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda sent: server.url in sent.url or faults.append(sent.url))
        page.on("dialog", lambda dialog: dialog.accept())
        page.on("download", lambda download: downloads.append(download))
        page.goto(server.entrance)
        return page

    yield open_page
    for download in downloads:
        if download.suggested_filename.endswith((".xlsx", ".xlsm")) and not download.failure():
            faults += excel_rules.faults(download.path().read_bytes())
    for page in pages:
        page.close()
    assert not faults
