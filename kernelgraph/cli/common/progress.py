"""Shows the progress of long work: a bar on a terminal, and otherwise a line every few seconds."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from kernelgraph.cli.common.output import progress_bar, warn

_QUIET_SECONDS = 5


class Progress:
    """Use it in a `with`. Its `show` is a `ShowProgress`."""

    def __init__(self, after_share: str = "done") -> None:
        self.bar, self._after_share = progress_bar(), after_share
        self._last_line = time.monotonic()

    def __enter__(self) -> Self:
        if self.bar:
            self.bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self.bar:
            self.bar.stop()

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Takes the bar away while something is printed, which would otherwise join its line."""
        self.__exit__()
        yield
        self.__enter__()

    def show(self, doing: str, share: float) -> None:
        if self.bar:
            self.bar.show(doing, share)
        elif time.monotonic() - self._last_line > _QUIET_SECONDS:
            self._last_line = time.monotonic()
            warn(f"{doing}, {share:.0%} {self._after_share}")
