"""Top-n selection under a request's `controls.Filters`, given as a plain tuple. Importing this loads Numba."""

import numpy as np
from numba import njit

PINNED, FILLER = -1, -2


@njit(cache=True, nogil=True)
def choose(items: np.ndarray, scores: np.ndarray, filters: tuple, n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Up to n products: the pinned, then the best scored, then fillers. Ties go to the earlier place.

    With them come each one's place in `items`, or PINNED or FILLER, and its score times its worth.
    """
    allowed, worth, category, cap, pinned, fillers = filters
    chosen, places, values, held = np.empty(n, np.int32), np.empty(n, np.int32), np.empty(n, np.float64), 0
    bar = -np.inf
    for step in range(len(pinned) + len(items) + len(fillers)):
        place = step - len(pinned)
        if place < 0:
            item, value, place = pinned[step], np.inf, PINNED
        elif place < len(items):
            item = items[place]
            value = scores[place] * worth[item]
            if value <= bar or scores[place] <= 0:
                continue
        elif held == n:
            break
        else:
            item, value, place = fillers[place - len(items)], -np.inf, FILLER
        if not allowed[item]:
            continue

        repeated, alike, leaving = False, 0, held
        for at in range(held):
            repeated |= chosen[at] == item
            if category[item] >= 0 and category[chosen[at]] == category[item]:
                alike += 1
                if alike == cap:
                    leaving = at  # the category is full, so its last must make room
        leaving = min(leaving, n - 1)
        if repeated or (leaving < held and value <= values[leaving]):
            continue
        held = max(held, leaving + 1)
        at = leaving
        while at > 0 and values[at - 1] < value:
            chosen[at], places[at], values[at] = chosen[at - 1], places[at - 1], values[at - 1]
            at -= 1
        chosen[at], places[at], values[at] = item, place, value
        if held == n:
            bar = values[n - 1]
    return chosen[:held], places[:held], values[:held]
