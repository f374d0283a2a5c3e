"""A row of a harness's CSV file, whose cells are found by their headings."""

import re
from collections.abc import Iterator

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.publishing.batch import Place, Refusal
from kernelgraph.sources.tables.tables import Table


class Cells:
    """Holds the cells that are filled. A heading may repeat, if its cells agree."""

    def __init__(self, table: Table, cells: list[str]) -> None:
        self._table = table
        self._cells = cells
        self._columns: dict[str, int] = {}
        for index, (heading, cell) in enumerate(zip(table.header, cells, strict=True)):
            if heading and cell:
                first = cells[self._columns.setdefault(key_of(heading), index)]
                if first != cell:
                    raise Invalid(
                        f"two columns named {quoted(heading)} disagree: "
                        f"{quoted(first)} and {quoted(cell)}"
                    )

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def text(self, name: str) -> str:
        return self._cells[self._columns[name]] if name in self._columns else ""

    def required(self, name: str) -> str:
        if name not in self._columns:
            raise Invalid(f"{name}: required, but empty")
        return self.text(name)

    def number(self, name: str) -> float | None:
        if name not in self._columns:
            return None
        return self._table.number(self._columns[name], self.text(name))

    def setting(self, name: str) -> str:
        """A word, or a number in plain form. `4.0` becomes `4`, and `TRUE` becomes `true`."""
        value = self._table.axis_value(self._columns[name], self.text(name))
        if value.lower() in ("true", "false"):
            return value.lower()
        return value.partition(".")[0] if re.fullmatch(r"[0-9]+\.0*", value) else value


def key_of(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", heading.lower())


def rows_of_one_header(table: Table, heading: str) -> Iterator[tuple[Place, list[str]] | Refusal]:
    """Stops at another header with this heading, since the rows below it would be misread."""
    for row in table.rows():
        if not isinstance(row, Refusal) and heading in map(str.lower, row[1]):
            yield Refusal(row[0], "a header of other columns begins here. Import the rest apart")
            return
        yield row
