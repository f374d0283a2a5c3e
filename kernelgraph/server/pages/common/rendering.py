"""Jinja, and the filters that the templates use."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlencode, urlsplit

import jinja2
import orjson
from markupsafe import Markup, escape

from kernelgraph.catalog.common import digests, escapes, paths
from kernelgraph.catalog.common.limits import LONGEST_LABEL, cut
from kernelgraph.catalog.common.validation import is_web_address
from kernelgraph.catalog.common.words import (
    counted,
    gap_in_words,
    ratio_in_figures,
    share,
    times_worse_in_words,
)
from kernelgraph.catalog.finding.wording import mismatch
from kernelgraph.catalog.runs import units
from kernelgraph.server.pages.common import wording
from kernelgraph.server.pages.common.refusals import plainly
from kernelgraph.server.settings import Settings
from kernelgraph.server.transport.replies import Reply

HTML = "text/html; charset=utf-8"
_MOST_LISTED = 100
_LONGEST_MANIFEST = 20_000
# These hold users' own keys, or are large and name no source.
_WITHOUT_SOURCES = frozenset(
    {"manifest", "values", "workload", "environment", "protocol", "plot"}
    | {"primaryMeasurement", "warnings", "pageInfo"}
)
_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "referrer-policy": "same-origin",
}


def base_path(settings: Settings) -> str:
    """Where a proxy has mounted the server."""
    return urlsplit(settings.public_url).path.rstrip("/")


def software_line(software: list[dict[str, str]], separator: str = " · ") -> str:
    return cut(separator.join(f"{each['key']} {each['value']}" for each in software), LONGEST_LABEL)


def address_of(url: str) -> str:
    """An operation's URL ends in its slug, or in its digest if another holds that slug."""
    return unquote(url.rpartition("/")[2])


def full_name(code: dict[str, Any]) -> str:
    """An implementation's name as `versus` takes it, which no namesake makes ambiguous."""
    return f"{(code['project'] or {}).get('slug', '')}/{code['name']}"


def _local(url: str) -> str:
    """One of the API's own URLs as a path, which works under any name of this host."""
    return "/" + url.split("/", 3)[3]


def _value(value: object) -> str:
    return value if isinstance(value, str) else "none" if value is None else _json(value, 0)


def _json(value: object, indent: int = orjson.OPT_INDENT_2) -> str:
    return orjson.dumps(value, option=indent).decode()


def _query_string(parameters: dict[str, Any], **changes: Any) -> str:
    kept = {name: value for name, value in (parameters | changes).items() if value}
    return "?" + urlencode(kept, doseq=True, safe=":")


def _breakable(name: str) -> Markup:
    """A long name then breaks after an underscore or the like, and not in the middle of a word."""
    return (
        Markup("<wbr>").join(re.split(r"(?<=[_/<,])(?=\w)|(?<=[a-z]{3})(?=[A-Z][a-z]{3})", name))
        if len(name) > 20
        else escape(name)
    )


def _pairs(items: Iterable[Any], value: str = "", text: str = "") -> list[tuple[str, str]]:
    """Choices for a control, from texts or from one or two fields of objects."""
    return [(each[value], each[text or value]) if value else (each, each) for each in items]


def gpu_and_shape(run: dict[str, Any]) -> tuple[str, str]:
    """Numbers are padded, so that 64 comes before 128."""
    group = run["comparisonGroup"]
    padded = re.sub(r"\d+", lambda digits: digits[0].zfill(16), group["title"])
    return group["environment"]["hardware"]["product"], padded


def _apart(runs: Iterable[dict[str, Any]]) -> dict[str, str]:
    """Each run's result by its id, with enough digits to tell it from the others."""
    measured = {run["id"]: run["primaryMeasurement"] for run in runs}
    pairs = {id: (m.get("unrounded") or m["value"], m["unit"]) for id, m in measured.items() if m}
    shown = units.displays_apart(pairs.values())
    return {id: shown[pair] for id, pair in pairs.items()}


class _Environment(jinja2.Environment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        """Tries keys before attributes, since that is quicker and `values` is one of our keys."""
        if type(obj) is dict and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)


_TESTS = {
    "stated": lambda word: word not in ("unspecified", "unknown"),
    "web_address": is_web_address,
    "history": wording.is_history,
    "many": lambda entries: len(entries) > _MOST_LISTED,
}
_FILTERS: dict[str, Callable[..., Any]] = {
    "local": _local,
    "address": address_of,
    "full_name": full_name,
    "short": digests.short,
    "day": lambda instant: instant[:10],
    "words": lambda name: name.replace("_", " ").lower(),
    "number": "{:,}".format,
    "exact": units.format_number,
    "ratio": ratio_in_figures,
    "gap": gap_in_words,
    "breakable": _breakable,
    "field_name": wording.field_name,
    "setting": wording.setting,
    "ranges": wording.ranges,
    "mismatch": lambda difference: mismatch(difference["path"], difference["values"]),
    "unranked": wording.unranked,
    "commits_ago": wording.commits_ago,
    "revision": wording.revision,
    "tone": wording.tone,
    "display": units.display,
    "share": share,
    "percent": "{:.1%}".format,
    "times_worse": times_worse_in_words,
    "value": _value,
    "pretty_json": lambda value: cut(_json(value), _LONGEST_MANIFEST),
    "query_string": _query_string,
    "axes": lambda axes: cut(", ".join(f"{a['name']} = {a['value']}" for a in axes), LONGEST_LABEL),
    "software": software_line,
    "cut": cut,
    "pairs": _pairs,
    "counted": counted,
    "plainly": plainly,
    "apart": _apart,
    "by_gpu_and_shape": lambda runs: sorted(runs, key=gpu_and_shape),
    "few": lambda entries: list(islice(entries, _MOST_LISTED)),
}


@cache
def templates(base: str) -> jinja2.Environment:
    """`base` is a global, since an imported macro sees nothing else of its page."""
    environment = _Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent.parent / "templates"),
        autoescape=True,
        auto_reload=False,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(base=base, paths=paths, level_below=wording.LEVEL_BELOW)
    environment.tests.update(_TESTS)
    environment.filters.update(_FILTERS)
    return environment


def credits(data: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Every source that an answer names, by its slug."""
    found, pending = {}, list[Any]([data])
    while pending:
        if type(each := pending.pop()) is list:
            pending += each
        elif type(each) is dict:
            if "attribution" in each:
                found[each["slug"]] = each
            else:
                pending += (each[key] for key in each.keys() - _WITHOUT_SOURCES)
    return dict(sorted(found.items()))


def render(settings: Settings, template: str, status: int = 200, **context: Any) -> Reply:
    html = (
        templates(base_path(settings))
        .get_template(f"{template}.html")
        .render(
            {
                "public_url": settings.public_url,
                "demo": settings.demo,
                "sources": (),
                "explore": None,
                "ignored": (),
            }
            | context
        )
    )
    return Reply(escapes.in_html(html).encode(errors="replace"), status, HTML, _HEADERS)


def render_xml(
    settings: Settings, template: str, media_type: str, status: int = 200, **context: Any
) -> Reply:
    found = templates(base_path(settings)).get_template(template)
    xml = escapes.in_xml(found.render(context, public_url=settings.public_url))
    # A proxy such as GitHub's would otherwise keep showing an old rank.
    headers = {**_HEADERS, "cache-control": "no-cache"}
    return Reply(xml.encode(), status, f"{media_type}; charset=utf-8", headers)
