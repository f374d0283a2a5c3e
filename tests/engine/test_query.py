import random

import pytest

from kernelgraph.db.engine.query import Query


def random_filter(chance, depth=0):
    def condition():
        operator = chance.choice(["$in", "$gt", "$gte", "$lt", "$lte", None])
        if operator == "$in":
            return {operator: chance.sample([None, 0, 1, 2, 3], 2)}
        return {operator: chance.randrange(4)} if operator else chance.choice([None, 0, 1, 2])

    if depth < 2 and chance.random() < 0.3:
        return {chance.choice(["$and", "$or"]): [random_filter(chance, depth + 1) for _ in "ab"]}
    return {name: condition() for name in chance.sample(["a", "b", "inner.a", "list.a"], 2)}


def test_a_query_finds_in_memory_what_mongodb_finds(database, fuzz_rounds):
    chance, documents = random.Random(1), []
    for id in range(80):
        a, b, c, d = (chance.randrange(4) for _ in range(4))
        fields = {"a": a, "b": b, "inner": {"a": c}, "list": [{"a": d}, {"a": a}][: b % 3]}
        documents.append({"_id": id, **dict(chance.sample(list(fields.items()), 3))})
    database.samples.insert_many(documents)
    try:
        for _ in range(fuzz_rounds):
            sort = [(chance.choice(["a", "inner.a"]), chance.choice([1, -1])), ("_id", -1)]
            query = Query(random_filter(chance), sort, chance.choice([0, 1, 5]))
            found = database.samples.find(query.filter, sort=sort, limit=query.limit)
            assert query.select(documents) == list(found), query
    finally:
        database.samples.drop()


@pytest.mark.parametrize(
    "filter",
    [
        {"a": {"$regex": "x"}},
        {"$nor": [{"a": 1}]},
        {"a": [1, 2]},
        {"a": []},
        {"a": {}},
        {"a": {"b": 1}},
        {"a": {"$eq": (1, 2)}},
        {"a": {"$in": [1, (1, 2)]}},
        {"a": {"$gt": [1]}},
    ],
)
def test_what_memory_cannot_answer_is_refused_before_it_is_used(filter):
    with pytest.raises(TypeError, match="A query inside a write cannot use"):
        Query(filter)
