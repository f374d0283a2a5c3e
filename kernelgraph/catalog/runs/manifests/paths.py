"""Where each model sits in its manifest, so that an error can name a field's whole path."""

from collections.abc import Iterator
from functools import cache
from typing import get_args

from kernelgraph.catalog.runs.manifests import KINDS
from kernelgraph.catalog.runs.manifests.base import Model

Path = tuple[str, ...]


def path_of(model_name: str) -> Path:
    """`EntryPoint` is at `("spec", "callable")`. A list's index or a mapping's key is left out."""
    return _paths().get(model_name, ())


@cache
def _paths() -> dict[str, Path]:
    return {name: path for kind in KINDS.values() for name, path in _models_in(kind, ())}


def _models_in(annotation: object, path: Path) -> Iterator[tuple[str, Path]]:
    if isinstance(annotation, type) and issubclass(annotation, Model):
        yield annotation.__name__, path
        for name, field in annotation.model_fields.items():
            yield from _models_in(field.annotation, (*path, field.alias or name))
    for inner in get_args(annotation):
        yield from _models_in(inner, path)
