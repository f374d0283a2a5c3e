"""What became of the files of an import or a check."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from kernelgraph.catalog.common.words import counted
from kernelgraph.catalog.publishing import replies
from kernelgraph.catalog.publishing.batch import (
    Note,
    NotRead,
    Outcome,
    Refusal,
    Skipped,
    Understood,
)

SHOWN = 20
_KEPT = 1000
_MOST_NOTES = 10_000


@dataclass
class Summary:
    created: int = 0
    unchanged: int = 0
    refused: int = 0  # This counts runs, and `refusal_count` counts every kind of document.
    references_created: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    not_read: Counter[str] = field(default_factory=Counter)
    notes: dict[str, None] = field(default_factory=dict)
    tables: list[Understood] = field(default_factory=list)  # the first thousand
    refusals: list[Refusal] = field(default_factory=list)  # the first thousand
    refusal_count: int = 0
    may_supersede: dict[str, str] = field(default_factory=dict)
    withdrawn: dict[str, str] = field(default_factory=dict)
    code_pages: dict[str, str] = field(default_factory=dict)  # for each file of `--source`
    sample: list[str] = field(default_factory=list)  # the first runs that were created
    already_stored: list[str] = field(default_factory=list)  # the first that were unchanged
    undone: Counter[str] = field(default_factory=Counter)  # unchanged runs, by their import

    def take(self, found: Refusal | Skipped | NotRead | Note | Understood) -> None:
        """Counts or keeps something that a reader found beside its documents."""
        match found:
            case Refusal():
                self.refused += found.is_run
                self.refusal_count += 1
                self.refusals += [found][: _KEPT - len(self.refusals)]
            case Skipped(why):
                self.skipped[why] += 1
            case NotRead(kind):
                self.not_read[kind] += 1
            case Note(text):
                self.note(text)
            case Understood():
                self.tables += [found][: _KEPT - len(self.tables)]

    def note(self, *texts: str) -> None:
        self.notes |= dict.fromkeys(texts[: _MOST_NOTES - len(self.notes)])

    def add(self, outcome: Outcome) -> None:
        self.created += len(outcome.created)
        self.unchanged += len(outcome.unchanged)
        self.references_created += outcome.references_created
        self.may_supersede |= outcome.may_supersede
        self.withdrawn |= outcome.withdrawn
        self.note(*outcome.notes)
        for sample, runs in (
            (self.sample, outcome.created),
            (self.already_stored, outcome.unchanged),
        ):
            sample += [run.id for run in runs[: SHOWN - len(sample)]]
        for run in outcome.unchanged:
            if run.import_id and run.retraction and run.retraction.with_import:
                self.undone[run.import_id] += 1

    def problems(self) -> replies.Problems:
        # Several files may raise the same question.
        questions = dict.fromkeys(each for refusal in self.refusals for each in refusal.questions)
        still_undone = (
            f"The files repeat {counted(count, 'run')} of {id}, which was undone. Those stay "
            f"retracted, unless you run `kernelgraph undo {id} --reinstate`."
            for id, count in self.undone.most_common(SHOWN)
        )
        return {
            "warnings": list(map(_encodable, (*still_undone, *self.notes))),
            "skipped": dict(self.skipped),
            "questions": [
                {
                    "flag": each.flag,
                    "text": each.text,
                    "choices": list(each.choices),
                    "suggestion": each.suggestion,
                }
                for each in questions
            ],
            "refusals": list(map(_refusal, self.refusals)),
            "refusalCount": self.refusal_count,
        }

    def as_reply(
        self, ranks: Sequence[replies.Placed] = (), *, dry_run: bool = False
    ) -> replies.ImportReply:
        return {
            "id": None,
            "url": None,
            "state": None,
            "progress": 1,
            "error": None,
            "runs": {
                "created": self.created,
                "unchanged": self.unchanged,
                "skipped": self.skipped.total(),
                "refused": self.refused,
            },
            "otherRecordsCreated": self.references_created,
            "dryRun": dry_run,
            "ranks": list(ranks),
            "alreadyStored": self.already_stored,
            "codePages": self.code_pages,
            "maySupersede": self.may_supersede,
            "withdrawn": self.withdrawn,
            "notRead": dict(self.not_read),
            "tables": list(map(_table, self.tables)),
            **self.problems(),
        }


def _table(table: Understood) -> replies.Table:
    return {
        "file": table.file,
        "implementations": table.implementations,
        "implementationCount": table.implementation_count,
        "cases": table.cases,
        "firstCase": table.first_case,
        "firstValues": table.first_values,
    }


def _refusal(refusal: Refusal) -> replies.Refusal:
    return {
        "file": refusal.place.file,
        "line": refusal.place.line,
        "path": _encodable(".".join((*refusal.place.path, *refusal.field))),
        "cause": _encodable("\n  ".join((refusal.cause, *refusal.advice))),
        "lines": list(map(_encodable, (str(refusal), *refusal.advice))),
    }


def _encodable(text: str) -> str:
    """A JSON file can hold half of a surrogate pair, and a message may quote it."""
    return text.encode(errors="replace").decode()
