"""Making a command's own process quick to start and to end."""

import atexit
import gc


def collect_seldom() -> None:
    """Searching the libraries' many lasting objects for garbage takes about a second in all."""
    gc.set_threshold(100_000, 5, 5)
    atexit.register(gc.freeze)
