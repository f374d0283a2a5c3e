import copy

import pytest

from bench import factories
from kernelgraph.catalog.common.digests import digest_of, digest_of_text
from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.publishing.batch import Item, Refusal
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.manifests.protocol import Method
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.sources.files.files import File
from kernelgraph.sources.reading import AlreadyStored
from kernelgraph.sources.recognition import recognise_all


def run_manifest(**spec):
    return factories.entry(**spec)["runs"][0]["run"]


def test_a_digest_is_the_hash_of_canonical_json_without_metadata():
    manifest = run_manifest(value=0.000014, unit="tflops", at="2026-01-01T00:00:00.440Z")
    renamed = {**manifest, "metadata": {"name": "another"}}
    assert Run.parse(manifest).id == Run.parse(renamed).id == factories.digest(manifest)
    assert Run.parse(manifest).json() == manifest


def test_a_duration_is_digested_as_whole_nanoseconds():
    assert Run.parse(run_manifest(value="1.1 us")).id == Run.parse(run_manifest(value=1100)).id


def test_support_lists_are_sets():
    one = factories.entry()["implementations"][0]["manifest"]
    other = copy.deepcopy(one)
    one["spec"]["support"]["dtypes"] = ["fp16", "bf16", "fp16"]
    other["spec"]["support"]["dtypes"] = ["bf16", "fp16"]
    assert Implementation.parse(one).id == Implementation.parse(other).id == factories.digest(other)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"colour": "red"}, "spec.colour: unknown field"),
        ({"workloadDigest": "sha256:abc"}, "spec.workloadDigest: 'sha256:abc' is not a digest"),
        ({"correctness": None}, "spec.correctness: must not be null"),
        ({"observedAt": "2026-02-30T00:00:00Z"}, "spec.observedAt"),
        ({"timing": {"primaryStatistic": "mean", "latencyNs": {"mean": "0.5 ns"}}}, "not a whole"),
        ({"timing": {"primaryStatistic": "mean", "latencyNs": {"mean": "12"}}}, "not a duration"),
    ],
)
def test_a_bad_field_is_refused_by_name(change, message):
    manifest = run_manifest()
    manifest["spec"] |= change
    with pytest.raises(Invalid, match=message):
        Run.parse(manifest)


def test_every_valid_example_of_the_format_loads(shared):
    paths = sorted(shared.glob("manifest-format/valid/*"))
    assert paths
    for path in paths:
        found = list(recognise_all([File(path.name, path)]).read(AlreadyStored()))
        assert found and all(isinstance(each, Item) for each in found), found


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("ambiguous-duration", "median: '0.0000005 ms' is not a whole number"),
        ("bad-digest", "is not a digest"),
        ("duplicate-key", "duplicate key"),
        ("unknown-field", "unknown field"),
    ],
)
def test_every_invalid_example_is_refused_with_its_cause(shared, name, cause):
    path = shared / f"manifest-format/invalid/{name}.yaml"
    [found] = recognise_all([File(path.name, path)]).read(AlreadyStored())
    assert isinstance(found, Refusal)
    assert cause in found.cause


@pytest.mark.parametrize(
    ("value", "canonical"),
    [
        ({"b": 16.0, "a": 0.000014}, '{"a":0.000014,"b":16}'),
        ({"n": [1e21, 1e-7, -0.0]}, '{"n":[1e+21,1e-7,0]}'),
        ({"\uff5e": 1, "😀": "é\n"}, '{"😀":"é\\n","\uff5e":1}'),
    ],
)
def test_numbers_and_keys_are_hashed_as_rfc_8785_writes_them(value, canonical):
    assert digest_of(value) == digest_of_text(canonical)


def test_raw_input_may_not_use_pythons_field_names():
    manifest = run_manifest()
    timing = manifest["spec"]["timing"]
    timing["primary_statistic"] = timing.pop("primaryStatistic")
    with pytest.raises(Invalid, match=r"spec\.timing\.primary_statistic: unknown field"):
        Run.parse(manifest)


def test_a_model_built_in_code_leaves_out_what_is_none():
    built = Method(timer="wall_clock", primary_statistic="mean", samples=None)
    assert built.as_json() == {"timer": "wall_clock", "primaryStatistic": "mean"}
