"""Settings for a process that is basisforge's own: a command's, or a job's."""

import atexit
import gc
import logging

from basisforge.foundation.progress import LOGGER


def own_the_process() -> None:
    """Send progress to standard error, and spare a second of searching for garbage."""
    LOGGER.addHandler(logging.StreamHandler())
    LOGGER.setLevel(logging.INFO)
    LOGGER.propagate = False
    gc.set_threshold(100_000, 5, 5)
    atexit.register(gc.freeze)
