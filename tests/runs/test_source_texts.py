"""An implementation's code in the API: sending it, reading it and comparing it."""

import pytest

from bench.factories import entry, id_of
from kernelgraph.catalog.runs.source_texts import MOST_BYTES
from tests.support.api import faults, profiled, unverified
from tests.support.source_code import FASTER, FILES, KERNEL, naming, sha256, texts, with_text

DIFF = "query($runs: [ID!]!) { compare(runs: $runs) { comparable sourceDiff } }"


async def files_of(api, made):
    return (await api.run(id_of(made), FILES))["implementation"]["files"]


@pytest.mark.parametrize("text_first", [True, False])
async def test_a_text_attaches_whether_it_comes_before_its_implementation_or_after(api, text_first):
    made = naming(KERNEL, license="MIT")
    if not text_first:
        await api.send(made)
        assert await files_of(api, made) == []
    await api.send(texts(KERNEL))
    await api.send(made)
    assert await files_of(api, made) == [
        {"name": "kernel.py", "digest": sha256(KERNEL), "text": KERNEL, "license": "MIT"}
    ]


async def test_no_other_text_attaches_even_if_it_claims_the_digest(api):
    made = naming(KERNEL)
    await api.send(made | texts(FASTER, KERNEL.replace("\n", "\r\n")))
    refused = await api.send({"sourceTexts": [{"text": FASTER, "digest": sha256(KERNEL)}]})
    assert faults(refused) == [("INVALID", ["bundle", "sourceTexts", "0"])]
    assert f"digest is {sha256(FASTER)}" in refused["userErrors"][0]["message"]
    assert await files_of(api, made) == []


async def test_two_implementations_share_one_text_under_their_own_names_and_licences(api, database):
    both = [with_text(KERNEL, license="MIT"), with_text(KERNEL, name="copy", file="copy.py")]
    for made in both:
        await api.send(made)
    shown = [(f["name"], f["license"]) for made in both for f in await files_of(api, made)]
    assert shown == [("kernel.py", "MIT"), ("copy.py", None)]
    assert database.source_texts.count_documents({}) == 1
    found = await api(f'{{ implementationsByContent(digest: "{sha256(KERNEL)}") {{ name }} }}')
    assert found == [{"name": "copy"}, {"name": "kernel"}]


async def test_a_text_is_read_only_for_a_query_that_asks_for_it(api, database):
    made = with_text(KERNEL)
    await api.send(made)
    with profiled(database) as commands:
        found = await api.run(id_of(made), "implementation { files { name } }")
    assert found["implementation"]["files"] == [{"name": "kernel.py"}]
    [lookup] = [each for each in commands if each["ns"].endswith(".source_texts")]
    assert lookup["docsExamined"] == 0


async def test_a_text_of_the_largest_size_is_kept_whole(api):
    text = "µ" * (MOST_BYTES // 2)
    await api.send(made := with_text(text))
    assert (await files_of(api, made))[0]["text"] == text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("µ" * (MOST_BYTES // 2) + "x", "has 1,048,577 bytes, and the limit is 1,048,576"),
        ("a\0b", "NUL"),
        ("", "is empty"),
        ("\ud800", "Unicode"),
        (7, "text"),
    ],
    ids=["large", "binary", "empty", "surrogate", "number"],
)
async def test_a_bad_text_refuses_its_bundle_and_says_why(api, database, text, cause):
    [error] = (await api.send(entry() | texts(text)))["userErrors"]
    assert error["field"][:3] == ["bundle", "sourceTexts", "0"]
    assert cause in error["message"]
    assert database.runs.count_documents({}) == 0


async def test_a_dry_run_shows_the_code_and_stores_none(api, database):
    reply = await api.send(with_text(KERNEL), f"runs {{ {FILES} }}", dry_run=True)
    assert reply["runs"][0]["implementation"]["files"][0]["text"] == KERNEL
    assert database.source_texts.count_documents({}) == 0


async def test_a_held_token_sends_only_the_code_of_its_own_implementations(api, database):
    own, rivals = naming(KERNEL, project="team"), naming(FASTER, name="other", project="rival")
    await api.publish(own, rivals)
    token = await api.held("team")
    for text in (FASTER, "named by nothing"):
        refused = await api.send(texts(text), token=token)
        assert faults(refused) == [("FORBIDDEN", ["bundle", "sourceTexts", "0"])]
    assert faults(await api.send(rivals | texts(FASTER), token=token))
    assert database.source_texts.count_documents({}) == 0
    for given in (texts(KERNEL), with_text("new\n", name="new", project="team")):
        assert faults(await api.send(given, token=token)) == []
    assert database.source_texts.count_documents({}) == 2


async def test_the_diff_leads_from_the_first_run_to_the_second_once_both_texts_are_there(api):
    old, new = naming(KERNEL), naming(FASTER, 900, "faster", file="new.py")
    ids = await api.publish(old, new, entry(800, "no code"), naming(KERNEL, 700, "copy"))
    await api.send(texts(KERNEL))
    assert (await api(DIFF, runs=ids))["sourceDiff"] is None
    await api.send(texts(FASTER))
    lines = (await api(DIFF, runs=ids))["sourceDiff"].splitlines()
    assert lines[:2] == ["--- a/kernel.py", "+++ b/new.py"]
    assert lines[-2:] == ['-    return x * 2, "µs"', '+    return x + x, "µs"']
    assert (await api(DIFF, runs=ids[::2]))["sourceDiff"] is None
    assert (await api(DIFF, runs=ids[::3]))["sourceDiff"] == ""


async def test_a_diff_that_is_too_long_is_an_error_of_that_field_alone(api):
    both = [with_text(KERNEL), with_text("x\n" * 10_001, 900, "long")]
    for made in both:
        await api.send(made)
    answer = await api.answer(DIFF, runs=[id_of(made) for made in both])
    assert answer["data"]["compare"] == {"comparable": True, "sourceDiff": None}
    assert answer["errors"][0]["extensions"]["code"] == "LIMIT_EXCEEDED"


async def test_a_query_cannot_ask_for_thousands_of_texts(api):
    runs = "runs(first: 5) { nodes { implementation { files { text } } } }"
    query = f"{{ runs(first: 100) {{ nodes {{ implementation {{ {runs} }} }} }} }}"
    assert "250,000" in await api.error(query)


@pytest.mark.parametrize(
    ("refs", "repository", "address"),
    [
        (["https://a.example/k.py"], "https://b.example/k", "https://a.example/k.py"),
        (["javascript:alert(1)"], "git@b.example:team/k.git", "https://b.example/team/k"),
        ([], "https://ci:secret@b.example/k", "https://b.example/k"),
        (["file:///k.py"], "/home/me/k", None),
    ],
)
async def test_the_source_url_is_the_manifests_first_web_address(api, refs, repository, address):
    made = naming(KERNEL, refs=refs)["implementations"][0]["manifest"]
    made["spec"]["projectRevision"] = {"repository": repository}
    await api.send({"implementations": [made]})
    query = f'{{ implementationsByContent(digest: "{sha256(KERNEL)}") {{ sourceUrl }} }}'
    assert await api(query) == [{"sourceUrl": address}]


async def test_verify_finds_a_text_that_was_changed(api, database):
    await api.send(with_text(KERNEL))
    assert await unverified(api.service.store) == []
    database.source_texts.update_one({}, {"$set": {"text": FASTER}})
    assert await unverified(api.service.store) == [
        f"source_texts {sha256(KERNEL)}: its text has the digest {sha256(FASTER)}"
    ]
