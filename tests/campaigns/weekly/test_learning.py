"""The learner and the verdict on simulated shops, in memory."""

from dataclasses import replace

import numpy as np
import pytest
from hillstrom_policy import held_out_values

from regulars.campaigns.weekly.choosing import STAKE, draw, holdout_lots, lots
from regulars.campaigns.weekly.cohort import Cohort, Lines, Mailing, Sales
from regulars.campaigns.weekly.learner import Gains
from regulars.campaigns.weekly.profiles import Habits, Missing
from regulars.campaigns.weekly.records import Message
from regulars.campaigns.weekly.simulation import play
from regulars.campaigns.weekly.verdict import adjusted_gap, running_verdicts, tallies
from regulars.experiments.pooling import round_of
from regulars.simulate.weekly import FORWARD, MIXED, RUINOUS, SIZE_ONLY, WeeklyShop

FREE = [Message(name="hello", cost=0, discount=0)]


def holds_truth(played):
    return all(at.extra_profit.low <= played.truth[at.weeks - 1] <= at.extra_profit.high for at in played.curve)


def test_it_far_outdoes_the_best_single_message_and_knows_what_it_made():
    played = play(WeeklyShop(MIXED, 15_000), weeks=12)
    assert played.gain > 1.8 * played.best_single > 0
    assert played.curve[-1].verdict == "worked" and holds_truth(played)
    assert all(one.extra_profit.value > 0 for one in played.worth)


def test_it_finds_an_effect_on_order_size_and_stops_paying_for_a_dud():
    played = play(WeeklyShop([SIZE_ONLY[0], replace(SIZE_ONLY[1], cost=0.5)], 15_000), weeks=10)
    assert played.gain > 0.6 * played.ceiling and holds_truth(played)
    assert played.sent[-1, 2] < 0.01 * played.sent[-1].sum() < played.sent[0, 2]


def test_orders_that_are_only_brought_forward_are_no_success_and_are_given_up():
    played = play(WeeklyShop(FORWARD[:1], 30_000), weeks=12)
    assert played.curve[-1].verdict != "worked" and holds_truth(played)
    assert played.sent[-3:, 1].mean() < 0.25 * played.sent[0, 1]


def test_a_ruinous_voucher_that_sells_well_at_first_costs_under_half_a_weeks_profit():
    played = play(WeeklyShop(RUINOUS, 15_000), weeks=8)
    assert played.gain > -0.5 * played.curve[0].profit_anyway


def test_it_rests_people_whom_messages_tire():
    tired, fresh = (play(WeeklyShop(MIXED, 15_000, fatigue=fatigue), weeks=10) for fatigue in (0.1, 0))
    assert tired.best_single == 0 < tired.gain and holds_truth(tired)
    assert tired.sent[-1, 0] > 1.5 * fresh.sent[-1, 0]


def test_a_small_shop_with_small_effects_is_told_that_it_is_too_small():
    played = play(WeeklyShop(MIXED, 2000, strength=0.2), weeks=6)
    assert all(at.too_small and at.verdict == "cannot tell" for at in played.curve) and holds_truth(played)


def test_on_hillstrom_it_does_about_as_well_as_the_better_mail_for_everyone(data):
    values = held_out_values(data / "hillstrom.csv", "visit")
    assert values["no mail"][0] == pytest.approx(0.106, abs=0.001)
    assert values["the better mail for everyone"][0] == pytest.approx(0.183, abs=0.001)
    assert values["learnt"][0] > 0.178


def cohort_of(keys, profit, share=0.1):
    """Weeks × people of profit, in which everyone is drawn for a free message."""
    (weeks, size), (who, week) = profit.shape, np.nonzero(profit.T)
    sales = Sales(who, 7 * week, np.ones(len(who)), *[profit[week, who]] * 3)
    arrays = np.ones(size, int), holdout_lots(keys) < share, np.ones(size), np.ones(size)
    mailings = [Mailing(7 * n - 1, 7 * n, 7 * n + 6, FREE, *arrays) for n in range(weeks)]
    return Cohort(keys, sales, Lines(who, 7 * week, {}), mailings)


def verdicts(cohort, shares=(0.1,)):
    ends = [mailing.last for mailing in cohort.mailings]
    return running_verdicts(tallies(cohort, ends, shares), ends)


@pytest.mark.parametrize("habit", ["steady", "monthly"])
def test_useless_messages_seldom_work_however_often_one_looks(habit):
    random, wrong = np.random.default_rng(0), {"worked": 0, "hurt": 0}
    for _ in range(200):
        size = random.lognormal(3, 0.8, 1000)
        if habit == "steady":  # and no forecast takes the differences between people out
            orders = random.poisson(random.gamma(0.7, 0.3, 1000), (16, 1000))
        else:
            orders = (np.arange(16)[:, None] + random.integers(4, size=1000)) % 4 == 0
        curve = verdicts(cohort_of(random.integers(2**63, size=1000).astype(np.uint64), orders * size))
        for verdict in wrong:
            wrong[verdict] += any(at.verdict == verdict for at in curve)
    assert sum(wrong.values()) <= 10


def test_the_total_is_still_everyones_after_the_holdout_is_widened():
    keys = np.arange(20_000, dtype=np.uint64)
    before, after = (holdout_lots(keys) < share for share in (0.1, 0.4))
    cohort = cohort_of(keys, 5.0 + np.array([~before, ~after]))
    cohort.mailings[1] = cohort.mailings[1]._replace(held_out=after)
    assert verdicts(cohort, (0.1, 0.4))[-1].extra_profit.value == pytest.approx((~before).sum() + (~after).sum())


def test_the_gap_from_sums_is_that_from_people():
    random = np.random.default_rng(0)
    before = random.gamma(2, 5, 900), random.gamma(2, 5, 100)
    after = [2 * x + random.gamma(1, 20, len(x)) + more for x, more in zip(before, (3, 0), strict=True)]
    tables = [np.array([np.ones(len(x)), x, y]) for x, y in zip(before, after, strict=True)]
    found, expected = (
        adjusted_gap(np.array([table @ table.T for table in tables])),
        round_of(*after, [x[:, None] for x in before]),
    )
    assert (found.value, found.variance) == pytest.approx((expected.value, expected.variance), rel=0.02)


def test_missing_days_make_nobody_look_away():
    cohort = cohort_of(np.arange(1, dtype=np.uint64), np.array([[9.0], [9], [0], [0], [0]]))
    whole, holed = (Habits.of(cohort, 34, missing) for missing in ([], [Missing(14, 27, 1), Missing(28, 31, 0.5)]))
    assert (whole.lifespan, whole.age, holed.lifespan, holed.age) == (7, 35, 7, 19)


def drawn(mean, budget=None, costs=(0, 0.1, 0.1), allowed=(True, True, True), stake=0):
    keys, error = np.arange(len(mean), dtype=np.uint64), np.tile(np.float32([0, 2, 2]), (len(mean), 1))
    gains, held_out = (
        Gains(np.float32(mean), error, error, stake * np.float32([0, 1, 0]) + 0 * error),
        holdout_lots(keys) < 0.1,
    )
    allowed, usual = np.tile(allowed, (len(mean), 1)), np.ones(len(mean))
    return draw(gains, allowed, lots(keys, "a"), held_out, np.array(costs), np.zeros(3), budget, usual), held_out


def test_each_arm_is_drawn_as_often_as_its_stored_probability_says():
    found, held_out = drawn(np.tile([0, 0.3, 0.1], (60_000, 1)))
    for arm in range(3):
        (probability,) = np.unique(found.probability[found.arm == arm])
        for side in (held_out, ~held_out):
            assert (found.arm[side] == arm).mean() == pytest.approx(probability, abs=0.02)
    assert 2 not in drawn(np.tile([0, 0, 9], (5000, 1)), allowed=(True, True, False))[0].arm


@pytest.mark.parametrize("budget", [0, 0.05, 1000, 9000])
def test_the_budget_is_kept_and_goes_where_it_earns_most(budget):
    gain = np.random.default_rng(0).uniform(5, 30, 130_000)
    found, held_out = drawn(np.c_[0 * gain, gain, gain / 2], budget)
    sent = (found.arm > 0) & ~held_out
    assert 0.95 * budget - 0.1 <= 0.1 * sent.sum() <= budget + 1e-6
    assert not sent.any() or gain[sent].mean() > 0.97 * np.sort(gain[~held_out])[-sent.sum() :].mean()


@pytest.mark.parametrize("budget", [None, 100])
def test_an_unproven_discount_keeps_to_its_stake_though_a_budget_favours_it(budget):
    gain = np.random.default_rng(0).uniform(5, 30, 20_000)
    found, held_out = drawn(np.c_[0 * gain, gain, 0 * gain + 28], budget, costs=(0, 0, 0.1), stake=0.2)
    sent = np.bincount(found.arm[~held_out])
    assert 0.2 * sent[1] <= STAKE * sent.sum() and (budget is None or 0.1 * sent[2] <= budget)
    assert sent[1] > 1000 and sent[2] > 900
