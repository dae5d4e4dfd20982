"""Is this an experiment, and were its features known beforehand?"""

from collections.abc import Collection

import numpy as np

from regulars.core.errors import InputError
from regulars.core.record import Record
from regulars.core.shell import typed
from regulars.uplift.ridge import Basis
from regulars.uplift.trial import Trial

NOT_RANDOMISED = 0.001


class Balance(Record):
    """One joint test that the arms have the same features, and the columns on which they differ most."""

    p: float
    columns: list[str]

    @property
    def randomised(self) -> bool:
        """Whether chance can explain the differences."""
        return self.p >= NOT_RANDOMISED


def check_balance(trial: Trial) -> Balance:
    """The score test of predicting the arm from every feature at once (Pillai's trace)."""
    from scipy.special import chdtrc

    sizes = np.bincount(trial.arm)
    basis = Basis.of(trial.columns, trial.people, fewest=min(5 / sizes.min(), 0.2) * len(trial))
    gram = basis.gram(np.ones(len(trial)))[1:, 1:]
    sums = np.array([basis.moments(trial.arm == arm)[1:] for arm in range(len(sizes))])

    def test(terms: np.ndarray) -> float:
        spreads, axes = np.linalg.eigh(gram[np.ix_(terms, terms)])
        real = spreads > 1e-9 * len(trial)
        explained = ((sums[:, terms] @ axes[:, real]) ** 2 / spreads[real]).sum(axis=1) @ (1 / sizes)
        return float(chdtrc(real.sum() * (len(sizes) - 1), (len(trial) - 1) * explained)) if real.any() else 1.0

    each = {c.name: test(np.flatnonzero(basis.group // 2 == n)) for n, c in enumerate(trial.columns)}
    worst = sorted((name for name in each if each[name] < NOT_RANDOMISED), key=each.__getitem__)
    return Balance(p=test(np.arange(len(gram))), columns=worst[:5])


def check_leaks(trial: Trial, outcome: str, vouched: Collection[str]) -> None:
    """Stop if a feature gives the outcome away, as one measured after the campaign would."""
    bought = trial.outcome > 0
    counts, buyers = trial.people.totals(np.ones(len(trial))), trial.people.totals(bought)
    leaks = {}
    for number, column in enumerate(trial.columns):
        if column.name in vouched:
            continue
        span = trial.people.span(number)
        sign = _decides_buying(counts[span], buyers[span])
        if not sign and column.ordered and not trial.binary:
            sign = _copies(column.numbers(trial.table[column.name])[trial.rows], trial.outcome)
        if sign:
            leaks[column.name] = sign
    if leaks:
        seen = " ".join(f"Column {name!r} gives away the outcome {outcome!r}: {sign}." for name, sign in leaks.items())
        flags = " ".join(f"--ignore {typed([name])}" for name in leaks)
        raise InputError(
            f"{seen} What was measured after the mailing cannot be used to choose whom to mail. Add {flags}. "
            "If a column really was known beforehand, name it with --keep.",
            setting="ignore",
        )


def _decides_buying(counts: np.ndarray, buyers: np.ndarray) -> str | None:
    """Look for a sharp line between a column's commonest value (often zero or blank) and the rest."""
    people, all_buyers, usual = counts.sum(), buyers.sum(), counts.argmax()
    rate = all_buyers / people
    sides = [(counts[usual], buyers[usual]), (people - counts[usual], all_buyers - buyers[usual])]
    for (size, bought), (others, others_bought) in (sides, sides[::-1]):
        elsewhere = others_bought / others
        if bought == size >= 20 and elsewhere < 0.5 and rate**size < 1e-12:
            return f"it marks out {size:,.0f} people who all bought"
        if bought == 0 and size >= people / 2 and (1 - rate) ** size < 1e-12:
            return f"it marks out {size:,.0f} people of whom none bought"
    unexplained = (buyers * (1 - buyers / counts.clip(1))).sum()
    if min(all_buyers, people - all_buyers) >= 20 and unexplained < 0.1 * all_buyers * (1 - rate):
        return "it alone tells nearly every buyer from the rest"
    return None


def _copies(values: np.ndarray, money: np.ndarray) -> str | None:
    both = ~np.isnan(values) & (money != 0)
    values, money = values[both], money[both]
    if len(money) < 20 or not np.ptp(values) or not np.ptp(money):
        return None
    ranks = [np.searchsorted(np.sort(series), series) for series in (values, money)]  # one whale cannot sway ranks
    return "the two rise and fall together almost exactly" if abs(np.corrcoef(ranks)[0, 1]) > 0.98 else None
