"""Against an issuer that the tests serve on 127.0.0.1."""

import json
import time

import httpx2
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from bench import clients
from bench.factories import entry
from bench.processes import Server, command
from kernelgraph.catalog.common.errors import Unauthenticated
from kernelgraph.resolvers.access import oidc
from tests.support.api import serving_files
from tests.support.issuer import running_issuer

KEYS = {name: rsa.generate_private_key(65537, 2048) for name in ("old", "new")}


class Provider:
    def __init__(self, folder, url):
        self.folder, self.url = folder, url
        (folder / ".well-known").mkdir()
        discovery = {"issuer": url, "jwks_uri": f"{url}/keys"}
        (folder / ".well-known/openid-configuration").write_text(json.dumps(discovery))
        self.publish("old")
        self.issuer = oidc.Issuer(url, "kernelgraph", oidc.ClaimRules())

    def publish(self, name):
        key = jwt.algorithms.RSAAlgorithm.to_jwk(KEYS[name].public_key(), as_dict=True)
        (self.folder / "keys").write_text(json.dumps({"keys": [{**key, "kid": name}]}))

    def token(self, kid="old", key=None, algorithm="RS256", **changes):
        claims = {"iss": self.url, "aud": "kernelgraph", "sub": "42", "exp": time.time() + 60}
        claims = {name: value for name, value in (claims | changes).items() if value}
        key = None if algorithm == "none" else key or KEYS[kid]
        return jwt.encode(claims, key, algorithm, {"kid": kid})


@pytest.fixture
def provider(tmp_path):
    with serving_files(tmp_path) as url:
        yield Provider(tmp_path, url)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"key": KEYS["new"]}, "Signature"),
        ({"algorithm": "none"}, "algorithm"),
        ({"algorithm": "HS256", "key": "k" * 40}, "algorithm"),
        ({"iss": "https://other.example"}, "issuer"),
        ({"aud": "other"}, "Audience"),
        ({"exp": 1000}, "expired"),
        ({"exp": None}, "exp"),
        ({"kid": "new"}, "no such signing key"),
    ],
)
async def test_a_bad_token_is_refused_with_its_cause(provider, changes, cause):
    with pytest.raises(Unauthenticated, match=cause):
        await provider.issuer.verify(provider.token(**changes))


async def test_key_rotation_is_followed(provider, monkeypatch):
    monkeypatch.setattr(oidc, "_RETRY_SECONDS", 0)
    assert (await provider.issuer.verify(provider.token(scope="openid attest"))).scopes == (
        "attest",
    )
    provider.publish("new")
    assert (await provider.issuer.verify(provider.token("new"))).id == "oidc:42"
    with pytest.raises(Unauthenticated):
        await provider.issuer.verify(provider.token("old"))


def test_a_server_grants_the_scopes_that_its_settings_map(provider, new_url, tmp_path):
    settings = {
        "oidc_issuer": provider.url,
        "oidc_audience": "kernelgraph",
        "oidc_claim": "realm.roles",
        "oidc_grants": "attest=member,moderate=staff",
    }
    token = provider.token(preferred_username="lab-7", realm={"roles": ["member", "publish"]})
    with Server(tmp_path, mongo_url=new_url, **settings) as server:
        reply = httpx2.post(
            f"{server.url}/graphql",
            json={"query": "{ viewer { name scopes } }"},
            headers={"authorization": f"Bearer {token}"},
        )
    assert reply.json()["data"] == {"viewer": {"name": "lab-7", "scopes": ["ATTEST"]}}


@pytest.mark.parametrize(("claim", "sign"), [("exp", -1), ("nbf", 1), ("iat", 1)])
async def test_a_clock_may_be_a_minute_out(provider, claim, sign):
    assert await provider.issuer.verify(provider.token(**{claim: time.time() + sign * 45}))
    with pytest.raises(Unauthenticated):
        await provider.issuer.verify(provider.token(**{claim: time.time() + sign * 75}))


@pytest.mark.parametrize(
    ("mapping", "claimed", "projects", "scopes"),
    [
        ({}, "acme", ("acme",), ("attest", "publish")),
        ({}, ["a", "Not a slug", "b"], ("a", "b"), ("attest", "publish")),
        ({"acme/kernels": "acme"}, "acme/kernels", ("acme",), ("attest", "publish")),
        ({"acme/kernels": "acme"}, "acme", (), ("attest", "publish")),
        ({}, None, None, ("attest",)),
        ({}, 7, None, ("attest",)),
    ],
)
def test_a_claim_holds_a_token_and_lacking_it_frees_none(mapping, claimed, projects, scopes):
    rules = oidc.ClaimRules(project_claim="repository", projects=mapping)
    viewer = rules.viewer({"sub": "42", "scope": "attest publish", "repository": claimed})
    assert (viewer.projects, viewer.scopes) == (projects, scopes)


async def test_a_ci_job_publishes_for_its_project_and_its_subject_is_never_shown(new_url, tmp_path):
    sub, own = "repo:acme/kernels:ref:main", entry(project="acme")
    held = {"oidc_project_claim": "repository", "oidc_projects": "acme/kernels=acme"}
    with (
        running_issuer() as issuer,
        Server(tmp_path, mongo_url=new_url, **issuer.settings, **held) as server,
    ):
        claims = {"sub": sub, "scope": "publish", "repository": "acme/kernels"}
        async with clients.Http(server.url, issuer.token(**claims)) as job:
            with pytest.raises(ValueError, match="held to 'acme'"):
                await job.publish(entry(project="rival"))
            [id] = await job.publish(own)
            exported = command("export", tmp_path / "all.jsonl", mongo_url=new_url)
            shown = "run { publishedBy moderation { by } }"
            done = await job(f'mutation {{ runRetract(id: "{id}", reason: "No") {{ {shown} }} }}')
        assert done["run"] == {"publishedBy": None, "moderation": [{"by": None}]}
        async with clients.Http(server.url, issuer.token(**claims, name="Acme CI")) as job:
            [named] = await job.publish(entry(5, project="acme"))
            assert await job(f'{{ run(id: "{named}") {{ publishedBy }} }}') == {
                "publishedBy": "Acme CI"
            }
        async with clients.Http(server.url, issuer.token(**claims | {"repository": "x/y"})) as job:
            with pytest.raises(ValueError, match="name no project"):
                await job.publish({"operations": own["operations"]})
    assert exported.returncode == 0
    assert sub not in (tmp_path / "all.jsonl").read_text()
