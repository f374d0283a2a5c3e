"""Logs as text or JSON, with anything that looks like a credential blanked.

A message may repeat what a stranger sent, so its control characters are escaped.
"""

import logging
import re
from typing import Any

import orjson

from kernelgraph.catalog.common import escapes
from kernelgraph.catalog.common.times import format_instant, now

_SECRETS = re.compile(r"kg_[\w-]{20,}|eyJ[\w-]+\.[\w-]+\.[\w-]*|(?<=://)[^/@\s:]+:[^/@\s]+(?=@)")


class Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s")
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        if self._as_json:
            return escapes.in_json(_SECRETS.sub("[hidden]", self._json(record)))
        return escapes.as_lines(_SECRETS.sub("[hidden]", super().format(record)))

    def formatMessage(self, record: logging.LogRecord) -> str:
        """Leaves a traceback as the only part that has several lines."""
        return escapes.as_line(super().formatMessage(record))

    def _json(self, record: logging.LogRecord) -> str:
        entry = {
            "time": format_instant(now()),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage().encode(errors="replace").decode(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return orjson.dumps(entry).decode()


def configuration(log_format: str) -> dict[str, Any]:
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {
            "ours": {"()": "kernelgraph.server.logs.Formatter", "as_json": log_format == "json"}
        },
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "ours"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {"kernelgraph": {"level": "INFO"}},
    }
