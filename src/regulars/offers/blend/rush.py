"""Noticing that the latest weeks are a rush, such as a holiday's, whose goods may not be wanted next week.

The blend's weights are learnt on the latest orders. If a rush was building up then, they say that whatever has begun to
sell will sell more, and nothing in the orders tells when it ends.
"""

import numpy as np
from scipy.sparse import csr_array

from regulars.offers.baskets import Baskets

LATELY, BEFORE, LEAST_BEFORE = 3, 6, 2  # weeks
LOOKS = range(LATELY, 26)
"""How many weeks ago the shop is looked at, to see how much it usually sells of products that have just taken off."""
USUAL_SWING = 0.02


def trust_in_recent_sales(baskets: Baskets, ages: np.ndarray) -> float:
    """From 0 to 1. It is under 1 if more of the sales than usual are of products that have just taken off."""
    weeks, n_weeks = (ages // 7).astype(int), LOOKS[-1] + LATELY + BEFORE
    sold = baskets.per_group(np.where(weeks < n_weeks, weeks, -1), n_weeks, baskets.weights)
    earlier = [_surge(sold[back:]) for back in LOOKS if back + LATELY + LEAST_BEFORE <= weeks.max()]
    if not earlier:
        return 1.0
    return min(1.0, float(np.median(earlier) + USUAL_SWING) / max(_surge(sold), USUAL_SWING)) ** 2


def _surge(sold: csr_array) -> float:
    """Of weeks ago × products: the share of the latest sales that is extra, in products that clearly doubled theirs."""
    lately, before = sold[:LATELY].sum(axis=0), sold[LATELY : LATELY + BEFORE].sum(axis=0)
    if not lately.any() or not before.any():
        return 0.0
    expected = (before + 1) * lately.sum() / before.sum()
    taken_off = lately > 2 * expected + 3 * np.sqrt(2 * expected)
    return float((lately - expected)[taken_off].sum() / lately.sum())


def hedged(recent: np.ndarray, overall: np.ndarray, trust: float) -> np.ndarray:
    """Products' recent shares, with each rise above its long-run share kept only to the power `trust`."""
    usual = overall * recent.sum() / overall.sum()
    return np.where(recent > usual, usual ** (1 - trust) * recent**trust, recent)
