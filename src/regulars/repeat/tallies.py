"""The per-line work behind every feature: whole-number tallies per entity, which add up exactly over shards."""

from collections import namedtuple
from typing import Any

import numpy as np

from regulars.core.jit import kernel

KINDS = ("click", "cart", "favourite", "purchase", "refund")
PURCHASE, REFUND = 3, 4
PERIODS = (1, 7, 30, 60, 90)
"""The ages, in days before the cut-off, at which one period of the dated tallies ends and the next begins."""
DATED = ("clicks", "carts", "favourites", "purchases", "active_days", "purchase_days", "cents", "buyers")
"""Kept per period. Days count once per customer, and a buyer falls in the period of their first purchase."""
OVERALL = (
    *("visitors", "repeaters", "loyal"),  # customers with any action, and with two or three purchase days or more
    "days_squared",  # the sum over buyers of their purchase days, squared
    *("seen_ago", "first_ago", "last_ago"),  # sums over customers: days since first action, first and last purchase
    *("orders", "milliunits", "discount", "refunds"),
    *("items", "categories", "targets"),  # distinct ones bought, per customer
    *("watched", "returned"),  # new pairs, weighted by how long they were watched (100 in full); those that came back
    *("watched_lately", "returned_lately"),  # the same, for pairs that began in the later half of the history
    *("aged", "ages", "gendered", "genders"),  # buyers whose age or gender is known, and the sums of those
)
WIDTH = len(OVERALL) + len(DATED) * (len(PERIODS) + 1)
NEW_ITEM, NEW_CATEGORY, NEW_TARGET = 1, 2, 4

_AT: Any = namedtuple("Columns", OVERALL)(*range(len(OVERALL)))
_FIRST_DATED, _PER_PERIOD = len(OVERALL), len(DATED)
_ACTIVE_DAYS, _PURCHASE_DAYS, _CENTS, _BUYERS = range(4, 8)


@kernel
def tally(
    out: np.ndarray,
    slots: np.ndarray,
    codes: np.ndarray,
    debut: np.ndarray,
    lines: np.ndarray,
    cutoff: int,
    horizon: int,
    lately: int,
) -> None:
    """Add each line up to the cut-off into the row `slots[code]` of `out`, unless that is -1.

    `lines` are `Actions.records`, in order of customer and time. `debut` marks one line per new pair and entity.
    """
    last = np.zeros((len(out), 5), np.int32)
    customer, active_day, purchase_day, days, order = 0, 1, 2, 3, 4  # what is remembered of a slot's latest customer
    for n in range(len(codes)):
        slot = slots[codes[n]]
        if slot < 0 or lines[n].day > cutoff:
            continue
        line = lines[n]
        if line.kind == REFUND:
            out[slot, _AT.refunds] += 1
            continue
        ago, dated = cutoff - line.day, _FIRST_DATED
        for end in PERIODS:
            dated += _PER_PERIOD * (ago >= end)
        if last[slot, customer] != line.customer:
            last[slot, customer], last[slot, days] = line.customer, 0
            last[slot, active_day] = last[slot, purchase_day] = -1
            out[slot, _AT.visitors] += 1
            out[slot, _AT.seen_ago] += ago
        out[slot, dated + line.kind] += 1
        out[slot, dated + _ACTIVE_DAYS] += last[slot, active_day] != ago
        last[slot, active_day] = ago
        if line.kind != PURCHASE:
            continue
        out[slot, dated + _CENTS] += line.cents
        out[slot, _AT.milliunits] += line.milliunits
        out[slot, _AT.discount] += line.discount
        out[slot, _AT.orders] += last[slot, order] != line.order
        last[slot, order] = line.order
        out[slot, _AT.items] += line.novel & NEW_ITEM > 0
        out[slot, _AT.categories] += line.novel & NEW_CATEGORY > 0
        out[slot, _AT.targets] += line.novel & NEW_TARGET > 0
        if debut[n]:
            watched = int(100 * np.sqrt(min(ago, horizon) / horizon))  # returns come early, so first days count most
            returned = line.wait <= min(ago, horizon)
            out[slot, _AT.watched] += watched
            out[slot, _AT.returned] += returned
            out[slot, _AT.watched_lately] += watched * (ago < lately)
            out[slot, _AT.returned_lately] += returned * (ago < lately)
        if last[slot, purchase_day] == ago:
            continue
        if last[slot, days] == 0:
            last[slot, purchase_day] = 0
            out[slot, dated + _BUYERS] += 1
            out[slot, _AT.first_ago] += ago
            out[slot, _AT.aged] += line.age > 0
            out[slot, _AT.ages] += line.age
            out[slot, _AT.gendered] += line.gender >= 0
            out[slot, _AT.genders] += line.gender > 0
        out[slot, dated + _PURCHASE_DAYS] += 1
        out[slot, _AT.last_ago] += ago - last[slot, purchase_day]
        out[slot, _AT.days_squared] += 2 * last[slot, days] + 1
        out[slot, _AT.repeaters] += last[slot, days] == 1
        out[slot, _AT.loyal] += last[slot, days] == 2
        last[slot, purchase_day] = ago
        last[slot, days] += 1
