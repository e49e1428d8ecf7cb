import shutil

import pytest

# Software WebGL, so that 3-D figures are drawn on a machine without a screen.
FLAGS = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-quic"]


@pytest.fixture(scope="session")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("there is no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """`visit(path, width=1280, height=720)` opens a page offline and waits for its figures.

    The test fails if any page logs an error, opens a dialog or asks for anything but itself.
    """
    tabs, faults = [], []

    def visit(path, width=1280, height=720):
        tab = browser.new_page(viewport={"width": width, "height": height}, offline=True)
        tabs.append(tab)
        tab.set_default_timeout(120_000)
        own = (path.as_uri(), "data:", "blob:")
        tab.on("pageerror", faults.append)
        tab.on("console", lambda line: line.type == "error" and faults.append(line.text))
        tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        tab.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
        tab.goto(path.as_uri())
        tab.frames[-1].wait_for_selector("body.drawn")
        return tab

    yield visit
    for tab in tabs:
        tab.close()
    assert faults == []
