"""One JSON object a line on standard error, for our own events and the libraries' alike."""

import logging

import structlog
from structlog.typing import Processor

_COMMON: list[Processor] = [
    structlog.contextvars.merge_contextvars,
    structlog.processors.add_log_level,
    structlog.processors.TimeStamper(fmt="iso", key="at"),
    structlog.processors.format_exc_info,  # plain text, without locals, which can hold keys
]


def configure_logs(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[structlog.stdlib.add_logger_name, *_COMMON],
            processor=structlog.processors.JSONRenderer(),
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    # DBOS adds a plain-text handler to its logger unless it finds one there.
    logging.getLogger("dbos").handlers = [handler]
    logging.getLogger("dbos").propagate = False
    ours = logging.getLogger("foureyes")
    ours.setLevel(level.upper())
    structlog.configure(
        processors=[*_COMMON, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        wrapper_class=structlog.make_filtering_bound_logger(ours.level),
        logger_factory=lambda *_: ours,
    )
