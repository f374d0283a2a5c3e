"""Signing in at a real OpenID provider, over https, in Chromium."""

import pytest
from playwright.sync_api import expect

from bench.factories import entry
from bench.processes import wait_for
from kernelgraph.server.transport.cookies import SIGN_IN
from tests.support.pages import publish
from tests.support.provider import Provider, sign_in

pytestmark = [pytest.mark.browser, pytest.mark.install]


@pytest.fixture
def provider(node_folder, tmp_path):
    with Provider(node_folder, tmp_path, lifetime=2) as running:
        running.set_person("ada", "Ada Byron", "attest")
        yield running


@pytest.fixture
def page(browser, provider):
    with browser.new_context(base_url=provider.site, ignore_https_errors=True) as context:
        yield context.new_page()


def sign_in_cookies(page):
    return [each for each in page.context.cookies() if each["name"] == SIGN_IN]


def test_a_person_signs_in_attests_is_renewed_and_signs_out(provider, page, new_url):
    menu = page.get_by_role("navigation", name="Site")
    with provider.serving(new_url) as server:
        server.admin = server.token("importer", "publish")
        [run] = publish(server, entry())
        page.goto(f"/runs/{run}")
        sign_in(page, "ada")
        expect(page).to_have_url(f"{provider.site}/runs/{run}")
        expect(menu).to_contain_text("Ada Byron")
        [cookie] = sign_in_cookies(page)
        assert (cookie["secure"], cookie["httpOnly"], cookie["sameSite"]) == (True, True, "Lax")

        page.get_by_text("Add a reproduction or a note").click()
        page.get_by_label("Details").fill("Matches here.")
        page.get_by_role("button", name="Add attestation").click()
        expect(page.get_by_role("article")).to_contain_text("Ada Byron")

        # A refresh token works once, so the second renewal needs the one that the first gave.
        for name in ("Ada King", "Ada Lovelace"):
            provider.set_person("ada", name, "attest")
            wait_for(lambda name=name: name in page.reload().text(), "a renewal", 30)
        assert provider.grants[:3] == ["authorization_code", "refresh_token", "refresh_token"]

        # The server asked for this scope too, and the provider withheld it.
        page.goto("/reports")
        expect(page.get_by_role("main")).to_contain_text("Lovelace, who lacks the scope moderate")

        page.get_by_role("button", name="Sign out").click()
        expect(menu.get_by_role("link", name="Sign in", exact=True)).to_be_visible()
        assert sign_in_cookies(page) == []


def test_a_server_that_does_not_trust_the_certificate_refuses(provider, page, new_url):
    with provider.serving(new_url, trusted=False) as server:
        assert page.goto("/sign-in/issuer").status == 503
        expect(page.get_by_role("main")).to_contain_text("The issuer cannot be reached")
    [warning] = [line for line in server.log.read_text().splitlines() if provider.url in line]
    assert "certificate" in warning


def test_with_open_sign_up_a_person_without_a_scope_creates_a_project(provider, page, new_url):
    provider.set_person("bob", "Bob Stranger")
    with provider.serving(new_url, sign_up="open"):
        page.goto("/account")
        sign_in(page, "bob")
        page.get_by_label("Name").fill("Bob's kernels")
        page.get_by_role("button", name="Create the project").click()
        expect(page.get_by_role("status")).to_contain_text("Your project is ready")
        page.get_by_role("link", name="Bob's kernels").click()
        expect(page.get_by_role("main")).to_contain_text("Bob Stranger")


def test_asking_for_offline_access_renews_at_a_provider_that_needs_it(
    browser, node_folder, new_url, tmp_path
):
    with (
        Provider(node_folder, tmp_path, lifetime=2, needs_offline_access=True) as provider,
        provider.serving(new_url, oidc_sign_in_scopes="profile attest offline_access"),
        browser.new_context(base_url=provider.site, ignore_https_errors=True) as context,
    ):
        provider.set_person("ada", "Ada Byron", "attest")
        (page := context.new_page()).goto("/")
        sign_in(page, "ada")
        provider.set_person("ada", "Ada King", "attest")
        wait_for(lambda: "Ada King" in page.reload().text(), "a renewal", 30)
        assert provider.grants[:2] == ["authorization_code", "refresh_token"]
