"""Top-n selection under a request's `controls.Filters`, given as a plain tuple. Importing this loads Numba."""

import numpy as np
from numba import njit

from regulars.core.jit import kernel

PINNED, FILLER = -1, -2


@njit(inline="always")
def _fits(item: int, chosen: np.ndarray, held: int, namesake: np.ndarray, category: np.ndarray, cap: int) -> bool:
    """Whether the first `held` of those chosen leave room for the product's name and its category."""
    named, alike = False, 0
    for at in range(held):
        named |= namesake[chosen[at]] == namesake[item]
        alike += category[chosen[at]] == category[item]
    return not named and (category[item] < 0 or not cap or alike < cap)


@kernel
def choose(items: np.ndarray, scores: np.ndarray, filters: tuple, n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Up to n products of different names: the pinned, then the best scored, then fillers. Ties go to the earlier.

    With them come each one's place in `items`, or PINNED or FILLER, and its score times its worth.

    A round lines up the n best that nothing chosen so far rules out, and takes them in turn. It is the last round
    unless some of them rule out each other.
    """
    allowed, worth, namesake, category, cap, pinned, fillers = filters
    chosen, places, values, held = np.empty(2 * n, np.int32), np.empty(2 * n, np.int32), np.empty(2 * n, np.float64), 0
    while held < n:
        end, full, bar = held, held + n, -np.inf
        for step in range(len(pinned) + len(items) + len(fillers)):
            place = step - len(pinned)
            if place < 0:
                item, value, place = pinned[step], np.inf, PINNED
            elif place < len(items):
                item = items[place]
                value = scores[place] * worth[item]
                if scores[place] <= 0:
                    continue
            elif end == full:
                break
            else:
                item, value, place = fillers[place - len(items)], -np.inf, FILLER
            if (end == full and value <= bar) or not allowed[item]:
                continue
            if held and not _fits(item, chosen, held, namesake, category, cap):
                continue
            end = min(end + 1, full)
            at = end - 1
            while at > held and values[at - 1] < value:
                chosen[at], places[at], values[at] = chosen[at - 1], places[at - 1], values[at - 1]
                at -= 1
            chosen[at], places[at], values[at] = item, place, value
            bar = values[end - 1]
        for at in range(held, end):
            if held < n and _fits(chosen[at], chosen, held, namesake, category, cap):
                chosen[held], places[held], values[held] = chosen[at], places[at], values[at]
                held += 1
        if end < full:
            break
    return chosen[:held], places[:held], values[:held]
