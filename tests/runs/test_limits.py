import copy
import re
from dataclasses import replace
from typing import get_args, get_origin

import pytest

from bench import factories
from kernelgraph.catalog.common import documents, limits
from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.common.limits import LONGEST_NAME, MANIFEST_BYTES, MOST_ENTRIES
from kernelgraph.catalog.hardware import gpus
from kernelgraph.catalog.runs import names
from kernelgraph.catalog.runs.environments import Environment
from kernelgraph.catalog.runs.manifests import KINDS, parse_manifest
from kernelgraph.catalog.runs.manifests.base import Model
from kernelgraph.catalog.runs.manifests.limited import AtMost
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.workloads import Workload
from tests.support import oversized
from tests.support.api import ROOT, counts, faults

TABLE_FLAGS = ("--gpu=B200", "--unit=ms", "--operation=gemm", "--axes=M")


def unbounded(annotation, path):
    kind, constraints = oversized.unwrapped(annotation)
    if kind is str or get_origin(kind) in (list, dict):
        patterns = [pattern for each in constraints if (pattern := getattr(each, "pattern", None))]
        if not (
            any(isinstance(c, AtMost) or getattr(c, "max_length", None) for c in constraints)
            or any(re.fullmatch(r"\^[\w:]*\[[\w-]+\]\{\d+\}\$", each) for each in patterns)
        ):
            yield path
        for inner in get_args(kind):
            yield from unbounded(inner, f"{path}[]")
    elif isinstance(kind, type) and issubclass(kind, Model):
        for alias, inner, _ in oversized.fields_of(kind):
            yield from unbounded(inner, f"{path}.{alias}")


def test_every_string_key_list_and_mapping_of_a_manifest_has_a_limit():
    class Careless(Model):
        names: dict[str, list[str]] | None

    assert len(list(unbounded(Careless, ""))) == 4
    assert [path for name, model in KINDS.items() for path in unbounded(model, name)] == []


def each_grown(value, path=()):
    """Copies of a manifest, in each of which one string, key, list or mapping is too long."""
    if isinstance(value, str):
        if value == "name":
            yield path, "characters", oversized.HUGE
    elif isinstance(value, list):
        yield path, "entries", value[:1] * oversized.TOO_MANY
        for inner, things, grown in each_grown(value[0], (*path, "0")):
            yield inner, things, [grown, *value[1:]]
    elif isinstance(value, dict):
        if list(value) == ["name"] and value["name"] != {} and path[-1] != "metadata":
            yield path, "characters", {oversized.HUGE: value["name"]}
            yield path, "entries", {f"n{n}": value["name"] for n in range(oversized.TOO_MANY)}
        for key, each in value.items():
            for inner, things, grown in each_grown(each, (*path, key)):
                yield inner, things, value | {key: grown}


@pytest.mark.parametrize("kind", KINDS)
def test_a_refusal_names_the_field_its_size_and_the_limit(kind):
    manifest = oversized.manifests("name", 1)[kind]
    parse_manifest(manifest)
    grown = list(each_grown(manifest))
    assert len(grown) > 4
    for path, things, changed in grown:
        with pytest.raises(Invalid) as raised:
            parse_manifest(changed)
        size, limit = ("50,000", "200") if things == "characters" else ("1,001", "1,000")
        assert raised.value.field[: len(path)] == path
        assert str(raised.value).endswith(f": has {size} {things}, and the limit is {limit}")
        assert len(str(raised.value)) < 250


def case(**spec):
    made = factories.entry()["workloads"][0]
    return made | {"spec": made["spec"] | spec}


def test_a_manifest_at_the_limits_is_taken_and_shown_whole():
    axes = {"a" * LONGEST_NAME: 1} | {f"n{n}": n for n in range(MOST_ENTRIES - 1)}
    workload = Workload.parse(case(axes=axes))
    assert list(names.parameters(workload)) == list(axes)


def test_lists_that_are_too_large_together_are_refused_and_old_ones_are_shown_smaller():
    tensors = {f"n{n}": {"shape": [1] * 200, "dtype": "bf16"} for n in range(MOST_ENTRIES)}
    with pytest.raises(Invalid, match=r"Case has 4\d\d,\d+ bytes, and the limit is 262,144"):
        Workload.parse(case(tensors=tensors))
    old = Workload.parse(case(tensors=tensors), limited=False)
    assert len(old.shown.sealed()[1]) < MANIFEST_BYTES
    assert old.manifest.sealed()[0] == factories.digest(case(tensors=tensors))


def test_an_old_manifest_is_spared_only_the_limits():
    for wrong in ({"n": "1"}, {"Z" * 300: 1}):
        with pytest.raises(Invalid):
            Workload.parse(case(axes={oversized.HUGE: 1} | wrong), limited=False)


def test_what_is_cut_short_says_how_much_is_missing():
    made = oversized.manifests()
    suite = Workload.parse(made["WorkloadSuite"], limited=False)
    assert names.workload_label(suite).startswith("suite of 1001 cases")
    assert suite.cases[-1] == ("…", {})
    environment = Environment.parse(made["ExecutionEnvironment"], limited=False)
    assert names.software_versions(environment.shown.spec.software)["…"] == "1 more"
    assert environment.shown.spec.hardware.vendor == "z" * 199 + "…"


def test_an_old_manifest_is_parsed_once_however_often_it_is_read_or_loaded(monkeypatch):
    old, parses = Workload.parse(case(axes={"y" * 4_000_000: 1}), limited=False), []
    loads = documents.orjson.loads
    monkeypatch.setattr(documents.orjson, "loads", lambda text: parses.append(1) or loads(text))
    for document in (old, old, replace(old)):
        assert names.workload_label(document) == "y" * 199 + "… = 1 · bf16"
        assert document.cases and names.parameters(document)
    assert len(parses) == 1


def test_an_operation_gains_names_while_there_is_room_and_all_of_an_exports():
    full = tuple(f"n{n}" for n in range(MOST_ENTRIES - 1))
    first = Operation.parse(factories.operation(), aliases=full, tags=full)
    again = replace(first, slug="other", aliases=("last",), tags=("last", "more"))
    merged = first.merged_with(again)
    assert merged.aliases == merged.tags == (*full, "last")
    restored = merged.merged_with(replace(again, restored=True))
    assert (restored.aliases[-1], restored.tags[-1]) == ("other", "more")
    assert restored.merged_with(replace(again, slug="third")) == restored


@pytest.mark.parametrize(
    ("asked", "matches"),
    [("rtx4090", True), ("4090 nvidia", True), ("RTX 4090", True), ("090", False), ("", False)],
)
def test_a_gpu_is_matched_by_whole_words_even_among_very_many(asked, matches):
    assert gpus.matches(asked, "a " * 20_000 + "NVIDIA RTX 4090") is matches


async def test_the_api_refuses_a_name_that_is_too_long(api):
    bundle = copy.deepcopy(factories.entry())
    bundle["workloads"][0]["spec"]["axes"] = {oversized.HUGE: 1}
    payload = await api.send(bundle)
    assert faults(payload) == [
        ("INVALID", ["bundle", "workloads", "0", "spec", "axes", "z" * 99 + "…"])
    ]
    assert await api("{ runs { totalCount } }") == {"totalCount": 0}


async def test_publishing_under_ever_new_names_fills_the_aliases_and_no_more(api):
    one = factories.operation()
    await api.send([one | {"metadata": {"name": f"n{n}"}} for n in range(MOST_ENTRIES + 2)])
    found = await api('{ operation(id: "n0") { aliases } }')
    assert found["aliases"] == [f"n{n}" for n in range(1, MOST_ENTRIES + 1)]


DEFINITION = {
    "name": "norm",
    "axes": {},
    "inputs": {"x": {"dtype": "bf16"}},
    "outputs": {"y": {"dtype": "bf16"}},
}
TRACE = {
    "definition": "norm",
    "solution": "kernel",
    "workload": {"axes": {"m": 1}},
    "evaluation": {"status": "TIMEOUT", "environment": {"hardware": "B200"}},
}
HUGE = oversized.HUGE
REFUSED = {
    "manifest": (case(axes={HUGE: 1}), "has 50,000 characters, and the limit is 200"),
    "bundle key": ({"runs": [], HUGE: []}, "unknown field"),
    "alias": (DEFINITION | {"name": HUGE}, "name: has 50,000 characters, and the limit is 200"),
    "tag": (DEFINITION | {"tags": [HUGE]}, "tags.0: has 50,000 characters, and the limit is 200"),
    "tags": (DEFINITION | {"tags": ["t"] * 1001}, "tags: has 1,001 entries"),
    "axis": (TRACE | {"workload": {"axes": {HUGE: 1}}}, "characters, and the limit is 200"),
    "name": (TRACE | {"definition": HUGE}, "definition: has 50,000 characters"),
    "heading": (f"M,{HUGE}\n1,2.5\n", "column 2 has 50,000 characters, and the limit is 1,000"),
    "columns": (
        ",".join(["M", *(f"k{n}" for n in range(1000))]) + "\n" + ",".join("1" * 1001),
        "has 1,001 columns, and the limit is 1,000",
    ),
    "cell": (f"M,kernel\n1,{'1' * 500_000}x\n2,x\n", "is not a number"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_is_refused_briefly_for_what_is_too_long(cli, name):
    content, cause = REFUSED[name]
    summary = cli.imports(cli.file("results", content), *TABLE_FLAGS)
    assert summary["runs"] == counts(refused=summary["runs"]["refused"])
    assert cause in summary["refusals"][0]["cause"]
    printed = summary["refusals"][0].pop("lines")
    assert len(str(printed)) < 500 and len(str(summary)) < 1000


def test_the_manual_states_every_limit():
    table = (ROOT / "docs/reference/data-model.md").read_text().partition("## Limits")[2]
    stated = [value for name, value in vars(limits).items() if isinstance(value, int)]
    assert len(stated) == 5
    assert [value for value in stated if f"| {value:,} " not in table] == []
