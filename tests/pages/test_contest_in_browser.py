"""A whole contest in Chromium, against a stand-in for GitHub."""

import shlex
import subprocess
from contextlib import ExitStack
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from bench.processes import KERNELGRAPH, environment, wait_for
from kernelgraph.catalog.common.times import format_instant, now
from tests.support.github_sign_in import server_with_github
from tests.support.pages import ask

pytestmark = pytest.mark.browser


@pytest.fixture
def server(new_url, tmp_path):
    with server_with_github(tmp_path, new_url, sign_up="open") as running:
        yield running


@pytest.fixture
def new_page(browser, server):
    """Each page has cookies of its own."""
    expect.set_options(timeout=30_000)  # Five pages and a server share the machine.
    with ExitStack() as stack:
        stack.callback(expect.set_options, timeout=None)
        yield lambda: stack.enter_context(browser.new_context(base_url=server.url)).new_page()


def results(name, small, large):
    return f"n,{name} (us)\n64,{small}\n128,{large}\n"


def code_of(login):
    return f"def kernel():\n    return 'the trick of {login}'\n"


def follow(page, name):
    page.get_by_role("link", name=name).first.click()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def drop(page, label, name, text):
    file = {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
    page.get_by_label(label).set_input_files(file)


def make_the_contest(page, server):
    page.goto("/sign-in")
    page.get_by_label("Token").fill(server.admin)
    press(page, "Sign in with the token")
    follow(page, "Import")
    drop(page, "Drop result files", "reference.csv", results("reference", 40, 80))
    page.get_by_text("More: units").click()
    answers = {"GPU": "H100", "Operation": "softmax", "Software": "cuda=12.8,torch=2.7"}
    for label, answer in answers.items():
        page.get_by_label(label, exact=True).fill(answer)
    press(page, "Preview")
    press(page, "Publish")
    follow(page, "Make a contest")
    page.get_by_label("Title").fill("Softmax cup")
    page.get_by_label("Rules").fill("No caching between calls.")
    page.get_by_label("Close, in UTC").fill(format_instant(now() + timedelta(days=3))[:16])
    press(page, "Make the contest")
    expect(page.get_by_role("main")).to_contain_text("It closes in 2 days and 23 hours")


def join(page, server, login, project):
    """Goes from the front page to the contest, and comes back to it with a project."""
    server.github.log_in(login)
    page.goto("/")
    follow(page, "Softmax cup")
    page.get_by_role("main").get_by_role("link", name="Sign in").click()
    follow(page, "Sign in with GitHub")
    follow(page, "Authorize")
    page.get_by_label("Name").fill(project)
    press(page, "Create the project")
    expect(page.get_by_role("status")).to_contain_text("Your project is ready")


def enter_by_upload(page, login):
    follow(page, "Softmax cup")
    follow(page, "Upload the results")
    drop(page, "Drop result files", "results.csv", results("tiled", 20, 40))
    page.get_by_text("Add the code that was measured").click()
    drop(page, "Drop source files", "kernel.py", code_of(login))
    press(page, "Preview")
    expect(page.get_by_role("main")).to_contain_text("This enters the contest softmax-cup")
    press(page, "Publish")
    expect(page.get_by_role("status")).to_have_text("Your results are published.")


def enter_by_token(page, login, folder):
    press(page, "Make a token for CI")
    exporting, for_ci = page.locator("#new-token pre").inner_text().splitlines()
    by_curl = page.locator("#new-token .curl").inner_text()
    follow(page, "Softmax cup")
    shown = page.get_by_role("main").locator("pre").inner_text().replace("NAME", "fused")
    (folder / "results.csv").write_text(results("fused", 10, 20))
    (folder / "results.json").write_text('[{"name": "warm-up", "value": 3, "unit": "us"}]')
    (folder / "kernel.py").write_text(code_of(login))
    assert "This enters the contest softmax-cup" in in_a_shell(folder, exporting, shown)
    in_a_shell(folder, exporting, shown.replace("--dry-run", ""))
    in_a_shell(folder, exporting, for_ci + " --gpu H100")
    assert '"unchanged":1' in in_a_shell(folder, exporting, by_curl[:-1] + '&gpu=H100"')


def in_a_shell(folder, *lines):
    script = "\n".join([f'kernelgraph() {{ {shlex.join(KERNELGRAPH)} "$@"; }}', *lines])
    done = subprocess.run(
        ["sh", "-c", script], cwd=folder, env=environment({}), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return " ".join((done.stdout + done.stderr).split())


def open_the_run(page, name):
    page.goto("/contests/softmax-cup")
    follow(page, f"by {name}")


def open_the_code(page, name):
    open_the_run(page, name)
    page.locator("main a[href^='/implementations/']").first.click()
    expect(page.get_by_role("heading", name="Code")).to_be_visible()
    return page.get_by_role("main")


def attest(page, name, verdict):
    open_the_run(page, name)
    page.get_by_text("Add a reproduction or a note").click()
    page.get_by_label("What you found").select_option(label=verdict)
    page.get_by_label("Details").fill("I ran it on my H100.")
    press(page, "Add attestation")
    expect(page.get_by_role("main")).to_contain_text("Your attestation was added")


def closes_soon(server):
    """The form takes whole minutes, which is longer than a test should wait."""
    closing = """mutation($at: DateTime) {
      contestUpdate(slug: "softmax-cup", closesAt: $at) { userErrors { message } } }"""
    soon = format_instant(now() + timedelta(seconds=3))
    return ask(server, closing, at=soon)["userErrors"] == []


def test_two_people_compete_one_is_suspended_and_the_close_shows_the_code(
    server, new_page, tmp_path
):
    moderator, ada, bob, watcher, visitor = (new_page() for _ in range(5))
    make_the_contest(moderator, server)
    watcher.goto("/contests/softmax-cup")
    watcher.evaluate("window.neverReloaded = true")
    board, rows = watcher.get_by_role("main"), watcher.locator("tbody tr")
    expect(watcher.get_by_role("status")).to_have_text("live")
    expect(board).to_contain_text("No project has an entry that counts yet")

    join(ada, server, "ada", "Analytical Engines")
    enter_by_upload(ada, "ada")
    expect(rows).to_contain_text(["Analytical Engines"])
    join(bob, server, "bob", "Bob's Kernels")
    enter_by_token(bob, "bob", tmp_path)
    expect(rows).to_contain_text(["Bob's Kernels", "Analytical Engines"])
    expect(rows).to_contain_text(["2 of 2", "2 of 2"])

    attest(ada, "fused", "Could not reproduce")
    attest(bob, "tiled", "Reproduced")
    expect(rows).to_contain_text(["0 reproduced it, 1 could not", "1 reproduced it, 0 could not"])

    for page, readable in ((ada, "tiled"), (bob, "fused"), (visitor, None)):
        for name, login in (("tiled", "ada"), ("fused", "bob")):
            said = (
                f"the trick of {login}" if name == readable else "only its project and moderators"
            )
            expect(open_the_code(page, name)).to_contain_text(said)
            assert (f"trick of {login}" in page.content()) == (name == readable)

    expect(open_the_code(moderator, "fused")).to_contain_text("the trick of bob")
    follow(moderator, "Bob's Kernels")
    moderator.get_by_text("Suspend this project").click()
    moderator.get_by_label("Reason").fill("It caches its answers.")
    press(moderator, "Suspend it")
    expect(rows).to_contain_text(["Analytical Engines"])
    expect(board).to_contain_text("It caches its answers.")
    expect(rows).to_have_count(1)
    moderator.get_by_role("link", name="bob", exact=True).click()
    moderator.get_by_label("Reason").fill("He wrote the cache.")
    press(moderator, "Suspend bob")
    expect(rows).not_to_contain_text("reproduced it")
    bob.goto("/account")
    expect(bob.get_by_role("main")).to_contain_text("A moderator suspended your account")

    expect(open_the_code(visitor, "tiled")).to_contain_text("only its project and moderators")
    wait_for(lambda: closes_soon(server), "a close that is still to come", 30)
    visitor.reload()  # That write emptied the cache, and this fills it again.
    expect(board).to_contain_text("Final standings")
    expect(rows).to_contain_text(["Analytical Engines"])
    assert watcher.evaluate("window.neverReloaded")
    visitor.reload()
    expect(visitor.get_by_role("main")).to_contain_text("the trick of ada")
    expect(open_the_code(bob, "tiled")).to_contain_text("the trick of ada")
