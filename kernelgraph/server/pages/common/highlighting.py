"""Colours source code with Pygments, within a size and a time.

Some of its patterns take minutes on a hostile text, and a thread cannot be stopped in one. So
Pygments runs as a process of its own, and code that takes too long is shown without colours.
"""

import asyncio
import sys
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Container
from contextlib import suppress
from pathlib import PurePosixPath

from cachetools import TTLCache
from markupsafe import Markup, escape

MOST_CHARACTERS = 250_000
_SECONDS = 3.0
_CACHED_CHARACTERS, _CACHED_SECONDS = 16 << 20, 3600
# Each of Pygments' lexers, with the file endings and the manifests' languages that it serves.
_SERVES = {
    "python": "py python triton cute_dsl cutile tilelang",
    "cuda": "cu cuh cuda cuda_cpp hip hip_cpp",
    "cpp": "c cc cl cpp cxx h hpp metal opencl sycl",
    "ptx": "ptx",
    "mojo": "mojo",
    "rust": "rs rust",
    "julia": "jl julia",
}
_LEXERS = {word: lexer for lexer, words in _SERVES.items() for word in words.split()}


class Highlighter:
    def __init__(self, seconds: float = _SECONDS) -> None:
        self._seconds = seconds
        self._turn = asyncio.Lock()
        self._cache: TTLCache[tuple[str, str], Markup] = TTLCache(
            _CACHED_CHARACTERS, _CACHED_SECONDS, getsizeof=Markup.__len__
        )

    async def html(self, name: str, language: str, digest: str, text: str) -> Markup:
        """What goes inside a `<pre>`."""
        lexer = _LEXERS.get(PurePosixPath(name).suffix[1:].lower()) or _LEXERS.get(language)
        if lexer is None or len(text) > MOST_CHARACTERS:
            return escape(text)
        key = digest, lexer
        if html := self._cache.get(key):
            return html
        try:
            await asyncio.wait_for(self._turn.acquire(), self._seconds)
        except TimeoutError:
            return escape(text)
        try:
            html = self._cache.get(key) or await self._coloured(lexer, text) or escape(text)
            self._cache[key] = html
            return html
        finally:
            self._turn.release()

    def forget(self, digests: Container[str] | None) -> None:
        """None stands for all of them."""
        for key in list(self._cache):
            if digests is None or key[0] in digests:
                self._cache.pop(key, None)

    async def _coloured(self, lexer: str, text: str) -> Markup | None:
        options = "nowrap=True,stripnl=False,encoding=utf-8"
        # With -P, no module is taken from the folder in which the server was started.
        command = (sys.executable, "-P", "-m", "pygments", "-l", lexer, "-f", "html", "-O", options)
        process = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL
        )
        try:
            html, _ = await asyncio.wait_for(process.communicate(text.encode()), self._seconds)
        except TimeoutError:
            return None
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
        return Markup(html.decode()) if process.returncode == 0 else None
