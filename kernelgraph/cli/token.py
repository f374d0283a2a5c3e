"""`kernelgraph token`."""

from typing import Annotated

import typer

from kernelgraph.catalog.access.viewers import Scope
from kernelgraph.catalog.common.times import format_instant, parse_instant
from kernelgraph.cli.common.database import with_store
from kernelgraph.cli.common.flags import AsJson, parsed
from kernelgraph.cli.common.output import say, say_json, say_table
from kernelgraph.db.access import tokens as db_tokens
from kernelgraph.resolvers.access import tokens

token = typer.Typer(help="Manage bearer tokens.", no_args_is_help=True, add_completion=False)


@token.command()
def create(
    name: Annotated[str, typer.Argument(help="The holder's name on its runs and attestations.")],
    scope: Annotated[list[Scope], typer.Option(case_sensitive=False, help="Repeat it for more.")],
    project: Annotated[
        list[str] | None,
        typer.Option(metavar="SLUG", help="Hold it to this project. Repeat it for more."),
    ] = None,
    expires: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="When it stops working. A date means 00:00 UTC."),
    ] = None,
) -> None:
    """Make a token and print it. It is stored as a hash, and cannot be shown again."""
    end = parsed("--expires", expires, parse_instant)
    say(with_store(lambda store: tokens.issue(store, name, scope, project or (), end)))


@token.command("list")
def list_tokens(as_json: AsJson = False) -> None:
    """List the tokens, without their secrets."""
    found = with_store(lambda store: db_tokens.every(store.reader))
    if as_json:
        keys = ("name", "scopes", "createdAt", "revokedAt", "projects", "expiresAt", "madeBy")
        rows = (
            (t.name, t.scopes, t.created_at, t.revoked_at, t.projects, t.expires_at, t.maker)
            for t in found
        )
        say_json([dict(zip(keys, row, strict=True)) for row in rows])
        return
    say_table(
        ["Name", "Scopes", "Created", "Revoked", "Projects", "Expires", "Made by"],
        (
            (
                t.name,
                " ".join(t.scopes),
                t.created_at.date(),
                t.revoked_at and t.revoked_at.date(),
                " ".join(t.projects or ()),
                t.expires_at and format_instant(t.expires_at),
                t.maker,
            )
            for t in found
        ),
    )


@token.command()
def revoke(name: str) -> None:
    """Stop a token and those that it made, on every server and every open socket."""
    for each in with_store(lambda store: tokens.revoke(store, name)):
        say(f"Revoked {each.name}.")
