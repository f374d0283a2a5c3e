"""The paths of the pages that go by a name. The API and the pages share them."""

from functools import lru_cache
from urllib.parse import quote, urlencode

from kernelgraph.catalog.finding.operation_names import MODEL_TAG


def project(slug: str) -> str:
    return _under("projects", slug)


def history(slug: str) -> str:
    return f"{project(slug)}/history"


def commits(slug: str) -> str:
    return f"{project(slug)}/commits"


def commit(slug: str, revision: str) -> str:
    return f"{commits(slug)}/{quote(revision, safe='')}"


def branch(slug: str, name: str) -> str:
    return f"{project(slug)}/branches/{quote(name, safe='')}"


def comparison(slug: str, base: str, head: str) -> str:
    return f"{project(slug)}/compare/{quote(base, safe='')}...{quote(head, safe='')}"


def runs_compared(*ids: str) -> str:
    return "/compare?" + "&".join(f"run={id}" for id in ids)


def contest(slug: str) -> str:
    return _under("contests", slug)


def invitation(secret: str) -> str:
    """The secret is not in the path, since logs keep paths."""
    return f"/join?invitation={secret}"


def gpu(product: str) -> str:
    return _under("gpus", product)


def model(slug: str) -> str:
    return _under("models", slug)


def source(slug: str) -> str:
    return _under("sources", slug)


def tag(name: str) -> str:
    slug = name.removeprefix(MODEL_TAG)
    return model(slug) if slug not in (name, "") else f"/operations?{urlencode({'tag': name})}"


@lru_cache(4096)  # A page links to the same few names many times.
def _under(folder: str, name: str) -> str:
    return f"/{folder}/{quote(name, safe='')}"
