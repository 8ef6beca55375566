"""Stage timings for the log."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

logger = logging.getLogger(__name__)


@contextmanager
def log_duration(stage: str) -> Iterator[None]:
    """Log the wall-clock time of the block at INFO level, if it completes."""
    start = time.perf_counter()
    yield
    logger.info("%s: %.1f s", stage, time.perf_counter() - start)
