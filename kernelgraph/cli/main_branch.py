"""`kernelgraph main-branch`."""

from typing import Annotated

import typer

from kernelgraph.cli.common.api import open_api
from kernelgraph.cli.common.flags import AsJson, OwnProject, ServerUrl
from kernelgraph.cli.common.output import say, say_json
from kernelgraph.client import history


def main_branch(
    branch: Annotated[str, typer.Argument(help="A branch that the project has recorded.")],
    project: OwnProject,
    as_json: AsJson = False,
    url: ServerUrl = None,
) -> None:
    """Choose the branch by whose newest commits a project ranks."""
    with open_api(url, as_operator=True) as api:
        done = history.set_main_branch(api, project, branch)
    if as_json:
        say_json(done)
    else:
        slug, name = done["project"]["slug"], done["project"]["mainBranch"]
        say(f"{slug} now ranks by the {done['seriesCount']:,} series of {name}.")
