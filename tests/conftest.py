import logging

import pytest
import structlog

pytest_plugins = ["tests.support.harness"]


@pytest.fixture(autouse=True)
def own_logging():
    """A command that is run in this process sets up logging, to a stream that is then closed."""
    loggers = [logging.getLogger(), logging.getLogger("dbos")]
    before = [list(logger.handlers) for logger in loggers]
    yield
    for logger, handlers in zip(loggers, before, strict=True):
        logger.handlers = handlers
    structlog.reset_defaults()
