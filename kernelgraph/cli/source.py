"""`kernelgraph source`."""

import hashlib
from pathlib import Path
from typing import Annotated

import typer

from kernelgraph.catalog.common.digests import PREFIX, is_digest
from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.cli.common.api import local, open_api
from kernelgraph.cli.common.flags import ServerUrl
from kernelgraph.cli.common.output import say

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
    with open_api(url, as_operator=True) as api:
        api.mutate(_REMOVE, digest=digest, reason=reason)
    say(f"Removed {digest}. If it held a secret, change that too: others may have copied it.")


@source.command("put-back")
def put_back(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A copy of the text.")],
    reason: Annotated[str, typer.Option(help="Why, for the audit trail.")],
) -> None:
    """Store a text again that should not have been removed. It needs the database itself."""
    database = local("`kernelgraph source put-back`")
    try:
        text = file.read_bytes().decode()
    except UnicodeError:
        raise Invalid(f"{file} is not UTF-8, so it was never stored.") from None
    say(f"Put back {database.put_back(text, reason)}.")


def _digest_of_file(path: str) -> str:
    try:
        with open(path, "rb") as stream:
            return PREFIX + hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise Invalid(
            f"{quoted(path)} is not 'sha256:' and 64 lowercase hex digits, "
            f"and cannot be read as a file: {error.strerror}."
        ) from None
