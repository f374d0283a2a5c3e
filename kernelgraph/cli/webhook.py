"""`kernelgraph webhook`."""

import asyncio
import secrets
from typing import Annotated, Any

import typer

from kernelgraph.catalog.common.errors import ExpectedError
from kernelgraph.catalog.common.times import format_instant, now
from kernelgraph.catalog.history import commits
from kernelgraph.catalog.history.webhooks import Alert, Delivery, Dialect, Webhook
from kernelgraph.cli.common.database import with_store
from kernelgraph.cli.common.flags import AsJson, parsed
from kernelgraph.cli.common.output import say, say_json, say_table, warn
from kernelgraph.resolvers.access import projects
from kernelgraph.resolvers.common.context import Caller
from kernelgraph.resolvers.history import webhooks
from kernelgraph.server.chores.webhooks import posting
from kernelgraph.server.chores.webhooks.dialects import Message
from kernelgraph.server.runtime import configured_service
from kernelgraph.server.settings import Settings

webhook = typer.Typer(
    help="Manage the addresses that alerts are posted to.",
    no_args_is_help=True,
    add_completion=False,
)
_Name = Annotated[str, typer.Argument(help="The name that `list` shows.")]
_Format = Annotated[
    Dialect | None,
    typer.Option(case_sensitive=False, help="Slack's and Discord's addresses need none."),
]


@webhook.command()
def add(
    url: Annotated[str, typer.Argument(help="The address to post to.")],
    name: Annotated[str | None, typer.Option(help="By default, webhook-1 and so on.")] = None,
    format: _Format = None,
    event: Annotated[
        list[Alert] | None,
        typer.Option(case_sensitive=False, help="Repeat it for more. By default, all."),
    ] = None,
    project: Annotated[str | None, typer.Option(metavar="SLUG", help="Only its runs.")] = None,
    group: Annotated[str | None, typer.Option(metavar="ID", help="Only its runs.")] = None,
    branch: Annotated[str | None, typer.Option(help="Only this branch's regressions.")] = None,
    as_json: AsJson = False,
) -> None:
    """Post alerts to an address from now on. It prints the secret that they are signed with."""
    branch = parsed("--branch", branch, commits.branch_name)

    async def run() -> Webhook:
        async with configured_service(Settings.load()) as service:
            context = await service.context(Caller())
            draft = webhooks.Draft(url, name, format, event or (), project, group, branch)
            made = await webhooks.add(service.store, await webhooks.with_group_id(context, draft))
            if project and await projects.name_of(context, project) is None:
                warn(f"Warning: no project has the slug {project} yet.")
            return made

    made = asyncio.run(run())
    if as_json:
        say_json(_described(made, Delivery.first_of(made)) | {"secret": made.secret})
        return
    say(f"Added {made.name}. A running server delivers its alerts.")
    say(f"Its secret, which is not shown again: {made.secret}")


@webhook.command("list")
def list_webhooks(as_json: AsJson = False) -> None:
    """List the webhooks, with each one's last error, and without their secrets."""
    found = [_described(*each) for each in with_store(webhooks.with_deliveries)]
    if as_json:
        say_json(found)
        return
    say_table(
        ["Name", "Host", "Format", "Events", "Only", "Last delivered", "State", "Last error"],
        (
            (
                *(each[key] for key in ("name", "host", "format")),
                " ".join(each["events"]),
                " ".join(filter(None, (each[key] for key in ("project", "branch", "group")))),
                each["deliveredAt"],
                _state(each),
                each["lastError"] and f"{each['lastError']} ({each['failedAt']})",
            )
            for each in found
        ),
    )
    for each in found:
        if each["stopped"]:
            say(_how_to_resume(each["name"]))


def _state(described: dict[str, Any]) -> str:
    if described["stopped"]:
        return "stopped"
    return f"failed {described['failures']}× in a row" if described["failures"] else "ok"


def _how_to_resume(name: str) -> str:
    return (
        f"{name} is stopped, and its messages wait. "
        f"To send them, run `kernelgraph webhook resume {name} [NEW_URL]`."
    )


def _described(hook: Webhook, state: Delivery) -> dict[str, Any]:
    return {
        "name": hook.name,
        "host": hook.host,
        "format": hook.dialect,
        "events": hook.alerts,
        "project": hook.project,
        "group": hook.group,
        "branch": hook.branch,
        "createdAt": format_instant(hook.created_at),
        "deliveredAt": state.delivered_at and format_instant(state.delivered_at),
        "stopped": state.is_stopped(hook),
        "failures": state.failures,
        "lastError": state.last_error,
        "failedAt": state.failed_at and format_instant(state.failed_at),
    }


@webhook.command()
def resume(
    name: _Name,
    url: Annotated[str | None, typer.Argument(help="A new address to post to.")] = None,
    format: _Format = None,
) -> None:
    """Start a stopped webhook again, from the first message that was not delivered."""
    hook = with_store(lambda store: webhooks.resume(store, name, url, format))
    say(f"Resumed {name}. A running server posts to {hook.host}, in the {hook.dialect} format.")


@webhook.command()
def remove(name: _Name) -> None:
    """Stop posting to a webhook, and forget its address and its secret."""
    with_store(lambda store: webhooks.remove(store, name))
    say(f"Removed {name}.")


@webhook.command()
def test(name: _Name) -> None:
    """Post a signed test message now, from this machine."""
    hook, delivery = with_store(lambda store: webhooks.with_delivery(store, name))
    heading = [f"kernelgraph can reach the webhook {name}."]
    message = Message(f"msg_test_{secrets.token_hex(8)}", "test", now(), {"name": name}, heading)

    public_only = hook.from_api and not Settings.load().private_webhooks

    async def send() -> int:
        async with posting.client(public_only=public_only) as client:
            return await posting.post(client, hook, message)

    try:
        say(f"{hook.host} answered {asyncio.run(send())}.")
    except posting.Undelivered as error:
        raise ExpectedError(f"The message to {hook.host} failed: {error}.") from None
    if delivery.is_stopped(hook):
        warn(_how_to_resume(name))
