"""What `import` and `check` share: sending files with a bar of progress, and printing problems."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.common.words import counted
from kernelgraph.catalog.publishing.replies import Problems
from kernelgraph.catalog.publishing.uploads import Upload
from kernelgraph.cli.common.api import open_api, reach_of
from kernelgraph.cli.common.output import warn
from kernelgraph.cli.common.progress import Progress
from kernelgraph.cli.publishing.answers import answered
from kernelgraph.client import git
from kernelgraph.client.api import Api, OnProgress
from kernelgraph.client.inputs import Inputs, gathered

R = TypeVar("R", bound=Problems)
SHOWN = 20
_REFUSALS_PRINTED = 50


class Sending:
    def __init__(self, flags: Mapping[str, Any], *, may_ask: bool) -> None:
        self._flags, self._may_ask = git.about_commit(flags), may_ask
        self._progress = Progress("of the files")

    @contextmanager
    def open(
        self, url: str | None, names: Sequence[str], sources: Sequence[str] = ()
    ) -> Iterator[tuple[Api, Inputs]]:
        with (
            open_api(url) as api,
            self._progress,
            gathered(names, list(map(_source, sources)), reach_of(url), self._downloaded) as inputs,
        ):
            yield api, inputs

    def send(self, act: Callable[[Upload, OnProgress], R], inputs: Inputs) -> R:
        def with_flags(flags: Mapping[str, Any]) -> R:
            return act(inputs.upload(flags), self._advanced)

        if self._may_ask and self._progress.bar:
            return answered(with_flags, self._flags, self._progress.bar)
        return with_flags(self._flags)

    def _downloaded(self, share: float) -> None:
        self._progress.show("Downloading", share)

    def _advanced(self, share: float, runs: int | None) -> None:
        doing = "Sending" if runs is None else f"Importing: {counted(runs, 'run')}"
        self._progress.show(doing, share)


def _source(flag: str) -> tuple[str, str | None]:
    name, _, path = ("", "", flag) if os.path.exists(flag) else flag.rpartition("=")
    if not path:
        raise Invalid(f"--source {flag}: names no file. Write FILE or NAME=FILE.")
    return path, name or None


def print_problems(reply: Problems) -> None:
    for note in reply["warnings"][:SHOWN]:
        warn(f"Warning: {note}")
    if (more := len(reply["warnings"]) - SHOWN) > 0:
        warn(f"... and {counted(more, 'more warning')}, which --json lists.")
    for refusal in reply["refusals"][:_REFUSALS_PRINTED]:
        first, *advice = refusal["lines"]
        warn(f"Refused: {first}")
        for line in advice:
            warn(f"  {line}")
    if (more := reply["refusalCount"] - _REFUSALS_PRINTED) > 0:
        warn(f"... and {counted(more, 'more refusal')}.")
