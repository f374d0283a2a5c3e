"""Fields of the JSON that harnesses write, which is looser than a manifest."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from catalog.errors import Invalid, quoted
from catalog.times import parse_instant, to_instant
from sources.files import lowered

_MILLISECONDS_FROM = 1e11  # as seconds, this would be the year 5138


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"{quoted(value)} is not a number")
    return value


def _instant(value: object) -> datetime:
    try:
        if isinstance(value, int | float) and value > 1e8:
            seconds = value / 1000 if value > _MILLISECONDS_FROM else value
            return to_instant(datetime.fromtimestamp(seconds, UTC))
        return parse_instant(str(value))
    except (Invalid, OverflowError, OSError) as error:
        raise ValueError(str(error)) from None


Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_not_boolean)]
Time = Annotated[Number, Field(ge=0)]
Whole = Annotated[int, BeforeValidator(_not_boolean)]
Instant = Annotated[datetime, BeforeValidator(_instant)]
Text = Annotated[str, Field(min_length=1)]


class Row(BaseModel):
    """Takes keys in any letter case and numbers as strings. A null is an absent field."""

    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, data: object) -> object:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in lowered(data).items() if value not in (None, "")}
