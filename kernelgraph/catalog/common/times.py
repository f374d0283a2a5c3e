"""Instants: always UTC, and to the millisecond, which is what MongoDB keeps."""

from datetime import UTC, datetime
from functools import lru_cache

from kernelgraph.catalog.common.errors import Invalid, quoted

START_OF_TIME = datetime.min.replace(tzinfo=UTC)
END_OF_TIME = datetime(9999, 12, 31, 23, 59, 59, 999000, tzinfo=UTC)


def to_instant(moment: datetime) -> datetime:
    """A time without a zone is taken as UTC."""
    moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return moment.replace(microsecond=moment.microsecond // 1000 * 1000)


def now() -> datetime:
    return to_instant(datetime.now(UTC))


@lru_cache(8)  # The results of a file mostly share a time, and each has it read twice.
def parse_instant(text: str) -> datetime:
    """An ISO 8601 date or time."""
    try:
        return to_instant(datetime.fromisoformat(text.strip().upper().removesuffix(" UTC")))
    except (ValueError, OverflowError):
        raise Invalid(
            f"{quoted(text)} is not a date or time such as 2026-08-01 or 2026-08-01T12:00:00Z"
        ) from None


@lru_cache(8)
def format_instant(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat("T", "milliseconds")[:-6] + "Z"
