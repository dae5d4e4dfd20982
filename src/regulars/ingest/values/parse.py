"""A piece of a table becomes typed rows under the roles' names, ready to be kept or cleaned."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl

from regulars.core.errors import InputError
from regulars.history.parts import Part, write_parts
from regulars.ingest.clean.people import contact_columns
from regulars.ingest.columns.roles import LINE_MONEY, MONEY, ORDER_MONEY, Roles
from regulars.ingest.settings import ReadSettings
from regulars.ingest.sources.tables import FAULT, LINE, Piece, with_join_faults
from regulars.ingest.values.basket_cells import Basket
from regulars.ingest.values.baskets import split_baskets
from regulars.ingest.values.line_money import signed, with_amount, with_currency, with_discount
from regulars.ingest.values.meaning import STATUSES, read_actions, read_statuses
from regulars.ingest.values.numbers import COUNT_UNITS, MONEY_UNITS, Numbers, read_numbers
from regulars.ingest.values.spelling import Spelling
from regulars.ingest.values.text import (
    BLANKS,
    GUESTS,
    SHARED_ADDRESSES,
    TOTAL,
    as_text,
    is_set,
    is_yes,
    tidy,
)
from regulars.ingest.values.times import read_clocks, read_stamps
from regulars.ingest.values.zones import clock_offsets, in_zone, with_offsets

_NUMBERS = (*LINE_MONEY, "quantity", "discount", "discount_rate", "cost", "unit_cost", "profit", "shipping", "rating")
_NEGATIVE = (pl.col("amount") < 0).fill_null(False)
_UNREADABLE = {"time": "a day or time", "clock": "a day or time", "action": "an action"}
_DAMAGED_ID = r"^\d\.\d+[eE]\+\d+$"


Divert = Callable[[pl.DataFrame], tuple[pl.DataFrame, Any]]
"""Takes some of a piece's rows. Gives the rest, which are written, and what it made of those that it took."""


@dataclass(frozen=True)
class ParseJob:
    """How to parse the pieces of one table."""

    place: str
    """The table's name and its word for a row."""
    roles: Roles
    settings: ReadSettings
    cut: datetime
    """The first moment that is hidden. Rows from then on raise no question."""
    folder: Path
    lasting: bool
    divert: Divert | None = None
    basket: Basket | None = None


@dataclass(frozen=True)
class Parsed:
    """What a piece held."""

    parts: list[Part]
    rows: int
    diverted: Any
    days: pl.DataFrame
    """For each `day`: about how many `sales`, those of them `amended` since, and its `first` and `last` moments."""
    stores: list[str | None]
    lines: list[int]
    """Its first and last that are no total or note."""
    yearless: bool
    offsets: list[int]
    column_sum: float
    total_rows: list[float]


def parse_piece(task: tuple[ParseJob, Piece, Spelling]) -> tuple[Parsed, Spelling]:
    """Parse one piece and write its rows."""
    plan, piece, spelling = task
    raw = piece.load(list(dict.fromkeys([*plan.roles.columns.values(), *plan.roles.attributes])))
    rows = with_join_faults(_Parser(plan, raw.drop(FAULT, strict=False), spelling).rows(), raw).rechunk()
    read = len(rows)
    rows = split_baskets(rows, raw, plan.roles.columns, plan.basket) if plan.basket else rows
    spelling.lines = None
    real = rows.filter(pl.col("reason").is_null()) if "reason" in rows else rows
    totals = (
        rows.filter(reason="total")["stated"].drop_nulls().to_list() if "stated" in rows and "reason" in rows else []
    )
    rest = rows.drop("stated", strict=False)
    rest, diverted = plan.divert(rest) if plan.divert else (rest, None)
    parsed = Parsed(
        parts=write_parts(rest, plan.folder, lasting=plan.lasting) if len(rest) else [],
        rows=read,
        diverted=diverted,
        days=_days(real),
        stores=_stores(real),
        lines=[*real["line"].head(1), *real["line"].tail(1)],
        yearless=spelling.yearless,
        offsets=spelling.offsets,
        column_sum=float(real["stated"].sum()) if "stated" in real else 0.0,
        total_rows=totals,
    )
    return parsed, spelling


def _changes(*names: str) -> pl.Expr:
    return pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in names)


def _days(rows: pl.DataFrame) -> pl.DataFrame:
    """Only an order's first row is looked at, as the others may leave its status blank."""
    marks = [pl.col(name).ne_missing("sold") & pl.col(name).is_not_null() for name in STATUSES if name in rows]
    marks += [pl.col(name).fill_null(False) for name in ("void", "returned") if name in rows]
    marks += [pl.col("order_refund").fill_null(0.0) != 0] * ("order_refund" in rows)
    time, back = pl.col("time"), pl.col("back")
    firsts = rows.select("time", back=pl.col("quantity").lt(0) | _NEGATIVE, amended=pl.any_horizontal(False, *marks))
    firsts = firsts.filter(rows.select(_changes("time", "number", "customer") & time.is_not_null()).to_series())
    return firsts.group_by(day=time.dt.date()).agg(
        sales=(~back).sum(),
        amended=(~back & pl.col("amended")).sum(),
        first=time.min(),
        last=time.max(),
        last_refund=pl.when(back).then(time).max(),
    )


def _stores(rows: pl.DataFrame) -> list[str | None]:
    if "store" not in rows:
        return [None]
    opens = _changes("number") | pl.col("number").is_null()
    return rows.select(pl.col("store").filter(opens & ~_NEGATIVE).unique().sort()).to_series().to_list()


class _Parser:
    """Builds the typed columns of one piece."""

    def __init__(self, plan: ParseJob, raw: pl.DataFrame, spelling: Spelling) -> None:
        self.plan, self.raw, self.spelling = plan, raw, spelling
        self.cells = {role: raw.get_column(column) for role, column in plan.roles.columns.items()}
        self.nothing = pl.Series(dtype=pl.String).clear(len(raw))
        self.faults: list[tuple[str, pl.Series]] = []
        """Roles, and the rows in which they cannot be read."""
        spelling.lines = raw[LINE]

    def rows(self) -> pl.DataFrame:
        rows = pl.DataFrame({"line": self.raw[LINE], **self._time(), **self._ids(), **self._labels()})
        rows = rows.with_columns(**self._flags())
        rows = rows.with_columns(**contact_columns(self.cells, self.raw, self.plan.roles.attributes))
        numbers = {role: self._numbers(role) for role in (*_NUMBERS, *ORDER_MONEY, "base_total") if role in self.cells}
        rows = rows.with_columns(**{role: parsed.values for role, parsed in numbers.items()})
        rows = self._with_asides(rows, [role for role in (*MONEY, "quantity") if role in numbers])
        real = rows["reason"].is_null() if "reason" in rows else pl.repeat(True, len(rows), eager=True)
        if "action" in self.cells:
            codes = {**self.plan.roles.layout.actions, **self.plan.settings.actions}
            timely = (rows["time"] < self.plan.cut).fill_null(True)
            actions, unknown = read_actions(self.cells["action"], codes, real & timely)
            rows = rows.with_columns(action=actions)
            self.faults.append(("action", unknown & real))
        units = {role: parsed.units for role, parsed in numbers.items() if parsed.units is not None}
        rows = with_currency(rows, self.cells, units)
        rows = with_discount(rows, self.plan.roles, self.cells, units, self.spelling)
        rows = signed(with_amount(rows, self.plan.roles))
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
        if any(end.str.contains("+", literal=True).any() for end in (ids.head(10_000), ids.tail(10_000))):
            for row in ids.str.contains(_DAMAGED_ID).arg_true().head(1):
                raise InputError(
                    f"{self.plan.place} {self.raw[LINE][row]}: the ids in {ids.name!r} have lost digits to a "
                    "spreadsheet, which shows them like 1.1E+18. Use the export as it was downloaded."
                )
        return ids

    def _ids(self) -> dict[str, pl.Series]:
        guests = "|".join([BLANKS, GUESTS, SHARED_ADDRESSES, *self.plan.roles.layout.guests])
        customer = self._id("customer", guests)
        if "other_id" in self.cells:
            customer = customer.fill_null(self._id("other_id", guests))
        return {"number": self._id("order"), "customer": customer}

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
        name = labels.get("name", self.nothing)
        if "item" in self.cells:
            item = self._id("item").fill_null(name)
        else:
            item = labels.pop("name", labels.get("category", self.nothing))
        return labels | {"item": item}

    def _flags(self) -> dict[str, pl.Series]:
        """Statuses, which belong to the order, and marks on single lines."""
        cells, refunded = self.cells, self.plan.roles.layout.refunded
        flags: dict[str, pl.Series] = {
            role: read_statuses(cells[role], refunded) for role in ("status", "payment_status") if role in cells
        }
        if "cancelled" in cells:
            flags["cancelled"] = self.nothing.clone().set(is_set(cells["cancelled"]), "cancelled")
        flags |= {role: is_yes(cells[role]).fill_null(False) for role in ("returned", "gift_card") if role in cells}
        if "quantity" in cells and cells["quantity"].name == self.plan.roles.layout.less_refunds:
            flags["netted"] = pl.repeat(True, len(self.raw), eager=True)
        return flags | {role: is_set(cells[role]) for role in ("void", "parent") if role in cells}

    def _numbers(self, role: str) -> Numbers:
        """A placeholder such as N/A stands for a blank, except where it would hide a line's money."""
        units = {"quantity": COUNT_UNITS, "discount": f"{MONEY_UNITS}|%", "discount_rate": "%"}.get(role, MONEY_UNITS)
        main = next((name for name in LINE_MONEY if name in self.cells), None)
        numbers = read_numbers(
            self.cells[role], self.spelling, units, r"-|–|—|(?:\p{Sc} *-)" if role == main else BLANKS
        )
        spare = role == "price" and main != role
        if numbers.unreadable is not None and not spare:
            self.faults.append((role, numbers.unreadable))
        return numbers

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
            .when(untimed & ~figured & ((pl.col("filled") == 1) | wordy)).then(pl.lit("note"))
            .when(label | bare_sum).then(pl.lit("total"))
        )  # fmt: skip
        reasons = self.nothing.clone().scatter(suspect.arg_true(), some.select(reason).to_series())
        if not reasons.count():
            return rows
        return rows.with_columns(pl.when(reasons.is_null()).then(pl.col("number", "customer")), reason=reasons)

    def _with_faults(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Describe each row's first unreadable cell. Whether it matters shows once orders are put together."""
        described = []
        for role, unreadable in self.faults:
            if role not in ("time", "clock") and "action" in rows:
                unreadable = unreadable & rows["action"].is_in(["purchase", "refund"])
            if unreadable.any():
                cells, kind = self.cells[role], _UNREADABLE.get(role, "a number")
                words = "'" + as_text(cells).str.head(60) + f"' in {cells.name!r}, which cannot be read as {kind}"
                described.append(words.set(~unreadable, None))
        if "action" in rows:
            rows = rows.with_columns(pl.col("action").replace("refund", "purchase"))
        return rows.with_columns(fault=pl.coalesce(*described)) if described else rows
