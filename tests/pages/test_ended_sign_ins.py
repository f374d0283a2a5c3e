"""A form that is sent after its sign-in has ended, in Chromium with JavaScript turned off."""

import httpx2
import pytest
from playwright.sync_api import expect

from bench.factories import entry, operation
from bench.processes import Server
from tests.support.issuer import running_issuer
from tests.support.pages import MARKUP, ask, assert_accessible, publish

pytestmark = pytest.mark.browser
TYPED = f"{MARKUP}\nA second line, with ü & +"
# For each form: what opens it, its field, its button, and what the page says once it has worked.
FORMS = {
    "attest": ("Add a reproduction", "Details", "Add attestation", "attestation was added"),
    "hide": ("Hide this attestation", "Why", "Hide it", "attestation is hidden"),
    "report": ("Report an issue", "What is wrong", "Send report", "went to the moderators"),
    "retract": (None, "Reason", "Retract the run", "run is retracted"),
}


@pytest.fixture(scope="module", params=["public", "token"])
def site(request, mongo, tmp_path_factory):
    folder, access = tmp_path_factory.mktemp("ended"), request.param
    settings = {"mongo_url": mongo(folder.name), "read_access": access}
    with running_issuer() as issuer, Server(folder, **settings, **issuer.settings) as server:
        server.admin = server.token("admin", "read", "publish", "moderate", "attest")
        server.is_private, issuer.scope = access == "token", "read attest"
        yield server
    assert "Traceback" not in server.log.read_text()


@pytest.fixture
def page(browser, site):
    with browser.new_context(base_url=site.url, java_script_enabled=False) as context:
        context.request.post("/sign-in", form={"token": site.admin})
        opened = context.new_page()
        opened.set_default_timeout(10_000)
        yield opened


def send_once_signed_out(page, site, form, name, typed=TYPED):
    opener, label, button, _ = FORMS[form]
    [id] = publish(site, entry(of=operation(name)))
    page.request.post(f"/runs/{id}/attest", form={"type": "REPRODUCED", "body": "Ok"})
    page.request.post(f"/runs/{id}/report", form={"reason": "OTHER", "detail": "Odd"})
    page.goto(f"/runs/{id}" if opener else "/reports")
    if opener:
        page.get_by_text(opener).click()
    page.get_by_label(label).first.fill(typed)
    cookies = page.context.cookies()
    page.request.post("/sign-out")
    page.context.add_cookies(cookies)
    page.get_by_role("button", name=button).first.click()
    return id


def sign_in(page, token):
    page.get_by_label("Token", exact=True).fill(token)
    page.get_by_role("button", name="Sign in and send").click()


def newest_attestation(site, id):
    query = f'{{ run(id: "{id}") {{ attestations {{ nodes {{ body author }} }} }} }}'
    return ask(site, query)["attestations"]["nodes"][0]


@pytest.mark.parametrize("form", FORMS)
def test_the_form_is_kept_and_is_sent_on_signing_in(page, site, form):
    typed = MARKUP if form == "hide" else TYPED
    id = send_once_signed_out(page, site, form, form, typed)
    main = page.get_by_role("main")
    if form != "report" or site.is_private:  # Anyone who may read may report.
        for token in ("kg_wrong", site.admin):
            expect(page.get_by_role("alert")).to_contain_text("Nothing was saved")
            expect(main).to_contain_text(typed)
            expect(main).not_to_contain_text("Authorization")
            expect(page.get_by_role("link", name="in GraphiQL")).to_have_count(0)
            sign_in(page, token)
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    expect(main.get_by_text(FORMS[form][3])).to_be_in_viewport()
    assert site.admin not in page.content() + page.url
    if form == "attest":
        assert newest_attestation(site, id) == {"body": TYPED, "author": "admin"}


def test_the_form_outlives_a_sign_in_that_may_not_send_it(page, site):
    id = send_once_signed_out(page, site, "attest", "weak")
    weak = site.token("weak", "read")
    sign_in(page, weak)
    expect(page.get_by_role("main")).to_contain_text("weak, who lacks the scope attest")
    assert weak not in page.content()
    sign_in(page, site.admin)
    assert newest_attestation(site, id)["body"] == TYPED


def test_the_form_waits_while_its_sender_signs_in_at_the_issuer(page, site):
    id = send_once_signed_out(page, site, "attest", "issued")
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Sign in with your account").click()
    opened.value.get_by_role("link", name="Allow").click()
    expect(opened.value.get_by_role("main")).to_contain_text("go back to the tab with your form")
    page.get_by_role("button", name="Send the form again").click()
    assert newest_attestation(site, id) == {"body": TYPED, "author": "lab-7"}


def test_the_page_that_keeps_a_form_is_accessible(browser, site, node_folder):
    def as_a_form(route):
        headers = route.request.headers | {"content-type": "application/x-www-form-urlencoded"}
        route.continue_(method="POST", headers=headers, post_data=f"act=retract&reason={'x' * 999}")

    with browser.new_context(base_url=site.url) as context:
        page = context.new_page()
        page.route("**/reports/moderate", as_a_form)
        assert_accessible(page, ["/reports/moderate"], node_folder, "dark", 360)
        expect(page.get_by_role("alert")).to_contain_text("Nothing was saved")


def test_a_form_is_sent_on_only_to_this_server(site):
    sent = {"token": site.admin, "resend": "//elsewhere.example/attest", "body": "Mine"}
    reply = httpx2.post(f"{site.url}/sign-in", data=sent)
    assert (reply.status_code, reply.headers["location"]) == (303, "/")


def test_a_form_from_another_site_or_with_too_many_fields_is_not_kept(site):
    headers, address = {"accept": "text/html"}, f"{site.url}/reports/moderate"
    sent = {"act": "retract", "reason": "Planted"}
    for reply in (
        httpx2.post(address, data=sent, headers=headers | {"sec-fetch-site": "cross-site"}),
        httpx2.post(address, data=sent | {f"f{n}": "x" for n in range(99)}, headers=headers),
    ):
        assert reply.is_client_error and "Planted" not in reply.text
    assert "Planted" in httpx2.post(address, data=sent, headers=headers).text
