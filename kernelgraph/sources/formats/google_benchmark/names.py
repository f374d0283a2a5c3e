"""A benchmark's name, such as `BM_copy<float>/n:8/4/repeats:3/manual_time/threads:2`."""

import re
from dataclasses import dataclass

# The harness appends its options in this order. Anywhere else, such words are the user's.
_NAME = re.compile(
    r"(?P<own>.*?)(/min_time:[\d.]+)?(/min_warmup_time:[\d.]+)?(/iterations:\d+)?(/repeats:\d+)?"
    r"(?P<clocks>(/process_time)?(/manual_time|/real_time)?)(/threads:(?P<threads>\d+))?",
    re.DOTALL,
)
_TEMPLATE = re.compile(r"([^<]+)<(.+)>")
_NAMED = re.compile(r"([A-Za-z_][^:<{(]*):([^:].*)")
_PART = re.compile(r"(?:^|/)((?:\([^()]*\)|[^/])*)")  # A slash within brackets ends no part.


@dataclass(frozen=True)
class Name:
    function: str
    arguments: list[tuple[str, object]]
    clocks: list[str]

    @classmethod
    def parse(cls, text: str) -> "Name":
        match = _NAME.fullmatch(text)
        assert match  # Every part but the first is optional.
        function, *parts = _PART.findall(match["own"].removeprefix("/"))
        arguments: list[tuple[str, object]] = []
        if template := _TEMPLATE.fullmatch(function):
            function = template[1]
            arguments.append(("template", template[2].replace(", ", ",")))
        for position, part in enumerate(parts):
            named = _NAMED.fullmatch(part)
            arguments.append((named[1], named[2]) if named else (f"arg{position}", part))
        if match["threads"]:
            arguments.append(("threads", match["threads"]))
        return cls(function or text, arguments, match["clocks"].split("/")[1:])
