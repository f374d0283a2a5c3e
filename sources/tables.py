"""Tables as people save them: any delimiter, decimal commas, titles and blank rows."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from catalog.batch import Place, Refusal
from catalog.errors import Invalid, quoted
from catalog.limits import LONGEST_LABEL, MOST_ENTRIES, over_limit
from sources.files import File
from sources.parameters import PLAIN_NUMBER
from sources.rows import tidied

_DELIMITERS = ",;\t|"
_NO_VALUE = ("", "null", "nan", "n/a", "#n/a", "-")
_COMMENT = re.compile(r"#+\s")
_LINES_TO_JUDGE_BY = 40
_DIGITS_AND_MARKS = re.compile(r"[-+]?[.,]*[0-9][0-9.,]*([eE][-+]?[0-9]+)?")
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9][0-9]{{0,2}}([{mark}][0-9]{{3}})+([{decimal}][0-9]+)?")
    for mark, decimal in (",.", ".,")
}
_SPACED = re.compile(r"(?<=[0-9])[ \u00a0\u202f'’](?=[0-9]{3}\b)")


def _rows(file: File, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yields each row with its line number, leaving out blank rows and comments."""
    csv.field_size_limit(file.limits.line_bytes)
    lines = (line + "\n" for _, line in file.lines())
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != "\t")
    try:
        for row in reader:
            cells = list(map(tidied, row))
            if any(cells) and not _COMMENT.match(cells[0]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise Invalid(f"is not a table at line {reader.line_num}: {error}") from None


def _width(cells: list[str]) -> int:
    return max(index for index, cell in enumerate(cells, 1) if cell)


def _looks_numeric(cell: str) -> bool:
    return _DIGITS_AND_MARKS.fullmatch(_SPACED.sub("", cell)) is not None


@dataclass(frozen=True)
class Table:
    file: File
    delimiter: str
    header_line: int
    header: list[str]

    @classmethod
    def find(cls, file: File) -> "Table | None":
        """The header is the widest row of words above the first row with a number in it."""
        if file.looks_like_json:
            return None
        found: list[Table] = []
        for delimiter in _DELIMITERS:
            above: list[tuple[int, int, list[str]]] = []
            for line, cells in islice(_rows(file, delimiter), _LINES_TO_JUDGE_BY):
                widest = max(above, default=(0, 0, []))
                if not any(map(_looks_numeric, cells)):
                    above.append((_width(cells), line, cells))
                elif widest[0] > 1 and len(cells) >= widest[0] - 1:
                    found.append(cls(file, delimiter, widest[1], widest[2][: widest[0]]))
                    break
        return max(found, key=lambda table: len(table.header), default=None)

    def check_names(self) -> None:
        if len(self.header) > MOST_ENTRIES:
            raise Invalid(over_limit(len(self.header), "columns", MOST_ENTRIES))
        for number, name in enumerate(self.header, 1):
            if len(name) > LONGEST_LABEL:
                cause = over_limit(len(name), "characters", LONGEST_LABEL)
                raise Invalid(f"the heading of column {number} {cause}")
        for name, count in Counter(name.casefold() for name in self.header if name).items():
            if count > 1:
                raise Invalid(f"has {count} columns named {quoted(name)}")

    def rows(self) -> Iterator[tuple[Place, list[str]] | Refusal]:
        columns = len(self.header)
        for line, cells in _rows(self.file, self.delimiter):
            if line <= self.header_line or cells[:columns] == self.header:
                continue
            place = Place(self.file.name, line)
            if _width(cells) > columns or len(cells) < columns:
                cause = f"the row has {len(cells)} cells, and the header has {columns}"
                yield Refusal(place, cause, is_run=True)
            else:
                yield place, cells[:columns]

    @cached_property
    def _decimal_mark(self) -> str | None:
        """Found from the first number in the file that can be read in only one way."""
        for _, cells in _rows(self.file, self.delimiter):
            for cell in filter(_looks_numeric, cells):
                for mark, other in (".,", ",."):
                    if cell.count(mark) == 1 and not _GROUPED[mark].fullmatch(cell):
                        return mark
                    if cell.count(mark) > 1 and _GROUPED[mark].fullmatch(cell):
                        return other
        return "." if self.delimiter == "," else None

    def plain(self, cell: str) -> str:
        """Rewrites a number such as `1.024,5` as `1024.5`. Any other cell is unchanged."""
        if not _looks_numeric(cell):
            return cell
        text = _SPACED.sub("", cell)
        for mark, other in (".,", ",."):
            if _GROUPED[mark].fullmatch(text):
                if self._decimal_mark is None:
                    raise Invalid(
                        f"{quoted(cell)} is ambiguous: nothing in the file shows whether "
                        f"'{mark}' marks decimals or thousands. Save it with commas between cells "
                        "and a decimal point"
                    )
                if self._decimal_mark == other or other in text:
                    return text.replace(mark, "").replace(",", ".")
        return text.replace(",", ".") if text.count(",") == 1 else text

    @cached_property
    def _numeric_columns(self) -> set[int]:
        balance: Counter[int] = Counter()
        for row in islice(self.rows(), 1000):
            if not isinstance(row, Refusal):
                balance.update({n: 1 if _looks_numeric(c) else -1 for n, c in enumerate(row[1])})
        return set(+balance)

    def axis_value(self, column: int, cell: str) -> str:
        """Refuses a word such as `Total` or `#REF!` in a column that mostly holds numbers."""
        if column in self._numeric_columns or cell.lower() in _NO_VALUE:
            self.number(self.header[column], cell)
        return self.plain(cell)

    def number(self, column: str, cell: str) -> float:
        text = self.plain(cell)
        if not PLAIN_NUMBER.fullmatch(text) or not math.isfinite(float(text)):
            raise Invalid(f"{column}: {quoted(cell)} is not a number")
        return float(text)
