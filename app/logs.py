"""Logs: a JSON object a line, on standard error. They hold no key, id or coordinate from a request."""

import logging
import sys
from typing import Any

import structlog
from pydantic_core import to_json


def _render(_: Any, __: str, event: Any) -> str:
    return to_json(event, fallback=str).decode()


def configure(level: str) -> None:
    stamps: list[Any] = [structlog.processors.add_log_level, structlog.processors.TimeStamper("iso", key="time")]
    output: list[Any] = [structlog.processors.format_exc_info, _render]
    structlog.configure(
        processors=[*stamps, *output],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    # uvicorn and the other libraries use the standard module.
    handler = logging.StreamHandler()
    formatter = structlog.stdlib.ProcessorFormatter
    handler.setFormatter(formatter(foreign_pre_chain=stamps, processors=[formatter.remove_processors_meta, *output]))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
