"""The cells of a piece become typed columns under the roles' names."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl

from regulars.core.errors import InputError
from regulars.ingest.clean.people import contact_columns
from regulars.ingest.columns.clues import in_cents, says
from regulars.ingest.columns.layouts import GENERIC
from regulars.ingest.columns.patterns import ID
from regulars.ingest.columns.roles import ORDER_MONEY, Roles
from regulars.ingest.columns.vocabulary import LINE_MONEY, MONEY
from regulars.ingest.settings import ReadSettings
from regulars.ingest.sources.tables import LINE
from regulars.ingest.values.basket_cells import Basket
from regulars.ingest.values.line_money import (
    optional,
    signed,
    with_amount,
    with_currency,
    with_discount,
    with_exchanges,
)
from regulars.ingest.values.marks import Marks
from regulars.ingest.values.meaning import STATUSES
from regulars.ingest.values.numbers import COUNT_UNITS, MONEY_UNITS, Numbers, read_numbers
from regulars.ingest.values.second_table import in_second_table
from regulars.ingest.values.spelling import Spelling
from regulars.ingest.values.statuses import count_unknown
from regulars.ingest.values.text import (
    BLANKS,
    DITTO,
    GUESTS,
    NOTHING,
    SHARED_ADDRESSES,
    TOTAL,
    WALK_INS,
    as_text,
    either,
    phones,
    tidy,
)
from regulars.ingest.values.times import read_clocks, read_stamps
from regulars.ingest.values.zones import clock_offsets, in_zone, with_offsets

_LINE_FIGURES = ("quantity", "discount", "discount_rate", "unit_discount", "cost", "unit_cost", "profit", "shipping")
_NUMBERS: tuple[str, ...] = (*LINE_MONEY, *_LINE_FIGURES, "rating", "line_total", "included_tax", "line_refund")
_NUMBERS += ("line_extra", "returned_quantity", "adjusted_total", "outstanding")
_NOT_MONEY = ("quantity", "returned_quantity", "discount_rate", "rating")
_UNREADABLE = {"time": "a day or time", "clock": "a day or time", "action": "an action"}
_UNREADABLE |= dict.fromkeys([*STATUSES, "returned"], "a status")
NO_ACCOUNT = "0"
"""Beside an address, this id stands for a buyer who has no account."""
_SUBTOTAL = r"\S (?:Total|Subtotal|Summe|Ergebnis)$"
_FOOTER = r"(?i)\b(?:record|row|order|transaction)(?:s|\(s\))? (?:downloaded|exported|selected|found|affected)\b"
_DAMAGED_ID = r"^\d(?:[.,]\d+)?[eE]\+\d+$"


Divert = Callable[[pl.DataFrame], tuple[pl.DataFrame, Any]]
"""Takes some of a piece's rows. Gives the rest, which are written, and what it made of those that it took."""


@dataclass(frozen=True)
class ParseJob:
    """How to parse the pieces of one table."""

    place: Callable[[int], str]
    """Where a line is, for a message."""
    roles: Roles
    settings: ReadSettings
    cut: datetime
    """The first moment that is hidden. Rows from then on raise no question."""
    folder: Path
    lasting: bool
    divert: Divert | None = None
    basket: Basket | None = None
    aliases: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For `customer` and `store`, the names that stand for another."""


def _real(rows: pl.DataFrame) -> pl.Expr:
    return pl.col("reason").is_null() if "reason" in rows else pl.lit(True)


def _or_else(ids: pl.Series, others: pl.Series, numbers: pl.Series) -> pl.Series:
    """Each row's id, or the one that its order gives beside the same other mark, or else that mark."""
    own = pl.when(pl.col("number").is_not_null()).then(pl.col("id").max().over("number", "other"))
    rows = pl.DataFrame({"id": ids, "number": numbers, "other": others})
    return rows.select(pl.coalesce("id", own, "other")).to_series()


def _without_dittos(cells: pl.Series) -> pl.Series:
    marks = cells.str.contains(DITTO).fill_null(False)
    return cells.set(marks, None).forward_fill().zip_with(marks, cells)


class RowParser:
    """Builds the typed columns of one piece."""

    def __init__(self, plan: ParseJob, raw: pl.DataFrame, spelling: Spelling) -> None:
        self.plan, self.raw, self.spelling = plan, raw, spelling
        self.cells = {role: raw.get_column(column) for role, column in plan.roles.columns.items()}
        self.cells |= {role: _without_dittos(as_text(self.cells[role])) for role in plan.roles.dittos & set(self.cells)}
        if "phone" in self.cells and "other_phone" in self.cells:
            self.cells["phone"] = either(self.cells["phone"], self.cells["other_phone"])
        if "decimals" in self.cells and (money := next((role for role in MONEY if role in self.cells), None)):
            whole = as_text(self.cells[money])
            self.cells[money] = (whole + "." + tidy(self.cells["decimals"])).fill_null(whole)
        self.nothing = pl.Series(dtype=pl.String).clear(len(raw))
        self.guests = "|".join([BLANKS, GUESTS, SHARED_ADDRESSES, *plan.roles.layout.guests])
        self.faults: list[tuple[str, pl.Series]] = []
        """Roles, and the rows in which they cannot be read."""
        self.unknown: list[pl.DataFrame] = []
        self.by_address = False
        self.second_table: pl.Series | None = None
        """The rows that lie under other headers, if any do."""
        spelling.lines = raw[LINE]

    def rows(self) -> pl.DataFrame:
        rows = pl.DataFrame({"line": self.raw[LINE], **self._time(), **self._ids(), **self._labels()})
        rows = rows.with_columns(**contact_columns(self.cells, self.raw, self.plan.roles.attributes))
        numbers = {role: self._numbers(role) for role in (*_NUMBERS, *ORDER_MONEY, "base_total") if role in self.cells}
        rows = rows.with_columns(**{role: parsed.values for role, parsed in numbers.items()})
        if "order" in self.cells and self.cells["order"].name == self.cells["time"].name:
            rows = rows.with_columns(number=_moment(rows))
        rows = self._with_asides(rows, [role for role in (*MONEY, "quantity") if role in numbers])
        rows = self._with_marks(self._with_days(self._carried_down(self._with_subtotals(rows))))
        self._need_goods(rows)
        units = {role: parsed.units for role, parsed in numbers.items() if parsed.units is not None}
        rows = with_currency(rows, self.cells, units)
        rows = with_discount(rows, self.plan.roles, self.cells, units, self.spelling)
        rows = signed(with_amount(with_exchanges(rows, self.cells), self.plan.roles))
        rows = self._with_faults(rows)
        return rows.filter(pl.col("reason").ne_missing("blank")) if "reason" in rows else rows

    def _time(self) -> dict[str, pl.Series]:
        """`time`, on the shop's clock if that is known, and its `offset` from UTC if the table says."""
        cells, year = self.cells, self.plan.settings.year or self.plan.roles.layout.year
        if "time" not in cells:
            month, day = (tidy(cells[role], ids=True).str.zfill(2) for role in ("month", "day"))
            cells["time"] = month + day
        times, offsets = read_stamps(cells["time"], self.spelling, year)
        if times.has_nulls():
            self.faults.append(("time", times.is_null() & tidy(cells["time"]).is_not_null()))
        if "clock" in cells:
            clocks = read_clocks(cells["clock"])
            if clocks.has_nulls() and "clock" in self.plan.roles.given:
                self.faults.append(("clock", clocks.is_null() & tidy(cells["clock"]).is_not_null()))
            if clocks.count():
                times, offsets = (times.dt.truncate("1d") + clocks).fill_null(times), clock_offsets(cells["clock"])
        headers = [cells[role].name for role in ("clock", "time") if role in cells]
        stamps = with_offsets(times, offsets, headers)
        if "offset" in stamps:
            self.spelling.offsets = stamps["offset"].drop_nulls().unique().to_list()
            stamps = in_zone(stamps, zone) if (zone := self.plan.settings.timezone) else stamps
        return stamps.to_dict()

    def _id(self, role: str, blanks: str = BLANKS) -> pl.Series:
        if role not in self.cells:
            return self.nothing
        ids = tidy(self.cells[role], blanks, ids=True, many=role != "item")
        rounded = self.cells[role].abs() >= 2**53 if self.cells[role].dtype.is_float() else None
        if any(end.str.contains("+", literal=True).any() for end in (ids.head(10_000), ids.tail(10_000))):
            rounded = ids.str.contains(_DAMAGED_ID)
        if rounded is not None:
            for row in rounded.arg_true().head(1):
                raise InputError(
                    f"{self.plan.place(self.raw[LINE][row])}: the ids in {ids.name!r} have lost digits to a "
                    "spreadsheet, which shows them like 1.1E+18. Use the export as it was downloaded."
                )
        return ids

    def _ids(self) -> dict[str, pl.Series]:
        customer = self._id("customer", self.guests)
        number = self._id("order")
        if "buyer" in self.cells and "customer" in self.cells and says(self.cells["customer"].name, ID):
            names = self.cells["buyer"]
            customer = customer.set(tidy(names, WALK_INS).is_null() & tidy(names).is_not_null(), None)
        if self.plan.roles.falls_back_on_address and (unset := customer == NO_ACCOUNT).any():
            customer = customer.set(unset.fill_null(False) & self._id("other_id", self.guests).is_not_null(), None)
        if "other_id" in self.cells and customer.has_nulls():
            other = self._id("other_id", self.guests)
            if self.plan.roles.falls_back_on_address and (loose := customer.is_null() & other.is_not_null()).any():
                both = pl.DataFrame({"id": customer, "number": number, "address": other})
                own = pl.when(pl.col("number").is_not_null()).then(pl.col("id").max().over("number", "address"))
                customer, self.by_address = customer.fill_null(both.select(own).to_series()), True
                other = other.set(~loose | ~other.str.contains("@", literal=True), None)
            customer = customer.fill_null(other)
        if self.plan.roles.falls_back_on_phone and customer.has_nulls():
            phone = phones(self.cells["phone"])
            if (customer.is_null() & phone.is_not_null()).any():
                customer, self.by_address = _or_else(customer, phone, number), True
        if "other_name" in self.cells:
            customer = _or_else(customer, self._id("other_name", self.guests), number)
        if aliases := self.plan.aliases.get("customer"):
            key = customer.str.to_lowercase().zip_with(customer.str.contains("@", literal=True), customer)
            customer = key.replace_strict(aliases, default=None, return_dtype=pl.String).fill_null(customer)
        return {"number": number, "customer": customer}

    def _labels(self) -> dict[str, pl.Series]:
        """The product, and where it was sold."""
        labels: dict[str, pl.Series] = {
            role: tidy(self.cells[role]) for role in ("name", "category") if role in self.cells
        }
        labels |= {
            role: tidy(self.cells[role], ids=True)
            for role in ("store", "channel", "merchant", "brand")
            if role in self.cells
        }
        if "store" in self.plan.aliases and "store" in labels:
            labels["store"] = labels["store"].replace(self.plan.aliases["store"])
        name = labels.get("name", self.nothing)
        if "item" in self.cells:
            typed = "name" in labels and says(self.cells["item"].name, r"sku|barcode|upc|\bean")  # 0 stands for none
            item = self._id("item", f"{BLANKS}|0" if typed else BLANKS).fill_null(name)
        else:
            item = labels.pop("name", labels.get("category", self.nothing))
        return labels | {"item": item}

    def _with_subtotals(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Mark a pivot table's subtotals. They keep their day and order, name no product, and say `North Total`."""
        blank = [pl.col(name).is_null() for name in ("item", "name") if name in rows]
        if not self.cells.keys() & {"item", "name"} or not rows["item"].has_nulls():
            return rows
        places = rows.select(pl.all_horizontal(_real(rows), *blank)).to_series().arg_true()
        labels = [as_text(cells.gather(places)).str.contains(_SUBTOTAL) for cells in self.raw.drop(LINE)]
        places = places.filter(pl.select(pl.any_horizontal(labels)).to_series().fill_null(False))
        if places.is_empty():
            return rows
        reasons = rows.get_column("reason", default=self.nothing).clone().scatter(places, "note")
        return rows.with_columns(pl.when(reasons.is_null()).then(pl.col("number", "customer")), reason=reasons)

    def _carried_down(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Fill the cells that are written once for the rows below. A bare product is a line of the order above it."""
        for role, column in self.plan.roles.layout.carried.items():
            if role in self.cells and column in (None, self.cells[role].name):
                name = {"order": "number", "name": "item"}.get(role, role)
                cells = self._id(role).forward_fill()
                rows = rows.with_columns(pl.when(_real(rows)).then(cells).alias(name))
        if "customer" in self.cells and self.cells["customer"].name == self.cells["time"].name:
            headings = self._id("customer").set(rows["time"].is_not_null(), None)
            rows = rows.with_columns(customer=pl.when(_real(rows)).then(headings.forward_fill()))
        if "order" not in self.cells or self.plan.roles.joined or not rows["time"].has_nulls():
            return rows
        number, undated = pl.col("number"), tidy(self.cells["time"]).is_null()
        if rows.select((number == number.shift()).any()).item():  # this file repeats the id on an order's lines
            return rows
        later_line = _real(rows) & undated & pl.col("customer").is_null() & pl.col("item").is_not_null()
        above = pl.when(~later_line | number.is_not_null()).then(number.fill_null("")).forward_fill().replace("", None)
        return rows.with_columns(number=above)

    def _with_days(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Where a day is written once, give it to the rows below. One that cannot be read is given to none."""
        if "day_once" not in self.cells:
            return rows
        written = pl.lit(tidy(self.cells["time"]).is_not_null())
        above = pl.when(written).then(pl.int_range(pl.len())).forward_fill()
        names = ["time", *["customer"] * ("customer_once" in self.cells)]
        return rows.with_columns(
            pl.coalesce(name, pl.when(_real(rows)).then(pl.col(name).gather(above))) for name in names
        )

    def _with_marks(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Add what says whether a row is a sale. Unknown words are asked about, or are faults in a hidden row."""
        money = pl.coalesce(
            *(optional(rows, role) for role in ("amount", "gross", "line_total")),
            optional(rows, "price") * optional(rows, "quantity").fill_null(1.0),
            optional(rows, "order_total"),
        )
        marks = Marks(self.cells, self.plan.roles.layout, self.plan.settings, rows, money)
        for role, unknown in marks.unknown.items():
            unknown = rows.select(_real(rows) & unknown).to_series()
            hidden = (rows["time"] >= self.plan.cut).fill_null(False)
            self.faults.append((role, unknown & hidden))
            if (unknown := unknown & ~hidden).any():
                setting, figures = "actions" if role == "action" else "statuses", rows.select("line", amount=money)
                self.unknown.append(count_unknown(setting, self.cells[role], unknown, figures))
        rows = rows.with_columns(**marks.columns)
        if "refunded_to" in self.cells and "action" in rows:
            address = self._id("refunded_to")
            payee = {"email": address, "customer": address.fill_null(self._id("other_name", self.guests))}
            back = pl.when(pl.col("action") == "refund")
            rows = rows.with_columns(
                back.then(payee[name]).otherwise(name).alias(name) for name in payee if name in rows
            )
        return rows

    def _numbers(self, role: str) -> Numbers:
        """A placeholder such as N/A stands for a blank, except where it would hide a line's money."""
        units = {"quantity": COUNT_UNITS, "discount": f"{MONEY_UNITS}|%", "discount_rate": "%"}.get(role, MONEY_UNITS)
        main = next((name for name in ("line_total", *LINE_MONEY) if name in self.cells), None)
        blanks = BLANKS if role in (*MONEY, "quantity") else f"{BLANKS}|{NOTHING}"
        numbers = read_numbers(
            self.cells[role], self.spelling, units, r"-+|–|—|(?:\p{Sc} *-)" if role == main else blanks
        )
        if role not in _NOT_MONEY and (self.plan.settings.amounts == "cents" or in_cents(self.cells[role].name)):
            numbers = numbers._replace(values=numbers.values / 100)
        spare = role == "price" and bool(self.cells.keys() & {"amount", "gross"})
        if numbers.unreadable is not None and not spare:
            self.faults.append((role, numbers.unreadable))
        return numbers

    def _need_goods(self, rows: pl.DataFrame) -> None:
        """A total with several extras, or with a rate of tax, cannot stand in for a blank price."""
        roles, goods = self.plan.roles, [role for role in LINE_MONEY if role in rows]
        if goods and "line_total" in rows and "line_extra" not in rows and roles.layout is GENERIC:
            blank = pl.all_horizontal(pl.col(goods).is_null(), pl.col("line_total") > 0, _real(rows))
            self.faults.append((goods[0], rows.select(blank.fill_null(False)).to_series()))

    def _with_asides(self, rows: pl.DataFrame, figures: list[str]) -> pl.DataFrame:
        """Mark blank rows, totals, and notes such as footers. None of them has both a time and an order."""
        suspect = rows["time"].is_null() | rows["number"].is_null() if "order" in self.cells else rows["time"].is_null()
        if not suspect.any():
            return rows
        texts = [as_text(cells.filter(suspect)).str.strip_chars().replace("", None) for cells in self.raw.drop(LINE)]
        some = rows.filter(suspect).with_columns(
            filled=sum(text.is_not_null().cast(pl.Int32) for text in texts),
            digits=sum(text.str.contains(r"\d").fill_null(False).cast(pl.Int32) for text in texts),
            labelled=sum(text.str.contains(TOTAL).fill_null(False).cast(pl.Int32) for text in texts) > 0,
            worded=as_text(self.cells["time"].filter(suspect)).str.contains(r"\S").fill_null(False),
            footer=pl.any_horizontal(text.str.contains(_FOOTER) for text in texts).fill_null(False),
        )
        untimed, number = pl.col("time").is_null(), pl.col("number")
        figured = pl.any_horizontal(pl.lit(False), *(pl.col(role).is_not_null() for role in figures))
        nameless = pl.all_horizontal(pl.col("number", "customer", "item").is_null()) & ~pl.col("worded")
        bare_sum = untimed & nameless & figured & bool(self.cells.keys() & {"order", "item", "name"})
        own_word = pl.any_horizontal(pl.col("customer", "item").str.contains(r"(?i)^(?:sub|grand )?total$"))
        unnumbered = number.is_null() | number.str.contains(TOTAL) | pl.col("customer").str.contains(TOTAL)
        label = pl.col("labelled") & (unnumbered | pl.col("worded")) & (untimed | own_word)
        wordy = (pl.col("digits") == 0) & (pl.col("worded") | (bool(figures) & number.is_null()))
        reason = (
            pl.when(pl.col("filled") == 0).then(pl.lit("blank"))
            .when(untimed & ~figured & ((pl.col("filled") == 1) | wordy | pl.col("footer"))).then(pl.lit("note"))
            .when(label | bare_sum).then(pl.lit("total"))
        )  # fmt: skip
        self.second_table = in_second_table(rows, some, texts)
        reasons = self.nothing.clone().scatter(suspect.arg_true(), some.select(reason).to_series())
        if not reasons.count():
            return rows
        return rows.with_columns(pl.when(reasons.is_null()).then(pl.col("number", "customer")), reason=reasons)

    def _with_faults(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Describe each row's first unreadable cell. Whether it matters shows once orders are put together."""
        described = []
        if self.second_table is not None:
            words = pl.repeat("the figures of a second table, under other headers", len(rows), eager=True)
            described.append(
                words.set(
                    ~self.second_table | ~rows.select(_real(rows) & pl.col("line").is_not_null()).to_series(), None
                )
            )
        for role, unreadable in self.faults:
            if role not in ("time", "clock") and "action" in rows:
                unreadable = unreadable & rows["action"].is_in(["purchase", "refund"])
            if unreadable.any():
                cells, kind = self.cells[role], _UNREADABLE.get(role, "a number")
                words = (
                    "'"
                    + as_text(cells).fill_null("").str.head(60)
                    + f"' in {cells.name!r}, which cannot be read as {kind}"
                )
                described.append(words.set(~unreadable, None))
        if "action" in rows:
            rows = rows.with_columns(pl.col("action").replace("refund", "purchase"))
        return rows.with_columns(fault=pl.coalesce(*described)) if described else rows


def _moment(rows: pl.DataFrame) -> pl.Expr:
    """A number for orders that have only their time. Their totals tell apart those that share one."""
    moment = pl.col("time").dt.to_string("%Y%m%d-%H%M%S")
    if "order_total" not in rows:
        return moment
    total = pl.col("order_total").replace(0, None).forward_fill().backward_fill().over("time")
    return moment + ("-" + total.cast(pl.String).str.strip_suffix(".0")).fill_null("")
