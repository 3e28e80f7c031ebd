import shutil
import threading
from contextlib import ExitStack, contextmanager

import pytest

from askance.viewer.server import listen, make_server

CHROMIUM = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--mute-audio",
]


@pytest.fixture
def served():
    """Serve a page and its routes in this process; gives its address."""

    @contextmanager
    def running(page, routes):
        with listen(0) as listener:
            server, address = make_server(listener, page, routes)
            thread = threading.Thread(target=server.run, args=[[listener]])
            thread.start()
            try:
                yield address
            finally:
                server.should_exit = True
                thread.join()

    with ExitStack() as stack:
        yield lambda page, routes: stack.enter_context(running(page, routes))


@pytest.fixture
def browse():
    """Open an address in Chromium. Its scripts must not fail, nor ask for anything elsewhere."""
    if CHROMIUM is None:
        pytest.skip("needs Chromium on the PATH: apt-get install chromium")
    from playwright.sync_api import sync_playwright

    faults = []
    with sync_playwright() as playwright:

        def open_page(address, *arguments):
            browser = playwright.chromium.launch(
                executable_path=CHROMIUM, args=[*_QUIET, *arguments]
            )
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            page.on("pageerror", faults.append)
            own = (address, "blob:", "data:")
            page.on(
                "request", lambda request: request.url.startswith(own) or faults.append(request.url)
            )
            page.goto(address)
            return page

        yield open_page
    assert faults == []
