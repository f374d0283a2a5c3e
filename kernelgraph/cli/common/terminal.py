"""What only a terminal is shown. `output.py` has escaped the text."""

from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Table


def show_table(cells: list[list[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in cells[0]:
        table.add_column(heading, overflow="fold")
    for row in cells[1:]:
        table.add_row(*row)
    Console(markup=False, highlight=False, emoji=False).print(table)


class ProgressBar(Progress):
    def __init__(self) -> None:
        super().__init__(console=Console(stderr=True), transient=True)
        self._only = self.add_task("Reading", total=1)

    def show(self, doing: str, share: float) -> None:
        """Rich reads markup in `doing`, so that must hold only our own words."""
        if share < self.tasks[0].completed:  # A new step needs a new estimate of its time.
            self.reset(self._only)
        self.update(self._only, completed=share, description=doing)
