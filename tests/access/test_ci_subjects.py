"""The manual's settings for GitHub Actions, with both of the forms that a `sub` has there."""

import re

import pytest

from kernelgraph.catalog.access.viewers import Scope
from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.resolvers.access.oidc import ClaimRules
from kernelgraph.server.settings import Settings
from tests.support.api import ROOT

MAIN = "ref:refs/heads/main"


@pytest.fixture
def recipe(monkeypatch):
    section = (ROOT / "docs/jobs/access.md").read_text().partition("### A CI job")[2]
    exports = section.partition("```sh\n")[2].partition("```")[0]
    for name, value in re.findall(r"(KERNELGRAPH_\w+)=(\S+)", exports):
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize("form", ["repo:{}/{}:{}", "repo:{}@123/{}@456:{}"])
@pytest.mark.parametrize(
    ("owner", "job", "publishes"),
    [
        ("acme", MAIN, True),
        ("acme", f"{MAIN}tenance", False),
        ("acme", "pull_request", False),
        ("acme", f"environment:x:{MAIN}", False),
        ("stranger", MAIN, False),
    ],
)
def test_only_the_repositorys_main_branch_publishes(recipe, form, owner, job, publishes):
    # A job of `pull_request_target` has the main branch as its `ref` too.
    claims = {"repository": f"{owner}/kernels", "ref": "refs/heads/main"}
    rules = Settings.load().options().issuer.rules
    viewer = rules.viewer({"sub": form.format(owner, "kernels", job), **claims})
    assert viewer.projects == (("acme",) if owner == "acme" else ())
    assert (viewer.has(Scope.PUBLISH) and bool(viewer.projects)) == publishes


@pytest.mark.parametrize(("name", "value"), [("PROJECTS", ""), ("GRANTS", f"read=repo:*:{MAIN}")])
def test_settings_that_would_let_any_repository_in_are_refused(recipe, monkeypatch, name, value):
    monkeypatch.setenv(f"KERNELGRAPH_OIDC_{name}", value)
    with pytest.raises(Invalid, match="may grant only publish, and needs"):
        Settings.load()


def test_a_star_is_only_a_star_in_any_other_claim():
    rules = ClaimRules(grants={Scope.MODERATE: "admin:*"})
    assert rules.viewer({"sub": "42", "scope": "admin:read"}).scopes == ()
    assert rules.viewer({"sub": "42", "scope": "admin:*"}).scopes == (Scope.MODERATE,)
