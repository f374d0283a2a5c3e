"""What a reader must be told before it can read a file."""

import shlex
from dataclasses import dataclass

from kernelgraph.catalog.common.limits import LONGEST_LABEL, cut

BEFORE_QUESTIONS = " Add what applies:"
NONE = "none"  # the answer that names no column, and no row
# These stand for an answer that the person has yet to give. Any other flag takes a NAME.
_BLANKS = {
    "--unit": "UNIT",
    "--operation": "SLUG",
    "--commit": "SHA",
    "--parts": "PATTERN",
    "--decimal-mark": "MARK",
    **dict.fromkeys(("--header", "--skip"), "NAMES"),
    **dict.fromkeys(("--axes", "--columns", "--repeats", "--lists"), "COLUMNS"),
    **dict.fromkeys(("--value", "--implementation-column"), "COLUMN"),
    **dict.fromkeys(("--operation-column", "--gpu-column", "--unit-column"), "COLUMN"),
}


@dataclass(frozen=True)
class Question:
    flag: str  # the one that answers it
    text: str
    choices: tuple[str, ...] = ()
    suggestion: str | None = None  # There is one only where the file leaves no other answer.

    def __str__(self) -> str:
        if self.suggestion:
            return f"{self.flag} {shlex.quote(self.suggestion)}: This is suggested. {self.text}"
        return f"{self.flag} {_BLANKS.get(self.flag, 'NAME')}: {self.with_choices}"

    @property
    def with_choices(self) -> str:
        listed = cut(", ".join(f"'{each}'" for each in self.choices), LONGEST_LABEL)
        return f"{self.text} Choose from {listed}." if listed else self.text


WHICH_GPU = Question("--gpu", "Which GPU was it measured on?")
