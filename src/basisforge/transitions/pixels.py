"""Which arrays are images, and how their values become bytes."""

import math
from typing import NamedTuple

import numpy as np

from basisforge.foundation.arrays import Array

BYTES = (0.0, 255.0)
_LEAST_SIDE, _LEAST_PIXELS = 5, 50  # a smaller array that is not of bytes is a table's row


class ImageForm(NamedTuple):
    shape: tuple[int, ...]  # (parts, height, width[, channels])
    pixel_range: tuple[float, float]  # the values that are stored as 0 and 255


def image_form(shape: tuple[int, ...], kind: np.dtype, low: float, high: float) -> ImageForm | None:
    """Return how to hold an observation as an image, or None if it is none.

    Channels that come first, like a stack of frames or of pictures, are its parts.
    """
    if not 2 <= len(shape) <= 4:
        return None
    parted = len(shape) == 4 or (len(shape) == 3 and shape[0] < min(shape[1:]))
    shape = tuple(shape) if parted else (1, *shape)
    if kind == np.uint8:
        return ImageForm(shape, BYTES)
    ranges = [
        each for each in ((0.0, 1.0), (-1.0, 1.0), BYTES) if each[0] <= low <= high <= each[1]
    ]
    large = min(shape[1:3]) >= _LEAST_SIDE and math.prod(shape) >= _LEAST_PIXELS
    return ImageForm(shape, ranges[0]) if ranges and large else None


def as_bytes(pixels: Array, pixel_range: tuple[float, ...]) -> Array:
    if pixels.dtype == np.uint8 and tuple(pixel_range) == BYTES:
        return pixels
    low, high = pixel_range
    return (
        np.rint((pixels.astype(float) - low) * (255 / (high - low))).clip(0, 255).astype(np.uint8)
    )
