"""Relay's own compiler, on the schema that the server gives out."""

import json
import subprocess

import httpx2
import pytest

from tests.support.api import ROOT
from tests.support.connections import CONNECTIONS, connections_of_the_schema

pytestmark = pytest.mark.install

_FRAGMENT = """graphql`fragment Lists_{key} on {on} @refetchable(queryName: "Lists{key}Query")
  @argumentDefinitions(
    first: {{type: "Int"}}, after: {{type: "String"}}
    last: {{type: "Int"}}, before: {{type: "String"}}
  ) {{ {body} }}`;
"""


def paginated_fragment(name, kind):
    """A node is fetched again by its id, and anything else by the way to it from `Query`."""
    (above, arguments), field, key = CONNECTIONS[name], name.split(".")[1], name.replace(".", "")
    body = f"""{field}({arguments[0]} first: $first, after: $after, last: $last, before: $before)
      @connection(key: "Lists{key}_{field}") {{ edges {{ node {{ __typename }} }} }}"""
    if kind.interfaces or not above:
        return _FRAGMENT.format(key=key, on=kind.name, body=body)
    return _FRAGMENT.format(key=key, on="Query", body=f"{above} {{ {body} }}")


def test_relay_compiles_a_paginated_fragment_on_every_connection(server, node_folder, tmp_path):
    schema = httpx2.get(f"{server.url}/schema.graphql").text
    assert schema == (ROOT / "schema.graphql").read_text()
    (tmp_path / "schema.graphql").write_text(schema)
    (tmp_path / "src").mkdir()
    found = connections_of_the_schema()
    fragments = (paginated_fragment(name, kind) for name, (kind, _) in found.items())
    (tmp_path / "src/Lists.js").write_text("".join(fragments))
    config = {"src": "src", "schema": "schema.graphql", "language": "javascript"}
    (tmp_path / "relay.config.json").write_text(json.dumps(config))
    compiler = node_folder / "node_modules/.bin/relay-compiler"
    done = subprocess.run([compiler, "--noWatchman"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    compiled = [path.read_text() for path in tmp_path.glob("src/__generated__/Lists_*")]
    assert sum('"direction": "bidirectional"' in text for text in compiled) == len(found)
