"""Takes what tells of a person or a machine out of the free text that a file gives."""

import re

from kernelgraph.catalog.common.digests import digest_of_text
from kernelgraph.catalog.common.limits import ELLIPSIS

# An absolute path begins a word, or follows a compiler's `-I` or `-L`.
_START = r"""(?:(?<![^\s"'`=:,;(\[<-])|(?<=-[IL])|(?<=file://))"""
_NAME = r"""[^\s"'`,;:()<>\[\]/]++"""
_FOLDERS = re.compile(
    # The last name of a home folder's own path is its user's.
    rf"{_START}(?:/(?:home|Users)/{_NAME}(?!/)|/{_NAME}(?:/+{_NAME})*/*(?=/)"
    r"""|[A-Za-z]:(?:\\+[^\\\n"':]+)+(?=\\))"""
)
_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]+@(?:[A-Za-z0-9-]+\.)+[a-z]{2,}\b")


def without_folders(text: str) -> str:
    """Folders are often named for people. Four digits of their hash keep two paths apart."""
    return _FOLDERS.sub(lambda folders: ELLIPSIS + digest_of_text(folders[0])[-4:], text)


def without_folders_or_addresses(text: str) -> str:
    return _ADDRESS.sub(ELLIPSIS, _FOLDERS.sub(ELLIPSIS, text))
