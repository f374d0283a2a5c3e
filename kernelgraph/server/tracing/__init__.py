"""Tracing with OpenTelemetry, which needs the extra `otel` and is off unless it is asked for."""

import logging
import os
from importlib import import_module

from kernelgraph.graph.execution.schema import ExtensionFactory

logger = logging.getLogger("kernelgraph")
_SWITCHES = (
    "OTEL_EXPORTER_OTLP_ENDPOINT",
    "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
    "OTEL_TRACES_EXPORTER",
)


def extensions() -> list[ExtensionFactory]:
    """The schema extension that traces, if the standard variables say where traces should go."""
    off = os.getenv("OTEL_SDK_DISABLED", "").lower() == "true"
    if off or os.getenv("OTEL_TRACES_EXPORTER") == "none" or not any(map(os.getenv, _SWITCHES)):
        return []
    try:
        # It is imported by name because OpenTelemetry may not be installed.
        spans = import_module("kernelgraph.server.tracing.spans")
    except ImportError:
        logger.warning(
            "OTEL_* variables are set, but nothing is traced without the extra `otel`. "
            "Install it from a checkout with: pip install '.[otel]'"
        )
        return []
    spans.start_exporting()
    return [spans.TraceOperations]
