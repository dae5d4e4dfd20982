"""Scoring: the kernels that turn candidates' signals into chances and reasons. Importing this loads Numba."""

import numpy as np

from regulars.offers.baskets import NO_SEGMENT
from regulars.offers.blend.candidates import Array, Rows, f32, generate_candidates, query_at, u64
from regulars.offers.blend.jit import inner_kernel, kernel
from regulars.offers.blend.layout import GROUPS, PARTNER, Reason, Signal, SignalGroup
from regulars.offers.selection import choose

N_GROUPS = len(SignalGroup)
LEAST_LIFT = 1.2
BLOCK = 128  # candidates scored at once, so that their numbers stay in the fastest cache


@inner_kernel
def _four(values: Array, at: int) -> tuple:
    return values[at], values[at + 1], values[at + 2], values[at + 3]


@inner_kernel
def _dot(left: tuple, right: tuple) -> float:
    return left[0] * right[0] + left[1] * right[1] + left[2] * right[2] + left[3] * right[3]


@inner_kernel
def level(value: float, scale: float) -> float:
    """The network's input for a signal, as `RankingNetwork` defines it."""
    bits = np.int32(f32(f32(1) + abs(value) * scale).view(np.int32) - (127 << 23))
    return np.copysign(f32(bits) * f32(2.0**-23), value)


@inner_kernel
def exp_below_zero(value: np.float32) -> np.float32:
    """e to a power from -60 to 0, to five digits. Unlike `np.exp`, it is worked out many at once."""
    power = np.maximum(value, f32(-60)) * f32(np.log2(np.e))
    whole = np.floor(power + f32(0.5))
    x = (power - whole) * f32(np.log(2))
    series = f32(1) + x * (f32(1) + x * (f32(1 / 2) + x * (f32(1 / 6) + x * (f32(1 / 24) + x * f32(1 / 120)))))
    return series * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@kernel
def score_candidates(network: tuple, signals: Array, first: int, count: int, scores: Array) -> None:
    """Write the chance of each candidate from `first` up to `count`, by the formula in `RankingNetwork`."""
    used, scales, weights, biases, outputs = network
    levels, last = np.empty((len(used), BLOCK), np.float32), len(biases) - 1
    one, two, three = np.empty(BLOCK, np.float32), np.empty(BLOCK, np.float32), np.empty(BLOCK, np.float32)
    for at in range(count):
        scores[at] = 0
    for start in range(first, count, BLOCK):
        base, n = u64(start), u64(min(BLOCK, count - start))
        lanes = (n + u64(15)) & ~u64(15)  # whole vectors
        for row in range(len(used)):
            signal, scale = u64(used[row]), scales[row]
            for at in range(u64(16)):
                levels[row, lanes - u64(16) + at] = 0
            for at in range(n):
                levels[row, at] = level(signals[signal, base + at], scale)
        for hidden in range(0, len(biases), 3):  # three units at a time, which share each level that is read
            i, j, k = hidden, min(hidden + 1, last), min(hidden + 2, last)
            for at in range(lanes):
                one[at], two[at], three[at] = biases[i], biases[j], biases[k]
            for row in range(0, len(used), 4):
                a, b, c = _four(weights[i], row), _four(weights[j], row), _four(weights[k], row)
                w, x, y, z = u64(row), u64(row + 1), u64(row + 2), u64(row + 3)
                for at in range(lanes):
                    four = levels[w, at], levels[x, at], levels[y, at], levels[z, at]
                    one[at] += _dot(a, four)
                    two[at] += _dot(b, four)
                    three[at] += _dot(c, four)
            for number in range(i, k + 1):
                unit, output, floor = (one, two, three)[number - i], outputs[number], f32(0 if number else -1e30)
                for at in range(n):
                    scores[base + at] += output * max(unit[at], floor)

    best, total = f32(-1e30), f32(0)
    for at in range(u64(first), u64(count)):
        best = max(best, scores[at])
    for at in range(u64(first), u64(count)):
        scores[at] = exp_below_zero(scores[at] - best)
        total += scores[at]
    for at in range(u64(first), u64(count)):
        scores[at] /= total


@kernel
def add_cold_start(cold_start: tuple, items: Array, scores: Array, first: int, count: int) -> int:
    """Append each candidate's never-sold lookalikes, with a part of its chance. Returns the new count."""
    heirs, share = cold_start
    for at in range(first, len(items) - 1):
        if at == count or count == len(items) - 1:
            break
        if heirs[items[at]] >= 0:
            items[count], scores[count] = heirs[items[at]], scores[at] * share
            count += 1
    return count


@inner_kernel
def _lifts(network: tuple, signals: Array, first: int, count: int, places: Array) -> Array:
    """Places × groups of signals: by what factor the odds would fall if the group were that of an average candidate."""
    n_trials = N_GROUPS + 1
    trials = np.empty((len(signals), len(places) * n_trials), np.float32)
    for signal in network[0]:
        usual = f32(0)
        for at in range(u64(first), u64(count)):
            usual += signals[signal, at]
        usual /= max(count - first, 1)
        for at, place in enumerate(places):
            for trial in range(n_trials):
                trials[signal, at * n_trials + trial] = signals[signal, min(place, count - 1)]
            if GROUPS[signal] >= 0:
                plain = signals[Signal.SOLD.value, min(place, count - 1)] if signal == Signal.SEGMENT.value else usual
                trials[signal, at * n_trials + 1 + GROUPS[signal]] = plain
    odds = np.empty(trials.shape[1], np.float32)
    score_candidates(network, trials, np.int64(0), len(odds), odds)
    factors = np.empty((len(places), n_trials - 1), np.float32)
    for at in range(len(places)):
        for group in range(n_trials - 1):
            factors[at, group] = odds[at * n_trials] / odds[at * n_trials + 1 + group]
    return factors


@inner_kernel
def _times_chance(pairs: Rows, one: int, other: int) -> np.float32:
    """How much more often than by chance two products are bought together, or 0 if they seldom are."""
    starts, partners, values = pairs
    for item, partner in ((one, other), (other, one)):
        for at in range(u64(starts[item]), u64(starts[item + 1])):
            if partners[at] == partner:
                return values[at]
    return f32(0)


@kernel
def explain(
    network: tuple, pairs: Rows, query: tuple, items: Array, signals: Array, span: tuple, places: Array
) -> Array:
    """For each place a `Reason`, and in a second row its number. `span` is what `generate_candidates` returned.

    It is the group of signals without which the product would fall furthest, if it is one that lifted it. Sales are
    named only when nothing about this customer or cart lifted it.
    """
    (cart, bought, _, segment, _), (first, count) = query, span
    about: int | np.int64
    lifts, found = _lifts(network, signals, first, count, places), np.empty((2, len(places)), np.int32)
    for at, place in enumerate(places):
        lift, signal, item = lifts[at], signals[:, place], np.int64(items[place])
        lift[SignalGroup.OWN.value] *= signal[Signal.OWN_ORDERS.value] > 0
        lift[SignalGroup.SEGMENT.value] *= (
            segment != NO_SEGMENT and signal[Signal.SEGMENT.value] > signal[Signal.SOLD.value]
        )
        partner = np.int64(signal[PARTNER]) if place < count and signal[Signal.BEST_PAIR.value] else -1
        together = _times_chance(pairs, item, partner) if partner >= 0 else f32(0)
        if len(cart) == 1 and 0 < together <= 1:  # a best seller meets every product, which lifts it no further
            lift[SignalGroup.CART.value] = 0
        group = lift.argmax()
        if place >= count:
            reason, about = Reason.NEW, item
        elif lift[group] < LEAST_LIFT:
            lately = signal[Signal.SOLD_THIS_MONTH.value] > 1.5 * signal[Signal.SOLD.value]
            reason, about = (Reason.SELLING_LATELY, 0) if lately else (Reason.SELLING, item)
        elif group == SignalGroup.OWN.value:
            reason, about = Reason.BOUGHT_BEFORE, (bought == item).sum()
        elif group == SignalGroup.CART.value and together > 1:
            reason, about = Reason.PAIRED if (cart == partner).any() else Reason.PAIRED_WITH_LIKE, partner
        elif group == SignalGroup.CART.value:
            reason, about = Reason.CART, 0
        elif group == SignalGroup.PEERS.value:
            reason, about = Reason.PEERS, 0
        else:
            reason, about = Reason.SEGMENT, segment
        found[0, at], found[1, at] = reason.value, about
    return found


@kernel
def choose_for_each(
    model: tuple, plans: tuple, cold_start: tuple, queries: tuple, filters: tuple, workspace: tuple, chosen: Array
) -> None:
    """Write the offers for each of `Queries.packed`, by the steps of a single call.

    `plans` holds the limits and a network for customers who have bought products, and for those who have not.
    """
    items, signals, scores = workspace[:3]
    allowed, usually = filters[0], filters[0].copy()
    for row in range(len(chosen)):
        cart, own, _, _, new_only = query = query_at(queries, row)
        limits, network = plans[0 if len(own) else 1]
        first, count = generate_candidates(model, limits, query, workspace)
        score_candidates(network, signals, first, count, scores)
        count = add_cold_start(cold_start, items, scores, first, count)
        barred = cart, own[: len(own) if new_only else 0]
        for these in barred:
            for item in these:
                allowed[item] = False
        for at, item in enumerate(choose(items[:count], scores[:count], filters, chosen.shape[1])[0]):
            chosen[row, at] = item
        for these in barred:
            for item in these:
                allowed[item] = usually[item]
