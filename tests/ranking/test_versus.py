"""One kernel or project against another, through the API and the command."""

import json
from xml.etree import ElementTree

import pytest

from bench.factories import digest, entry, id_of, operation
from kernelgraph.resolvers.ranking import versus as resolver

QUERY = """
query($candidate: String!, $baseline: String!, $project: String, $gpu: String, $operation: ID) {
  versus(
    candidate: $candidate, baseline: $baseline, project: $project, gpu: $gpu, operation: $operation
  ) {
    candidateName baselineName url rivals geomeanTimesBehindBaseline
    geomeans { measure times count ahead behind least most }
    byGpu: geomeans(byGpu: true) { gpu times }
    speedups { times }
    shared { totalCount } onlyCandidate { totalCount } onlyBaseline { totalCount }
  }
}"""


def pair(ours, theirs, **case):
    return entry(ours, "fused", project="acme", **case), entry(theirs, "eager", **case)


async def ask(api, candidate="fused", baseline="eager", **more):
    return await api(QUERY, candidate=candidate, baseline=baseline, **more)


async def refusal(api, candidate="fused", baseline="eager", **more):
    return await api.error(QUERY, candidate=candidate, baseline=baseline, **more)


def times(found):
    return [each["times"] for each in found["speedups"]]


async def test_each_side_counts_with_its_best_ranked_run_in_the_order_of_shapes(api):
    best, worse = (entry(value, "fused", project="acme", size=16) for value in (10, 400))
    await api.publish(*pair(100, 800, size=16), best, worse, *pair(200, 100, size=2))
    await api.publish(entry(5, "eager", size=3))
    assert times(await ask(api)) == [0.5, 80]
    await api.retract(id_of(best))
    found = await ask(api, "FUSED")
    assert times(found) == [0.5, 8]
    [speed] = found["geomeans"]
    assert speed.pop("times") == pytest.approx(2)
    assert speed == {
        "measure": "speed",
        "count": 2,
        "ahead": 1,
        "behind": 1,
        "least": 0.5,
        "most": 8,
    }
    assert (found["onlyCandidate"], found["onlyBaseline"]) == ({"totalCount": 0}, {"totalCount": 1})


async def test_a_higher_rate_is_a_speedup_and_memory_stays_out_of_the_geomean_of_speed(api):
    await api.publish(*pair(100, 200), *pair(80, 10, unit="tflops"), *pair(50, 5, unit="mb"))
    found = await ask(api)
    means = {each["measure"]: each["times"] for each in found["geomeans"]}
    assert means == pytest.approx({"speed": 4, "memory": 0.1})
    assert found["geomeanTimesBehindBaseline"] == pytest.approx(0.25)


async def test_several_measures_of_which_none_is_speed_have_no_one_figure(api):
    await api.publish(*pair(50, 5, unit="mb"))
    assert (await ask(api))["geomeanTimesBehindBaseline"] == pytest.approx(10)
    hits = pair(3, 4, unit="percent")
    for each in hits:
        each["runs"][0]["run"]["spec"]["measurements"][0]["metric"] = "hits_higher_is_better"
    await api.publish(*hits)
    assert (await ask(api))["geomeanTimesBehindBaseline"] is None


async def test_each_gpu_has_its_geomean_and_a_gpu_or_an_operation_can_be_chosen(api):
    other = {"gpu": "NVIDIA T4", "of": operation("softmax")}
    await api.publish(*pair(100, 200), *pair(400, 100, **other))
    by_gpu = {each["gpu"]: each["times"] for each in (await ask(api))["byGpu"]}
    assert by_gpu == pytest.approx({"NVIDIA B200": 2, "NVIDIA T4": 0.25})
    assert times(await ask(api, gpu="b200")) == [2]
    assert times(await ask(api, operation="softmax")) == [0.25]
    assert "The GPUs are NVIDIA B200, NVIDIA T4" in await refusal(api, gpu="L4")
    assert "Did you mean softmax?" in await refusal(api, operation="sofmax")


async def test_a_project_counts_with_its_best_kernel_and_a_digest_with_one_revision(api):
    tuned = entry(50, "tuned/8", project="acme")
    await api.publish(*pair(100, 200), tuned)
    revision = digest(tuned["implementations"][0]["manifest"])[7:19]
    names = ("acme", "fused", "tuned/8", "acme/tuned/8", revision)
    assert [times(await ask(api, name)) for name in names] == [[4], [2], [4], [4], [4]]


async def test_a_name_with_several_meanings_is_refused_until_one_is_chosen(api):
    await api.publish(*pair(100, 200))
    address = (await ask(api))["url"]
    assert address.endswith("/versus?candidate=acme/fused&baseline=eager/")
    # Each needs a manifest of its own, since a manifest belongs to one project.
    await api.publish(
        *(entry(50, name, project="other", license="MIT") for name in ("fused", "eager"))
    )
    assert "Write one of acme/fused, other/fused." in await refusal(api)
    assert "eager/, other/eager (eager/ is the whole project)" in await refusal(api, "acme")
    assert times(await ask(api, "acme/fused", "eager/")) == [2]
    assert times(await ask(api, "fused", "eager/", project="other")) == [4]
    found = await ask(api, "other/fused", "acme/fused")
    assert (found["candidateName"], found["baselineName"]) == ("other/fused", "acme/fused")


async def test_an_unknown_name_is_refused_with_what_there_is(api):
    await api.publish(*pair(100, 200))
    assert "Did you mean fused?" in await refusal(api, "fusd")
    assert "The kernels of acme are fused." in await refusal(api, "plain", project="acme")
    assert "The kernels of acme are fused." in await refusal(api, "acme/plain")
    assert "The largest projects are acme, eager." in await refusal(api, "plain")
    assert "No project is named 'nobody'" in await refusal(api, project="nobody")
    assert "Both sides are 'acme/fused'" in await refusal(api, baseline="Fused")
    assert "is a whole project, which holds" in await refusal(api, baseline="acme")
    assert "must have 1 to" in await refusal(api, " ")


async def test_sides_that_share_no_group_are_told_who_does(api):
    await api.publish(*pair(100, 200), entry(7, "apart", size=9))
    found = await ask(api, baseline="apart")
    assert (found["geomeans"], found["rivals"]) == ([], ["acme", "eager"])


async def test_the_list_is_cut_before_the_geomean_is_and_too_many_groups_are_refused(
    api, monkeypatch
):
    await api.publish(*pair(100, 200), *pair(100, 800, size=2))
    monkeypatch.setattr(resolver, "MOST_LISTED", 1)
    found = await ask(api)
    assert (len(times(found)), found["geomeans"][0]["times"]) == (1, pytest.approx(4))
    monkeypatch.setattr(resolver, "MOST_GROUPS", 1)
    assert "Choose a GPU or an operation" in await refusal(api)


def test_the_command_prints_text_json_markdown_or_a_picture(cli):
    made = [*pair(100, 200), *pair(100, 800, size=2), entry(7, "apart", size=9)]
    cli.imports(cli.file("runs.json", made))

    def printed(*flags):
        return cli("versus", "fused", "eager", *flags).stdout

    assert "In speed, fused is 4× ahead, by the geomean of 2 cases on NVIDIA B200." in printed()
    assert times(json.loads(printed("--json"))) == [2, 8]
    assert "| batch_size = 2 | 800 ns | 100 ns | 8× |" in printed("--markdown")
    assert len(ElementTree.fromstring(printed("--svg")).findall(".//{*}circle")) == 4
    assert cli("versus", "fused", "eager", "--json", "--svg").exit_code == 2
    assert "No case was measured in the same way" in str(cli("versus", "fused", "apart").exception)
