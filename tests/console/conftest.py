"""One Chromium for all the tests, and a served shop for each."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.http import EVERYTHING, Site

_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]
_PATIENCE = 30_000  # milliseconds


@pytest.fixture
def backend():
    """The browser sees the same API on either."""
    return "embedded"


# Playwright holds an event loop on this thread, so it must stop before other folders' tests run.
@pytest.fixture(scope="package")
def browser():
    path = shutil.which("chromium") or shutil.which("google-chrome")
    if path is None:
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=_PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_QUIET)


class Console:
    """Opens pages on a served app, and collects what they log as errors."""

    def __init__(self, browser, shop):
        self._browser, self._shop, self._contexts = browser, shop, []
        self.site, self.errors = None, []

    def serve(self, app=None, host=lambda app: None, prefix="", workers=True):
        """Returns a client that asks as `ana`."""
        app = self._shop.start(app, workers=workers)
        self.site = Site(app, host(app), prefix)
        return app.client("ana")

    def visit(self, fragment="", **options):
        context = self._browser.new_context(**options)
        self._contexts.append(context)
        context.set_default_timeout(_PATIENCE)
        page = context.new_page()
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))
        page.goto(f"{self.site.url}/{fragment}")
        return page

    def sign_in(self, fragment="", name="bo", scopes=EVERYTHING, **options):
        page = self.visit(fragment, **options)
        page.get_by_label("Token").fill(self.site.token(name, scopes))
        page.keyboard.press("Enter")
        page.get_by_role("navigation", name="Pages").wait_for()
        return page

    def excuse(self, text):
        """Chromium logs every refused request, also one that the test asked for."""
        assert any(text in error for error in self.errors)
        self.errors[:] = [error for error in self.errors if text not in error]

    def close(self):
        for context in self._contexts:
            context.close()
        if self.site:
            self.site.close()


@pytest.fixture
def console(browser, shop):
    console = Console(browser, shop)
    yield console
    errors = list(console.errors)
    console.close()
    assert errors == []
