"""The pages of accounts and contests are accessible, even with long names."""

import pytest

from bench.factories import entry
from tests.pages.test_account_pages import invitation, manage, new_token
from tests.support.accounts import in_hours
from tests.support.github_sign_in import server_with_github, visitors
from tests.support.pages import assert_accessible, board_of, publish

pytestmark = pytest.mark.browser
LONG = "w" * 39  # GitHub's longest login.


def test_each_page_is_accessible_to_each_kind_of_viewer(browser, node_folder, new_url, tmp_path):
    with (
        server_with_github(tmp_path, new_url, sign_up="open") as server,
        visitors(server) as visitor,
    ):
        moderator, member = visitor(token=server.admin), visitor(LONG)
        boards = [board_of(server, run) for run in publish(server, entry(size=1), entry(size=2))]
        contest = {"title": LONG * 2, "slug": "cup", "groups": " ".join(boards)}
        moderator.post("/contests/new/create", data=contest | {"closesAt": in_hours(5)})
        member.post("/account/create", data={"name": LONG, "slug": LONG})
        new_token(member, LONG)
        run, _ = publish(server, entry(9, LONG, project=LONG), entry(8, "cheat"))
        member.post(f"/runs/{run}/attest", data={"type": "REPRODUCED", "body": LONG * 3})
        manage(moderator, "cheat", "suspend", reason=LONG * 3)
        joining = invitation(member, LONG)
        standings = "/standings?" + "&".join(f"group={board}" for board in boards)
        public = ["/", "/sign-in", "/contests", "/contests/cup", "/standings", standings, joining]
        for client, paths in (
            (visitor(), public),
            (member, ["/account", f"/projects/{LONG}", joining]),
            (moderator, ["/people", "/contests/new", "/contests/cup", f"/projects/{LONG}"]),
        ):
            assert [client.get(path).status_code for path in paths] == [200] * len(paths)
            with browser.new_context(base_url=server.url) as context:
                cookies = client.cookies.items()
                context.add_cookies(
                    [{"name": n, "value": v, "url": server.url} for n, v in cookies]
                )
                for scheme, width in (("light", 1200), ("dark", 360)):
                    assert_accessible(context.new_page(), paths, node_folder, scheme, width)
