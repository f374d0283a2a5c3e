"""The rights, limits and states of the pages of imports."""

import base64
import gzip
import html
import json
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx2
import pytest
from pymongo import MongoClient

from kernelgraph.server.pages.publishing import answers, carrying
from tests.support.pages import MARKUP, ask, words

TABLE = "n,mine (ms),vendor (ms)\n64,0.02,0.03\n128,0.06,0.05\n"


def bearer(token):
    return {"authorization": f"Bearer {token}"} if token else {}


def send(server, fields, files=(), token=None, **headers):
    parts = [(name, (None, value)) for name, value in fields.items()]
    headers |= bearer(token)
    return httpx2.post(f"{server.url}/import", files=[*parts, *files], headers=headers, timeout=60)


def hidden(reply):
    return dict(re.findall(r'type="hidden" name="(kept|previewed)" value="([^"]*)"', reply.text))


def previewed(server, name, table=TABLE, more=()):
    """Gives the fields that Publish would send."""
    fields = {"gpu": "H100", "operation": name, "project": name}
    reply = send(server, fields, [("file", ("times.csv", table)), *more])
    return fields | hidden(reply) | {"act": "publish"}


def path_of(reply):
    assert reply.status_code == 303, words(reply)
    return reply.headers["location"].partition("?")[0]


def get(server, path, token=None):
    return httpx2.get(server.url + path, headers=bearer(token))


def count(server, project):
    return ask(server, f'{{ imports(project: "{project}") {{ totalCount }} }}')["totalCount"]


def test_a_double_click_makes_one_import_and_undoes_it_once(server):
    fields = previewed(server, "doubled")
    with ThreadPoolExecutor(2) as clicks:
        replies = clicks.map(lambda _: send(server, fields, token=server.admin), range(2))
        [path] = set(map(path_of, replies))
    assert count(server, "doubled") == 1
    for act in ("undo", "undo", "reinstate", "reinstate"):
        address, headers = f"{server.url}{path}/{act}", bearer(server.admin)
        reply = httpx2.post(address, data={"reason": "Twice"}, headers=headers, timeout=60)
        assert path_of(reply) == path
    assert words(get(server, path)).count("Twice") == 2


def test_publishing_stored_runs_again_leads_to_the_import_that_has_them(server):
    fields = previewed(server, "again")
    first = send(server, fields, token=server.admin)
    second = send(server, fields, token=server.token("second", "publish"))
    assert path_of(second) == path_of(first)
    assert "?repeat=" in second.headers["location"]


def test_code_is_carried_and_published_with_the_results(server):
    source = ("source", ("mine.cu", "__global__ void carried() {}"))
    fields = previewed(server, "coded", more=[source]) | {"owner": "mine"}
    assert "previewed" not in fields
    path_of(send(server, fields | hidden(send(server, fields)), token=server.admin))
    kernels = get(server, "/projects/coded?show=kernels").text
    pages = [words(get(server, path)) for path in re.findall(r'"(/implem[^"]+)"', kernels)]
    assert sorted("void carried" in each for each in pages) == [False, True]


def test_only_its_sender_and_moderators_see_refusals_and_may_undo(server):
    sender, other = server.token("sender", "publish"), server.token("other", "publish")
    fields = previewed(server, "owned", more=[("file", ("secret.bin", b"\0\1\2"))])
    path = path_of(send(server, fields, token=sender))
    for token, may in ((sender, True), (server.admin, True), (None, False), (other, False)):
        reply = get(server, path, token)
        assert ("secret.bin" in reply.text, "Undo this import" in reply.text) == (may, may)
        assert reply.headers["cache-control"].startswith("private") == bool(token)
    for token, status in ((None, 401), (other, 403)):
        sent = {"reason": "Not mine"}
        reply = httpx2.post(f"{server.url}{path}/undo", data=sent, headers=bearer(token))
        assert (reply.status_code, "Not mine" in words(reply)) == (status, True)
    assert get(server, f"{path}.json").json()["state"] == "done"


def test_no_form_is_taken_from_another_site(server):
    fields, elsewhere = previewed(server, "planted"), {"sec-fetch-site": "cross-site"}
    reply = send(server, fields | {"token": server.admin}, **elsewhere)
    assert (reply.status_code, hidden(reply), count(server, "planted")) == (403, {}, 0)
    path, headers = path_of(send(server, fields, token=server.admin)), bearer(server.admin)
    reply = httpx2.post(
        f"{server.url}{path}/undo", data={"reason": "No"}, headers=headers | elsewhere
    )
    assert (reply.status_code, "another site" in words(reply)) == (403, True)


def test_what_users_wrote_stays_text_and_is_not_cached(server):
    markup = "<img src=x onerror=alert(1)>"
    table = [("file", (f"{markup}.csv", f"n,{markup} (ms),b (ms)\n1,2,3\n2,{markup},4\n"))]
    fields = {"gpu": markup, "operation": "marked", "harness": MARKUP, "license": "MIT"}
    replies = [
        send(server, fields, table),
        send(server, fields | {"value": markup + "?"}, table),
        send(server, fields | {"license": f"</textarea>{markup}"}, table),
    ]
    assert {reply.headers["cache-control"] for reply in replies} == {"no-store"}
    published = send(server, fields | hidden(replies[0]) | {"act": "publish"}, token=server.admin)
    paths = (path_of(published), "/imports", f"/imports?project={markup}", f"/imports/{markup}")
    for reply in (*replies, *(get(server, path, server.admin) for path in paths)):
        assert "<img" not in reply.text and "<img" in html.unescape(reply.text), reply.url


def test_a_wrong_answer_is_blamed_and_the_file_is_kept(server):
    fields = previewed(server, "wrong")
    reply = send(server, fields | {"better": "sideways", "act": ""})
    assert (reply.status_code, hidden(reply)) == (422, {"kept": fields["kept"]})
    assert "--better Choose higher or lower" in words(reply)


def packed(contents, data=b""):
    return base64.b64encode(gzip.compress(json.dumps(contents).encode() + b"\n" + data)).decode()


REFUSED = {
    "no file": ({}, "Choose a file"),
    "not base64": ({"kept": "é!"}, "are damaged"),
    "not gzip": ({"kept": "AAAA"}, "are damaged"),
    "cut off": ({"kept": packed([["a.csv", 9, False]], b"1")}, "are damaged"),
    "negative size": ({"kept": packed([["a.csv", -1, False]], b"1")}, "are damaged"),
    "too large": ({"kept": packed([["a.csv", carrying.MOST_UNPACKED + 1, False]])}, "at most"),
    "too many": ({"kept": packed([["a", 0, False]] * (carrying.MOST_FILES + 1))}, "at most"),
    "long field": ({"kept": "A" * (carrying.LONGEST_FIELD + 1)}, "cannot be read"),
    "long answer": ({"harness": "x" * 20_001}, "'harness' has more than 20,000 bytes"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_bad_form_is_refused_with_its_cause(server, case):
    fields, cause = REFUSED[case]
    reply = send(server, {"gpu": "H100"} | fields)
    assert (reply.status_code, hidden(reply)) == (422, {})
    assert cause in words(reply)


def test_a_stranger_may_send_no_more_than_the_anonymous_limit(server):
    reply = send(server, {}, [("file", ("large.csv", bytes(33 << 20)))])
    assert reply.status_code == 413
    assert "limit without a token" in words(reply) and "KERNELGRAPH" not in reply.text


def test_runs_are_paged(server):
    table = "n,mine (ms)\n" + "".join(f"{n},0.{n}\n" for n in range(1, 31))
    path = path_of(send(server, previewed(server, "paged", table), token=server.admin))
    first = get(server, path)
    second = get(server, path + re.search(r'rel="next" href="([^"#]+)', first.text)[1])
    assert len(set(re.findall(r'"/runs/[^"]+"', first.text + second.text))) == 30


def test_a_running_import_refreshes_and_an_interrupted_one_says_what_to_do(server):
    path = path_of(send(server, previewed(server, "unfinished"), token=server.admin))
    with MongoClient(server.settings["mongo_url"]) as client:
        imports = client.get_default_database().imports
        done = imports.find_one({"_id": path.removeprefix("/imports/")})
        alive = {"progress": 0.4, "alive_at": done["alive_at"] + timedelta(days=1)}
        for state in ("running", "interrupted"):
            imports.insert_one(done | alive | {"_id": f"{done['_id']}{state}", "reached": state})
    running, stopped = get(server, f"{path}running"), get(server, f"{path}interrupted")
    assert running.headers["refresh"] == f"3; url={path}running"
    assert "has read 40%" in words(running) and "send the same files again" in words(stopped)
    still = get(server, f"{path}running?refresh=off", server.admin)
    assert "Undo this import" in words(still)
    assert not any("refresh" in each.headers for each in (stopped, still, get(server, path)))


@pytest.mark.parametrize(
    ("fields", "flags"),
    [
        ({"gpu": [" "], "picked_value": [""], "dry_run": ["true"]}, {}),
        ({"value": ["a"], "picked_value": ["b"], "typed_value": [""]}, {"value": "b"}),
        ({"picked_value": ["b"], "typed_value": ["c"]}, {"value": "c"}),
        ({"picked_columns": ["a,b"], "typed_columns": ["c, d"]}, {"columns": '"a,b",c,d'}),
        ({"axes": ["x,dtype=bf16"], "picked_axes": ["none", "M"]}, {"axes": "M,dtype=bf16"}),
        ({"axes": ["dtype=bf16"], "picked_axes": ["none"]}, {"axes": "none,dtype=bf16"}),
        ({"skip": ["total"], "picked_skip": ["mean"]}, {"skip": "mean,total"}),
    ],
)
def test_answers_become_flags(fields, flags):
    assert answers.flags_in(fields) == flags
