"""Logs, as JSON lines on standard error. They hold no patient data."""

import logging
import sys
import traceback
from pathlib import Path

import structlog
from structlog.typing import EventDict, Processor

from footwatch.bus import BusUnavailable


def fault(error: BaseException) -> dict[str, str]:
    """Log fields for an exception. Its message is left out, since that may quote a record."""
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    where = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    # The bus speaks only of brokers and topics.
    reason = {"reason": str(error)} if isinstance(error, BusUnavailable) else {}
    return {"error": type(error).__name__, "where": where, **reason}


def _without_traceback(_: object, __: str, event: EventDict) -> EventDict:
    details = event.pop("exc_info", None)
    if isinstance(details, tuple) and details[1] is not None:
        event.update(fault(details[1]))
    return event


def configure_logs(level: str) -> None:
    processors: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        _without_traceback,
    ]
    render = structlog.processors.JSONRenderer()
    structlog.configure(
        processors=[*processors, render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
    # Libraries log URLs and queries below the level of a warning.
    handler = logging.StreamHandler()
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(render, foreign_pre_chain=processors))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
