"""The limits that a new manifest must keep, and that one which is stored already may exceed.

Manifests are validated strictly, and then a `AtMost` is pydantic's own `max_length`. Only a
manifest that is known to be over a limit is validated laxly, which lifts every `AtMost` at once.
"""

from dataclasses import dataclass
from itertools import islice
from typing import Any

from pydantic import GetCoreSchemaHandler, ValidationInfo, ValidatorFunctionWrapHandler
from pydantic_core import CoreSchema, core_schema

from kernelgraph.catalog.common.limits import cut, shortened


@dataclass(frozen=True)
class CutShort:
    """As the context of a lax validation, it cuts each name to its limit, and each list to this."""

    entries: int


@dataclass(frozen=True)
class AtMost:
    """The most characters in a string, or the most entries in a list or a mapping."""

    most: int

    def __get_pydantic_core_schema__(
        self, source: Any, handler: GetCoreSchemaHandler
    ) -> CoreSchema:
        unlimited = handler(source)
        return core_schema.lax_or_strict_schema(
            lax_schema=core_schema.with_info_wrap_validator_function(self._cut, unlimited),
            strict_schema=self._limited(unlimited),
        )

    def _limited(self, schema: Any) -> Any:
        if schema["type"] == "function-after":
            return {**schema, "schema": self._limited(schema["schema"])}
        return {**schema, "max_length": self.most}

    def _cut(self, value: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        if not isinstance(info.context, CutShort):
            return validate(value)
        if isinstance(value, str):
            return cut(validate(value), self.most)
        most = min(self.most, info.context.entries)
        if len(value) <= most:
            return validate(value)
        start = value[:most] if isinstance(value, list) else dict(islice(value.items(), most))
        return shortened(validate(start), len(value) - most)
