"""The columns that say whether a row is a sale: its type, its order's statuses, and marks on the line."""

from collections.abc import Mapping

import polars as pl

from regulars.ingest.columns.layouts import Layout
from regulars.ingest.columns.summaries import is_summary
from regulars.ingest.settings import ReadSettings
from regulars.ingest.values.statuses import read_actions, read_statuses
from regulars.ingest.values.text import BLANKS, NOTHING, is_set, is_yes, tidy

_NO_DAY = r"(?i)^(?:0000-00-00|0001-01-01|not? )"
_WITHHELD = r"(?i)^tax (?:collected|withheld) by "
_TENDERS = r"(?i)^(?:cash|change(?: due)?|(?:credit|debit)(?: card)?|visa|master ?card|amex|ebt)(?: tender(?:ed)?)?$"


class Marks:
    """Reads them from a piece's cells, by role. `money` is that of its `rows`, as it is written."""

    def __init__(
        self, cells: Mapping[str, pl.Series], layout: Layout, settings: ReadSettings, rows: pl.DataFrame, money: pl.Expr
    ) -> None:
        self.columns: dict[str, pl.Series] = {}
        self.unknown: dict[str, pl.Series] = {}
        """By role, the rows whose word is not known, where that matters."""
        self._cells, self._layout, self._settings, self._rows = cells, layout, settings, rows
        self._flags()
        if "action" in cells:
            self._actions(money)
        self._statuses()
        self._returned_parcels(money)
        if "status" in cells and not cells.keys() & {"item", "name", "category"}:
            begun = tidy(cells["status"]).str.contains(r"(?i)^(?:open|in.?progress)$")
            self._add("empty", begun & rows.select(money == 0).to_series())  # a till's sale that was never rung up
        if "quantity" in rows and not cells.keys() & {"order", "customer", "action"}:
            none = (pl.col("quantity") == 0) & (money.fill_null(0.0) == 0)
            self._add("empty", rows.select(none).to_series())  # a sheet by day and product lists the unsold too
        if layout.summaries:
            lines = pl.col("item").is_not_null()
            self._add("summary", rows.select(~lines & lines.any().over("number")).to_series())
        if "order" in cells and rows["item"].has_nulls():
            self._unnamed_rows(money)
        if cells.keys() >= {"item", "name", "order"} and (uncoded := tidy(cells["item"]).is_null()).any():
            paid = uncoded & tidy(cells["name"]).str.contains(_TENDERS)
            self._add("summary", paid & (not uncoded.all()))  # a till's journal lists the payment after the goods
        if layout.void_names and "name" in cells:
            self._add("void", tidy(cells["name"]).str.contains(layout.void_names) & rows.select(money == 0).to_series())

    def _add(self, name: str, marked: pl.Series) -> None:
        self.columns[name] = marked.fill_null(False) | self.columns.get(name, False)

    def _unnamed_rows(self, money: pl.Expr) -> None:
        """With no product, a row may have no sale in it at all, or sum its order's lines, or say how they were paid."""
        unnamed, number = pl.col("item").is_null(), pl.col("number")
        nothing = unnamed & number.is_null() & pl.col("customer").is_null()
        nothing &= (money.fill_null(0.0) == 0) & (money.count() > 0)
        self._add("empty", self._rows.select(nothing).to_series())
        if "summary" in self._cells:
            sums = is_summary(unnamed, money, number)
            tenders = unnamed & money.is_null() & sums.any().over(number)
            self._add("summary", self._rows.select(sums | tenders).to_series())

    def _flags(self) -> None:
        cells, blank = self._cells, pl.Series(dtype=pl.String).clear(len(self._rows))
        stops = [_is_marked(cells[role]) for role in ("cancelled", "deleted") if role in cells]
        stops += [is_yes(cells["test"]).fill_null(False)] if "test" in cells else []
        if "paid_on" in cells:
            unpaid = tidy(cells["paid_on"]).is_null() & self._rows["time"].is_not_null()
            by_number = "order" in cells and cells["order"].name == cells["paid_on"].name
            stops.append(unpaid & self._rows["item"].is_null() if by_number else unpaid)  # a sale may lack its number
        if stops:
            self.columns["cancelled"] = blank.set(pl.select(pl.any_horizontal(stops)).to_series(), "cancelled")
        for role in ("void", "parent"):
            if role in cells:
                self._add(role, _is_marked(cells[role]))
        if "returned" in cells:
            self._returns(cells["returned"])
        if "gift_card" in cells:
            self._add("gift_card", is_yes(cells["gift_card"]))
        if "quantity" in cells and cells["quantity"].name == self._layout.less_refunds:
            self.columns["netted"] = pl.repeat(True, len(blank), eager=True)

    def _returns(self, cells: pl.Series) -> None:
        """In such a column `Approved` or `Partial` does not say that the whole line came back, nor that it stayed."""
        words = tidy(cells, f"{BLANKS}|{NOTHING}|unknown", ids=True)
        marked = _is_marked(words)
        back = is_yes(words) | words.str.contains(r"(?i)^(?:(?:full|fully) ?)?(?:(?:return|refund)(?:ed)?)?$|\d")
        told = {word.strip().lower(): means != "sale" for word, means in self._settings.statuses.items()}
        said = words.str.to_lowercase().replace_strict(told or {"": False}, default=None, return_dtype=pl.Boolean)
        self._add("returned", marked & said.fill_null(back))
        self.unknown["returned"] = (marked & ~back & said.is_null()).fill_null(False)

    def _actions(self, money: pl.Expr) -> None:
        """A blank is a purchase if it has money.

        In a statement, a payment out is the shop's own purchase, and a refund in is too.
        """
        words = tidy(self._cells["action"], ids=True)
        actions = read_actions(words, self._settings.actions, self._layout.actions)
        unknown, actions = actions.is_null() & words.is_not_null(), actions.fill_null("purchase")
        by_lines = "amount" in self._rows and not {"order_total", "order_subtotal"} & set(self._rows.columns)
        if by_lines and 0 < words.count() < len(words):
            actions = actions.set(words.is_null() & self._rows.select(money.is_null()).to_series(), "ignore")
        if self._layout.statement:
            signs = self._rows.select(money).to_series().fill_null(0.0)
            its_own = ((actions == "purchase") & (signs <= 0)) | ((actions == "refund") & (signs > 0))
            actions, unknown = actions.set(its_own & ~unknown, "ignore"), unknown & (signs != 0)
        self.columns["action"], self.unknown["action"] = actions, unknown
        if self._layout.statement and "order_total" in self._rows:
            self._withheld_tax(unknown & words.str.contains(_WITHHELD).fill_null(False))

    def _withheld_tax(self, withheld: pl.Series) -> None:
        """A marketplace takes its tax out of a payment, or puts it back into a refund, on a row with the same time.

        It comes off unless the payment lists its own tax. A row that has no such payment stays unknown.
        """
        if not withheld.any():
            return
        total, tax = pl.col("order_total"), pl.col("withheld")
        rows = self._rows.with_columns(withheld=withheld, sold=self.columns["action"].is_in(["purchase", "refund"]))
        rows = rows.with_columns(sold=pl.col("sold") & ~self.unknown["action"], inward=(total > 0) != tax)
        taken, paid = (pl.when(kind).then(total).sum().over("time", "inward") for kind in (tax, "sold"))
        listed = rows.get_column("order_tax", default=pl.zeros(len(rows), eager=True)).fill_null(0.0) != 0
        goods = pl.when("sold", paid != 0, ~listed).then((total * (1 + taken / paid)).round(6)).otherwise(total)
        self.columns["order_total"], placed = rows.select(goods=goods, placed=tax & (paid != 0))
        self.columns["action"] = self.columns["action"].set(placed, "ignore")
        self.unknown["action"] &= ~placed

    def _statuses(self) -> None:
        cells, told, unknown = self._cells, self._settings.statuses, {}
        for role in ("status", "payment_status"):
            if role in cells:
                words = tidy(cells[role], ids=True)
                meant = read_statuses(words, told, self._layout.statuses, of_payment=role == "payment_status")
                unknown[role] = meant.is_null() & words.is_not_null()
                self.columns[role] = meant.set(unknown[role], "sold")
        if "delivery_status" in cells:
            self._deliveries(tidy(cells["delivery_status"], ids=True))
        for role in (role for role in unknown if unknown[role].any()):
            stops = {"status": "cancelled", "payment_status": "cancelled", "cancelled": "cancelled", "action": "ignore"}
            out = [self.columns[name].eq_missing(word) for name, word in stops.items() if name in self.columns]
            self.unknown[role] = unknown[role] & ~pl.select(pl.any_horizontal(out)).to_series()

    def _returned_parcels(self, money: pl.Expr) -> None:
        """Among the states of parcels, `Return` on an order's only kind of row is a sale that came back."""
        status = self.columns.get("status")
        if status is None or "number" not in self._rows or not (refund := status.eq_missing("refund")).any():
            return
        if tidy(self._cells["status"]).str.contains(r"(?i)deliver|shipped").any():
            number = pl.col("number")
            alone = number.is_not_null() & pl.col("refund").all().over(number) & (money > 0)
            came_back = self._rows.with_columns(refund=refund).select(alone.fill_null(False)).to_series()
            self.columns["status"] = status.set(came_back, "refunded")

    def _deliveries(self, words: pl.Series) -> None:
        """Couriers have words without end, and only two undo a sale.

        Where an order's later lines leave both this and its status blank, they are undone with its first.
        """
        meant = read_statuses(words, self._settings.statuses, of_payment=True)
        cancelled, returned = meant.eq_missing("cancelled"), meant.is_in(["refunded", "refund"]).fill_null(False)
        self._add("void", cancelled)
        self._add("returned", returned)
        if (status := self.columns.get("status")) is None or not status.has_nulls():
            return
        if not words.filter(status.is_null()).count():
            self.columns["status"] = status.set(cancelled, "cancelled").set(returned, "refunded")


def _is_marked(cells: pl.Series) -> pl.Series:
    """Whether each cell holds a yes, a day or the like. Databases write a day of zeros for none."""
    marked = is_set(cells)
    return marked & ~tidy(cells).str.contains(_NO_DAY).fill_null(False) if marked.any() else marked
