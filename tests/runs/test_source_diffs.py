"""A diff is one that `patch` would apply, or else a clear error."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelgraph.catalog.common.errors import LimitExceeded
from kernelgraph.catalog.runs.source_diffs import (
    MOST_LINES,
    Side,
    plain,
    unified,
    unseen_difference,
)

TEXTS = st.lists(st.sampled_from(["a\n", "b\n", "\n", "c\r\n", "\f", "µ", "-- d\n"]), min_size=1)


def diff(old, new):
    return unified(Side("old.py", old), Side("new.py", new))


@settings(deadline=None, max_examples=60)
@given(old=TEXTS.map("".join), new=TEXTS.map("".join))
def test_git_turns_the_old_text_into_the_new_with_the_diff(tmp_path_factory, old, new):
    path = tmp_path_factory.mktemp("diff") / "kernel"
    path.write_bytes(old.encode())
    if made := unified(Side(path.name, old), Side(path.name, new)):
        subprocess.run(["git", "apply"], input=made.encode(), cwd=path.parent, check=True)
    assert path.read_bytes().decode() == new


def test_a_change_comes_with_three_lines_on_each_side():
    old = "".join(f"{n}\n" for n in range(1, 21))
    assert diff(old, old.replace("10\n", "ten\n")) == (
        "--- a/old.py\n+++ b/new.py\n@@ -7,7 +7,7 @@\n 7\n 8\n 9\n-10\n+ten\n 11\n 12\n 13\n"
    )


def test_the_longest_files_of_few_distinct_lines_get_the_shortest_diff():
    half = MOST_LINES // 2
    lines = diff("a\nb\n" * half, "b\na\n" * half).splitlines()[2:]
    assert sorted(line[0] for line in lines if line[0] in "+-") == ["+", "-"]


def test_a_files_name_cannot_add_lines_to_the_diff():
    made = unified(Side("a\n+evil", "1\n"), Side("b", "2\n"))
    assert made.splitlines()[:2] == ["--- a/a?+evil", "+++ b/b"]


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        ("b\n" * (MOST_LINES + 1), "has 10,001 lines, and the limit is 10,000"),
        ("b" * 500_000, "characters, and the limit is 500,000"),
    ],
    ids=["lines", "characters"],
)
def test_a_diff_past_a_limit_is_refused_and_never_cut_short(new, cause):
    with pytest.raises(LimitExceeded, match=cause):
        diff("a\n", new)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (
            "a\nb\n",
            "a\r\nb\r\n",
            "The first file ends its lines with LF, and the second with CRLF.",
        ),
        (
            "a\rb\r",
            "a\r\nb\n",
            "The first file ends its lines with CR, and the second with LF and CRLF.",
        ),
        ("a\nb\r\n", "a\r\nb\n", "Both files mix the line ends LF and CRLF."),
        ("a\n", "\ufeffa\n", "Only the second file has a byte-order mark."),
        ("a\nb\r\n", "a\nb\r\n", None),
    ],
)
def test_a_difference_that_cannot_be_seen_is_named_and_can_be_left_out(old, new, said):
    sides = Side("old.py", old), Side("new.py", new)
    assert unseen_difference(*sides) == said
    assert unified(*map(plain, sides)) == ""
