"""What `resolve` and a search answer on the real catalog."""

from tests.finding.test_right_kernel import ASK, SEARCH


async def ask(api, operation, dtype=None, **axes):
    given = [{"name": name, "value": value} for name, value in axes.items()]
    asked = {"operation": operation, "gpu": "B200", "dtype": dtype, "axes": given}
    [found] = await api(ASK, ask=asked)
    runs = [each["run"] for each in found["exact"] + found["near"]]
    return found | {
        "titles": [run["comparisonGroup"]["title"] for run in runs],
        "slugs": [run["workload"]["operation"]["slug"] for run in runs],
    }


async def test_the_catalogs_asks(catalog):
    found = await ask(catalog, "029-moe-sparse-routing-and-dispatch")
    assert [each["run"]["primaryMeasurement"]["display"] for each in found["near"]] == ["5.83 ms"]

    found = await ask(catalog, "gemm", "bf16", M=128, N=4096, K=4096)
    assert (found["exact"], found["titles"][0]) == (
        [],
        "GEMM n4096 k4096 · m = 128 · fp16 · NVIDIA B200",
    )
    assert all(slug.lstrip("0123456789-").startswith("gemm") for slug in found["slugs"])

    found = await ask(catalog, "rope", "bf16")
    assert found["slugs"] == ["088-rotary-position-embedding-application"]

    found = await ask(catalog, "rmsnorm", batch=2048, hidden=8192)
    assert (found["slugs"][0], found["near"][0]["isFar"]) == ("rmsnorm-h7168", True)

    found = await ask(catalog, "fused moe", "fp8", num_tokens=1024, top_k=8)
    assert found["titles"][0].startswith("MoE FP8 block scale")
    assert found["problems"][0].startswith("'fused moe' was read as MoE FP8 block scale")

    found = await ask(catalog, "paged attention decode", num_heads=32, num_tokens=64)
    reading = "The axes were read so: num_heads → num_qo_heads; num_tokens → batch_size."
    assert found["exact"] and reading in found["problems"]
    assert all(
        slug.startswith("gqa-paged-decode-h32") for slug in found["slugs"][: len(found["exact"])]
    )

    found = await ask(catalog, "top-p sampling", vocab_size=151936)
    assert found["problems"] == ["Nobody has measured Top p sampling from probs v151936 yet."]

    [found] = await catalog(ASK, ask={"operation": "mla decode", "gpu": "MI300X"})
    assert found["exact"] and "includes the projections" in found["problems"][1]

    found = await ask(catalog, "varlen prefill", total_tokens=8192, heads=32, kv_heads=8)
    assert found["titles"][0].startswith("GQA ragged prefill")

    found = await ask(catalog, "deepseek v3 moe", "fp8", num_tokens=901)
    assert found["titles"][0].startswith("MoE FP8 block scale")

    found = await ask(catalog, "grouped gemm", "fp4", groups=8, n=4096, k=7168)
    assert "do not state all of your axes: NVFP4 group GEMM." in found["problems"][-1]


async def test_the_catalogs_searches(catalog):
    found = await catalog(SEARCH, text="nvfp4 gemm m=128 n=7168 k=7168")
    assert found["groups"]["totalCount"] == 0
    assert found["near"][0]["mismatches"] == [{"path": "axes.n", "values": [7168, 4096]}]

    for text, word in (
        ("rmsnorm nvdia b200", "nvdia"),
        ("fast rmsnorm", "fast"),
        ("paged rmsnorm", ""),
    ):
        found = await catalog(SEARCH, text=text)
        if word:
            assert found["groups"]["nodes"][0]["title"].startswith("RMSNorm"), text
            assert [f"'{word}', so it is left out" in each for each in found["problems"]] == [True]
        else:
            assert {"query": "rmsnorm"} in found["suggestions"]

    found = await catalog(SEARCH, text="llama 3.1 8b decode b200 attention")
    names = {each["title"].split(" ps")[0] for each in found["groups"]["nodes"]}
    assert names == {"GQA paged decode h32 kv8 d128"}

    for text, offered in (("rmsnorm h100", "rmsnorm"), ("rmsnorm b200 int8", "rmsnorm gpu:b200")):
        found = await catalog(SEARCH, text=text)
        assert found["groups"]["totalCount"] == 0 and {"query": offered} in found["suggestions"]

    for text, problem in (
        ("silu and mul", "is named just 'swiglu'"),
        ("gemm bf16 b200", "No plain 'gemm' meets every filter"),
        ("fp8 gemm b200", "mix it with another"),
        ("gemm on a 4090", "No run is on a GPU named '4090'"),
    ):
        assert [problem in e for e in (await catalog(SEARCH, text=text))["problems"]] == [True], (
            text
        )

    found = await catalog(SEARCH, text="gemm bf16 b200")
    assert (found["groups"]["totalCount"], found["near"][0]["group"]["title"][:4]) == (0, "GEMM")
    query = '{ search(query: "rmsnorm") { operations(first: 1) { nodes { operation { slug } } } } }'
    assert "rmsnorm-h4096" in str(await catalog(query))

    for text in (
        "fp8 kv cache attention",
        "flash attention 3 forward h100",
        "gpt-oss attention h100",
    ):
        [first, *_] = (await catalog(SEARCH, text=text))["near"]
        assert first["group"]["title"].startswith("GQA"), text
    near = (await catalog(SEARCH, text="fp8 gemm h100"))["near"]
    assert near[1]["group"]["title"].startswith("AMD FP8 blockwise")
    [_, mixed, *_] = (await catalog(SEARCH, text="fp8 gemm h100 m<=64"))["near"]
    assert {"path": "dtype", "values": ["fp8", "fp4/fp8"]} in mixed["mismatches"]
    [first, *_] = (await catalog(SEARCH, text="gelu a100"))["near"]
    assert first["group"]["title"].startswith("Video latent GELU activation")
    near = (await catalog(SEARCH, text="layernorm h100"))["near"]
    assert {each["mismatches"][0]["path"] for each in near} == {"operation"}

    found = await catalog(SEARCH, text="gqa without causal")
    assert {"causal" in each["title"] for each in found["groups"]["nodes"]} == {False}
    query = '{ search(query: "top p sampling vocab=151936 b200") { operations { totalCount } } }'
    assert await catalog(query) == {"operations": {"totalCount": 2}}
