"""Short numbers, for a person to read."""

import math


def shortest_between(low: float, high: float) -> float:
    """Return a short number in (low, high], so that a column's unit cannot move a row's bucket."""
    if low < 0 <= high:
        return 0.0
    middle = low / 2 + high / 2
    rounded = (float(f"{near:.{digits}g}") for digits in range(1, 16) for near in (middle, high))
    return next((cut for cut in rounded if low < cut <= high), high)


def rounded_outward(low: float, high: float) -> tuple[float, float]:
    """Return a range to two significant digits of its length."""
    if not 0 < (length := high - low) < math.inf:
        return low, high
    digits = 1 - math.floor(math.log10(length))
    step = 10.0**-digits
    ends = math.floor(round(low / step, 9)), math.ceil(round(high / step, 9))
    return round(ends[0] * step, digits), round(ends[1] * step, digits)
