"""Which of users' addresses are safe to follow."""

import re


def is_web_address(text: str | None) -> bool:
    return bool(text and re.fullmatch(r"(?i)https?://[^\s/\\]\S*", text))
