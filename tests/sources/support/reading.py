"""Reads a file without a database, and gives its runs in a form that is easy to assert on."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from kernelgraph.catalog.publishing.batch import Item, Refusal
from kernelgraph.catalog.runs import names
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.sources.files.files import File
from kernelgraph.sources.reading import Hints, Known, Note, Skipped
from kernelgraph.sources.recognition import recognise_all


class ReadRun:
    def __init__(self, run, records):
        self.record, self.group, self.status = run, run.group, run.status
        self.workload, self.protocol = records[run.workload], records[run.protocol]
        self.environment = records[run.environment]
        self.operation_record = records[self.workload.operation]
        self.operation = self.operation_record.slug
        self.parameters = names.parameters(self.workload)
        self.implementation = names.implementation_name(records[run.implementation])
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

    @property
    def ids(self):
        return [run.record.id for run in self.runs]


def read(folder, *contents, known=None, **hints):
    """Each content is text, bytes, JSON data or a path."""
    files = [_file(folder, number, content) for number, content in enumerate(contents)]
    found = list(recognise_all(files, Hints(**hints)).read(known or Known()))
    items = [each.record for each in found if isinstance(each, Item)]
    records = {record.id: record for record in items}
    return Read(
        [ReadRun(run, records) for run in items if isinstance(run, Run)],
        ["\n".join((str(each), *each.choices)) for each in found if isinstance(each, Refusal)],
        Counter(each.why for each in found if isinstance(each, Skipped)),
        list(dict.fromkeys(each.text for each in found if isinstance(each, Note))),
    )


def _file(folder, number, content):
    if isinstance(content, Path):
        return File(content.name, content)
    path = folder / f"input{number or ''}"
    content = content if isinstance(content, str | bytes) else json.dumps(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return File(path.name, path)
