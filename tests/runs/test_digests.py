"""Our canonical JSON, against the library that defines it."""

import math
from collections import OrderedDict
from datetime import date
from uuid import UUID

import pytest
import rfc8785
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelgraph.catalog.common.digests import canonical_json
from kernelgraph.catalog.runs.manifests import RunStatus

ASCII = st.text(st.characters(max_codepoint=127), max_size=6)
TEXTS = ASCII | st.text(max_size=3) | st.sampled_from(["\uff5e", "😀", "\ud800"])
NUMBERS = st.integers() | st.floats() | st.floats(1e-8, 1e-2) | st.floats(1e14, 1e22)
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | TEXTS,
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(ASCII | TEXTS, inner),
    max_leaves=8,
)


def outcome(write, value):
    try:
        return write(value)
    except ValueError:
        return "refused"


@settings(deadline=None, max_examples=500)
@given(VALUES)
def test_any_value_is_written_or_refused_as_the_library_does_it(value):
    assert outcome(canonical_json, {"a": value}) == outcome(rfc8785.dumps, {"a": value})


@pytest.mark.parametrize(
    "value",
    [
        *(sign * (2**53 + more) for sign in (1, -1) for more in (-1, 0)),
        *(1e-4, math.nextafter(1e-4, 1), 9.9e-5, 1e-7, 2**51 + 0.5, 1e16, 1e21, -0.0, 16.0),
        *(math.nan, math.inf, date(2026, 1, 1), UUID(int=1), {1: 2}, {1}, RunStatus.PASSED),
        "".join(map(chr, range(128))),
        {"😀": 1, "\uff5e": 2},
        {"b": 1, "B": 2, "": 3, "b\0": 4, "10": 5, "9": 6},
        OrderedDict(b=1.0, a=2),
    ],
    ids=ascii,
)
def test_a_value_at_the_edge_of_what_orjson_is_given_comes_out_the_same(value):
    assert outcome(canonical_json, [value]) == outcome(rfc8785.dumps, [value])
