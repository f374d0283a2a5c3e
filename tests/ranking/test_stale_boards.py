"""A board is worked out again only when a run changes in a field that is not off the board."""

from dataclasses import fields, replace

from bench.factories import entry
from kernelgraph.catalog.common.times import END_OF_TIME
from kernelgraph.catalog.ranking.best_runs import BestRun
from kernelgraph.catalog.ranking.groups import Group
from kernelgraph.catalog.ranking.ranks import leader_of
from kernelgraph.catalog.ranking.records import Contender, record_spans_of
from kernelgraph.catalog.runs.filters import StandingsFilter
from kernelgraph.catalog.runs.runs import OFF_THE_BOARD, Run, standing_of

FIELDS = {each.name for each in fields(Run)}


def a_run(kind=Run):
    return replace(kind.parse(entry()["runs"][0]["run"]), license="MIT", project="acme")


def test_a_change_to_any_other_field_makes_a_board_stale():
    run = a_run()
    changed = {name: standing_of(replace(run, **{name: object()})) for name in FIELDS}
    assert {name for name in FIELDS if changed[name] == standing_of(run)} == OFF_THE_BOARD


def test_no_board_depends_on_a_field_that_is_off_the_board():
    read = set()

    class Watched(Run):
        def __getattribute__(self, name):
            read.add(name)
            return super().__getattribute__(name)

    run, group = a_run(Watched), Group.empty_for(a_run())
    read.clear()
    by = StandingsFilter(as_of=END_OF_TIME, published_before=END_OF_TIME, license="MIT")
    assert by.admits(run) and record_spans_of([Contender.of(run)]) and BestRun.of(run)
    assert group.counting([run]).with_leader(leader_of([run], native=False)).leader
    filtered_by = {each.name for each in fields(StandingsFilter)}
    assert read >= {"license", "evidence", "retraction", "project", "published_at"}
    assert (read | filtered_by) & OFF_THE_BOARD == set()
