"""Turns what the user typed into files: paths, folders, URLs and the public catalog."""

import hashlib
import json
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar
from urllib.parse import urljoin, urlsplit

import httpx2

from kernelgraph.catalog.common.errors import ExpectedError, Invalid, LimitExceeded
from kernelgraph.catalog.publishing.replies import CheckReply, ImportReply, Problems
from kernelgraph.catalog.publishing.uploads import InputFile, Upload, as_texts

CATALOG = "kernelindex"
_PIECE_BYTES = 1 << 20
# In a folder, a file with another ending is read if it is recognised, and else passed over.
_DATA_FILE = re.compile(
    r"\.((json|jsonl|ndjson|ya?ml|csv|tsv|parquet)(\.xz|\.bz2)?|zst|gz)$", re.IGNORECASE
)
# Of those others, only these may leave the machine. The rest could be code, keys or binaries.
_MAY_BE_RESULTS = re.compile(r"\.(txt|log|out)$|(^|\.)data\.js$", re.IGNORECASE)
P = TypeVar("P", bound=Problems)


@dataclass(frozen=True)
class Reach:
    """How far inputs may come from, and where they go."""

    catalog_pointer: str | None = None  # None where they go to a server, which takes no export
    most_bytes: int = 16 << 30  # of a download or a pipe


class Inputs:
    def __init__(self, scratch: Path, reach: Reach, on_download: Callable[[float], None]) -> None:
        self._scratch, self._reach, self._on_download = scratch, reach, on_download
        self._files: list[InputFile] = []
        self._sources: list[InputFile] = []
        self._refused: list[tuple[str, str]] = []
        self._kept_back = 0

    def add(self, name: str) -> None:
        try:
            if name == CATALOG:
                self._add(CATALOG, self._catalog())
            elif name.lower().startswith(("http://", "https://")):
                self._add(_without_secrets(name), self._download(name))
            elif os.path.isdir(name):
                self._add_folder(Path(name))
            elif os.path.isfile(name):
                self._add(name, Path(name))
            else:
                self._add(name, self._spool(name))
        except OSError as error:
            self._refused.append((_shown(name), f"cannot be read: {error.strerror}"))
        except ExpectedError as error:
            self._refused.append((_shown(_without_secrets(name)), str(error)))

    def add_content(self, name: str, content: bytes) -> None:
        self._add(name, self._save([content]))

    def add_source(self, path: str, name: str | None) -> None:
        """A bad one stops the import, since runs that are stored without code never gain it."""
        if in_folder := os.path.isdir(path):
            paths = sorted(each for each in _walk(Path(path)) if each.suffix == ".json")
            if not paths:
                raise Invalid(f"--source {path}: is a folder with no trace's solution in it.")
        for each in map(str, paths) if in_folder else [path]:
            try:
                saved = _readable(Path(each)) if os.path.isfile(each) else self._spool(each)
            except OSError as error:
                cause = f"cannot be read: {error.strerror}. Nothing was imported."
                raise Invalid(f"--source {_shown(each)}: {cause}") from None
            self._sources.append(InputFile(_shown(each), saved, in_folder, name))

    def upload(self, flags: Mapping[str, object]) -> Upload:
        return Upload(self._files, self._sources, as_texts(flags))

    def in_import(self, reply: ImportReply) -> ImportReply:
        """Adds what never reached the reader."""
        if self._kept_back:
            others = reply["notRead"].get("other files", 0)
            reply["notRead"]["other files"] = others + self._kept_back
        return self._with_refusals(reply)

    def in_check(self, reply: CheckReply) -> CheckReply:
        reply["passed"] &= not self._refused
        return self._with_refusals(reply)

    def _with_refusals(self, reply: P) -> P:
        if self._refused and not (self._files or self._sources):
            reply["refusals"], reply["refusalCount"] = [], 0  # It says only that nothing came.
        for name, cause in self._refused:
            lines = [f"{name}: {cause}"]
            reply["refusals"].append(
                {"file": name, "line": None, "path": "", "cause": cause, "lines": lines}
            )
        reply["refusalCount"] += len(self._refused)
        return reply

    def _add(self, name: str, path: Path, *, optional: bool = False) -> None:
        self._files.append(InputFile(_shown(name), _readable(path), optional))

    def _add_folder(self, folder: Path) -> None:
        paths, is_sent = sorted(_walk(folder)), self._reach.catalog_pointer is None
        if not paths:
            raise Invalid("is a folder with no files in it")
        if is_sent and not any(
            _DATA_FILE.search(p.name) or _MAY_BE_RESULTS.search(p.name) for p in paths
        ):
            raise Invalid("has no file that is named like results, so none is sent. Name the files")
        for path in paths:
            if _DATA_FILE.search(path.name):
                self.add(str(path))
            elif os.access(path, os.R_OK) and (not is_sent or _MAY_BE_RESULTS.search(path.name)):
                self._add(str(path), path, optional=True)
            else:
                self._kept_back += 1

    def _save(self, pieces: Iterable[bytes]) -> Path:
        path, most = self._scratch / str(len(os.listdir(self._scratch))), self._reach.most_bytes
        with path.open("wb") as copy:
            for piece in pieces:
                if copy.tell() + len(piece) > most:
                    cause = f"holds more than {most:,} bytes (KERNELGRAPH_MAX_FILE_BYTES)"
                    raise LimitExceeded(cause)
                copy.write(piece)
        return path

    def _spool(self, name: str) -> Path:
        """Copies standard input or a pipe to a file, since readers go through a file twice."""
        source = sys.stdin.fileno() if name == "-" else name
        with open(source, "rb", closefd=name != "-") as stream:
            return self._save(iter(partial(stream.read, _PIECE_BYTES), b""))

    def _download(self, url: str) -> Path:
        """httpx2 would decompress a reply with no limit, so it is saved as it was sent."""
        shown = _without_secrets(url)
        try:
            with (
                httpx2.Client(headers={"accept-encoding": "identity"}, timeout=30) as client,
                closing(_past_redirects(client, url)) as reply,
            ):
                if reply.is_error:
                    raise Invalid(f"cannot be downloaded: {shown} answered {reply.status_code}")
                return self._save(self._showing_progress(reply))
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
            raise Invalid(
                f"cannot be downloaded from {shown} ({error or repr(error)}). Check the network, "
                "or fetch it elsewhere and import the file."
            ) from None

    def _showing_progress(self, reply: httpx2.Response) -> Iterator[bytes]:
        size = int(reply.headers.get("content-length") or 0)
        for piece in reply.iter_raw():
            yield piece
            self._on_download(reply.num_bytes_downloaded / size if size else 0)

    def _catalog(self) -> Path:
        if (address := self._reach.catalog_pointer) is None:
            raise Invalid("is an export, which a server does not take. Import it without --url")
        with self._download(address).open("rb") as stream:
            text = stream.read(_PIECE_BYTES)
        try:
            pointer = json.loads(text)
            url, stated = urljoin(address, pointer["url"]), pointer["sha256"].lower()
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise Invalid(f"{address} is not JSON with an export's url and sha256") from None
        path = self._download(url)
        with path.open("rb") as stream:
            found = hashlib.file_digest(stream, "sha256").hexdigest()
        if found != stated:
            raise Invalid(
                f"the download's sha256 is {found}, but {address} states {stated}. "
                "Nothing of it was imported. Try again."
            )
        return path


def _past_redirects(client: httpx2.Client, url: str) -> httpx2.Response:
    """If httpx2 followed them itself, it would read the body of each into memory."""
    request = client.build_request("GET", url)
    for _ in range(client.max_redirects):
        reply = client.send(request, stream=True)
        if reply.next_request is None:
            return reply
        reply.close()
        request = reply.next_request
    raise httpx2.TooManyRedirects("too many redirects")


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        paths = (Path(parent, name) for name in names if not name.startswith("."))
        yield from filter(Path.is_file, paths)


def _without_secrets(name: str) -> str:
    """A URL without its password and its query, which may be signed."""
    try:
        parts = urlsplit(name)
    except ValueError:
        return name
    host = parts.netloc.rpartition("@")[2]
    return f"{parts.scheme}://{host}{parts.path}" if host else name


def _readable(path: Path) -> Path:
    path.open("rb").close()
    return path


def _shown(name: str) -> str:
    """A file's name need not be UTF-8."""
    return os.fsencode(name).decode(errors="replace")


@contextmanager
def gathered(
    names: Sequence[str],
    sources: Sequence[tuple[str, str | None]] = (),
    reach: Reach = Reach(),
    on_download: Callable[[float], None] = lambda share: None,
) -> Iterator[Inputs]:
    """Each source is a path, with the name of its implementation if that is given."""
    with tempfile.TemporaryDirectory(prefix="kernelgraph-") as scratch:
        inputs = Inputs(Path(scratch), reach, on_download)
        for path, owner in sources:
            inputs.add_source(path, owner)
        for name in names:
            inputs.add(name)
        yield inputs
