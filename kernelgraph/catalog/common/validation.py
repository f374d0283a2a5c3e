"""Pydantic's findings as one message that names each field and its cause."""

import re
from collections.abc import Sequence
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic.alias_generators import to_camel
from pydantic_core import ErrorDetails

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.limits import cut, over_limit

M = TypeVar("M", bound=BaseModel)
# The validation context that tells a model that its data is raw input, and not from our code.
RAW_INPUT = object()
_SHOWN = 5
_MOST_PROBLEMS = 50_000  # Pydantic describes all of them or none, in about a kilobyte each.
_LENGTHS = {"string_too_long": "characters", "too_long": "entries"}
_PATTERNS = {
    "^sha256:[0-9a-f]{64}$": "a digest: 'sha256:' and 64 lowercase hex digits",
    "^[0-9a-f]{40}$": "a commit: 40 lowercase hex digits",
    "^[a-z][a-z0-9_]*$": "a token: a lower-case letter, then letters, digits or '_'",
}


class TooLong(Invalid):
    """All that is wrong with the input is the length of some names or lists."""


def validated(
    model: type[M], data: object, *, strict: bool | None = None, context: object = RAW_INPUT
) -> M:
    """Checks raw input, such as parsed JSON, against a model."""
    try:
        return model.model_validate(
            data, strict=strict, context=context, by_name=False, by_alias=True
        )
    except ValidationError as error:
        raise as_invalid(error) from None


def as_invalid(error: ValidationError) -> Invalid:
    """Describes the error of raw input."""
    if error.error_count() > _MOST_PROBLEMS:
        return Invalid(f"has {error.error_count():,} faults, which are too many to list")
    found = _problems(error)
    kind = TooLong if all(each["type"] in _LENGTHS for each in found) else Invalid
    return _invalid([(_path(each), _cause(each)) for each in found], kind)


def explained(error: ValidationError, path: Sequence[str]) -> Invalid:
    """Describes the error of a model that code built, which belongs at `path` in a manifest."""
    problems = []
    for each in _problems(error):
        # Only the first name is a field of the model. Any others are keys or indexes inside it.
        field, *inside = _path(each)
        problems.append(([*path, to_camel(field), *inside], _cause(each)))
    return _invalid(problems)


def _problems(error: ValidationError) -> list[ErrorDetails]:
    """A name that is too long for one member of a union is not also faulted by the others."""
    found = error.errors()
    too_long = {id(each["input"]) for each in found if each["type"] == "string_too_long"}
    return [each for each in found if each["type"] in _LENGTHS or id(each["input"]) not in too_long]


def _invalid(problems: list[tuple[list[str], str]], kind: type[Invalid] = Invalid) -> Invalid:
    causes = [": ".join(filter(None, (".".join(path), cause))) for path, cause in problems]
    if len(causes) > _SHOWN:
        causes[_SHOWN:] = [f"and {len(causes) - _SHOWN} more"]
    return kind("; ".join(causes), field=problems[0][0])


def _path(problem: ErrorDetails) -> list[str]:
    parts = [*problem["loc"]]
    if problem["type"] == "null":
        parts.append(problem["ctx"]["field"])
    # Pydantic adds the name of a union's member, and a marker for a mapping's key.
    names = (cut(str(part), 100).encode(errors="replace").decode() for part in parts)
    return [name for name in names if "[" not in name and not name.startswith("constrained-")]


def _cause(problem: ErrorDetails) -> str:
    match problem["type"]:
        case "extra_forbidden":
            return "unknown field"
        case "missing":
            return "required, but missing"
        case "null" | "value_error":
            return problem["msg"].removeprefix("Value error, ")
        case kind if kind in _LENGTHS:
            return over_limit(len(problem["input"]), _LENGTHS[kind], problem["ctx"]["max_length"])
        case "model_type" | "dict_type":
            return f"must be an object, not {quoted(problem['input'])}"
        case "string_pattern_mismatch" if problem["ctx"]["pattern"] in _PATTERNS:
            return f"{quoted(problem['input'])} is not {_PATTERNS[problem['ctx']['pattern']]}"
    return f"{problem['msg'][0].lower()}{problem['msg'][1:]} (got {quoted(problem['input'])})"


def is_web_address(text: str | None) -> bool:
    """Whether a user's address is safe to link to."""
    return bool(text and re.fullmatch(r"(?i)https?://[^\s/\\]\S*", text))
