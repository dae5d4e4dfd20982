"""A table's columns of numbers, and the sums that hold among them."""

from collections.abc import Sequence

import numpy as np

from regulars.ingest.columns.arithmetic import (
    Base,
    Formula,
    Term,
    find_formula,
)
from regulars.ingest.columns.clues import EXTRAS, KEPT, is_rate, kind_of, says
from regulars.ingest.columns.draft import Draft

_KIND_OF_ROLE = {
    **dict.fromkeys(["amount", "gross", "line_total"], "total"),
    **dict.fromkeys(["discount", "discount_rate", "unit_discount", "order_discount"], "discount"),
    **dict.fromkeys(["shipping", "order_shipping"], "shipping"),
    **dict.fromkeys(["order_tax", "line_extra"], "tax"),
    "price": "price",
    "quantity": "quantity",
}
DISCOUNT_ROLES = {
    "money": "discount",
    "each": "unit_discount",
    "fraction": "discount_rate",
    "percent": "discount_rate",
}
_MOST_COLUMNS = 24


class Sums:
    """A table's columns of numbers, by the kind that their role or their header gives them."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.kinds: dict[str, str | None] = {
            column: kind for role, kind in _KIND_OF_ROLE.items() if (column := draft.column(role))
        }
        free = [name for name in draft.free() if kind_of(name) not in ("label", "refund", "profit", "cost")]
        free = [name for name in sorted(free, key=lambda name: kind_of(name) is None) if draft.is_numeric(name)]
        self.kinds |= {name: kind_of(name) for name in free[:_MOST_COLUMNS]}
        if not {"total", "price"} & set(self.kinds.values()) or sorted(self.kinds.values(), key=str) == _NOTHING_TO_ADD:
            self.kinds = {}
        self.figures = {name: draft.sizes(name).to_numpy() for name in self.kinds}

    def add(self, total: str) -> None:
        """Take in a column as a total, unless it has a kind already."""
        self.figures.setdefault(total, self.draft.sizes(total).to_numpy())
        self.kinds.setdefault(total, "total")

    def of(self, *kinds: str | None) -> list[str]:
        """The columns of those kinds."""
        return [name for kind in kinds for name, own in self.kinds.items() if own == kind]

    def priced(self) -> list[Base]:
        """Each price times each column that may be its quantity."""
        counts = sorted(self.of("count", None), key=lambda name: bool((self.figures[name] % 1).any()))  # weights last
        units: Sequence[str | None] = [None, *self.of("quantity"), *counts[:4]]
        if "quantity" in self.draft.found:
            units = [self.draft.column("quantity")]
        return [Base(price, quantity) for price in self.of("price")[:3] for quantity in units]

    def find(
        self, target: str, bases: Sequence[Base], *, discounted: bool = False, off: str | None = "discount"
    ) -> Formula | None:
        """How the target is made from one of the bases. A mere copy of another total explains nothing.

        Args:
            off: The kind of the columns that may be its discount.
        """
        discounts: list[Term | None] = [] if discounted else [None]
        discounts += [Term(name, form) for name in self.of(off)[:3] for form in DISCOUNT_ROLES]
        extras = [_forms(name, self.kinds[name], self.figures[name]) for name in self.of(*EXTRAS)]
        copies = [base for base in bases if self.kinds[base.column] != "price" and self._same(base, target)]
        return find_formula(self.figures, target, [base for base in bases if base not in copies], discounts, extras)

    def is_after_fees(self, column: str, formula: Formula) -> bool:
        """Whether a column is headed as what the shop kept, and fees are among a sum's extras."""
        return says(column, KEPT) and "fee" in (self.kinds[term.column] for term in formula.extras)

    def _same(self, base: Base, target: str) -> bool:
        return not base.quantity and bool(np.allclose(self.figures[base.column], self.figures[target], 0, 0.011))


_NOTHING_TO_ADD = ["quantity", "total"]


def _forms(column: str, kind: str | None, values: np.ndarray) -> list[Term]:
    if kind == "tax" and values.max(initial=0) <= 30 and (is_rate(column) or len(np.unique(values)) <= 6):
        return [Term(column), Term(column, "fraction" if values.max(initial=0) < 1 else "percent")]
    return [Term(column), Term(column, "off")] if kind == "fee" else [Term(column)]
