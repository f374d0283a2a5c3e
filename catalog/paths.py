"""The paths of the pages that go by a name. The API and the pages share them."""

from urllib.parse import quote, urlencode


def project(slug: str) -> str:
    return _under("projects", slug)


def history(slug: str) -> str:
    return f"{project(slug)}/history"


def gpu(product: str) -> str:
    return _under("gpus", product)


def model(slug: str) -> str:
    return _under("models", slug)


def source(slug: str) -> str:
    return _under("sources", slug)


def family(name: str) -> str:
    return f"/operations?{urlencode({'family': name})}"


def _under(folder: str, name: str) -> str:
    return f"/{folder}/{quote(name, safe='')}"
