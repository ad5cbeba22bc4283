"""How likely a real value is to match a sum or an average of its column by coincidence.

A chance is about the width of the match over the width of the range that a value might have had. It
is 1 for a match that shows nothing, and infinite where there is no match.
"""

import math

import numpy as np

_COMMONPLACE = 0.1  # Likelier matches do not add up, as a row of usual values has many.
_AVERAGES = 2  # The mean and the median, either of which may match.
_MOST_DECIMALS = 9
_NEAR_ROWS = 64
_MOST_IDLE_BLOCKS = 30


def grid_step(values: np.ndarray) -> float:
    """Returns the largest step that the values are multiples of, as far as a few of them show."""
    values = values[~np.isnan(values)][:200]
    largest = np.abs(values).max(initial=0)
    if not 1e-3 < largest < 1e18:
        return float(largest / 10**_MOST_DECIMALS) or 1.0
    scale = 10.0 ** min(_MOST_DECIMALS, 13 - math.ceil(math.log10(largest)))
    return float(np.gcd.reduce(np.rint(values * scale).astype(np.int64)) / scale)


def _width(value: float, exact: float, step: float, terms: float) -> float:
    """Returns the width of a match, if rounding the value and its `terms` explains the error."""
    decimals = next((n for n in range(_MOST_DECIMALS) if round(value, n) == value), _MOST_DECIMALS)
    digit, error = 10.0**-decimals, abs(value - exact)
    # Three standard deviations of the terms' rounding, and no more than the data's last digit.
    allowed = digit / 2 + 0.9 * min(step, 1) * math.sqrt(terms) + 1e-9 * abs(value)
    return max(min(digit, step) if terms < 1 else step, 2 * error) if error <= allowed else math.inf


def of_sum(terms: np.ndarray, value: float, step: float) -> float:
    """Returns the chance for a value that follows its terms."""
    terms, value = terms[np.abs(terms) > 0], float(value)
    width = _width(value, terms.sum(), step, max(1, len(terms)))
    if math.isinf(width):
        return width
    if len(terms) < 2 or _continues(terms[-2], terms[-1], value):
        return 1.0
    largest = np.abs(terms).max()
    # A value that all but repeats one term shows nothing about the others.
    if abs(abs(value) - largest) <= 2 * abs(value - terms.sum()) + 1e-9 * largest:
        return 1.0
    return min(1.0, width * largest / max(abs(value), largest) ** 2)


def _continues(first: float, second: float, value: float) -> bool:
    """Tells whether three values are like the levels 1, 2, 3, or 2, 4, 8, or 1, 1, 2."""
    doubles = math.isclose(value, 2 * second, rel_tol=0.01)
    doubled = first == second or math.isclose(second, 2 * first, rel_tol=0.01)
    return (doubles and doubled) or math.isclose(value - second, second - first)


def of_summaries(data: np.ndarray, values: np.ndarray, step: float) -> np.ndarray:
    """Returns two rows of chances: of each value as the data's sum, and as another statistic."""
    data, chances = data[~np.isnan(data)], np.ones((2, len(values)))
    if len(data) < 2:
        return np.where(np.isnan(values), chances, math.inf)
    low, high, spread, count = data.min(), data.max(), data.std(), len(data)
    centres = data.mean(), np.median(data)
    others = low, high, count, spread, spread * math.sqrt(count / (count - 1))
    for index in np.flatnonzero(~np.isnan(values)):
        value = float(values[index])
        width = min(_width(value, centre, step, 1 / count) for centre in centres)
        if math.isinf(width):
            chance = 1.0 if any(_width(value, own, 0, 0) < math.inf for own in others) else width
        elif abs(value - (low + high) / 2) <= min(width, step) / 2:  # As in a designed experiment.
            chance = 1.0
        else:
            chance = max(
                _AVERAGES * width / (spread or width), np.mean(np.abs(data - value) <= width / 2)
            )
        chances[:, index] = of_sum(data, value, step), chance
    return np.where((chances > _COMMONPLACE) & np.isfinite(chances), 1.0, chances)


def of_subtotals(values: np.ndarray, step: float, spare: int) -> tuple[list[int], float, bool]:
    """Looks for blocks of rows that each end in their sum, above a few `spare` rows.

    Returns:
        The rows with the sums, their chance, and whether the blocks reach up to the first row.
    """
    before = np.concatenate([[0], np.nancumsum(values)])
    best: tuple[list[int], float, bool] = [], 1.0, False
    for end in range(len(values) - 1, max(0, len(values) - spare - 2), -1):
        rows: list[int] = []
        chances: dict[float, float] = {}  # A pattern that repeats is one coincidence.
        while end > 0 and not np.isnan(values[end]):
            start = _start_of_block(before, end, values[end], step)
            chance = of_sum(values[start:end], values[end], step)
            if (values[start:end] * values[end] < 0).any():  # Then many starts give like sums.
                chance *= max(_NEAR_ROWS, end - start)
            if math.isinf(chance) or len(rows) > _MOST_IDLE_BLOCKS * (1 + len(chances)):
                break
            chances |= {values[end]: chance} if chance < 1 else {}
            rows.append(end)
            end = start - 1
        chance = math.prod(chances.values())
        if len(chances) > 1 and (end < 0, -chance) > (best[2], -best[1]):
            best = rows, chance, end < 0
    return best


def _start_of_block(before: np.ndarray, end: int, value: float, step: float) -> int:
    """Returns the row from which the sum up to `end` is nearest to `value`, looking close first."""
    reach = _NEAR_ROWS
    while True:
        first = max(0, end - reach)
        errors = np.abs(before[end] - before[first:end] - value)
        nearest = int(np.argmax(errors <= errors.min() + step / 100))
        if not first or (nearest and errors[nearest] <= step * math.sqrt(reach)):
            return first + nearest
        reach *= 16
