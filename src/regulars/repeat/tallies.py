"""The per-line work behind every feature: whole-number tallies per entity, which add up exactly over shards."""

from collections import namedtuple
from typing import Any

import numpy as np
from numba import njit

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


@njit(cache=True, nogil=True)
def number(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number well-mixed 64-bit ids in order of appearance. Returns each one's number, and where each first appears."""
    size = 2
    while size < 2 * len(ids):
        size *= 2
    table = np.zeros(size, np.int32)  # a number plus one, by open addressing
    codes, firsts, count = np.empty(len(ids), np.int32), np.empty(len(ids), np.int32), 0
    for line in range(len(ids)):
        at = np.int64(ids[line]) & (size - 1)
        while table[at] and ids[firsts[table[at] - 1]] != ids[line]:
            at = (at + 1) & (size - 1)
        if not table[at]:
            firsts[count] = line
            count += 1
            table[at] = count
        codes[line] = table[at] - 1
    return codes, firsts[:count]


def positions(ids: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Where each id is among some distinct ids, or -1."""
    codes = number(np.concatenate([among, ids]))[0][len(among) :]
    return np.where(codes < len(among), codes, -1)


@njit(cache=True, nogil=True)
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
    state = np.zeros((len(out), 5), np.int32)
    customer, active_day, purchase_day, days, order = 0, 1, 2, 3, 4  # what is remembered of a slot's latest customer
    for n in range(len(codes)):
        slot = slots[codes[n]]
        if slot < 0 or lines[n].day > cutoff:
            continue
        line, t, last = lines[n], out[slot], state[slot]
        if line.kind == REFUND:
            t[_AT.refunds] += 1
            continue
        ago, dated = cutoff - line.day, _FIRST_DATED
        for end in PERIODS:
            dated += _PER_PERIOD * (ago >= end)
        if last[customer] != line.customer:
            last[customer], last[active_day], last[purchase_day], last[days] = line.customer, -1, -1, 0
            t[_AT.visitors] += 1
            t[_AT.seen_ago] += ago
        t[dated + line.kind] += 1
        t[dated + _ACTIVE_DAYS] += last[active_day] != ago
        last[active_day] = ago
        if line.kind != PURCHASE:
            continue
        t[dated + _CENTS] += line.cents
        t[_AT.milliunits] += line.milliunits
        t[_AT.discount] += line.discount
        t[_AT.orders] += last[order] != line.order
        last[order] = line.order
        t[_AT.items] += line.novel & NEW_ITEM > 0
        t[_AT.categories] += line.novel & NEW_CATEGORY > 0
        t[_AT.targets] += line.novel & NEW_TARGET > 0
        if debut[n]:
            watched = int(
                100 * np.sqrt(min(ago, horizon) / horizon)
            )  # returns come early, so the first days count most
            returned = line.wait <= min(ago, horizon)
            t[_AT.watched] += watched
            t[_AT.returned] += returned
            t[_AT.watched_lately] += watched * (ago < lately)
            t[_AT.returned_lately] += returned * (ago < lately)
        if last[purchase_day] == ago:
            continue
        if last[days] == 0:
            last[purchase_day] = 0
            t[dated + _BUYERS] += 1
            t[_AT.first_ago] += ago
            t[_AT.aged] += line.age > 0
            t[_AT.ages] += line.age
            t[_AT.gendered] += line.gender >= 0
            t[_AT.genders] += line.gender > 0
        t[dated + _PURCHASE_DAYS] += 1
        t[_AT.last_ago] += ago - last[purchase_day]
        t[_AT.days_squared] += 2 * last[days] + 1
        t[_AT.repeaters] += last[days] == 1
        t[_AT.loyal] += last[days] == 2
        last[purchase_day] = ago
        last[days] += 1
