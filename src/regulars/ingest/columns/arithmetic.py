"""Finding the sum by which some columns make another: price × quantity, less a discount, plus extras, less a fee."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple, SupportsFloat

import numpy as np
import polars as pl

from regulars.ingest.values.numbers import CENT

FITS = 0.9
"""The share of rows on which a sum must hold."""
MATERIAL = 0.01
"""The share of a file's money above which a doubt is asked about."""
FEW_ROWS = 20
"""An export with fewer casts no doubt on how a larger one was read."""
_MOST_TERMS, _FIRST_ROWS, _ROWS_A_COLUMN = 7, 150, 30
_FEWEST_ROWS, _FOLLOWS = 8, 0.7
Figures = Mapping[str, np.ndarray]
"""Columns of sizes: without signs, and with 0 for a blank."""


class Term(NamedTuple):
    """A column and how it counts: as `money`, for `each` unit, a `fraction` or `percent`, or money taken `off`."""

    column: str
    form: str = "money"


class Base(NamedTuple):
    """Money before discounts: a column, perhaps times a quantity."""

    column: str
    quantity: str | None = None


class Formula(NamedTuple):
    """How a column is made from others."""

    base: Base
    discount: Term | None
    extras: tuple[Term, ...]

    @property
    def columns(self) -> list[str]:
        """Those that it uses."""
        return [*filter(None, self.base), *(term.column for term in filter(None, (self.discount, *self.extras)))]

    def __str__(self) -> str:
        steps = [" × ".join(repr(name) for name in self.base if name)]
        steps += [f"less {self.discount.column!r}"] if self.discount else []
        steps += [f"{'less' if term.form == 'off' else 'plus'} {term.column!r}" for term in self.extras]
        return ", ".join(steps)


def find_formula(
    figures: Figures,
    target: str,
    bases: Sequence[Base],
    discounts: Sequence[Term | None] = (None,),
    extras: Sequence[Sequence[Term]] = (),
) -> Formula | None:
    """The sum that gives the target on most rows, and of those the shortest and first; None if none `FITS`.

    Args:
        extras: For each column that may be added, the forms in which it may count.
    """
    rows = _telling_rows(figures, target)
    if not len(rows):
        return None
    some = {name: values[rows] for name, values in figures.items()}
    stated, extras = some[target], [forms for forms in extras if some[forms[0].column].any()][:_MOST_TERMS]
    whole = bool((stated % 1 == 0).all() and np.median(stated) >= 200)  # a currency without cents
    choices = [tuple(filter(None, terms)) for terms in product(*([None, *forms] for forms in extras))]
    terms = [term for forms in extras for term in forms]
    uses = np.array([[term in choice for term in terms] for choice in choices], float)
    best, rank = None, (FITS, -np.inf)
    for base, discount in product(bases, discounts):
        if discount and not some[discount.column].any():
            continue
        units = np.where(some[base.quantity] > 0, some[base.quantity], 1.0) if base.quantity else np.ones(len(rows))
        goods = some[base.column] * units
        goods = goods - _worth(discount, some, goods, units) if discount else goods
        added = uses @ np.array([_worth(term, some, goods, units) for term in terms]).reshape(len(terms), len(rows))
        holds = np.abs(goods + added - stated) <= (1.0 if whole else CENT) + 0.005 * (units - 1).clip(0)
        fits = holds.mean(axis=1)
        if discount:  # rows without one say nothing of how it comes off
            fits *= holds[:, some[discount.column] > 0].mean(axis=1) > 0.5
        for n in np.flatnonzero(fits >= rank[0]):
            if (own := (fits[n], -len(choices[n]) - bool(discount))) > rank:
                best, rank = Formula(base, discount, choices[n]), own
    return best


def _telling_rows(figures: Figures, target: str) -> np.ndarray:
    """The first rows that have the target, and for each column some on which it is not 0, however rare they are."""
    rows = np.flatnonzero(figures[target])
    return np.unique(np.concatenate([rows[:_FIRST_ROWS], *_some_of_each(figures, rows)]))


def _some_of_each(figures: Figures, rows: np.ndarray) -> Iterator[np.ndarray]:
    for values in figures.values():
        yield rows[values[rows] != 0][:_ROWS_A_COLUMN]


def _worth(term: Term, figures: Figures, goods: np.ndarray, units: np.ndarray) -> np.ndarray:
    factors: dict[str, float | np.ndarray] = {"money": 1.0, "off": -1.0, "each": units, "fraction": goods}
    return figures[term.column] * (goods / 100 if term.form == "percent" else factors[term.form])


def holds_round_rate(part: np.ndarray, whole: np.ndarray, within: float = 0.0101) -> bool:
    """Whether the part is one round percentage of the whole, as a tax is, on the rows that have both."""
    both = (part > 0) & (whole > 0)
    rates = np.arange(1, 29, 0.125)[:, None] / 100
    part, whole = part[both][:_FIRST_ROWS], whole[both][:_FIRST_ROWS]
    return len(part) >= 3 and bool(((np.abs(rates * whole - part) <= within).mean(axis=1) >= FITS).any())


def makes_up_for(off: np.ndarray, priced: np.ndarray, paid: np.ndarray) -> bool:
    """Whether a column follows what was paid below the prices, and leaves over no more than tax and shipping may be."""
    off, priced, paid = (figures[(priced > 0) & (paid > 0)] for figures in (off, priced, paid))
    short, rest = priced - paid, paid - priced + off
    if len(short) < _FEWEST_ROWS or (rest > -CENT).mean() < FITS or 2 * rest.sum() > (priced - off).sum():
        return False
    return bool(min(off.std(), short.std()) > CENT and np.corrcoef(off, short)[0, 1] > _FOLLOWS)


def is_material(money: SupportsFloat, goods: pl.Series) -> bool:
    """Whether money that is in doubt is enough of the goods to ask about."""
    return float(money) > MATERIAL * float(goods.sum())


def is_systematic(missed: int, compared: int) -> bool:
    """Whether more sums fail than edited orders would account for: over a quarter, or most of a few."""
    return missed > max(5, compared / 4) or missed > max(2, compared / 2)
