"""The input that says what was measured, and the questions that it may raise."""

import asyncio
from datetime import datetime
from typing import Annotated, Any, Self, TypeAlias

import orjson
import strawberry
from pydantic.alias_generators import to_camel

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.publishing import replies
from kernelgraph.catalog.publishing.flags import ImportFlags, Time, flags_of, name_of
from kernelgraph.catalog.publishing.uploads import InputFile, Upload, as_texts
from kernelgraph.catalog.runs.units import Direction
from kernelgraph.graph.common.costs import cost
from kernelgraph.graph.common.fields import about, described
from kernelgraph.resolvers.jobs.intake import Intake

_TYPED_RESULTS = "results"  # Refusals name typed results as if they were a file of this name.


@strawberry.input(description="A file of text. `POST /imports` also takes other files.")
class FileInput:
    name: str = described("Its name. It is never opened as a path or fetched as an address.")
    text: str = described("Its content, which is not kept.")
    implementation: str | None = described(
        "For a source: whose code it is, where the results have several.", default=None
    )


@strawberry.input(description="A size or a setting of a case.")
class ParameterInput:
    name: str = described("Such as `n` or `dtype`.")
    value: str = described("Such as `4096` or `bf16`.")


@strawberry.input(description="One measured figure.")
class ResultInput:
    name: str = described("The operation, such as `softmax`.")
    value: float = described("In `unit`.")
    unit: str = described("Such as `us` or `TFLOPS`.")
    implementation: str | None = described("The code's name, if not the input's.", default=None)
    parameters: list[ParameterInput] | None = described("What tells cases apart.", default=None)
    better: Direction | None = described("For a unit that does not say.", default=None)


class _Results:
    files: list[FileInput] | None = described("In any format that `import` reads.", default=None)
    results: list[ResultInput] | None = described("Typed results.", default=None)
    sources: list[FileInput] | None = described("The code that was measured.", default=None)


def _with_flags(kind: type[_Results]) -> type[_Results]:
    """Gives it a field for each flag. Most are text, so that any answer to a question fits."""
    for name, flag in flags_of(ImportFlags).items():
        kind.__annotations__[name] = {Time: datetime, bool: bool}.get(flag.kind, str) | None
        more = " Put each of several on a line of its own." if name == "license" else ""
        setattr(kind, name, described(flag.help + more, default=None))
    description = "What was measured. Each other field is a flag of `kernelgraph import`."
    return strawberry.input(kind, name="ResultsInput", description=description)


_with_flags(_Results)
Results: TypeAlias = Annotated[_Results, about("Files, typed results or both.")]


async def as_upload(intake: Intake, given: _Results, **more: object) -> Upload:
    """A front end sends the input again with its answers, so nothing is read before those."""
    flags = {name: getattr(given, name) for name in flags_of(ImportFlags)}
    files, sources = list(given.files or ()), given.sources or []
    if given.results:
        text = orjson.dumps(list(map(_entry, given.results))).decode()
        files.append(FileInput(name=_TYPED_RESULTS, text=text))
    if not files and not sources:
        raise Invalid("Give files or results", field=["files"])
    intake.check_size(sum(len(each.text) for each in (*files, *sources)))
    folder = intake.folder

    def save() -> list[InputFile]:
        saved = []
        for number, each in enumerate((*files, *sources)):
            (path := folder / str(number)).write_text(each.text, "utf-8", "surrogatepass", "")
            saved.append(InputFile(each.name, path, implementation=each.implementation))
        return saved

    saved = await asyncio.to_thread(save)
    return Upload(saved[: len(files)], saved[len(files) :], as_texts(flags | more | {"ask": True}))


def _entry(result: ResultInput) -> dict[str, Any]:
    parameters: dict[str, str] = {}
    for each in result.parameters or ():
        if parameters.setdefault(each.name, each.value) != each.value:
            raise Invalid(f"The parameter {each.name[:90]} is given twice", field=["results"])
    entry = vars(result) | {"parameters": parameters}
    return {name: value for name, value in entry.items() if value is not None}


@strawberry.type(description="What a reader must be told before it can go on.")
class Question:
    field: str = described("The field of `ResultsInput` that answers it.")
    text: str = described("The question.")
    choices: list[str] = described("Some or all of its answers.", metadata=cost(items=5))
    suggestion: str | None = described("There is one only where the file leaves no other answer.")

    @classmethod
    def of(cls, asked: replies.Question) -> Self:
        field, suggestion = to_camel(name_of(asked["flag"])), asked["suggestion"]
        return cls(field=field, text=asked["text"], choices=asked["choices"], suggestion=suggestion)
