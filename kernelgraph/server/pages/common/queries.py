"""The GraphQL query of each page, with the shared fragments that it uses."""

from functools import cache
from pathlib import Path

import graphql

_FOLDER = Path(__file__).parent.parent / "queries"


@cache
def query_of(name: str) -> str:
    text = "\n".join((_FOLDER / f"{each}.graphql").read_text() for each in (name, "fragments"))
    [needed] = graphql.separate_operations(graphql.parse(text)).values()
    # The text is kept as it was written, since people read it in GraphiQL.
    return "\n\n".join(
        text[each.loc.start : each.loc.end] for each in needed.definitions if each.loc
    )
