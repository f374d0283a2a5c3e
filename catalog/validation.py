"""Pydantic's findings as one message that names each field and its cause."""

from collections.abc import Sequence
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic.alias_generators import to_camel
from pydantic_core import ErrorDetails

from catalog.errors import Invalid, quoted

M = TypeVar("M", bound=BaseModel)
# The validation context that tells a model that its data is raw input, and not from our code.
RAW_INPUT = object()
_SHOWN = 5
_PATTERNS = {
    "^sha256:[0-9a-f]{64}$": "a digest: 'sha256:' and 64 lowercase hex digits",
    "^[0-9a-f]{40}$": "a commit: 40 lowercase hex digits",
    "^[a-z][a-z0-9_]*$": "a token: a lower-case letter, then letters, digits or '_'",
}


def validated(model: type[M], data: object) -> M:
    """Checks raw input, such as parsed JSON, against a model."""
    try:
        return model.model_validate(data, context=RAW_INPUT, by_name=False, by_alias=True)
    except ValidationError as error:
        raise as_invalid(error) from None


def as_invalid(error: ValidationError) -> Invalid:
    """Describes the error of raw input."""
    return _invalid([(_path(each), _cause(each)) for each in error.errors()])


def explained(error: ValidationError, path: Sequence[str]) -> Invalid:
    """Describes the error of a model that code built, which belongs at `path` in a manifest."""
    problems = []
    for each in error.errors():
        # Only the first name is a field of the model. Any others are keys or indexes inside it.
        field, *inside = _path(each)
        problems.append(([*path, to_camel(field), *inside], _cause(each)))
    return _invalid(problems)


def _invalid(problems: list[tuple[list[str], str]]) -> Invalid:
    causes = [": ".join(filter(None, (".".join(path), cause))) for path, cause in problems]
    if len(causes) > _SHOWN:
        causes[_SHOWN:] = [f"and {len(causes) - _SHOWN} more"]
    return Invalid("; ".join(causes), field=problems[0][0])


def _path(problem: ErrorDetails) -> list[str]:
    parts = [*problem["loc"]]
    if problem["type"] == "null":
        parts.append(problem["ctx"]["field"])
    # Pydantic adds the name of a union's member, and a marker for a mapping's key.
    names = (str(part)[:100].encode(errors="replace").decode() for part in parts)
    return [name for name in names if "[" not in name and not name.startswith("constrained-")]


def _cause(problem: ErrorDetails) -> str:
    match problem["type"]:
        case "extra_forbidden":
            return "unknown field"
        case "missing":
            return "required, but missing"
        case "null" | "value_error":
            return problem["msg"].removeprefix("Value error, ")
        case "model_type" | "dict_type":
            return f"must be an object, not {quoted(problem['input'])}"
        case "string_pattern_mismatch" if problem["ctx"]["pattern"] in _PATTERNS:
            return f"{quoted(problem['input'])} is not {_PATTERNS[problem['ctx']['pattern']]}"
    return f"{problem['msg'][0].lower()}{problem['msg'][1:]} (got {quoted(problem['input'])})"
