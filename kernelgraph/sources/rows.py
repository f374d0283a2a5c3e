"""The base class and field types for a harness's rows, which are less strict than manifests."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.limits import LONGEST_LABEL
from kernelgraph.catalog.common.times import parse_instant, to_instant
from kernelgraph.sources.files.files import lowered

# A larger Unix time is in milliseconds, because in seconds it would be after the year 5138.
_MILLISECONDS_FROM = 1e11
_UNIX_TIME = re.compile(r"[0-9]{10}|[0-9]{13}")
# Written plainly, a power or a fraction after a digit would be another number: `2¹⁰` is not 210.
_POWER = re.compile(r"(?<=\d)([¹²³¼-¾\u2070-\u208e\u2150-\u215f]+)")
_DATES = {
    r"\d{4}/\d\d?/\d\d?": "%Y/%m/%d",
    r"\d\d?\.\d\d?\.\d{4}": "%d.%m.%Y",
    r"\d\d? [A-Za-z]{3} \d{4}": "%d %b %Y",
}


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"{quoted(value)} is not a number")
    return value


def tidied(text: str) -> str:
    """One spelling for text that looks the same: accents, wide letters and odd spaces."""
    if text.isascii():
        return text.strip()
    parts = _POWER.split(text)
    parts[::2] = (unicodedata.normalize("NFKC", part) for part in parts[::2])
    return "".join(parts).strip()


def written_instant(text: str) -> datetime:
    """Parses ISO 8601, or a spreadsheet's date if its day and month cannot be confused."""
    if text[4:5] == "-":
        return parse_instant(text)
    if re.match(r"\d\d?/\d\d?/\d\d", text):
        raise Invalid(f"{quoted(text)} may have its day or its month first. Write it as 2026-08-01")
    for pattern, form in _DATES.items():
        if match := re.match(pattern, text):
            with suppress(ValueError):
                day = datetime.strptime(match[0], form).replace(tzinfo=UTC).date()
                return parse_instant(f"{day}{text[match.end() :]}")
    return parse_instant(text)


def _instant(value: object) -> datetime:
    if isinstance(value, str) and _UNIX_TIME.fullmatch(value):
        value = int(value)
    try:
        if isinstance(value, int | float) and value > 1e8:
            seconds = value / 1000 if value > _MILLISECONDS_FROM else value
            return to_instant(datetime.fromtimestamp(seconds, UTC))
        return written_instant(str(value))
    except (Invalid, OverflowError, OSError) as error:
        raise ValueError(str(error)) from None


Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_not_boolean)]
Time = Annotated[Number, Field(ge=0)]
Whole = Annotated[int, BeforeValidator(_not_boolean)]
Instant = Annotated[datetime, BeforeValidator(_instant)]
Text = Annotated[str, Field(min_length=1, max_length=LONGEST_LABEL), AfterValidator(tidied)]


class Row(BaseModel):
    """Takes keys in any letter case and numbers as strings. A null is an absent field."""

    model_config = ConfigDict(
        coerce_numbers_to_str=True, str_strip_whitespace=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, data: object) -> object:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in lowered(data).items() if value not in (None, "")}
