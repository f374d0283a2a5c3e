"""Neither `resolve` nor a search passes another operation, shape, type or GPU off as the answer."""

import random

import pytest
from pytest import approx

from bench.factories import id_of
from tests.finding.test_asks import ROWS, resolve
from tests.support.kernels import gemm, listed, measured, rmsnorm, signed

ASK = """query($ask: Ask!) { resolve(asks: [$ask]) { problems exact { ...C } near { ...C } } }
fragment C on Candidate { timesOff isFar mismatches { path values } run {
  primaryMeasurement { display } comparisonGroup { title } workload { operation { slug } } } }"""
SEARCH = """query($text: String!) { search(query: $text, first: 100) {
  problems suggestions { query } groups { totalCount nodes { title leader { id } } }
  near { group { title } mismatches { path values } } } }"""
SHAPE = {"m": 128, "n": 4096, "k": 4096}


def paths(near):
    return [[each["path"] for each in misses] for _, misses in near]


def attention(name, **sizes):
    tensors = {
        "q": "bf16 batch_size num_qo_heads",
        "at": "int32 num_kv_indices",
        "y": "bf16 batch_size",
    }
    return signed(name, "gqa-paged", tensors, **sizes)


async def test_a_filter_never_changes_which_operation_is_meant(api):
    plain, *_ = await api.publish(
        measured(gemm(), SHAPE, 100),
        measured(gemm("attention-qk-matmul", "bf16"), SHAPE, 10),
        measured(gemm("attention-qk-matmul", "bf16"), SHAPE, 10, gpu="NVIDIA H100"),
    )
    for gpu, differing in (("B200", ["dtype"]), ("H100", ["dtype", "gpu"])):
        exact, near, _ = await resolve(api, "gemm", gpu, "bf16", **SHAPE)
        assert (exact, [id for id, _ in near], paths(near)) == ([], [plain], [differing])


async def test_an_operation_that_does_more_is_never_exact(api):
    backward = rmsnorm(name="rmsnorm-backward")
    fused, _ = await api.publish(
        measured(rmsnorm(name="fused-add-rmsnorm-h4096"), ROWS, 900), measured(backward, ROWS, 10)
    )
    await api.send({"operations": [rmsnorm(128)]})
    exact, near, problems = await resolve(api, **ROWS)
    miss = {"path": "operation", "values": ["rmsnorm", "Fused add RMSNorm h4096"]}
    assert (exact, near) == ([], [(fused, [miss])])
    assert problems == [
        "Nobody has measured RMSNorm h128 yet.",
        "Nothing measured is just 'rmsnorm'. "
        "The nearest by name may do other work: Fused add RMSNorm h4096.",
    ]
    assert (await resolve(api, "fast add rmsnorm", **ROWS))[0] == [fused]


async def test_an_input_gives_away_work_that_the_name_hides(api):
    rows = "bf16 batch_size hidden_size"
    adding = signed("rms-norm", "rmsnorm", {"x": rows, "residual": rows, "y": rows}, hidden_size=8)
    await api.publish(measured(adding, ROWS, 10))
    assert paths((await resolve(api, "RMS norm", **ROWS))[1]) == [["operation"]]


async def test_a_product_of_two_types_is_no_answer_for_one_of_them(api):
    mixed = signed("gemm-fp8-fp4", "gemm", {"a": "fp8 m k", "b": "fp4 n k", "c": "bf16 m n"})
    [id] = await api.publish(measured(mixed, SHAPE, 10))
    assert paths((await resolve(api, "gemm", dtype="fp8", **SHAPE))[1]) == [["dtype"]]
    assert (await resolve(api, "fp4 gemm", dtype="fp8", **SHAPE))[0] == [id]


async def test_nearness_is_the_product_of_the_ratios_and_a_far_result_says_so(api):
    await api.publish(
        measured(rmsnorm(128), {"batch_size": 2048}, 10),
        measured(rmsnorm(7168), {"batch_size": 1024}, 20),
    )
    axes = [{"name": "batch_size", "value": 2048}, {"name": "hidden_size", "value": 8192}]
    [found] = await api(ASK, ask={"operation": "rmsnorm", "gpu": "B200", "axes": axes})
    off = [(each["timesOff"], each["isFar"]) for each in found["near"]]
    assert (off, found["problems"]) == ([(approx(2 * 8192 / 7168), False), (64, True)], [])
    assert (await resolve(api, batch_size=1, hidden_size=7168))[2] == [
        "Even the nearest shape is far from yours: 1,024× off, over all its axes."
    ]


async def test_where_a_gpu_has_nothing_the_nearest_other_one_is_offered(api):
    gpus = ("AMD Instinct MI300X", "NVIDIA L4", "NVIDIA B200", "NVIDIA H100")
    ids = await api.publish(*(measured(rmsnorm(), ROWS, 10, gpu=gpu) for gpu in gpus))
    for asked, nearest in (("H200", 3), ("GB200", 2), ("T4", 1), ("MI355X", 0)):
        exact, near, problems = await resolve(api, gpu=asked, **ROWS)
        miss = {"path": "gpu", "values": [asked, gpus[nearest]]}
        assert (exact, near) == ([], [(ids[nearest], [miss])])
        assert problems[0].endswith(f"the nearest GPU that has one, the {gpus[nearest]}.")
    await api.publish(measured(rmsnorm(), {"batch_size": 32}, 10, gpu="NVIDIA H200"))
    _, near, problems = await resolve(api, gpu="H200", **ROWS)
    assert paths(near) == [["axes.batch_size"]]
    assert problems == ["On the NVIDIA H100, RMSNorm h4096 is nearer in shape or type."]


@pytest.mark.parametrize(
    ("operation", "axes", "reading"),
    [
        ("rmsnorm", {"num_tokens": 16}, "num_tokens → batch_size"),
        ("rmsnorm", {"batch": 2, "seq_len": 8}, "batch × seq_len → batch_size"),
        ("rmsnorm", {"M": 16, "N": 4096}, "m → batch_size; n → hidden_size"),
        ("flash attention", {"num_heads": 32}, "num_heads → num_qo_heads"),
        ("decode", {"seq_len": 640}, "seq_len → num_kv_indices × page_size / batch_size"),
        ("fused moe", {"num_tokens": 16, "top_k": 8}, "num_tokens → seq_len; top_k → topk"),
    ],
)
async def test_usual_names_are_understood_and_the_answer_says_how(api, operation, axes, reading):
    moe = signed("moe-block-scale-topk8", "moe", {"x": "bf16 seq_len", "y": "bf16 seq_len"})
    decode = attention("gqa-paged-decode", num_qo_heads=32, page_size=64)
    await api.publish(
        measured(rmsnorm(), ROWS, 10),
        measured(decode, ROWS | {"num_kv_indices": 160}, 10),
        measured(moe, {"seq_len": 16}, 10),
    )
    exact, _, problems = await resolve(api, operation, **axes)
    assert len(exact) == 1 and f"The axes were read so: {reading}." in problems
    assert operation == "rmsnorm" or problems[0].startswith(f"'{operation}' was read as ")


async def test_a_length_is_a_prefills_on_both_sides_and_a_decodes_only_if_that_is_asked(api):
    tensors = {"q": "bf16 total_q len_indptr", "k": "bf16 total_kv", "y": "bf16 total_q"}
    prefill, tokens = signed("gqa-prefill", "gqa", tensors), {"total_q": 64, "len_indptr": 2}
    whole, _, decode = await api.publish(
        measured(prefill, tokens | {"total_kv": 64}, 900),
        measured(prefill, tokens | {"total_kv": 3}, 10),
        measured(attention("gqa-decode", page_size=1), {"batch_size": 1, "num_kv_indices": 64}, 5),
    )
    exact, _, problems = await resolve(api, "flash attention 3", batch=1, seq_len=64)
    assert exact == [whole] and "as a decode and as a prefill" in problems[-1]
    assert (await resolve(api, "prefill", num_tokens=64))[0] == [whole]
    assert (await resolve(api, "decode attention", batch=1, seq_len=64))[0] == [decode]
    *_, problems = await resolve(api, "decode", batch=1)
    assert problems[-1] == "It has num_kv_indices = 64, which the ask leaves open."


async def test_a_batch_is_no_other_name_for_an_axis_that_is_given_too(api):
    await api.publish(measured(gemm(), SHAPE, 10))
    exact, near, _ = await resolve(api, "gemm", batch=128, **SHAPE)
    assert (exact, near[0][1]) == ([], [{"path": "axes.batch", "values": [128, None]}])


async def test_tokens_are_not_taken_for_the_batch_of_an_operation_that_has_a_length(api):
    of = signed("gelu", "mlp", {"x": "bf16 batch_size seq_len", "y": "bf16 batch_size seq_len"})
    _, right = await api.publish(
        measured(of, {"batch_size": 16, "seq_len": 128}, 10),
        measured(of, {"batch_size": 2, "seq_len": 8}, 20),
    )
    assert (await resolve(api, "gelu", num_tokens=16))[0] == [right]


def test_a_backward_pass_is_no_answer_unless_it_is_asked_for(cli):
    table = cli.file("t.csv", "pass,n,mine\nbackward,8,7\n")
    cli.imports(table, "--gpu=B200", "--unit=us", "--axes=pass,n", "--operation=softmax")
    for words, count in (("softmax", 0), ("softmax mode=forward", 0), ("softmax pass=bwd", 1)):
        query = (
            f'{{ resolve(asks: [{{operation: "{words}", gpu: "B200"}}]) {{ exact {{ isFar }} }} }}'
        )
        assert len(cli.query(query)[0]["exact"]) == count


@pytest.mark.parametrize(
    ("words", "axes", "problem"),
    [
        ("rmsnorm causal=false", ROWS, "None of these has a word such as 'false'"),
        ("rmsnorm backward", ROWS, "Did you mean pass=backward?"),
        ("rmsnorm not in bf16 or fp8", ROWS, "'not in bf16 or fp8' is ignored"),
        ("rmsnorm not dtype:bf16", ROWS, "'not dtype:bf16' is ignored"),
        ("rmsnorm not bf16", ROWS, "'not bf16' is ignored"),
        ("rmsnorm on H100", ROWS, "The words name the GPU h100"),
        ("rmsnorm", {"batch_size": -4, "seq_len": -4}, "has the axis 'seq_len'"),
        ("rmsnorm", {"batch_size": 10**15, "seq_len": 10**15}, "has the axis 'seq_len'"),
    ],
)
async def test_nothing_in_an_ask_is_passed_over(api, words, axes, problem):
    await api.publish(measured(rmsnorm(), ROWS, 10))
    exact, _, problems = await resolve(api, words, **axes)
    assert exact == [] and problem in " ".join(problems)


async def test_an_operation_is_a_forward_pass_unless_it_says_otherwise(api):
    ids = await api.publish(
        *(measured(rmsnorm(name=n), ROWS, 10) for n in ("rope", "rope-backward"))
    )
    for text, id in zip(("rope pass=forward", "rope pass=backward"), ids, strict=True):
        found = await api(SEARCH, text=text)
        assert [each["leader"]["id"] for each in found["groups"]["nodes"]] == [id]
    assert (await resolve(api, "rope pass=backward"))[0] == [ids[1]]


async def test_a_word_can_be_ruled_out_whatever_other_operations_are_called(api):
    plain, _, literal = await api.publish(
        measured(gemm(), SHAPE, 20),
        measured(gemm("gemm-bias"), SHAPE, 10),
        measured(gemm("gemm-no-relu"), SHAPE, 10),
    )
    for text, ids in (("gemm no bias", {plain, literal}), ("gemm no relu", {literal})):
        groups = (await api(SEARCH, text=text))["groups"]["nodes"]
        assert {each["leader"]["id"] for each in groups} == ids


def test_asks_about_a_harnesss_own_names(cli):
    def asked(words, dtype="null", **axes):
        given = ", ".join(f'{{name: "{name}", value: {n}}}' for name, n in axes.items())
        ask = f'{{operation: "{words}", gpu: "B200", dtype: {dtype}, axes: [{given}]}}'
        [found] = cli.query(
            f"""{{ resolve(asks: [{ask}])
              {{ problems exact {{ run {{ primaryMeasurement {{ display }} }} }} }} }}"""
        )
        return [e["run"]["primaryMeasurement"]["display"] for e in found["exact"]], found[
            "problems"
        ]

    entries = [
        listed("fused_moe", 1, t=512, h=2048, k=8),
        listed("layer_norm", 2, m=8, mode="forward"),
        listed("layer_norm", 3, m=8, mode="full"),
        listed("layer_norm", 4, "MB", m=8, mode="forward"),
        listed("BatchDecodeWithPagedKVCacheWrapper", 5, batch_size=4),
        listed("rope", 6, n=1, input_dtype="float16", quant_dtype="fp8_e4m3"),
        listed("gemm", 7, m=8),
        listed("gemm_deluxe", 8, m=16),
    ]
    cli.imports(cli.file("own.json", entries), "--gpu=B200")
    assert asked("moe", hidden_size=8)[0] == []
    assert asked("moe", hidden_size=2048, num_tokens=512)[0] == ["1.00 µs"]
    assert asked("layernorm forward", rows=8)[0] == ["2.00 µs"]
    assert asked("paged decode attention", batch=4)[0] == ["5.00 µs"]
    assert asked("rope", '"fp16"')[0] == ["6.00 µs"]
    assert asked("gemm", m=16) == (
        [],
        ["These have that very shape, but may do other work: GEMM deluxe."],
    )


async def test_operations_of_one_name_count_as_one_only_where_their_signatures_agree(api):
    own, same, *_ = await api.publish(
        measured(rmsnorm(4096, "001-norm"), ROWS, 30),
        measured(rmsnorm(4096, "002-norm"), ROWS, 40),
        measured(rmsnorm(128, "003-norm"), ROWS, 10),
        measured(rmsnorm(4096, "004-norm", "fp16"), ROWS, 10),
    )
    assert (await resolve(api, "001-norm"))[:2] == ([own, same], [])
    found = await api('{ operation(id: "001-norm") { namesakes { slug } } }')
    assert found == {"namesakes": [{"slug": "002-norm"}]}


async def test_what_is_exact_is_what_a_scan_of_every_case_finds(api, fuzz_rounds):
    draw, sizes, gpus = random.Random(26), (1, 2, 3), ("NVIDIA B200", "NVIDIA H100")
    runs = {}
    for _ in range(60):
        dtype, gpu = draw.choice(("fp16", "bf16")), draw.choice(gpus)
        fixed = draw.choice(({}, {"k": 1}, {"k": 2}))
        cases = [
            {
                axis: draw.choice(sizes)
                for axis in "mnk"
                if axis not in fixed and draw.random() < 0.9
            }
            for _ in range(draw.choice((1, 1, 2, 4)))
        ]
        is_suite = len(cases) > 1
        of = gemm(f"gemm-{dtype}-v{fixed.get('k', 0)}", dtype, fixed)
        made = measured(of, cases if is_suite else cases[0], 10, gpu=gpu)
        runs[id_of(made)] = made, dtype, gpu, is_suite, [fixed | case for case in cases]
    await api.publish(*(made for made, *_ in runs.values()))

    hits, synonyms = 0, {"m": "num_tokens", "n": "out_features", "k": "in_features"}
    for _ in range(fuzz_rounds):
        dtype, gpu = draw.choice(("fp16", "bf16")), draw.choice(gpus)
        axes = {axis: draw.choice(sizes) for axis in draw.sample("mnk", draw.randint(1, 3))}
        having = {
            id: is_suite
            for id, (_, *setting, is_suite, cases) in runs.items()
            if setting == [dtype, gpu] and any(axes.items() <= case.items() for case in cases)
        }
        named = {draw.choice((axis, synonyms[axis])): n for axis, n in axes.items()}
        terms = (draw.choice((f"{name}={n}", f"{n - 1}<{name}<={n}")) for name, n in named.items())
        text = " ".join(["gemm", dtype, gpu, *terms])
        groups = (await api(SEARCH, text=text))["groups"]["nodes"]
        assert {each["leader"]["id"] for each in groups} == having.keys(), text
        exact, *_ = await resolve(api, "gemm", gpu, dtype, **named)
        assert set(exact) == {id for id, is_suite in having.items() if not is_suite}, text
        hits += bool(exact)
    assert 0 < hits < fuzz_rounds
