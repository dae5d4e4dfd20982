"""The kernels that make a network's training examples and learn from them. Importing this loads Numba."""

import numpy as np

from regulars.offers.blend.candidates import Array, Rows, f32, generate_candidates, query_at, u32, u64
from regulars.offers.blend.jit import inner_kernel, kernel
from regulars.offers.blend.network import BATCH, DECAY, EMPTY, STEP
from regulars.offers.blend.scoring import exp_below_zero, level, score_candidates

MOST_RIGHT = 16
TOP = 10


@inner_kernel
def _nth_largest(values: Array, n: int) -> float:
    """Of values that are not negative; 0 if there are fewer than n."""
    best = np.zeros(n, np.float32)
    for value in values:
        at = n - 1
        if value > best[at]:
            while at and best[at - 1] < value:
                best[at] = best[at - 1]
                at -= 1
            best[at] = value
    return best[n - 1]


@inner_kernel
def _uniform(counter: int) -> np.float32:
    """A number in (0, 1] from MurmurHash3's mixer. Unlike a generator's, many can be worked out at once."""
    bits = u32(counter)
    bits = u32(u32(bits ^ (bits >> 16)) * u32(0x85EBCA6B))
    bits = u32(u32(bits ^ (bits >> 13)) * u32(0xC2B2AE35))
    return f32(np.int32((bits >> 8) + 1)) * f32(2.0**-24)


@inner_kernel
def priority_sample(sizes: Array, n: int, seed: int, places: Array, masses: Array) -> int:
    """Write at most n places, the larger more often, and how many each stands for. Returns their number.

    It is Duffield, Lund and Thorup's scheme. It uses up a seed for each size, counting from `seed`.
    """
    priorities, count = np.empty(len(sizes), np.float32), 0
    for at in range(len(sizes)):
        priorities[at] = sizes[at] / _uniform(seed + at)
    bar = _nth_largest(priorities, n + 1)
    for at in range(len(sizes)):
        if priorities[at] > bar:
            places[count], masses[count] = at, max(f32(1), bar / sizes[at])
            count += 1
    return count


@kernel
def sample_examples(
    model: tuple, plan: tuple, queries: tuple, truth: Rows, focus: bool, seed: int, workspace: tuple, examples: tuple
) -> int:
    """Write into `RankingExamples` each query's right answers, then a sample of the wrong ones that score well.

    `plan` holds the limits, the network that scores, and the signals to keep.

    A query whose candidates are all right or all wrong is left out; the number of the rest is returned. With `focus`,
    candidates far below the top count less, right and wrong alike, which leaves their odds unbiased.
    """
    (limits, network, used), (starts, answers, _), (items, signals, scores, slots, _) = plan, truth, workspace
    kept, offsets, weights = examples
    places, masses = np.empty(kept.shape[1], np.int64), np.empty(kept.shape[1], np.float32)
    stakes, right, wrong = np.empty_like(scores), np.empty_like(scores), np.empty_like(scores)
    bought, n = np.zeros(len(slots), np.bool_), 0
    for row in range(len(starts) - 1):
        first, count = generate_candidates(model, limits, query_at(queries, row), workspace)
        size, found = count - first, 0
        for at in range(starts[row], starts[row + 1]):
            bought[answers[at]] = True
        for at in range(size):
            right[at] = bought[items[first + at]]
            found += bought[items[first + at]]
        for at in range(starts[row], starts[row + 1]):
            bought[answers[at]] = False
        if not 0 < found < size:
            continue

        score_candidates(network, signals, first, count, scores)
        chances = scores[first:count]
        bar = _nth_largest(chances, np.int64(TOP)) if focus and size > TOP else f32(0)
        for at in range(size):
            stakes[at] = np.sqrt(min(f32(1), chances[at] / bar + f32(1e-4))) if bar else f32(1)
            wrong[at] = (chances[at] + f32(0.1 / size)) * stakes[at] * (f32(1) - right[at])
            right[at] *= stakes[at]
        n_right = priority_sample(right[:size], np.int64(MOST_RIGHT), seed, places, masses)
        total = n_right + priority_sample(wrong[:size], len(places) - n_right, seed, places[n_right:], masses[n_right:])
        seed += size

        share = 1 / min(starts[row + 1] - starts[row], TOP) / found**0.25
        for at in range(len(places)):
            place = places[at if at < total else 0]
            mass = masses[at] * stakes[place] if at < total else f32(0)
            offsets[n, at], weights[n, at] = np.log(mass) if mass else EMPTY, mass * share if at < n_right else 0
            for column in range(len(used)):
                kept[n, at, column] = signals[u64(used[column]), u64(first + place)]
        n += 1
    return n


@kernel
def standardise(signals: Array, scales: Array, centre: Array, factors: Array, inputs: Array) -> None:
    """Write the signals' levels, less the centre and times the factors, as whole numbers. A row is a whole query's."""
    for row in range(len(signals)):
        for at in range(u64(len(scales))):
            value = (level(signals[row, at], scales[at]) - centre[at]) * factors[at]
            inputs[row, at] = np.int32(np.rint(min(max(value, f32(-32767)), f32(32767))))


@inner_kernel
def gradient(parameters: Array, examples: tuple, rows: Array, inputs: Array, units: Array, slope: Array) -> None:
    """Write the gradient of some rows' mean cross-entropy into `slope`. `inputs` and `units` are scratch arrays.

    `parameters` is inputs × units, above a row of the units' outputs. The first unit is linear, with output 1.
    """
    signals, offsets, truth = examples
    width, n_units, outputs = signals.shape[1], parameters.shape[1], parameters[-1]
    for at, row in enumerate(rows):
        source, target = signals[row].ravel(), inputs[at * width : (at + 1) * width].ravel()
        for cell in range(len(source)):
            target[cell] = f32(source[cell]) * f32(STEP)
    np.dot(inputs, parameters[:-1], units)
    odds, of_outputs = np.empty(width, np.float32), np.zeros(n_units, np.float32)
    for at, row in enumerate(rows):
        best, total, weight = f32(-1e30), f32(0), f32(0)
        for place in range(width):
            unit = units[at * width + place]
            logit = offsets[row, place] + min(unit[0], f32(0))
            for number in range(n_units):
                logit += max(unit[number], f32(0)) * outputs[number]
            odds[place], best, weight = logit, max(best, logit), weight + truth[row, place]
        for place in range(width):
            odds[place] = exp_below_zero(max(odds[place] - best, f32(-30)))
            total += odds[place]
        for place in range(width):
            unit, error = units[at * width + place], (odds[place] * weight / total - truth[row, place]) / f32(len(rows))
            for number in range(n_units):
                of_outputs[number] += error * max(unit[number], f32(0))
                unit[number] = error * outputs[number] if unit[number] > 0 else f32(0)
            unit[0] = error
    np.dot(inputs.T, units, slope[:-1])
    for number in range(n_units):
        slope[-1, number] = of_outputs[number] if number else 0


@kernel
def descend(parameters: Array, examples: tuple, batches: Array, rate: float) -> None:
    """Take a step of Adam for each row of `batches`, with a learning rate that falls to zero."""
    n, width, n_inputs = examples[0].shape
    inputs = np.empty((BATCH * width, n_inputs), np.float32)
    units = np.empty((BATCH * width, parameters.shape[1]), np.float32)
    slope, mean, square = np.zeros_like(parameters), np.zeros_like(parameters), np.zeros_like(parameters)
    for step in range(1, len(batches) + 1):
        gradient(parameters, examples, batches[step - 1], inputs, units, slope)
        size = rate * (1 - step / (len(batches) + 1))
        pace, seen, kept = f32(size / (1 - 0.9**step)), f32(1 - 0.99**step), f32(1 - size * DECAY / max(n, 200))
        for i in range(parameters.shape[0]):
            for j in range(parameters.shape[1]):
                mean[i, j] += f32(0.1) * (slope[i, j] - mean[i, j])
                square[i, j] += f32(0.01) * (slope[i, j] * slope[i, j] - square[i, j])
                parameters[i, j] -= pace * mean[i, j] / (np.sqrt(square[i, j] / seen) + f32(1e-6))
                parameters[i, j] *= kept if j else f32(1)
