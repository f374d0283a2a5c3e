"""Importing through the pages, in Chromium with JavaScript turned off."""

import gzip
import random

import pytest
from playwright.sync_api import expect

from bench.processes import Server
from tests.support.pages import MARKUP, ask, assert_accessible

pytestmark = pytest.mark.browser
TABLE = b"n,mine (ms),vendor (ms)\n64,0.02,0.03\n128,0.06,0.05\n"
UNCLEAR = b"kernel,shapes,arm,perf_ms\n" + b"".join(
    b'%s,"(64, 64)",%s,0.0%d\n' % (name, arm, time)
    for name in (b"softmax", b"gelu")
    for time, arm in enumerate((b"first", b"second"), 1)
)


def opened(browser, server, token=None):
    context = browser.new_context(base_url=server.url, java_script_enabled=False)
    context.set_default_timeout(30_000)
    if token:
        context.request.post("/sign-in", form={"token": token})
    return context


@pytest.fixture
def page(browser, server):
    with opened(browser, server, server.admin) as context:
        yield context.new_page()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def choose(page, files):
    chosen = [{"name": name, "mimeType": "text/csv", "buffer": data} for name, data in files]
    page.get_by_label("Drop result files").set_input_files(chosen)


def preview(page, *files, **answers):
    page.goto("/import")
    choose(page, files or [("times.csv", TABLE)])
    for label, answer in answers.items():
        page.get_by_label(label, exact=True).fill(answer)
    press(page, "Preview")


def imports_of(server, project):
    query = "query($p: String) { imports(project: $p) { nodes { created by state } } }"
    return ask(server, query, p=project)["nodes"]


def test_a_table_is_asked_about_ranked_published_undone_and_reinstated(page, server):
    preview(page, Operation="softmax", Project="acme")
    page.get_by_role("textbox", name="Which GPU").fill("H100")
    press(page, "Continue")
    main = page.get_by_role("main")
    expect(main).to_contain_text("mine, vendor")
    expect(page.get_by_role("row").filter(has_text="20.0 µs")).to_contain_text("#1 of 2")
    expect(page.get_by_label("GPU", exact=True)).to_have_value("H100")
    assert imports_of(server, "acme") == []
    press(page, "Publish")
    expect(page.get_by_role("status")).to_have_text("Your results are published.")
    expect(page.get_by_role("row").filter(has_text="60.0 µs")).to_contain_text("#2 of 2")
    for act, state in (("Undo", "RETRACTED"), ("Reinstate", "DONE")):
        page.get_by_text(f"{act} this import").click()
        press(page, f"{act} the import")
        expect(main).to_contain_text("Reason cannot be empty")
        page.get_by_label("Reason").fill(MARKUP)
        press(page, f"{act} the import")
        expect(page.get_by_role("status")).to_contain_text("The import is")
        expect(main.get_by_role("listitem").last).to_contain_text(MARKUP)
        assert imports_of(server, "acme") == [{"created": 4, "by": "admin", "state": state}]
    address = page.url.partition("?")[0]
    page.get_by_role("table").get_by_role("link").first.click()
    page.get_by_role("link", name="this import").click()
    expect(page).to_have_url(address)
    for link in ("acme", "Its imports", "UTC"):
        page.get_by_role("link", name=link).click()
    expect(page).to_have_url(address)


def test_one_of_several_alternatives_is_enough(page):
    preview(page, ("arms.csv.gz", gzip.compress(UNCLEAR)), GPU="H100")
    expect(page.get_by_text("Answer only one of these 2")).to_have_count(2)
    for question, choice in (
        ("row's operation", "kernel"),
        ("row's implementation", "arm"),
        ("what case", "shapes"),
    ):
        page.get_by_role("group", name=question).get_by_label(choice, exact=True).check()
    press(page, "Continue")
    expect(page.get_by_role("main")).to_contain_text("4 new runs")
    expect(page.get_by_label("Operation column")).to_have_value("kernel")


def test_only_what_was_previewed_is_published(page, server):
    preview(page, GPU="H100", Operation="scan", Project="before")
    page.get_by_label("Project").press("Enter")
    page.get_by_label("Project").fill("after")
    press(page, "Publish")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was published yet")
    assert imports_of(server, "before") == imports_of(server, "after") == []
    press(page, "Publish")
    expect(page.get_by_role("status")).to_contain_text("are published")
    assert len(imports_of(server, "after")) == 1


def test_the_form_outlives_an_ended_sign_in_and_tokens_that_may_not_publish(page, server):
    preview(page, GPU="H100", Operation="relu", Project="patient")
    cookies = page.context.cookies()
    page.request.post("/sign-out")
    page.context.add_cookies(cookies)
    press(page, "Publish")
    weak = server.token("weak", "attest")
    for said, token in (("sign-in has ended", weak), ("needs the scope publish", server.admin)):
        expect(page.get_by_role("alert")).to_contain_text(said)
        assert weak not in page.content() and imports_of(server, "patient") == []
        page.get_by_label("Token").fill(token)
        page.get_by_label("Token").press("Enter")
    expect(page.get_by_role("status")).to_contain_text("are published")
    assert server.admin not in page.content() + page.url


def test_a_private_server_gives_the_form_back_to_whoever_was_signed_out(browser, new_url, tmp_path):
    with Server(tmp_path, mongo_url=new_url, read_access="token") as server:
        token = server.token("member", "read", "publish")
        with opened(browser, server, token) as context:
            preview(page := context.new_page(), GPU="H100", Operation="relu")
            page.request.post("/sign-out")
            press(page, "Publish")
            expect(page.get_by_role("alert")).to_contain_text("This page keeps your form")
            expect(page.get_by_role("table")).to_have_count(0)
            page.request.post("/sign-in", form={"token": token})
            press(page, "Preview")
            press(page, "Publish")
            expect(page.get_by_role("main")).to_contain_text("Your results are published")


def test_files_too_large_to_carry_are_chosen_again(page, server):
    files = [("times.csv", TABLE), ("noise.bin", random.Random(1).randbytes(2_100_000))]
    preview(page, *files, GPU="H100", Operation="copy", Project="large")
    expect(page.get_by_role("main")).to_contain_text("too large for this page to carry")
    choose(page, files)
    press(page, "Publish")
    expect(page.get_by_role("main")).to_contain_text("noise.bin:")
    assert [each["created"] for each in imports_of(server, "large")] == [4]


@pytest.mark.parametrize("content", [UNCLEAR, TABLE], ids=["questions", "preview"])
def test_each_step_is_accessible(browser, server, node_folder, content):
    files = {"file": {"name": "x" * 150 + ".csv", "mimeType": "text/csv", "buffer": content}}
    sent = files | {"gpu": "H100", "operation": "gelu"}
    with browser.new_context(base_url=server.url) as context:
        reply, page = context.request.post("/import", multipart=sent), context.new_page()
        assert reply.ok
        page.route("**/import", lambda route: route.fulfill(response=reply))
        for scheme, width in (("light", 1200), ("dark", 360)):
            assert_accessible(page, ["/import"], node_folder, scheme, width)
