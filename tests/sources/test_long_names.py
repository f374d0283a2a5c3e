"""C++ names of any length become names that can be stored."""

from kernelgraph.catalog.common.slugs import slugify
from kernelgraph.sources.building.long_names import short_name

TILE = "void ops::(anonymous namespace)::tile<" + "std::complex<float>, " * 20


def test_a_name_that_fits_is_unchanged():
    assert short_name(TILE[:200]) == TILE[:200]


def test_a_long_name_keeps_its_function_and_first_arguments():
    assert (
        short_name(f"{TILE}int>()") == f"tile<{'complex<float>, ' * 5}".rstrip() + "… #721f9ab2b631"
    )


def test_long_names_that_differ_only_at_the_end_get_different_slugs():
    starts = (TILE, "k" * 1_000_000, "::" * 200)
    names = [short_name(start + end) for start in starts for end in ("int*>()", "int>()")]
    assert len(set(map(slugify, names))) == 6
    assert max(map(len, names)) <= 100
