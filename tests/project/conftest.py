import shutil

import pytest

from bench.releases import light_client
from tests.support.api import ROOT
from tests.support.installing import run


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    """A repository with the working tree's files, and nothing that git ignores."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "All"]):
        run("git", *arguments, cwd=folder)
    return folder


@pytest.fixture(scope="session")
def light(checkout, tmp_path_factory):
    """The light client's command, installed as the manual says."""
    requirement = f"git+{checkout.as_uri()}#subdirectory=client"
    return light_client(requirement, tmp_path_factory.mktemp("light"))
