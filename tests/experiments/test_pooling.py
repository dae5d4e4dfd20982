import numpy as np
import pytest

from regulars.experiments.pooling import Round, pool, round_of, running


def spend(random, rates):
    return (random.random(len(rates)) < rates) * random.lognormal(3, 1.2, len(rates))


def test_rounds_with_no_effect_seldom_work_at_any_look():
    random, ever = np.random.default_rng(0), 0
    for _ in range(200):
        rounds = [round_of(*np.split(spend(random, np.full(500, 0.05 * (1 + n % 3))), [450])) for n in range(12)]
        ever += any(pool(rounds[:n]).verdict != "cannot tell" for n in range(1, 13))
    assert ever <= 10


def test_a_standing_holdout_with_no_effect_seldom_works_at_any_look():
    random, ever = np.random.default_rng(0), 0
    for _ in range(200):
        rates = random.beta(0.5, 4, 500)
        totals = np.cumsum([spend(random, rates) for _ in range(16)], axis=0)
        looks = [round_of(*np.split(total, [450])) for total in totals]
        ever += any(running(look, looks[0]).verdict != "cannot tell" for look in looks)
    assert ever <= 10


def test_rounds_are_compared_within_themselves():
    """Lumped together, the busy round's small holdout would make a useless mail look good."""
    busy, quiet = np.tile([9.0, 11.0], 500), np.tile([0.0, 2.0], 500)
    found = pool([round_of(busy[:900], busy[900:]), round_of(quiet[:100], quiet[100:])])
    assert (found.value, found.verdict) == (0, "cannot tell")


def test_rounds_that_are_each_unclear_add_up_to_a_verdict():
    rounds = [Round(value=150, variance=100**2)] * 6
    assert pool(rounds[:1]).verdict == "cannot tell"
    assert (pool(rounds).verdict, pool(rounds).value) == ("worked", 900)
    assert (pool(rounds).high - 900) / (100 * 6**0.5) == pytest.approx(3.04, abs=0.01)
