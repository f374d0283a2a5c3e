"""Turns an import's flags and a reader's questions into a form's fields, and back."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kernelgraph.catalog.publishing import replies
from kernelgraph.catalog.publishing.flags import ImportFlags, Several, as_option, flags_of, name_of
from kernelgraph.catalog.publishing.questions import NONE
from kernelgraph.sources.reading import as_flag, listed

COMMON = ("gpu", "project", "implementation", "operation", "license")
_FLAGS = flags_of(ImportFlags)
_LISTS = {name for name, flag in _FLAGS.items() if flag.kind is Several} | {"implementation_column"}
_LABELS = {"gpu": "GPU", "gpu_column": "GPU column", "license": "Licence"}
# The flags' own words for these are about the command.
_HELP = {
    "operation": "What the kernels compute, such as softmax.",
    "project": "Whose code it is. By default, your token's project or the code's name.",
    "commit": "The 40 hex digits of the commit's hash.",
    "license": "Such as MIT. For several implementations, a line of NAME=MIT for each.",
}


class Control(NamedTuple):
    name: str
    label: str
    option: str
    help: str
    is_switch: bool


CONTROLS = [
    Control(
        name,
        _LABELS.get(name, name.replace("_", " ").capitalize()),
        as_option(name),
        _HELP.get(name, _FLAGS[name].help),
        _FLAGS[name].kind is bool,
    )
    for name in dict.fromkeys((*COMMON, *_FLAGS))
]


class Asked(NamedTuple):
    name: str
    text: str
    takes_several: bool
    choices: list[str]
    suggested: list[str]


def alternatives(questions: Sequence[replies.Question]) -> list[list[Asked]]:
    """A question that begins with "Or" is another way to settle the one before it."""
    groups: list[list[Asked]] = []
    for question in questions:
        if not (groups and question["text"].startswith("Or ")):
            groups.append([])
        groups[-1].append(_asked(question))
    return groups


def _asked(question: replies.Question) -> Asked:
    name, text, suggestion = name_of(question["flag"]), question["text"], question["suggestion"]
    suggested = listed(suggestion) if name in _LISTS else [suggestion] if suggestion else []
    choices = [*question["choices"], *([NONE] if f"'{NONE}'" in text else [])]
    return Asked(name, text, name in _LISTS, list(dict.fromkeys(choices + suggested)), suggested)


def flags_in(fields: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """An answer to a question takes the place of what its flag had before."""
    flags = {}
    for name in _FLAGS:
        before, picked, typed = (
            [text for each in fields.get(prefix + name, ()) if (text := each.strip())]
            for prefix in ("", "picked_", "typed_")
        )
        if name in _LISTS and (picked or typed):
            flags[name] = _joined(name, ",".join(before), [*picked, *listed(",".join(typed))])
        elif given := typed or picked or before:
            flags[name] = given[0].replace("\r\n", "\n")
    return flags


def _joined(name: str, before: str, parts: list[str]) -> str:
    """No question asks again for a fixed axis, or for the rows that are already left out."""
    parts = [part for part in parts if part != NONE or name == "axes"] or parts
    if name == "axes" and any(part != NONE and "=" not in part for part in parts):
        parts = [part for part in parts if part != NONE]
    kept = [part for part in listed(before) if name == "skip" or (name == "axes" and "=" in part)]
    return as_flag(list(dict.fromkeys(parts + kept)))
