"""Reads a file without a database, and gives its runs in a form that is easy to assert on."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from kernelgraph.catalog.publishing.batch import Item, Note, Refusal, Skipped
from kernelgraph.catalog.runs import names
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.sources.files.files import File
from kernelgraph.sources.reading import AlreadyStored, Hints
from kernelgraph.sources.recognition import recognise_all


class ReadRun:
    def __init__(self, run, documents):
        self.document, self.group, self.status = run, run.group, run.status
        self.workload, self.protocol = documents[run.workload], documents[run.protocol]
        self.environment = documents[run.environment]
        self.operation_document = documents[self.workload.operation]
        self.operation = self.operation_document.slug
        self.parameters = names.parameters(self.workload)
        self.implementation = names.implementation_name(documents[run.implementation])
        self.gpu = self.environment.gpu
        self.value, self.unit = (
            (run.primary.value, run.primary.unit) if run.primary else (None, None)
        )

    def __repr__(self):
        return (
            f"<{self.implementation} {self.operation} {self.parameters} {self.value} {self.unit}>"
        )


@dataclass
class Read:
    runs: list
    refusals: list  # each as text, with a line for each flag that it suggests
    skipped: Counter
    notes: list
    questions: dict  # by flag

    @property
    def ids(self):
        return [run.document.id for run in self.runs]


def read(folder, *contents, known=None, **hints):
    """Each content is text, bytes, JSON data or a path."""
    files = [_file(folder, number, content) for number, content in enumerate(contents)]
    found = list(recognise_all(files, Hints(**hints)).read(known or AlreadyStored()))
    items = [each.document for each in found if isinstance(each, Item)]
    documents = {document.id: document for document in items}
    return Read(
        [ReadRun(run, documents) for run in items if isinstance(run, Run)],
        ["\n".join((str(each), *each.advice)) for each in found if isinstance(each, Refusal)],
        Counter(each.why for each in found if isinstance(each, Skipped)),
        list(dict.fromkeys(each.text for each in found if isinstance(each, Note))),
        {q.flag: q for each in found if isinstance(each, Refusal) for q in each.questions},
    )


def _file(folder, number, content):
    if isinstance(content, Path):
        return File(content.name, content)
    path = folder / f"input{number or ''}"
    content = content if isinstance(content, str | bytes) else json.dumps(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return File(path.name, path)
