"""Candidate generation: the kernels that find a query's candidates and their signals. Importing this loads Numba.

Candidates take places in the order found: the cart, the customer's own products from the latest back, then the rest.
Indices are made unsigned where that spares Numba its check for negative ones.
"""

import numpy as np

from regulars.offers.baskets import DAY
from regulars.offers.blend.jit import inner_kernel, kernel
from regulars.offers.blend.layout import N_TRAITS, PARTNER, Link, Signal

Array = np.ndarray
Rows = tuple[Array, Array, Array]
"""A sparse matrix: where each row starts, its columns and its values."""
CART_LINKS = 3000
ORDERS_READ = 3000
LINES_READ = 3000
FROM_CART = (  # a link, the signal that it feeds, and how many of its entries to read in all
    (Link.EASE.value, Signal.EASE.value, CART_LINKS),
    (Link.PEERS.value, Signal.CART_PEERS.value, CART_LINKS // 3),
    (Link.ADJACENT_IDS.value, Signal.NEXT_TO_CART.value, CART_LINKS // 3),
)
FROM_OWN = (
    (Link.PAIRED.value, Signal.PAIRED_WITH_OWN.value),
    (Link.PEERS.value, Signal.PEERS.value),
    (Link.ADJACENT_IDS.value, Signal.NEXT_TO_OWN.value),
)
f32, u32, u64 = np.float32, np.uint32, np.uint64


@inner_kernel
def _add_candidate(item: int, slots: Array, items: Array, count: int) -> tuple:
    """Make a product a candidate, if it is not one. Returns its place, and the new count."""
    slot = slots[u64(item)]
    if slot >= 0:
        return u64(slot), count
    if count == len(items) - 1:
        return u64(count), count
    slots[u64(item)], items[u64(count)] = count, item
    return u64(count), count + 1


@inner_kernel
def _add_linked(links: Rows, link: int, signal: int, n_sources: int, depth: int, workspace: tuple, count: int) -> int:
    """Add to a signal the strongest links of the first candidates, weighted by `scores`. Returns the new count."""
    starts, columns, values = links
    items, signals, weights, slots, _ = workspace
    for source in range(n_sources):
        row, weight = link * len(slots) + items[source], weights[source]
        for at in range(u64(starts[row]), u64(min(starts[row + 1], starts[row] + depth))):
            slot, count = _add_candidate(columns[at], slots, items, count)
            signals[u64(signal), slot] += weight * values[at]
    return count


@inner_kernel
def _own_orders(bought: Array, minutes: Array, now: int, n_cart: int, rarity: Array, workspace: tuple) -> int:
    """Signals from the customer's own orders, which are told apart by their minute. Returns how many there are."""
    _, signals, _, slots, _ = workspace
    stop, n_orders, lately = len(bought), 0, f32(1)
    while stop:
        start = stop - 1
        while start and minutes[start - 1] == minutes[start]:
            start -= 1
        size, age = f32(stop - start), f32(now - minutes[start]) / f32(DAY)
        shared, given, near = f32(0), f32(0), f32(0)
        for line in range(start, stop if n_cart else start):
            slot = slots[bought[line]]
            near += signals[Signal.BEST_PAIR.value, slot] if slot >= n_cart else f32(0.3)
            if slot < n_cart:
                shared += rarity[bought[line]]
                given += f32(1 / n_cart) / (signals[Signal.OWN_ORDERS.value, slot] + f32(1))
        fortnight, season = np.exp(age / f32(-20)), np.exp(age / f32(-90))
        likeness = shared * shared / size / f32(max(n_cart, 1))
        ratio = min(size, f32(n_cart + 1)) / max(size, f32(n_cart + 1)) if n_cart else f32(1)
        for line in range(start, stop):
            own = signals[:, u64(slots[u64(bought[line])])]
            own[Signal.OWN_FORTNIGHT.value] += fortnight
            own[Signal.OWN_SEASON.value] += season
            own[Signal.OWN_LAST_ORDERS.value] += lately
            own[Signal.OWN_RECENCY.value] = max(own[Signal.OWN_RECENCY.value], f32(1) / (age + f32(3)))
            own[Signal.OWN_FIRST_AGE.value] = age + f32(1)
            own[Signal.OWN_LIKE_SIZE.value] += season * ratio / size
            own[Signal.OWN_LIKE_CART.value] += likeness
            own[Signal.OWN_MOST_LIKE_CART.value] = max(own[Signal.OWN_MOST_LIKE_CART.value], likeness)
            own[Signal.OWN_WITH_CART.value] += given
            own[Signal.OWN_NEAR_CART.value] += season * near * near / (size * size)
        stop, n_orders, lately = start, n_orders + 1, max(lately * f32(0.8), f32(1e-9))
    return n_orders


@inner_kernel
def _pairs(links: Rows, cart: Array, roots: Array, workspace: tuple, count: int) -> int:
    """Signals from the orders that held each product of the cart."""
    starts, columns, values = links
    items, signals, _, slots, _ = workspace
    share, depth = f32(1 / len(cart)), 8 + CART_LINKS // len(cart)
    for item in cart:
        given = share / roots[item]
        for at in range(u64(starts[item]), u64(min(starts[item + 1], starts[item] + depth))):
            slot, count = _add_candidate(columns[at], slots, items, count)
            cosine = values[at]
            signals[Signal.GIVEN_CART.value, slot] += given * cosine * roots[columns[at]]
            signals[Signal.PAIRED.value, slot] += share * cosine
            best, partner = signals[Signal.BEST_PAIR.value, slot], signals[PARTNER, slot]
            signals[Signal.BEST_PAIR.value, slot] = max(cosine, best)
            signals[PARTNER, slot] = f32(item) if cosine > best else partner
    return count


@inner_kernel
def _similar_orders(holders: Rows, orders: Rows, cart: Array, rarity: Array, workspace: tuple, count: int) -> int:
    """Signals from the past orders most like the cart, as many as hold about `LINES_READ` lines."""
    items, signals, _, slots, votes = workspace
    starts, columns, _ = holders
    depth, whole = 8 + ORDERS_READ // len(cart), f32(0)
    found, n_found = np.empty(depth * len(cart) + 1, np.uint32), 0
    for item in cart:
        whole += rarity[item]
        for at in range(u64(starts[item]), u64(min(starts[item + 1], starts[item] + depth))):
            found[n_found] = columns[at]
            n_found += votes[columns[at]] == 0
            votes[columns[at]] += rarity[item]

    starts, columns, weights = orders
    shares, lines = np.empty(n_found, np.float32), np.zeros(1024, np.int32)
    for at in range(n_found):
        order = found[at]
        size = starts[order + 1] - starts[order]
        likeness = votes[order] * votes[order] / f32(size + len(cart))
        shares[at] = likeness * likeness * weights[order]
        lines[f32(shares[at]).view(np.int32) >> 21] += size  # a histogram, four bins to each doubling
    bar, left = 1023, LINES_READ
    while bar and left > 0:
        left -= lines[bar]
        bar -= 1

    for at in range(n_found):
        order = found[at]
        if f32(shares[at]).view(np.int32) >> 21 > bar:
            one_more = starts[order + 1] - starts[order] == len(cart) + 1 and votes[order] > whole * f32(0.999)
            for line in range(u64(starts[order]), u64(starts[order + 1])):
                slot, count = _add_candidate(columns[line], slots, items, count)
                signals[Signal.SIMILAR_ORDERS.value, slot] += shares[at]
                if one_more:
                    signals[Signal.SAME_ORDERS.value, slot] += weights[order]
        votes[order] = 0
    return count


@inner_kernel
def _categories(categories: tuple, n_cart: int, n_known: int, workspace: tuple, count: int) -> None:
    """For each candidate's category, its share of the customer's fading purchases and its products in the cart."""
    (category, n_categories), (items, signals, _, _, _) = categories, workspace
    if not n_categories:
        for slot in range(u64(count)):  # a workspace may have served another shop
            signals[Signal.OWN_CATEGORY.value, slot] = signals[Signal.CART_CATEGORY.value, slot] = 0
        return
    own, held = np.zeros(n_categories + 1, np.float32), np.zeros(n_categories + 1, np.float32)
    total = f32(1e-9)
    for slot in range(n_known):
        number, weight = category[items[slot]] + 1, signals[Signal.OWN_SEASON.value, slot]
        own[number] += weight
        held[number] += f32(slot < n_cart)
        total += weight
    own[0] = held[0] = 0  # products with no category have nothing in common
    for slot in range(u64(count)):
        place = u64(category[u64(items[slot])] + 1)
        signals[Signal.OWN_CATEGORY.value, slot] = own[place] / total
        signals[Signal.CART_CATEGORY.value, slot] = held[place]


@inner_kernel
def query_at(queries: tuple, row: int) -> tuple:
    """One of `Queries.packed`, as `generate_candidates` takes it."""
    segments, ends, carts, starts, stops, bought, minutes, new_only = queries
    own = slice(starts[row], stops[row])
    return carts[ends[row] : ends[row + 1]], bought[own], minutes[own], segments[row], new_only


@kernel
def generate_candidates(model: tuple, limits: tuple, query: tuple, workspace: tuple) -> tuple:
    """Write a query's candidates and their signals into the workspace. Returns the span of those that may be offered.

    The arguments are `Signals.packed`, `CandidateLimits`, a `Query` less its ratings, and `Workspace`, as tuples.
    """
    now, traits, rarity, roots, links, holders, orders, sellers, segments, categories = model
    n_sellers, n_lines, n_links = limits
    cart, bought, minutes, segment, new_only = query
    items, signals, weights, slots, _ = workspace
    for row in range(N_TRAITS, Signal.N_ORDERS.value):
        for slot in range(u64(items[-1] + 1)):
            signals[row, slot] = 0

    count, oldest = np.int64(0), max(len(bought) - n_lines, 0)
    for item in cart:
        _, count = _add_candidate(u32(item), slots, items, count)
    n_cart, bought, minutes = count, bought[oldest:], minutes[oldest:]
    for line in range(len(bought) - 1, -1, -1):
        slot, count = _add_candidate(u32(bought[line]), slots, items, count)
        signals[Signal.OWN_ORDERS.value, slot] += 1
    n_known = count
    for row in (0, segment + 1):
        for at in range(min(n_sellers, sellers.shape[1])):
            _, count = _add_candidate(u32(sellers[row, at]), slots, items, count)

    familiar = 0
    if n_cart:
        count = _pairs(links, cart, roots, workspace, count)
        count = _similar_orders(holders, orders, cart, rarity, workspace, count)
        for at in range(n_cart):
            weights[at] = 1 / np.sqrt(n_cart)
            familiar += signals[Signal.OWN_ORDERS.value, at] > 0
        for link, row, entries in FROM_CART:
            count = _add_linked(links, link, row, n_cart, 4 + entries // n_cart, workspace, count)

    n_orders, away = 0, 0.0
    if len(bought):
        now = max(now, minutes[-1])
        n_orders, away = _own_orders(bought, minutes, now, n_cart, rarity, workspace), (now - minutes[-1]) / DAY
        n_sources, length = min(n_known, 1 + n_links // 6), f32(1e-12)
        for at in range(n_sources):
            liking = signals[Signal.OWN_SEASON.value, at] + f32(0.2) * signals[Signal.OWN_ORDERS.value, at]
            weights[at] = np.sqrt(np.sqrt(liking))
            length += weights[at] * weights[at]
        for at in range(n_sources):
            weights[at] /= np.sqrt(length)
        for link, row in FROM_OWN:
            count = _add_linked(links, link, row, n_sources, n_links // n_sources, workspace, count)

    for slot in range(u64(count)):
        item = u64(items[slot])
        slots[item] = -1
        for trait in range(N_TRAITS):
            signals[trait, slot] = traits[item, trait]
        if len(segments):
            signals[Signal.SEGMENT.value, slot] = segments[u64(segment + 1), item]
    _categories(categories, n_cart, n_known, workspace, count)
    n_products = n_known - n_cart + familiar
    for row, value in (
        (Signal.N_ORDERS.value, f32(n_orders)),
        (Signal.N_PRODUCTS.value, f32(n_products)),
        (Signal.REPEATING.value, f32((len(bought) - n_products) / (n_products + 1))),
        (Signal.DAYS_AWAY.value, f32(away)),
        (Signal.CART_SIZE.value, f32(n_cart)),
        (Signal.CART_KNOWN.value, f32(familiar / (n_cart + 1))),
    ):
        for slot in range(u64(count)):
            signals[u64(row), slot] = value
    items[-1] = count
    return n_known if new_only else n_cart, count
