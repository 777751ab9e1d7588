"""Chromium, and a running Footwatch for people to use in it. conftest.py offers the fixtures."""

import shutil
from contextlib import ExitStack, closing

import pytest

from footwatch_care.web.sessions import sign_in_link
from tests.parts.servers import free_port
from tests.stack import live

PHONE, DESK = 390, 1280
both_sizes = pytest.mark.parametrize("width", [PHONE, DESK], ids=["phone", "desk"])


class People:
    """Browsers on the Footwatch that has these settings. `faults` holds their scripts' errors."""

    def __init__(self, browser, settings):
        self._browser, self._settings, self._contexts = browser, settings, []
        self.url, self.faults = settings.url, []

    def person(self, name, width=DESK, path=None, roles=("clinician",), **options):
        """A page in a browser of their own, signed in, and at `path` if one is given."""
        size = {"width": width, "height": 800}
        context = self._browser.new_context(viewport=size, base_url=self.url, **options)
        self._contexts.append(context)
        page = context.new_page()
        page.on("pageerror", lambda error: self.faults.append(error))
        page.goto(sign_in_link(self._settings, name, list(roles)))
        if path:
            page.goto(path)
        return page

    def send_everyone_home(self):
        while self._contexts:
            self._contexts.pop().close()


class Ward(People):
    """With Footwatch running in this process. `client` is the EHR's and the API's way in."""

    def __init__(self, browser, folder, site=None):
        self._folder, self._site, self._port = folder, site, free_port()
        self._running = ExitStack()
        self.restart()
        super().__init__(browser, self.client.context.settings)

    def restart(self):
        """The data stays, and people stay signed in."""
        self._running.close()
        self.client = self._running.enter_context(live(self._folder, self._site, port=self._port))

    def close(self):
        self.send_everyone_home()
        self._running.close()


@pytest.fixture(scope="module")
def browser():
    from playwright import sync_api

    sync_api.expect.set_options(timeout=30_000)
    offline = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)


@pytest.fixture(scope="module")
def shared_ward(browser, tmp_path_factory):
    with closing(Ward(browser, tmp_path_factory.mktemp("ward"))) as running:
        yield running


@pytest.fixture
def ward(shared_ward):
    """One Footwatch serves a whole module, so give each test a patient of its own."""
    yield shared_ward
    shared_ward.send_everyone_home()
    faults, shared_ward.faults = shared_ward.faults, []
    assert faults == []


def expect(locator):
    """Playwright's, which is imported only where there is a browser."""
    from playwright import sync_api

    return sync_api.expect(locator)


def check_page(page):
    """Opens every fold. Fails on a serious fault that axe finds, or if it scrolls sideways."""
    from axe_playwright_python.sync_playwright import Axe

    page.wait_for_load_state()
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    violations = Axe().run(page).response["violations"]
    serious = [v for v in violations if v["impact"] in ("serious", "critical")]
    assert [(v["id"], v["nodes"][0]["html"]) for v in serious] == [], page.url
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url


def press(page, name, role="button", within=None):
    """Clicks the first button or link with this in its name, and waits for the next page."""
    with page.expect_navigation():
        (within or page).get_by_role(role, name=name).first.click()
