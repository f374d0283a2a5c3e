"""Manifests in JSON or YAML: one alone, a run page's three, or a bundle."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from catalog import records
from catalog.batch import Item, Place, Refusal
from catalog.errors import quoted
from catalog.manifests import parse_manifest
from catalog.manifests.base import Model, Name
from catalog.runs import Run
from catalog.validation import validated
from sources.files import File
from sources.reading import Format, Found, Reading, guarded, run_with_setting, within

_RECORDS: tuple[type[records.Stored[Any]], ...] = (
    Run,
    records.Protocol,
    records.Environment,
    records.Workload,
    records.Operation,
    records.Implementation,
    records.Project,
)
_TOP_LEVEL = ("apiVersion", "kind", "spec", "run", "protocol", "environment")


class _ImplementationEntry(Model):
    project_slug: Name | None = None
    manifest: dict[str, Any]


class _RunEntry(Model):
    run: dict[str, Any]
    protocol: dict[str, Any] | None = None
    environment: dict[str, Any] | None = None


def read_value(place: Place, value: Any, reading: Reading) -> Iterator[Found]:
    """Whichever of the three forms `value` has, or a list of them."""
    if isinstance(value, list):
        for index, element in enumerate(value):
            if isinstance(element, list):
                yield Refusal(place.at(index), "expected a manifest, not a list")
            else:
                yield from read_value(place.at(index), element, reading)
    elif not isinstance(value, dict):
        yield Refusal(place, f"expected a manifest or a bundle, not {quoted(value)}")
    elif "kind" in value or "apiVersion" in value:
        yield from guarded(place, _lone(place, value), is_run=value.get("kind") == "BenchmarkRun")
    elif "run" in value:
        yield from guarded(place, _run(place, value, reading), is_run=True)
    else:
        yield from _bundle(place, value, reading)


def _lone(place: Place, value: Any) -> Iterator[Item]:
    manifest = parse_manifest(value)
    record: Any = next(kind for kind in _RECORDS if isinstance(manifest, kind.kinds)).of(manifest)
    yield Item(place, record)


def _bundle(place: Place, bundle: dict[Any, Any], reading: Reading) -> Iterator[Found]:
    for name, entries in bundle.items():
        if name not in _LISTS:
            yield Refusal(place.at(name), f"unknown field: a bundle holds {', '.join(_LISTS)}")
        elif not isinstance(entries, list | None):
            yield Refusal(place.at(name), f"must be a list, not {quoted(entries)}")
        else:
            for index, entry in enumerate(entries or ()):
                at = place.at(name, index)
                yield from guarded(at, _LISTS[name](at, entry, reading), is_run=name == "runs")


def _is_bare(entry: Any) -> bool:
    return isinstance(entry, dict) and "kind" in entry


def _plain(kind: Any) -> Callable[[Place, Any, Reading], Iterator[Item]]:
    def read(place: Place, entry: Any, reading: Reading) -> Iterator[Item]:
        yield Item(place, kind.parse(entry))

    return read


def _implementation(place: Place, entry: Any, reading: Reading) -> Iterator[Item]:
    if _is_bare(entry):
        yield Item(place, records.Implementation.parse(entry))
        return
    given = validated(_ImplementationEntry, entry)
    parse = records.Implementation.parse
    yield Item(place, within("manifest", lambda: parse(given.manifest, project=given.project_slug)))


def _run(place: Place, entry: Any, reading: Reading) -> Iterator[Item]:
    if _is_bare(entry):
        yield Item(place, Run.parse(entry))
        return
    validated(_RunEntry, entry)
    yield from run_with_setting(place, entry, reading)


_LISTS = {
    "projects": _plain(records.Project),
    "operations": _plain(records.Operation),
    "workloads": _plain(records.Workload),
    "implementations": _implementation,
    "protocols": _plain(records.Protocol),
    "environments": _plain(records.Environment),
    "runs": _run,
}
_YAML_KEY = re.compile(rf"""[-\s]*["']?({"|".join([*_TOP_LEVEL, "metadata", *_LISTS])})["']?\s*:""")


def _recognises(file: File) -> bool:
    if file.looks_like_json:
        is_empty_bundle = "".join(file.head).replace(" ", "") == "{}"
        ours = {key.lower() for key in (*_TOP_LEVEL, *_LISTS)} - {"spec"}
        return is_empty_bundle or any(record.keys() & ours for record in file.first_records())
    content = (line for _, line in file.lines() if line.strip() and line.lstrip()[0] not in "#%")
    return any(_YAML_KEY.match(line) for line, _ in zip(content, range(20), strict=False))


def _read(file: File, reading: Reading) -> Iterator[Found]:
    for found in file.values():
        if isinstance(found, Refusal):
            yield found
        else:
            yield from read_value(*found, reading)


FORMAT = Format("manifests", "manifests or a bundle, in JSON or YAML", _recognises, _read)
