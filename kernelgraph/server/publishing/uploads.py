"""Saves a request's files to the disk as they arrive, and reads its flags."""

import asyncio
import os
from collections import defaultdict
from collections.abc import AsyncIterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from pydantic.alias_generators import to_snake
from python_multipart import FormParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, parse_options_header
from starlette.requests import Request

from kernelgraph.catalog.common import errors
from kernelgraph.catalog.common.errors import Invalid, LimitExceeded, quoted
from kernelgraph.catalog.common.limits import LONGEST_LABEL, cut_middle
from kernelgraph.catalog.publishing.uploads import InputFile, Upload
from kernelgraph.resolvers.jobs.intake import Intake

FORM = "multipart/form-data"
MOST_FILES = 20_000
_MOST_FLAGS, _LONGEST_FLAG = 200, 20_000
_SLOWEST_BYTES_A_SECOND = 50_000
_UNNAMED = "upload"
# These refuse the sender or the size of an upload, whatever its files say.
STATUSES = {
    errors.Unauthenticated.code: 401,
    errors.Forbidden.code: 403,
    LimitExceeded.code: 413,
    errors.RateLimited.code: 429,
    errors.Unavailable.code: 503,
}


class LongField(NamedTuple):
    """The one field of a form that may be longer than a flag."""

    name: str
    longest: int


async def read_upload(request: Request, intake: Intake, long: LongField | None = None) -> Upload:
    """Any body but a form is one file. curl calls it a form of fields, unless told otherwise."""
    parts = _Parts(intake.folder, long)
    for name, value in request.query_params.multi_items():
        parts.add_flag(name, value)
    kind, options = parse_options_header(request.headers.get("content-type"))
    if kind.decode("latin-1").lower() == FORM:
        await parts.read_form(options.get(b"boundary"), _body(request, intake))
    else:
        with (path := intake.folder / "body").open("wb") as file:
            async for piece in _body(request, intake):
                await asyncio.to_thread(file.write, piece)
        parts.files.append(InputFile(_shown(parts.flags.get("name", [_UNNAMED])[0]), path))
    return Upload(parts.files, parts.sources, dict(parts.flags))


async def _body(request: Request, intake: Intake) -> AsyncIterator[bytes]:
    """A sender who trickles would keep a place in line, so each byte buys only a little time."""
    declared, size = request.headers.get("content-length", ""), 0
    intake.check_size(int(declared) if declared.isdecimal() else 0)
    due = asyncio.get_running_loop().time() + request.state.worker.settings.request_timeout
    pieces = request.stream()
    while True:
        try:
            async with asyncio.timeout_at(due + size / _SLOWEST_BYTES_A_SECOND):
                piece = await anext(pieces)
        except TimeoutError:
            slowest = f"{_SLOWEST_BYTES_A_SECOND:,} bytes a second"
            raise LimitExceeded(f"The files arrived more slowly than {slowest}") from None
        if not piece:
            return
        intake.check_size(size := size + len(piece))
        yield piece


class _Parts:
    """A form's field `source` or `source:NAME` has code, and `optional` a file of a folder."""

    def __init__(self, folder: Path, long: LongField | None) -> None:
        self.files: list[InputFile] = []
        self.sources: list[InputFile] = []
        self.flags = defaultdict[str, list[str]](list)
        self._folder, self._long, self._has_ended = folder, long, False

    def add_flag(self, name: str, value: str) -> None:
        self.flags[to_snake(name)].append(value)

    async def read_form(self, boundary: bytes | None, pieces: AsyncIterator[bytes]) -> None:
        config = {
            "UPLOAD_DIR": str(self._folder),
            "UPLOAD_DELETE_TMP": False,
            "MAX_MEMORY_FILE_SIZE": 0,
            "MAX_FIELDS": _MOST_FLAGS,
            "MAX_FIELD_SIZE": self._long.longest if self._long else _LONGEST_FLAG,
        }
        try:
            parser = FormParser(FORM, self._field, self._file, self._end, boundary, config=config)
            async for piece in pieces:
                await asyncio.to_thread(parser.write, piece)
        except FormParserError as error:
            raise Invalid(f"The form cannot be read: {error}") from None
        if not self._has_ended:
            raise Invalid("The form is cut off")

    def _end(self) -> None:
        self._has_ended = True

    def _field(self, field: Field) -> None:
        name, value = _text(field.field_name), field.value or b""
        may_be_long = self._long and name == self._long.name and name not in self.flags
        if len(value) > _LONGEST_FLAG and not may_be_long:
            raise Invalid(f"The field {quoted(name)} has more than {_LONGEST_FLAG:,} bytes")
        self.add_flag(name, value.decode(errors="replace"))

    def _file(self, file: File) -> None:
        if file.in_memory:
            file.flush_to_disk()
        file.close()
        if not (file.file_name or file.size):
            return  # A browser sends this for a field in which no file was chosen.
        if len(self.files) + len(self.sources) == MOST_FILES:
            raise LimitExceeded(f"The form has more than {MOST_FILES:,} files")
        role, _, owner = _text(file.field_name).partition(":")
        path = Path(os.fsdecode(file.actual_file_name or b""))
        name = _shown(_text(file.file_name) or _UNNAMED)
        given = InputFile(name, path, role.startswith("optional"), owner or None)
        (self.sources if role.endswith("source") else self.files).append(given)


def _text(header: bytes | None) -> str:
    return unquote((header or b"").decode(errors="replace"))


def _shown(name: str) -> str:
    """Its ending may say what kind of file it is, so that is kept."""
    return cut_middle(name, LONGEST_LABEL)
