"""The type of an array, whose shape each docstring gives."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
