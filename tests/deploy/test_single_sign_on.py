"""Signing in and out in Chromium, through an OpenID Connect provider that nobody here wrote."""

import re
from urllib.parse import urlsplit

import pytest

from tests import fhir
from tests.care.browser import browser, expect, press
from tests.parts.oidc_server import SECRET, LocalProvider
from tests.parts.servers import eventually, free_port
from tests.stack import live

__all__ = ["browser"]
pytestmark = [pytest.mark.deploy, pytest.mark.browser]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    port = free_port()
    with (
        LocalProvider(f"http://127.0.0.1:{port}/sign-in/callback") as provider,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("OIDC_SECRET", SECRET)
        sign_in = {
            "issuer": provider.issuer,
            "client_id": "footwatch",
            "secret_env": "OIDC_SECRET",
            "scopes": "groups",
            "roles": {"clinician": ["podiatry", "foot-nurses"], "viewer": "medics"},
        }
        site = {"care": {"sign_in": sign_in}}
        with live(tmp_path_factory.mktemp("ward"), site, port=port) as running:
            running.send(*fhir.diabetic(), fhir.ulcer(3))
            eventually(running.alerts)
            yield running


@pytest.fixture
def page(browser, client):
    with browser.new_context(base_url=client.url) as context:
        # The provider's pages ask for a web font.
        context.route(re.compile("^https:"), lambda route: route.abort())
        yield context.new_page()


def sign_in(page, name):
    press(page, "Sign in with your hospital account", "link")
    page.locator("[name=login]").fill(name)
    page.locator("[name=password]").fill("any")
    page.get_by_role("button", name="Sign-in").click()
    page.get_by_role("button", name="Continue").click()
    page.wait_for_url("http://127.0.0.1:*/**")


def test_two_people_take_turns_at_one_computer(page, client):
    assert page.goto("/patients/p1").status == 401
    sign_in(page, "nurse")
    assert urlsplit(page.url).path == "/patients/p1"
    expect(page.locator(".who")).to_contain_text("A nurse")
    actions = page.locator("main form[method=post]")
    assert actions.count()
    assert page.request.get("/audit").status == 403

    nurses_cookies = page.context.cookies(client.url)
    press(page, "Sign out")
    assert page.goto("/patients/p1").status == 401
    # The provider still knows the nurse, and must not let the next person in under that name.
    sign_in(page, "medic")
    expect(page.locator(".who")).to_contain_text("A medic")
    assert not actions.count()

    # A session that only ran out is renewed without a password.
    page.context.clear_cookies(name="footwatch_session")
    page.goto("/patients/p1")
    press(page, "Sign in with your hospital account", "link")
    expect(page.locator(".who")).to_contain_text("A medic")

    page.context.add_cookies(nurses_cookies)
    assert page.goto("/patients/p1").status == 401


@pytest.mark.parametrize(
    ("name", "message"),
    [("porter", "not in a group that may use Footwatch"), ("visitor", "sent no 'groups' claim")],
)
def test_someone_with_no_role_is_told_why(page, name, message):
    page.goto("/")
    sign_in(page, name)
    expect(page.locator("main")).to_contain_text(message)
    assert page.goto("/patients/p1").status == 401
