import pytest

from bench.factories import entry, operation

SEARCH = """query($text: String!) { search(query: $text) {
  understood { key value } problems groups { nodes { title } }
  near { group { title } mismatches { path values } } } }"""
NORM, FUSED = operation("rmsnorm"), operation("fused-add-rms-norm")
GEMM = operation("nvfp4-gemm", "uint8", "gemm")


@pytest.fixture
async def search(api):
    await api.publish(
        entry(1, "a", of=NORM),
        entry(2, "b", of=NORM, size=64),
        entry(3, "c", of=NORM, size=64),
        entry(4, "a", of=NORM, gpu="NVIDIA GB200"),
        *(entry(5 + n, f"f{n}", of=FUSED) for n in range(3)),
        entry(9, "d", of=GEMM, sourceNative={"source": "sol-execbench"}),
        entry(9, "e", of=GEMM, size=2, status="timeout"),
    )

    async def ask(text):
        found = await api(SEARCH, text=text)
        return {**found, "titles": [group["title"] for group in found["groups"]["nodes"]]}

    return ask


async def test_the_best_match_comes_first_and_then_the_most_contested(search):
    for text in (
        "rmsnorm B200 bf16",
        "bfloat16 RMS norm gpu:b200",
        "rms_norm on b200",
        "rmsnrom b200",
    ):
        assert (await search(text))["titles"] == [
            "RMSNorm · batch_size = 64 · bf16 · NVIDIA B200",
            "RMSNorm · batch_size = 1 · bf16 · NVIDIA B200",
            "Fused add RMS norm · batch_size = 1 · bf16 · NVIDIA B200",
        ], text


async def test_understood_shows_how_the_text_was_read(search):
    found = await search("Matmul NVFP4 b200 batch_size=1")
    assert [tuple(each.values()) for each in found["understood"]] == [
        ("words", "gemm"),
        ("dtype", "nvfp4"),
        ("gpu", "b200"),
        ("batch_size", "1"),
    ]
    assert found["titles"] == ["NVFP4 GEMM · batch_size = 1 · uint8 · NVIDIA B200"]


async def test_filters_take_a_slug_or_a_display_name(search):
    for text in (
        "source:sol-execbench",
        'source:"NVIDIA SOL-ExecBench"',
        "project:D",
        "family:gemm",
    ):
        assert len((await search(text))["titles"]) == 1, text


async def test_near_misses_name_what_differs_and_stay_apart(search):
    found = await search("rmsnorm gb200 batch_size=48")
    assert found["titles"] == []
    assert found["near"][0]["mismatches"] == [{"path": "axes.batch_size", "values": [48, 1]}]
    assert found["near"][1]["mismatches"] == [
        {"path": "gpu", "values": ["gb200", "NVIDIA B200"]},
        {"path": "axes.batch_size", "values": [48, 64]},
    ]


async def test_a_gpu_or_a_number_is_never_corrected(search):
    for text in ("rmsnorm gpu:b201", "rmsnorm h200", "rmsnorm batch_size=65"):
        assert (await search(text))["titles"] == [], text
    found = await search("rmsnorm b201")
    assert found["understood"] == [{"key": "words", "value": "rmsnorm"}]
    assert "'b201', so it is left out. Did you mean B200?" in found["problems"][0]


async def test_an_unknown_filter_is_a_problem_with_the_likely_one(search):
    assert (await search("rmsnorm gup:b200"))["problems"] == [
        "Unknown filter 'gup'. Did you mean gpu:b200?"
    ]


async def test_text_is_never_a_pattern(search):
    for text in (".*", "gpu:.*", "(", "project:.+"):
        assert (await search(text))["titles"] == [], text


async def test_a_group_leaves_search_with_its_last_ranked_run(api, search):
    [run] = (await api('{ runs(filter: {project: "d"}) { nodes { id } } }'))["nodes"]
    assert (await search("gemm"))["titles"]
    await api.retract(run["id"])
    assert (await search("gemm"))["titles"] == []


async def test_operations_and_gpus_can_be_browsed(api, search):
    assert await api('{ operations(family: "norm") { nodes { slug } } }') == {
        "nodes": [{"slug": "fused-add-rms-norm"}, {"slug": "rmsnorm"}]
    }
    assert await api("{ gpus { product runCount operationCount } }") == [
        {"product": "NVIDIA B200", "runCount": 8, "operationCount": 3},
        {"product": "NVIDIA GB200", "runCount": 1, "operationCount": 1},
    ]
