"""`import --license`: decides which implementations it is for, and says where it had no effect."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.times import now
from kernelgraph.catalog.publishing.batch import Item
from kernelgraph.catalog.publishing.summaries import SHOWN, Summary
from kernelgraph.catalog.runs import licenses, source_licenses
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.names import implementation_name
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.publishing.imports.code import Plan, listed
from kernelgraph.sources.reading import Found

_ALL, _UNNAMED = "*", ""


def read(flags: Sequence[str]) -> dict[str, str]:
    """The licence for each name."""
    given: dict[str, str] = {}
    for flag in (line for each in flags for line in each.splitlines() or [each]):
        name, _, text = flag.rpartition("=")
        license = licenses.expression(text)
        if given.setdefault(name.casefold(), license) != license:
            raise Invalid("is given twice for the same code. Join two licences with AND or OR")
    return given


class Licensor:
    """Gives the flag's licences to the implementations of one import."""

    def __init__(self, given: Mapping[str, str], plan: Plan) -> None:
        self._plan, self._at = plan, now()
        self._by_name = _by_name(given, plan)
        self._notes: dict[str, None] = {}
        self._licensed: dict[str, str] = {}  # the name of each of the first few, by its id

    def applied(self, found: Iterator[Found]) -> Iterator[Found]:
        for each in found:
            if (
                self._by_name
                and isinstance(each, Item)
                and isinstance(each.document, Implementation)
            ):
                each = replace(each, document=self._licensed_copy(each.document))
            yield each

    def _licensed_copy(self, code: Implementation) -> Implementation:
        name = implementation_name(code)
        if (license := self._for(name)) is None:
            return code
        if code.manifest_license not in (None, license):
            kept = f"the licence {quoted(code.manifest_license)}, which overrules --license"
            self._notes[f"The manifest of {quoted(name)} states {kept}."] = None
        elif len(self._licensed) < SHOWN:
            self._licensed[code.id] = name
        return code.with_license(license, self._at)

    def _for(self, name: str) -> str | None:
        return self._by_name.get(name.casefold()) or self._by_name.get(_ALL)

    async def report(self, context: Context, summary: Summary, *, dry_run: bool) -> None:
        summary.note(*self._notes, *self._notes_on_files())
        for id, name in () if dry_run else self._licensed.items():
            if not await context.cache[IMPLEMENTATIONS].load(id):
                summary.note(
                    f"--license is not kept for {quoted(name)}, because its runs were refused, or "
                    "are stored for another version of it. Give --source as it was given then."
                )

    def _notes_on_files(self) -> Iterator[str]:
        for file in self._plan.files:
            names = self._plan.names_of.get(file.text.id, ())
            if file.optional and not names:
                continue
            flagged = [self._for(name) for name in names]
            try:
                declared = source_licenses.declared_in(file.text.text)
            except Invalid as error:
                if not (flagged and all(flagged)):
                    yield f"{file.place} gives no licence: {error}. Pass --license to give one."
                continue
            for license in filter(None, flagged):
                if declared not in (None, license):
                    yield f"{file.place} states {declared}, and --license {license} overrules it."


def _by_name(given: Mapping[str, str], plan: Plan) -> dict[str, str]:
    """A table often holds other people's kernels too, so a licence is never spread unasked."""
    if given and not plan.names:
        raise Invalid("--license needs the results or the manifest of the code that it is for.")
    known = {name.casefold() for name in plan.names}
    if unknown := given.keys() - known - {_ALL, _UNNAMED}:
        raise Invalid(
            f"--license: the results have no implementation named {quoted(min(unknown))}. "
            f"They have {listed(plan.names)}. Nothing was imported."
        )
    if _UNNAMED not in given:
        return dict(given)
    with_code = {name.casefold() for names in plan.names_of.values() for name in names}
    if len(known) > 1 and not with_code:
        raise Invalid(
            f"--license: the results have several implementations. Write --license "
            f"NAME={given[_UNNAMED]}, where NAME is one of {listed(plan.names)}, or * for all. "
            "Nothing was imported."
        )
    return dict.fromkeys(with_code or known, given[_UNNAMED]) | dict(given)
