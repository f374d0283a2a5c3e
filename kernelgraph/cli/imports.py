"""`kernelgraph imports`."""

from typing import Annotated

import typer

from kernelgraph.cli.common.api import open_api
from kernelgraph.cli.common.flags import AsJson, ServerUrl
from kernelgraph.cli.common.output import say, say_json, say_table
from kernelgraph.client.queries import IMPORT, stored_slug

_IMPORTS = f"""
query($project: String, $first: Int!) {{
  imports(project: $project, first: $first) {{ nodes {{ {IMPORT} }} }}
}}"""
_NAMES_SHOWN = 3


def imports(
    project: Annotated[str | None, typer.Option(help="Only those with its runs.")] = None,
    first: Annotated[int, typer.Option(min=0, max=100, help="How many to show.")] = 20,
    as_json: AsJson = False,
    url: ServerUrl = None,
) -> None:
    """List the newest imports."""
    with open_api(url, caught_up=True) as api:
        slug = project and stored_slug(api, project)
        found = api.data(_IMPORTS, project=slug, first=first)["imports"]["nodes"]
    if as_json:
        say_json(found)
        return
    if not found:
        say("There are no imports.")
        return
    say_table(
        ["Import", "Began", "By", "State", "Created", "Unchanged", "Refused", "Projects", "GPUs"],
        (
            (
                each["id"],
                each["createdAt"][:16].replace("T", " "),
                each["by"],
                each["state"].lower(),
                *(f"{each[count]:,}" for count in ("created", "unchanged", "refused")),
                *(_some(each[names]) for names in ("projects", "gpus")),
            )
            for each in found
        ),
    )


def _some(names: list[str]) -> str:
    return ", ".join(names[:_NAMES_SHOWN] + ["…"] * (len(names) > _NAMES_SHOWN))
