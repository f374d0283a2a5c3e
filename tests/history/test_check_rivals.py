"""`kernelgraph check --against NAME`, where the files themselves have that rival."""

import pytest

from tests.support.checking import FLAGS, check, missing

HEADER = "N,mine (us),torch (us)\n"
TABLE = HEADER + "128,12,10\n256,18,20\n512,30,60\n"
AB = [*FLAGS, "--operation=ab"]
MINE = [*AB, "--implementation=mine", "--against=torch"]


def rows(answer):
    return [(each["implementation"], each["ratio"], each["verdict"]) for each in answer["cases"]]


@pytest.mark.parametrize("flags", [MINE, [*AB, "--against=Torch"]], ids=["named", "unnamed"])
def test_a_column_is_judged_by_its_neighbour_with_nothing_stored(cli, flags):
    answer = check(cli, cli.file("ab.csv", TABLE), *flags)
    assert rows(answer) == [
        ("mine", 1.2, "regression"),
        ("mine", 0.9, "better"),
        ("mine", 0.5, "better"),
    ]
    assert "128" in answer["cases"][0]["case"] and answer["cases"][0]["baseline"] == "10.0 µs"
    assert not answer["passed"] and "orch in the same files" in answer["summary"]
    assert cli.runs("id") == []


def test_the_files_rival_counts_before_a_stored_one(cli):
    cli.imports(cli.file("old.csv", HEADER + "128,1,1\n"), *AB)
    assert rows(check(cli, cli.file("ab.csv", TABLE), *MINE))[0] == ("mine", 1.2, "regression")


def test_a_column_that_is_itself_judged_is_held_against_its_stored_results(cli):
    cli.imports(cli.file("old.csv", HEADER + "128,6,5\n"), *AB)
    file = cli.file("ab.csv", HEADER + "128,12,10\n")
    own = check(cli, file, *AB, "--implementation=torch", "--against=torch")
    assert rows(own) == [("torch", 2, "regression")]
    both = check(cli, file, *AB, "--against=torch")
    assert rows(both) == [("mine", 2.4, "regression"), ("torch", 2, "regression")]
    assert any("name your own code with --implementation" in each for each in both["warnings"])


def test_nothing_is_its_own_rival(cli):
    answer = check(cli, cli.file("ab.csv", TABLE), *AB, "--implementation=torch", "--against=torch")
    assert not answer["passed"] and answer["warnings"][0].startswith("Nothing matched")


def test_of_two_measurements_each_side_keeps_its_best(cli):
    files = cli.file("1.csv", HEADER + "128,30,10\n"), cli.file("2.csv", HEADER + "128,10,40\n")
    assert rows(check(cli, *files, *MINE)) == [("mine", 1, "ok")]


def test_a_case_that_one_side_lacks_is_reported(cli):
    file = cli.file("ab.csv", HEADER + "128,10,10\n256,18,\n512,,60\n")
    answer = check(cli, file, *MINE)
    assert answer["passed"] and rows(answer) == [("mine", 1, "ok"), ("mine", None, "no match")]
    assert missing(answer) == ["ab · n = 512 · NVIDIA B200"]
    assert not check(cli, file, *MINE, "--require-all")["passed"]
