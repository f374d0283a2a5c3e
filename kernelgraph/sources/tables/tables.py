"""Tables as people save them: any delimiter, decimal commas, titles and blank rows."""

import csv
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.limits import LONGEST_LABEL, MOST_ENTRIES, cut, over_limit
from kernelgraph.catalog.publishing.batch import Place, Refusal
from kernelgraph.sources.files.files import File
from kernelgraph.sources.rows import tidied
from kernelgraph.sources.tables.numbers import Numbers, looks_numeric, readings

NO_VALUE = ("", "null", "nan", "n/a", "#n/a", "-")
# These stand where a measurement failed, so a row that has one is no header.
FAILURES = (*NO_VALUE[1:], "oom", "failed", "timeout", "inf")
_DELIMITERS = "\t;,|"
_COMMENT = re.compile(r"#+\s")
_RULE = re.compile(r"(:?-{2,}:?)?")  # a cell of the line below a Markdown table's header
_LINES_TO_JUDGE_BY = 100
_ROWS_TO_JUDGE_BY = 1000
# About how much memory a row takes. `tidied` may spell out a character that is not ASCII as 18.
_BYTES_A_CELL, _BYTES_A_CHARACTER, _BYTES_A_WIDE_CHARACTER = 72, 8, 80


class _Row(NamedTuple):
    line: int
    cells: list[str]
    size: int  # in memory

    @property
    def width(self) -> int:
        return max(index for index, cell in enumerate(self.cells, 1) if cell)

    @property
    def is_comment(self) -> bool:
        first = self.cells[0]
        return bool(_COMMENT.match(first)) or (first.startswith("#") and len(self.cells) == 1)


def _rows(file: File, delimiter: str) -> Iterator[_Row]:
    """Yields each row that is not blank."""
    csv.field_size_limit(file.limits.line_bytes)
    size = 0

    def lines() -> Iterator[str]:
        """A row may go on for many lines, so its size is checked before each one is split."""
        nonlocal size
        for _, line in file.lines():
            each = _BYTES_A_CHARACTER if line.isascii() else _BYTES_A_WIDE_CHARACTER
            size += (len(line) + 1) * each + line.count(delimiter) * _BYTES_A_CELL
            file.limits.check_memory(size, "a row")
            yield line + "\n"

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=delimiter != "\t")
    try:
        for row in reader:
            cells = list(map(tidied, row))
            if not all(map(_RULE.fullmatch, cells)):
                yield _Row(reader.line_num, cells, size)
            size = 0
    except csv.Error as error:
        raise Invalid(f"is not a table at line {reader.line_num}: {error}") from None


def _header_and_first_row(file: File, delimiter: str) -> tuple[_Row, _Row] | None:
    """The header is the widest row of words above the first row with a number in it."""
    words: list[_Row] = []
    last_comment = None
    for row in islice(_rows(file, delimiter), _LINES_TO_JUDGE_BY):
        has_number = any(map(looks_numeric, row.cells))
        if row.is_comment:
            last_comment = None if has_number else row
        elif has_number:
            # A header may begin with `# `, as NumPy writes it, and then looks like a comment.
            fits = last_comment and len(last_comment.cells) == len(row.cells)
            is_alone = fits and not any(len(each.cells) == len(row.cells) for each in words)
            header = max(words, key=lambda each: _merit(each, row), default=None)
            header = last_comment if is_alone else header
            if header and header.width > 1 and len(row.cells) >= header.width - 1:
                return header, row
        elif not any(cell.lower() in FAILURES for cell in row.cells):
            words.append(row)
            file.limits.check_memory(sum(each.size for each in words), "rows above its header")
    return None


def _merit(header: _Row, first: _Row) -> tuple[bool, int, int]:
    return len(header.cells) == len(first.cells), header.width, header.line


@dataclass(frozen=True)
class Table:
    file: File
    delimiter: str
    header_line: int
    header: list[str]

    @classmethod
    def find(cls, file: File) -> "Table | None":
        """Its delimiter is the one that gives a header as long as the first row, and the widest."""
        if file.looks_like_json:
            return None
        found = {d: rows for d in _DELIMITERS if (rows := _header_and_first_row(file, d))}
        if not found:
            return None
        delimiter = max(found, key=lambda each: _merit(*found[each])[:2])
        return cls._under(file, delimiter, found[delimiter][0])

    @classmethod
    def headed(cls, file: File, *names: str) -> "Table | None":
        """The table whose header has all of these names, whatever stands above it."""
        if file.looks_like_json:
            return None
        wanted = {name.casefold() for name in names}
        for delimiter in _DELIMITERS:
            for row in islice(_rows(file, delimiter), _LINES_TO_JUDGE_BY):
                if wanted <= {cell.casefold() for cell in row.cells}:
                    table = cls._under(file, delimiter, row)
                    table.check_size()
                    return table
        return None

    @classmethod
    def _under(cls, file: File, delimiter: str, header: _Row) -> "Table":
        return cls(file, delimiter, header.line, header.cells[: header.width])

    def check_size(self) -> None:
        if len(self.header) > MOST_ENTRIES:
            raise Invalid(over_limit(len(self.header), "columns", MOST_ENTRIES))
        for number, name in enumerate(self.header, 1):
            if len(name) > LONGEST_LABEL:
                cause = over_limit(len(name), "characters", LONGEST_LABEL)
                raise Invalid(f"the heading of column {number} {cause}")

    def check_names(self) -> None:
        """For a reader that finds its columns by name alone."""
        self.check_size()
        for name, count in Counter(name.casefold() for name in self.header if name).items():
            if count > 1:
                raise Invalid(f"has {count} columns named {quoted(name)}")

    def index(self, name: str) -> int | None:
        """The first column with this heading, in any letter case."""
        return self._indexes.get(name.casefold())

    @cached_property
    def _indexes(self) -> dict[str, int]:
        return {name.casefold(): index for index, name in reversed(list(enumerate(self.header)))}

    def rows(self, may_end_at: int | None = None) -> Iterator[tuple[Place, list[str]] | Refusal]:
        """A row must have a cell for each column, unless it ends at the column `may_end_at`."""
        columns = len(self.header)
        for row in _rows(self.file, self.delimiter):
            line, cells, _ = row
            if line <= self.header_line or row.is_comment or cells[:columns] == self.header:
                continue
            place = Place(self.file.name, line)
            if len(cells) - 1 == may_end_at:
                cells += [""] * (columns - len(cells))
            if len(cells) < columns or any(cells[columns:]):
                cause = f"the row has {len(cells)} cells, and the header has {columns}"
                yield Refusal(place, cause, is_run=True)
            else:
                yield place, cells[:columns]

    def whole_rows(self) -> Iterator[tuple[Place, list[str]]]:
        return (row for row in self.rows() if not isinstance(row, Refusal))

    @cached_property
    def first_rows(self) -> list[list[str]]:
        """The rows that the kind of a column is judged by."""
        rows, size = [], 0
        for _, cells in islice(self.whole_rows(), _ROWS_TO_JUDGE_BY):
            rows.append(cells)
            size += sum(map(sys.getsizeof, (cells, *filter(None, cells))))
            self.file.limits.check_memory(size, "first rows")
        return rows

    @cached_property
    def numeric_columns(self) -> set[int]:
        """The columns in which most cells, other than empty ones, are numbers."""
        balance: Counter[int] = Counter()
        for cells in self.first_rows:
            balance.update({n: 1 if looks_numeric(c) else -1 for n, c in enumerate(cells) if c})
        return set(+balance)

    @cached_property
    def numbers(self) -> Numbers:
        def every_row() -> Iterator[list[str]]:
            return (cells for _, cells in self.whole_rows())

        return Numbers(self.header, every_row, self.delimiter, self.file.stated)

    def number(self, column: int, cell: str) -> float:
        """A measured value."""
        return float(self.numbers.plain(column, cell, is_axis=False))

    def axis_value(self, column: int, cell: str) -> str:
        """A number in plain form, or a word. A word such as `Total` among numbers is refused."""
        if not cell:
            raise Invalid(f"{cut(self.header[column])}: the axis is empty")
        if self.numbers.is_list(column, cell):
            return cell
        must_be_number = column in self.numeric_columns or cell.lower() in NO_VALUE
        if readings(cell) or (must_be_number and not looks_numeric(cell)):
            return self.numbers.plain(column, cell, is_axis=True)
        return cell
