"""A search finds what is there, by the names that we print, and says what it could not use."""

import pytest

from bench.factories import entry, operation
from tests.support.api import tag

SEARCH = """query($text: String!) { search(query: $text, first: 100) {
  problems suggestions { query } projects { name } sources { name } gpus { product }
  groups { totalCount nodes { title distinctions { key value } workload { operation { slug } } } }
  operations(first: 100) { nodes { groupCount operation { name slug } } } } }"""


async def search(api, text):
    found = await api(SEARCH, text=text)
    groups = found["groups"]["nodes"]
    return found | {
        "count": found["groups"]["totalCount"],
        "slugs": list(dict.fromkeys(each["workload"]["operation"]["slug"] for each in groups)),
        "offered": [each["query"] for each in found["suggestions"]],
    }


def with_types(name, *dtypes):
    made = operation(name, dtypes[0], "gemm")
    made["spec"]["outputs"] = [
        {"name": "y", "tensor": {"shape": ["batch_size"], "dtype": dtypes[1]}}
    ]
    return made


@pytest.fixture
async def filled(api):
    gemm = with_types("plain-gemm", "bf16", "bf16")
    await api.publish(
        entry(
            1,
            "Geometric",
            of=gemm,
            gpu="AMD Instinct MI300X",
            sourceNative={"source": "flashinfer-bench"},
        ),
        *(entry(1, "a", of=gemm, size=size, gpu="NVIDIA A100") for size in (1024, 4096, 8192)),
        *(entry(n, f"b{n}", of=with_types("nvfp4-gemm", "int8", "bf16")) for n in (1, 2)),
        entry(1, "a", of=operation("ragged-attention", family="normalization")),
    )
    await api.send({"operations": [operation("top-k-sampling")]})
    await tag(api, "ragged-attention", "model:gemma-3")
    return api


@pytest.mark.parametrize(
    ("text", "count", "problem", "offered"),
    [
        ("gemm AMD Instinct MI300X", 1, None, []),
        ("AMD Instinct MI300X (gfx942)", 1, None, []),
        ("gemm mi300", 1, None, []),
        ("matmul A100 80GB", 3, "so this shows NVIDIA A100", []),
        ("gemm a100 mi300x", 4, None, []),
        ("matmul ragged", 5, "'ragged' beside the others, so it is left out", []),
        ("matmul attention", 0, "all of the words 'gemm', 'attention'", ["attention", "gemm"]),
        ("gemm softmax", 0, "No operation has the word 'softmax'.", ["gemm"]),
        ("gemm int8", 0, None, ["gemm"]),
        ("attention a100", 0, None, ["attention", "gpu:a100"]),
        ("gemm batch_size>=4096", 2, None, []),
        ("gemm batch_size > 1024 batch_size<8192", 1, None, []),
        ("what is the fastest gemm on b200", 1, None, []),
        ("gemm zebra", 5, "'zebra', so it is left out", []),
        ("gemm blackwell", 1, None, []),
        ("gemm sm_80", 3, None, []),
        ("gemm gpu:gfx942", 1, None, []),
        ("gemm batch 4096", 1, None, []),
        ("gemm B20 bf16", 4, "'b20'", ["gemm B200 bf16"]),
        ("softmax b200", 0, "No operation has the word 'softmax'.", ["gpu:b200"]),
        ("gemm batch_si=1", 0, "has the axis 'batch_si'", ["gemm batch_size=1", "gemm"]),
        ("family:normal", 0, "No family", ["family:normalization"]),
        ("gemm source:flashinfer", 0, "No source", ["gemm source:flashinfer-bench", "gemm"]),
        ("gpu:b20", 0, "No run is on a GPU", ["gpu:B200"]),
        ("gemm operation:plain-gemm a100", 3, None, []),
        ("gemm 1024<batch_size<=8192", 2, None, []),
        ("model:gemma-3", 1, None, []),
        ("gemm tag:model:gemma-3", 0, None, ["gemm", "tag:model:gemma-3"]),
        ("model:gemma", 0, "No model", ["model:gemma-3"]),
        ("model:gemma_3", 0, "No model", ["model:gemma-3"]),
        ("gemm model=7", 0, "has the axis 'model'", ["gemm"]),
        ("gemm dtype:bf17", 0, "No dtype", ["gemm dtype:bf16", "gemm"]),
        ("batch_size=few", 0, "needs a whole number", []),
    ],
)
async def test_a_search_answers_what_it_can_and_names_the_rest(
    filled, text, count, problem, offered
):
    found = await search(filled, text)
    assert (found["count"], found["offered"]) == (count, offered)
    assert [problem in each for each in found["problems"]] == [True] * bool(problem)


async def test_a_projects_name_finds_its_groups_and_among_other_words_is_offered(filled):
    assert await filled.mutate('projectRename(slug: "geometric", name: "Geometric")') == []
    found = await search(filled, "Geometric")
    assert (found["projects"], found["count"]) == ([{"name": "Geometric"}], 1)
    assert (await search(filled, "gemm Geometric"))["offered"] == ["gemm project:geometric"]


async def test_a_type_that_is_only_returned_is_a_near_miss(filled):
    assert (await search(filled, "gemm bf16"))["slugs"] == ["plain-gemm"]
    assert (await search(filled, "gemm nvfp4 bf16"))["slugs"] == ["nvfp4-gemm"]
    near = await filled('{ search(query: "gemm bf16") { near { mismatches { path values } } } }')
    assert near == {"near": [{"mismatches": [{"path": "dtype", "values": ["bf16", "nvfp4"]}]}]}


async def test_a_search_can_be_widened_and_narrowed_by_a_click(filled):
    found = await filled(
        '{ search(query: "matmul batch_size<5000") { wider { label query } narrower { query } } }'
    )
    assert found["wider"] == [
        {"label": "batch_size<=4999", "query": "gemm"},
        {"label": "gemm", "query": "batch_size<=4999"},
    ]
    counts = {e["query"]: (await search(filled, e["query"]))["count"] for e in found["narrower"]}
    assert counts['gemm gpu:"NVIDIA A100" batch_size<=4999'] == 2
    assert counts["gemm dtype:bf16 batch_size<=4999"] == 3


async def test_a_models_words_must_be_those_of_one_model(filled):
    await tag(filled, "plain-gemm", "model:llama-3-8b", "model:nova-70b")
    for text, problems in (("llama3 8b gemm", 0), ("llama 3 70b gemm", 1)):
        found = await search(filled, text)
        assert (found["slugs"], len(found["problems"])) == (["plain-gemm"], problems), text


async def test_a_kernel_is_found_by_its_name_and_a_group_and_a_kernel_by_a_short_id(api):
    [id] = await api.publish(entry(1, "rmsnorm_wrapper_2e27cd"))
    run = await api.run(id, "implementation { id } comparisonGroup { id }")
    found = await api(
        """{ search(query: " RMSNorm_wrapper_2e27cd") {
          problems groups { totalCount } implementations { id } } }"""
    )
    nothing_else = {"problems": [], "groups": {"totalCount": 0}}
    assert found == {"implementations": [run["implementation"]], **nothing_else}
    for field, document in run.items():
        assert await api(f'{{ {field}(id: "{document["id"][7:19]}") {{ id }} }}') == document
        assert await api(f'{{ {field}(id: "{document["id"][7:18]}") {{ id }} }}') is None


async def test_groups_are_gathered_under_operations_and_an_unmeasured_one_is_found(filled):
    for text, expected in (
        ("gemm", [("nvfp4-gemm", 1), ("plain-gemm", 4)]),
        ("top k sampling", [("top-k-sampling", 0)]),
    ):
        found = (await search(filled, text))["operations"]["nodes"]
        assert [(each["operation"]["slug"], each["groupCount"]) for each in found] == expected


async def test_on_an_empty_database_no_word_is_corrected_to_itself(api):
    found = await api('{ search(query: "rmsnorm") { understood { key } problems } }')
    assert found == {
        "understood": [{"key": "words"}],
        "problems": ["No operation has the word 'rmsnorm'."],
    }


async def test_a_gpu_is_found_by_its_number_and_a_tag_only_by_whole_words(api):
    gpus = ("NVIDIA GeForce RTX 3090", "AMD Radeon RX 7900 XTX")
    await api.publish(*(entry(gpu=gpu) for gpu in gpus))
    for text in ("rmsnorm 3090", "Radeon RX 7900 XTX", "rtx 3090"):
        found = await search(api, text)
        assert (found["count"], found["problems"]) == (1, []), text
    await tag(api, "rmsnorm", "model:convnext-qwen3")
    assert [(await search(api, text))["count"] for text in ("conv", "qwen")] == [0, 2]


def test_a_workloads_word_is_searched_as_it_is_printed(cli):
    table = cli.file("t.csv", "pass,mine\nforward,5\nbackward,7\n")
    cli.imports(table, "--gpu=B200", "--unit=us", "--axes=pass", "--operation=rmsnorm")
    found = cli.query(
        """{ search(query: "rmsnorm pass = Backward") {
          problems groups { nodes { title } } near { mismatches { values } } } }"""
    )
    assert ["pass = backward" in each["title"] for each in found["groups"]["nodes"]] == [True]
    assert found["near"] == [{"mismatches": [{"values": ["backward", "forward"]}]}]


def test_a_type_is_also_read_from_the_workload(cli):
    table = cli.file("t.csv", "dtype,mine\ntorch.bfloat16,5\ntorch.float16,5\n")
    flags = ("--gpu=B200", "--unit=us", "--axes=dtype", "--operation=rmsnorm")
    assert cli.imports(table, *flags)["runs"]["created"] == 2
    found = cli.query(
        """{ search(query: "rmsnorm bf16") {
          groups { nodes { title } } near { mismatches { values } } } }"""
    )
    assert ["bfloat16" in each["title"] for each in found["groups"]["nodes"]] == [True]
    assert found["near"] == [{"mismatches": [{"values": ["bf16", "fp16"]}]}]


async def test_an_operation_is_found_by_a_name_that_reads_like_a_filter_or_a_gpu(api):
    odd = operation("fill")
    odd["metadata"]["title"] = "fill n=4"
    await api.publish(entry(of=odd), entry(of=operation("decode-h20")), entry(of=operation("gemm")))
    [match] = (await search(api, "fill n=4"))["operations"]["nodes"]
    assert match == {"groupCount": 1, "operation": {"name": "fill n=4", "slug": "fill"}}
    found = await search(api, "decode h20")
    assert (found["slugs"], found["problems"]) == (["decode-h20"], [])
    assert (await search(api, "gemm h20"))["problems"] == ["No run is on a GPU named 'h20'."]


async def everything(api, field, fields):
    query = f"""query($after: String) {{ {field}(first: 100, after: $after) {{
      pageInfo {{ hasNextPage endCursor }} nodes {{ {fields} }} }} }}"""
    page = await api(query)
    found = page["nodes"]
    while page["pageInfo"]["hasNextPage"]:
        page = await api(query, after=page["pageInfo"]["endCursor"])
        found += page["nodes"]
    return found


async def test_every_name_in_the_catalog_is_found_as_it_is_printed(catalog):
    async def found(text, fields):
        return await catalog(
            f"query($text: String!) {{ search(query: $text) {{ {fields} }} }}", text=text
        )

    operations = await everything(catalog, "operations", "id name comparisonGroups { totalCount }")
    projects, sources = (
        await everything(catalog, "projects", "slug name runCount"),
        await catalog("{ sources { slug name runCount } }"),
    )
    gpus = {
        each["hardware"]["display"]: each["hardware"]["product"]
        for each in await everything(catalog, "environments", "hardware { product display }")
    }
    assert (len(operations), len(projects), len(sources), len(set(gpus.values()))) == (
        449,
        615,
        4,
        7,
    )
    for each in operations:
        answer = await found(
            each["name"],
            """problems groups { totalCount }
            operations(first: 5) { nodes { groupCount operation { id } } }""",
        )
        count = each["comparisonGroups"]["totalCount"]
        assert {"groupCount": count, "operation": {"id": each["id"]}} in answer["operations"][
            "nodes"
        ], each
        assert answer["groups"]["totalCount"] >= count, each
        # Nobody has measured RMSNorm h5120, and the fused one must not pass for it.
        is_only_fused = each["name"] == "RMSNorm h5120"
        warned = ["These operations may do other work" in problem for problem in answer["problems"]]
        assert warned == [True] * is_only_fused, each
    for kind, named in (("projects", projects), ("sources", sources)):
        for each in named:
            offered = (await found(each["name"], f"{kind} {{ slug }}"))[kind]
            assert ({"slug": each["slug"]} in offered) == (each["runCount"] > 0), each
    for printed, product in (*gpus.items(), *((each, each) for each in gpus.values())):
        answer = await found(printed, "problems gpus { product groupCount } groups { totalCount }")
        count = answer["groups"]["totalCount"]
        assert (answer["problems"], answer["gpus"]) == (
            [],
            [{"product": product, "groupCount": count}],
        )


async def test_the_catalogs_hard_searches(catalog):
    for text, count in (
        ("gemm AMD Instinct MI300X", 18),
        ("trimul AMD MI300X", 1),
        ("gemm H100 SXM", 1),
        ("matmul ragged", 0),
        ("gemm int8", 0),
        ("sm_100", 1776),
    ):
        assert (await search(catalog, text))["count"] == count, text
    assert (await search(catalog, "matmul fp16"))["slugs"][0] == "gpumode-matmul-v2"
    assert (await search(catalog, "gemm bf16"))["slugs"] == []  # None computes in it.
    packed = (await search(catalog, "operation:gemm-nvfp4-n4096-k4096"))["groups"]["nodes"]
    assert [each["title"].split(" · ")[2] for each in packed] == ["fp4"] * 3


async def test_no_two_groups_of_the_catalog_read_the_same(catalog):
    fields = "title protocol { harness { name version } } distinctions { key value }"
    groups = await everything(catalog, "comparisonGroups", fields)
    assert len(set(map(str, groups))) == len(groups) == 1828
    assert (
        len({each["title"] + str(each["protocol"]) for each in groups if each["distinctions"]})
        == 17
    )
