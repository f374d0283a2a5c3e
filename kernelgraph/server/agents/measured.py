"""The arguments that `check`, `rank` and `submit` share, and what they say of bad ones."""

from typing import Any, ClassVar, Literal, Self

import orjson
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator
from pydantic.alias_generators import to_camel, to_snake

from kernelgraph.catalog.common.errors import quoted
from kernelgraph.catalog.publishing.flags import ImportFlags, flags_of, name_of
from kernelgraph.catalog.ranking.comparisons import MOST_COMPARED
from kernelgraph.server.agents.summaries import first_few
from kernelgraph.server.agents.tool import Json, Tool, stated

SHOWN = MOST_COMPARED  # `runsById` takes no more.
PROBLEMS = "refusals { file line path cause } questions { field text choices suggestion } warnings"
_FLAGS = flags_of(ImportFlags)


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Result(_Part):
    operation: str = Field(description="Such as rmsnorm, or the `operation` that `resolve` gave.")
    value: float = Field(description="The measured figure, in `unit`.")
    unit: str = Field(description="Such as us, ms, TFLOPS or GB/s.")
    parameters: dict[str, Any] = Field(
        {},
        description="Every size and the type, under the same names each time: "
        '{"batch_size": 16, "hidden_size": 4096, "dtype": "bf16"}.',
    )
    implementation: str | None = Field(None, description="Where the results have several.")
    better: Literal["higher", "lower"] | None = Field(
        None, description="Only for a unit that does not say, such as %."
    )
    flops: float | None = Field(None, description="One call's arithmetic, if a reply asks for it.")
    bytes: float | None = Field(None, description="What one call must move, if a reply asks.")


class File(_Part):
    name: str = Field(description="A name with its ending. It is never opened or fetched.")
    text: str = Field(description="Its whole content.")


class Measured(Tool):
    flags: ClassVar[type] = ImportFlags  # those that its field of the API takes

    results: list[Result] = Field([], description="What you measured. Give this or `file`.")
    file: File | None = Field(
        None,
        description="A harness's output: nvbench, Google Benchmark, pytest-benchmark, a CSV "
        "or printed table, and others.",
    )
    gpu: str | None = Field(None, description="Such as B200. Needed unless `file` names it.")
    project: str | None = Field(
        None,
        description="Whose code it is. Give the same each time, since a result is held against "
        "its project's best. By default, the token's one project, or else the kernel's name.",
    )
    implementation: str | None = Field(None, description="The kernel's name, such as fused-v2.")
    source: File | None = Field(None, description="The kernel's code, which `submit` publishes.")
    license: str | None = Field(None, description="The code's SPDX id, such as MIT.")
    commit: str | None = Field(None, description="The 40 hex digits of the measured commit.")
    branch: str | None = Field(None, description="The commit's branch, whose history it joins.")
    answers: dict[str, str | bool] = Field(
        {},
        description='Answers to a reply\'s `questions`, such as {"unit": "ms"}. A flag that a '
        "message names goes here too: --observed-at is observed_at.",
    )

    @field_validator("answers")
    @classmethod
    def _by_flag(cls, given: Json) -> Json:
        answers = {to_snake(name_of(key)): answer for key, answer in given.items()}
        if unknown := sorted(answers.keys() - _FLAGS.keys()):
            raise ValueError(f"{quoted(unknown[0])} is none of {', '.join(_FLAGS)}")
        return answers

    @model_validator(mode="after")
    def _has_one_input(self) -> Self:
        if bool(self.results) == bool(self.file):
            raise ValueError("Give either `results` or `file`.")
        for name, answer in self.answers.items():
            if name in Measured.model_fields and getattr(self, name) not in (None, answer):
                raise ValueError(f"`{name}` and `answers.{name}` differ. Give only one.")
        return self

    def given(self) -> Json:
        """The flags of an import, whether they came as arguments or as answers."""
        return self.model_dump(include=set(_FLAGS), exclude_none=True) | self.answers

    def as_input(self) -> Json:
        taken = flags_of(self.flags)
        flags = {to_camel(name): value for name, value in self.given().items() if name in taken}
        return flags | {"files": [self.file.model_dump() if self.file else self._typed_file()]}

    def as_input_with_code(self) -> Json:
        return self.as_input() | stated(sources=self.source and [self.source.model_dump()])

    def _typed_file(self) -> Json:
        """As variables, a thousand results would pass the API's limit on values."""
        entries = [
            {"name": each.operation} | each.model_dump(exclude={"operation"}, exclude_none=True)
            for each in self.results
        ]
        return {"name": "results", "text": orjson.dumps(entries).decode()}


def problems(found: Json) -> Json:
    return stated(
        refused=first_few([_refusal(each) for each in found["refusals"]]),
        notes=first_few(found["warnings"]),
    )


def unread(found: Json) -> Json:
    """The reply where no result could be read."""
    questions = [
        stated(
            answer_as=to_snake(each["field"]),
            question=each["text"],
            choices=each["choices"],
            suggestion=each["suggestion"],
        )
        for each in found["questions"]
    ]
    if questions:
        cause = "Nothing was read. Call again with the same arguments, and with `answers`."
        return {"errors": [cause], "questions": questions}
    return {"errors": ["No result could be read."]} | problems(found)


def _refusal(refusal: Json) -> str:
    line = refusal["line"] and f"line {refusal['line']}"
    return ": ".join(filter(None, (refusal["file"], line, refusal["path"], refusal["cause"])))
