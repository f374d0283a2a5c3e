"""The licence that a file declares is read as it is written, or not at all."""

import pytest

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.runs import licenses
from kernelgraph.catalog.runs.source_licenses import declared_in
from kernelgraph.sources.formats.solutions import Solution
from tests.support.source_code import KERNEL, solution

TAG = "SPDX-License-Identifier:"


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize(
    "header",
    [
        "# {}",
        "#!/usr/bin/env python\n# Copyright someone\n\n#{}  ",
        "//===---===//\n//\n// {}\n//",
        "/* {} */",
        "/*{}*/ int x;",
        "/*****\n * Copyright someone\n * {}\n *****/",
        "/*\n   {}\n*/",
        "#pragma once\n// Copyright someone. {}.",
        "#####\n# {}     #\n#####",
        '"""A kernel.\n\n{}\n"""',
        "'''{}'''",
        "; {}",
        "! {}",
    ],
)
def test_every_style_of_comment_gives_the_licence(header, mark, end):
    text = header.format(f"{TAG} Apache-2.0 WITH LLVM-exception") + "\n" + KERNEL
    assert declared_in(mark + text.replace("\n", end)) == "Apache-2.0 WITH LLVM-exception"


@pytest.mark.parametrize(
    ("written", "read", "is_permissive"),
    [
        ("mit", "MIT", True),
        ("apache-2.0 with llvm-exception", "Apache-2.0 WITH LLVM-exception", True),
        ("(GPL-2.0+ or MIT)", "(GPL-2.0+ OR MIT)", True),
        ("MIT AND GPL-3.0-only", "MIT AND GPL-3.0-only", False),
        ("LicenseRef-NvidiaProprietary", "LicenseRef-NvidiaProprietary", False),
    ],
)
def test_an_expression_is_spelt_as_spdx_does_and_can_be_filtered_by(written, read, is_permissive):
    assert declared_in(f"// {TAG} {written}\n") == read
    assert licenses.allows(read, "permissive") is is_permissive


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"# {TAG} BSD-3 Clause\n", "'BSD-3 Clause' is not an SPDX expression"),
        (f"# {TAG} GPL\n", "'GPL' is not an SPDX expression"),
        (f"# {TAG} MIT/Apache-2.0\n", "is not an SPDX expression"),
        (f"# {TAG} {'MIT OR ' * 40}MIT\n", "the limit is 200"),
        (f"# {TAG}\n# MIT\n", "must give a licence"),
        (f"# {TAG} MIT\n{KERNEL}# {TAG} GPL-3.0-only\n", "both 'MIT' and 'GPL-3.0-only'"),
        (f"{KERNEL}# Borrowed:\n# {TAG} MIT\n", "at the top of the file"),
        (f'HEADER = "// {TAG} MIT"\n', "at the top of the file"),
        (f"# {TAG} MIT\n" * 201, "more than 200 times"),
    ],
)
def test_a_doubtful_licence_is_not_guessed(text, cause):
    with pytest.raises(Invalid, match=cause):
        declared_in(text)


def test_a_file_without_the_tag_has_none_and_one_that_repeats_it_has_one():
    assert declared_in(f"# Licensed under the MIT License.\n{KERNEL}") is None
    assert declared_in(f'# {TAG} MIT\nCUDA = "// {TAG} mit\\n"\n') == "MIT"


def test_a_solution_has_a_licence_only_if_all_its_files_agree():
    def joined(helper):
        made = solution(main=f"# {TAG} MIT\n{KERNEL}")
        made["sources"][1]["content"] = helper
        return Solution.model_validate(made).whole().content

    assert declared_in(joined(f"# {TAG} MIT\nWIDTH = 8\n")) == "MIT"
    for helper, cause in {"WIDTH = 8\n": "each of its files", f"# {TAG} ISC\n": "both"}.items():
        with pytest.raises(Invalid, match=cause):
            declared_in(joined(helper))


@pytest.mark.parametrize("code", ["#include <a.h>", "# include <a.h>", "#  define X", "#[a] b;"])
def test_a_tag_below_a_directive_may_be_of_a_borrowed_part(code):
    with pytest.raises(Invalid, match="at the top"):
        declared_in(f"#pragma once\n{code}\n// SPDX-License-Identifier: MIT\nint x;")
