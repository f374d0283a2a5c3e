"""`kernelgraph source`."""

import asyncio
import hashlib
from pathlib import Path
from typing import Annotated

import typer

from kernelgraph.catalog.common.digests import PREFIX, is_digest
from kernelgraph.catalog.common.errors import ExpectedError, Invalid, quoted
from kernelgraph.catalog.runs.source_texts import SourceText
from kernelgraph.cli.common.api import open_api
from kernelgraph.cli.common.database import with_store
from kernelgraph.cli.common.flags import ServerUrl
from kernelgraph.cli.common.output import say
from kernelgraph.resolvers.runs import text_removal
from kernelgraph.server.settings import Settings

source = typer.Typer(
    help="Manage stored files of code.", no_args_is_help=True, add_completion=False
)
_REMOVE = """
mutation($digest: Digest!, $reason: String!) {
  sourceTextRemove(digest: $digest, reason: $reason) { userErrors { code message } }
}"""


@source.command()
def remove(
    text: Annotated[
        str, typer.Argument(metavar="DIGEST|FILE", help="Its whole digest, or a copy of the file.")
    ],
    reason: Annotated[str, typer.Option(help="Why, for the audit trail.")],
    url: ServerUrl = None,
) -> None:
    """Erase a stored text for good. No import brings it back."""
    digest = text if is_digest(text) else _digest_of_file(text)
    if url is None:
        with_store(lambda store: text_removal.remove_as_operator(store, digest, reason))
    else:
        asyncio.run(_remove_through(url, digest, reason))
    say(f"Removed {digest}. If it held a secret, change that too: others may have copied it.")


@source.command("put-back")
def put_back(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A copy of the text.")],
    reason: Annotated[str, typer.Option(help="Why, for the audit trail.")],
) -> None:
    """Store a text again that should not have been removed. It needs the database itself."""
    try:
        text = SourceText.of(file.read_bytes().decode())
    except UnicodeError:
        raise Invalid(f"{file} is not UTF-8, so it was never stored.") from None
    with_store(lambda store: text_removal.put_back(store, text, reason))
    say(f"Put back {text.id}.")


def _digest_of_file(path: str) -> str:
    try:
        with open(path, "rb") as stream:
            return PREFIX + hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise Invalid(
            f"{quoted(path)} is not 'sha256:' and 64 lowercase hex digits, "
            f"and cannot be read as a file: {error.strerror}."
        ) from None


async def _remove_through(url: str, digest: str, reason: str) -> None:
    async with open_api(Settings.load(), url) as api:
        answer = await api.data(_REMOVE, digest=digest, reason=reason)
    for error in answer["sourceTextRemove"]["userErrors"]:
        advice = " Set KERNELGRAPH_TOKEN." if error["code"] == "UNAUTHENTICATED" else ""
        raise ExpectedError(f"The server refused. {error['message']}.{advice}")
