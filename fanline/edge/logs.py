"""One log format for our own lines and those of libraries."""

import logging
import sys

import structlog
from structlog.typing import Processor

from fanline.settings import Settings, misspelt_settings

# These log every job or request at INFO.
_CHATTY_LIBRARIES = ("arq", "opensearch", "httpx", "alembic")


def configure_logging(settings: Settings) -> None:
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    common: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    render: Processor = (
        structlog.processors.JSONRenderer()
        if settings.log_format == "json"
        else structlog.dev.ConsoleRenderer(
            colors=sys.stderr.isatty(), exception_formatter=structlog.dev.plain_traceback
        )
    )
    structlog.configure(
        processors=[*common, render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=render, foreign_pre_chain=common)
    )
    logging.basicConfig(handlers=[handler], level=level, force=True)
    for library in _CHATTY_LIBRARIES:
        logging.getLogger(library).setLevel(max(level, logging.WARNING))
    for warning in misspelt_settings():
        structlog.get_logger().warning(warning)
