"""The compiled loops that find a question's candidates and their signals. Importing this loads Numba.

Candidates take places in the order found: the cart, the customer's own products from the latest back, then the rest.
"""

import numpy as np
from numba import njit

from regulars.offers.baskets import DAY
from regulars.offers.blend.layout import N_TRAITS, PARTNER, Link, Signal

Array = np.ndarray
Rows = tuple[Array, Array, Array]
"""A sparse matrix: where each row starts, its columns and its values."""
CART_LINKS = 3000
ORDERS_READ = 3000
LINES_READ = 3000
compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
helper = njit(fastmath=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
f32, u64 = np.float32, np.uint64


@helper
def _admit(item: int, slots: Array, items: Array, count: int) -> tuple[int, int]:
    """A product's place among the candidates, and their number afterwards."""
    slot = slots[u64(item)]
    if slot >= 0:
        return u64(slot), count  # type: ignore[return-value]
    if count == len(items) - 1:
        return u64(count), count  # type: ignore[return-value]
    slots[u64(item)], items[u64(count)] = count, item
    return u64(count), count + 1  # type: ignore[return-value]


@helper
def _spread(
    rows: Rows, offset: int, sources: Array, weights: Array, depth: int, bench: tuple, signal: Array, count: int
) -> int:
    """Add the first entries of each source's row, times the source's weight, to a signal."""
    starts, columns, values = rows
    items, slots = bench[0], bench[3]
    for source in range(len(weights)):
        row, weight = offset + sources[source], weights[source]
        for at in range(u64(starts[row]), u64(min(starts[row + 1], starts[row] + depth))):
            slot, count = _admit(columns[at], slots, items, count)
            signal[slot] += weight * values[at]
    return count


@helper
def _taste(tastes: Array, sources: Array, weights: Array, items: Array, signal: Array, count: int) -> None:
    """The cosine between each candidate's taste vector and the weighted sum of the sources'."""
    total = np.zeros(tastes.shape[1], np.float32)
    for source in range(len(weights)):
        row, weight = u64(sources[source]), weights[source]
        for axis in range(len(total)):
            total[axis] += weight * tastes[row, axis]
    length = f32(1e-12)
    for axis in range(len(total)):
        length += total[axis] * total[axis]
    for slot in range(u64(count)):
        row, product = u64(items[slot]), f32(0)
        for axis in range(len(total)):
            product += total[axis] * tastes[row, axis]
        signal[slot] = product / np.sqrt(length)


@helper
def _own_orders(bought: Array, minutes: Array, now: int, n_cart: int, rarity: Array, bench: tuple, count: int) -> tuple:
    """Signals from the customer's own orders, which are told apart by their minute."""
    items, signals, _, slots, _ = bench
    for line in range(len(bought) - 1, -1, -1):
        slot, count = _admit(bought[line], slots, items, count)
        signals[Signal.OWN_ORDERS.value, slot] += 1
    stop, n_orders, lately = len(bought), 0, f32(1)
    while stop:
        start = stop - 1
        while start and minutes[start - 1] == minutes[start]:
            start -= 1
        size, age = stop - start, f32(now - minutes[start]) / f32(DAY)
        shared, given = f32(0), f32(0)
        for line in range(start, stop if n_cart else start):
            slot = slots[bought[line]]
            if 0 <= slot < n_cart:
                shared += rarity[bought[line]]
                given += f32(1) / (signals[Signal.OWN_ORDERS.value, slot] + f32(1))
        fortnight, season = np.exp(age / f32(-20)), np.exp(age / f32(-90))
        likeness = shared * shared / f32(size * max(n_cart, 1))
        ratio = f32(min(size, n_cart + 1) / max(size, n_cart + 1)) if n_cart else f32(1)
        for line in range(start, stop):
            slot, count = _admit(bought[line], slots, items, count)
            signals[Signal.OWN_FORTNIGHT.value, slot] += fortnight
            signals[Signal.OWN_SEASON.value, slot] += season
            signals[Signal.OWN_LAST_ORDERS.value, slot] += lately
            signals[Signal.OWN_FIRST_AGE.value, slot] = age + 1
            signals[Signal.OWN_LIKE_SIZE.value, slot] += season * ratio / f32(size)
            signals[Signal.OWN_LIKE_CART.value, slot] += likeness
            signals[Signal.OWN_WITH_CART.value, slot] += given / f32(max(n_cart, 1))
            if signals[Signal.OWN_RECENCY.value, slot] == 0:
                signals[Signal.OWN_RECENCY.value, slot] = f32(1) / (age + f32(3))
        stop, n_orders, lately = start, n_orders + 1, lately * f32(0.8)
    return count, n_orders


@helper
def _pairs(links: Rows, cart: Array, roots: Array, bench: tuple, count: int) -> int:
    """Signals from the orders that held each product of the cart."""
    starts, columns, values = links
    items, signals, _, slots, _ = bench
    share, depth = f32(1 / len(cart)), 8 + CART_LINKS // len(cart)
    for item in cart:
        given = share / roots[item]
        for at in range(u64(starts[item]), u64(min(starts[item + 1], starts[item] + depth))):
            slot, count = _admit(columns[at], slots, items, count)
            cosine = values[at]
            signals[Signal.GIVEN_CART.value, slot] += given * cosine * roots[columns[at]]
            signals[Signal.PAIRED.value, slot] += share * cosine
            if cosine > signals[Signal.BEST_PAIR.value, slot]:
                signals[Signal.BEST_PAIR.value, slot], signals[PARTNER, slot] = cosine, item
    return count


@helper
def _similar_orders(holders: Rows, orders: Rows, cart: Array, rarity: Array, votes: Array) -> tuple[Array, Array]:
    """The remembered orders most like the cart, as many as hold about `LINES_READ` lines, and their shares."""
    starts, columns, _ = holders
    depth = 8 + ORDERS_READ // len(cart)
    found, n_found = np.empty(depth * len(cart) + 1, np.int32), 0
    for item in cart:
        for at in range(u64(starts[item]), u64(min(starts[item + 1], starts[item] + depth))):
            found[n_found] = columns[at]
            n_found += votes[columns[at]] == 0
            votes[columns[at]] += rarity[item]
    starts, _, weights = orders
    shares, lines = np.empty(n_found, np.float32), np.zeros(1024, np.int32)
    for at in range(n_found):
        order = u64(found[at])
        size = starts[order + u64(1)] - starts[order]
        likeness = votes[order] * votes[order] / f32(size + len(cart))
        shares[at], votes[order] = likeness * likeness * weights[u64(starts[order])], 0
        lines[f32(shares[at]).view(np.int32) >> 21] += size  # a histogram, four bins to each doubling
    bar, left = 1023, LINES_READ
    while bar and left > 0:
        left -= lines[bar]
        bar -= 1
    kept = 0
    for at in range(n_found):
        found[kept], shares[kept] = found[at], shares[at]
        kept += f32(shares[at]).view(np.int32) >> 21 > bar
    return found[:kept], shares[:kept]


@compiled
def gather(model: tuple, reach: tuple, question: tuple, bench: tuple) -> tuple[int, int]:
    """Fill the bench. The candidates that may be offered lie between the two places returned."""
    now, traits, rarity, roots, links, holders, orders, tastes, shelves, segments = model
    n_sellers, n_lines, n_links, with_taste = reach
    cart, bought, minutes, segment, new_only = question
    items, signals, _, slots, votes = bench
    n_items, count = len(slots), np.int64(0)
    used = items[-1] + 1
    for row in range(N_TRAITS, Signal.N_ORDERS.value):
        for slot in range(u64(used)):
            signals[row, slot] = 0
    for item in cart:
        _, count = _admit(item, slots, items, count)
    n_cart, oldest = count, max(len(bought) - n_lines, 0)
    now = max(now, minutes[-1]) if len(minutes) else now
    count, n_orders = _own_orders(bought[oldest:], minutes[oldest:], now, n_cart, rarity, bench, count)
    n_known = count

    for shelf in (0, segment + 1):
        for item in shelves[shelf, :n_sellers]:
            _, count = _admit(item, slots, items, count)

    weights = np.empty(n_known, np.float32)
    if n_cart:
        count = _pairs(links, cart, roots, bench, count)
        for at in range(n_cart):
            weights[at] = 1 / np.sqrt(n_cart)
        for link, signal in (
            (Link.EASE.value, Signal.EASE.value),
            (Link.PEERS.value, Signal.CART_PEERS.value),
            (Link.ALIKE.value, Signal.LIKE_CART.value),
        ):
            depth = 4 + CART_LINKS // n_cart // (1 if link == Link.EASE.value else 3)
            count = _spread(links, link * n_items, items, weights[:n_cart], depth, bench, signals[signal], count)
        similar, shares = _similar_orders(holders, orders, cart, rarity, votes)
        count = _spread(
            orders, np.int64(0), similar, shares, n_items, bench, signals[Signal.SIMILAR_ORDERS.value], count
        )

    if n_orders:
        n_sources, length = min(n_known, 1 + n_links // 6), f32(1e-12)
        for at in range(n_known):
            own = signals[Signal.OWN_SEASON.value, at] + f32(0.2) * signals[Signal.OWN_ORDERS.value, at]
            weights[at] = np.sqrt(np.sqrt(own))
            length += weights[at] * weights[at]
        for at in range(n_known):
            weights[at] /= np.sqrt(length)
        for link, signal in (
            (Link.PAIRED.value, Signal.PAIRED_WITH_OWN.value),
            (Link.PEERS.value, Signal.PEERS.value),
            (Link.ALIKE.value, Signal.LIKE_OWN.value),
        ):
            depth = n_links // n_sources
            count = _spread(links, link * n_items, items, weights[:n_sources], depth, bench, signals[signal], count)
        if with_taste:
            _taste(tastes, items, weights, items, signals[Signal.TASTE.value], count)
            for at in range(n_known):
                weights[at] = np.sqrt(signals[Signal.OWN_FORTNIGHT.value, at]) if not n_cart else 0
            if not n_cart:
                _taste(tastes, items, weights, items, signals[Signal.RECENT_TASTE.value], count)

    familiar = 0
    for at in range(n_cart):
        weights[at] = rarity[items[at]]
        familiar += signals[Signal.OWN_ORDERS.value, at] > 0
    if n_cart:
        _taste(tastes, items, weights[:n_cart], items, signals[Signal.CART_TASTE.value], count)
    away = (now - minutes[-1]) / DAY if n_orders else 0.0
    for slot in range(count):
        item = u64(items[slot])
        slots[item] = -1
        for trait in range(N_TRAITS):
            signals[trait, slot] = traits[item, trait]
        if segment >= 0:
            signals[Signal.SEGMENT.value, slot] = segments[segment, item]
        signals[Signal.N_ORDERS.value, slot] = n_orders
        signals[Signal.N_PRODUCTS.value, slot] = n_known - n_cart + familiar
        signals[Signal.DAYS_AWAY.value, slot] = away
        signals[Signal.CART_SIZE.value, slot] = n_cart
        signals[Signal.CART_KNOWN.value, slot] = familiar / (n_cart + 1)
    items[-1] = count
    return n_known if new_only else n_cart, count
