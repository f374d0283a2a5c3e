"""A commit's series are read and searched together, with the results of one at a time."""

import random

import pytest

from bench.factories import at_commit, sha_of
from kernelgraph.catalog.history.drifts import find_changes, find_changes_in_each
from kernelgraph.db.history import series as db_series
from kernelgraph.db.history.series import SERIES
from kernelgraph.resolvers.history import detection
from tests.support.api import profiled


def test_sequences_that_are_searched_together_have_the_changes_that_each_has_alone():
    chance, sequences = random.Random(1), []
    for _ in range(120):
        level, slope, values = 100, chance.choice([1, 1, 1.01]), []
        for _ in range(chance.choice([0, 9, 10, 30, 81])):
            level *= chance.choice([0.8, 1.1]) if chance.random() < 0.03 else slope
            values.append(level * chance.gauss(1, 0.02))
        sequences.append(values)
    found = find_changes_in_each(sequences)
    assert found == list(map(find_changes, sequences))
    assert {change.gradual for each in found for change in each} == {False, True}


async def test_series_of_every_habit_have_the_points_together_that_each_has_alone(api):
    habits = [range(30), range(0, 30, 2), range(0, 30, 5), range(8), range(27, 30)]
    made = [at_commit(n, 100 + n, size=size) for size, own in enumerate(habits, 1) for n in own]
    made += [at_commit(n, value, size=6) for n in range(30) for value in (100, 130, 900)]
    made += [at_commit(n, 100 + n, "main", "next", size=size) for n in range(30) for size in (7, 8)]
    await api.publish(*made)
    reader = api.service.store.reader
    every = await reader.find(SERIES, {})
    middle = next(each.last for each in every if each.run_count == 8)
    assert len(every) == 10
    for count, through in ((4, None), (4, middle), (12, None), (40, None)):
        together = await db_series.newest_points(reader, every, count, through)
        for each in every:
            alone = await db_series.newest_points(reader, [each], count, through)
            assert together[each.id] == alone[each.id]
        assert max(map(len, together.values())) == min(count, 30)


async def searched(api, database, *made):
    """How many commands the search of these runs takes, and the index entries of runs it reads."""
    await api.publish(*made)
    with profiled(database) as commands:
        await detection.catch_up(api.service.store)
    reads = [each for each in commands if each["op"] in ("query", "command")]
    entries = sum(each.get("keysExamined", 0) for each in reads if each["ns"].endswith(".runs"))
    return sum(not each["ns"].endswith(".events") for each in reads), entries


async def test_the_search_of_a_commit_takes_as_many_commands_for_many_series(api, database):
    counts = []
    for project, sizes in (("few", range(1, 3)), ("many", range(1, 30))):
        for number in range(2):
            made = [at_commit(number, 100, name=project, size=size) for size in sizes]
            commands, _ = await searched(api, database, *made)
        counts.append(commands)
    assert counts[0] == counts[1]


@pytest.mark.bulk
async def test_a_commit_to_long_series_reads_only_their_ends_and_finds_their_steps(api, database):
    def commits(numbers):
        steps = {1: 196, 2: 30, 3: 999}
        return [
            at_commit(n, 100 + 50 * (n >= at), size=size)
            for n in numbers
            for size, at in steps.items()
        ]

    await searched(api, database, *commits(range(200)))
    assert [each["position"][-40:] for each in database.level_changes.find()] == [sha_of(30)]
    _, entries = await searched(api, database, *commits([200]))
    assert 3 * 81 <= entries < 3 * 90
    found = database.level_changes.find({"standing": True}).sort("position")
    assert [each["position"][-40:] for each in found] == [sha_of(30), sha_of(196)]
