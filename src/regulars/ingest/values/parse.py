"""A piece of a table becomes typed rows under the roles' names, ready to be kept or cleaned."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from regulars.history.parts import Part, write_parts
from regulars.ingest.columns.roles import ORDER_MONEY
from regulars.ingest.columns.vocabulary import LINE_MONEY
from regulars.ingest.sources.delimited import TextRows
from regulars.ingest.sources.tables import FAULT, Piece, with_join_faults
from regulars.ingest.values.baskets import split_baskets
from regulars.ingest.values.meaning import STATUSES
from regulars.ingest.values.rows import ParseJob, RowParser
from regulars.ingest.values.spelling import Spelling

_FEW_ROWS = 5
_NEGATIVE = (pl.col("amount") < 0).fill_null(False)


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
    column_sums: tuple[float, float]
    """What a total row may say: the sum of the money as it is written, and that of the sales less the returns."""
    total_rows: list[float]
    unknown: list[pl.DataFrame]
    """As in `statuses.UNKNOWN`."""
    spellings: list[str]
    """Of the stores."""
    by_address: bool
    """Whether any row has no customer's id, and is known by its address."""
    names: pl.Series
    """Its different customers, if they are known by name or phone."""


def parse_piece(task: tuple[ParseJob, Piece, Spelling]) -> tuple[Parsed, Spelling]:
    """Parse one piece and write its rows."""
    plan, piece, spelling = task
    raw = piece.load(list(dict.fromkeys([*plan.roles.columns.values(), *plan.roles.attributes])))
    parser = RowParser(plan, raw.drop(FAULT, strict=False), spelling)
    rows = with_join_faults(parser.rows(), raw).rechunk()
    rows = _with_short_rows(rows, piece, plan)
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
        column_sums=_column_sums(real),
        total_rows=totals,
        unknown=parser.unknown,
        spellings=_spellings(real),
        by_address=parser.by_address,
        names=real["customer"].drop_nulls().unique() if plan.roles.by_name else pl.Series(dtype=pl.String),
    )
    return parsed, spelling


def _with_short_rows(rows: pl.DataFrame, piece: Piece, plan: ParseJob) -> pl.DataFrame:
    """An odd row that is unreadable or has no money may have lost a cell, which moves the rest."""
    roles = plan.roles.columns.keys()
    priced = bool(roles & set(LINE_MONEY)) and not roles & set(ORDER_MONEY) and rows["amount"].has_nulls()
    if not isinstance(piece, TextRows) or not (priced or "fault" in rows):
        return rows
    fault = pl.col("fault") if "fault" in rows else pl.lit(None, pl.String)
    odd = fault.is_not_null() | (pl.col("amount").is_null() & priced)
    lines = rows.filter(odd & pl.col("reason").is_null() if "reason" in rows else odd)["line"].to_list()
    if not 0 < len(lines) <= _FEW_ROWS:
        return rows
    headers = len(piece.names)
    short = {
        line: f"only {piece.against_header(width)}, so one is missing or the row was cut off"
        for line, width in zip(lines, piece.widths(lines), strict=True)
        if width < headers
    }
    return rows.with_columns(fault=pl.col("line").replace_strict(short, default=fault)) if short else rows


def _changes(*names: str) -> pl.Expr:
    return pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in names)


def _column_sums(rows: pl.DataFrame) -> tuple[float, float]:
    if "stated" not in rows:
        return 0.0, 0.0
    counts = [pl.col(name).ne_missing("cancelled") for name in STATUSES if name in rows]
    stated = pl.col("stated")
    net = (stated.abs() * pl.col("amount").sign() * pl.all_horizontal(True, *counts)).sum()
    return rows.select(stated.sum(), net=net if counts or "action" in rows else stated.sum()).row(0)


def _days(rows: pl.DataFrame) -> pl.DataFrame:
    """Only an order's first row is looked at, as the others may leave its status blank."""
    marks = [pl.col(name).ne_missing("sold") & pl.col(name).is_not_null() for name in STATUSES if name in rows]
    marks += [pl.col(name).fill_null(False) for name in ("void", "returned") if name in rows]
    marks += [pl.col("order_refund").fill_null(0.0) != 0] * ("order_refund" in rows)
    time, back = pl.col("time"), pl.col("back")
    opens = _changes("time", "number", *["customer"] * rows["number"].has_nulls()) & time.is_not_null()
    firsts = rows.select("time", back=pl.col("quantity").lt(0) | _NEGATIVE, amended=pl.any_horizontal(False, *marks))
    firsts = firsts.filter(rows.select(opens).to_series())
    return firsts.group_by(day=time.dt.date()).agg(
        sales=(~back).sum(),
        amended=(~back & pl.col("amended")).sum(),
        first=time.min(),
        last=time.max(),
        last_refund=pl.when(back).then(time).max(),
    )


def _spellings(rows: pl.DataFrame) -> list[str]:
    return (
        rows.select(pl.col("store").filter(_changes("store")).unique())["store"].drop_nulls().to_list()
        if "store" in rows
        else []
    )


def _stores(rows: pl.DataFrame) -> list[str | None]:
    if "store" not in rows:
        return [None]
    opens = _changes("number") | pl.col("number").is_null()
    return rows.select(pl.col("store").filter(opens & ~_NEGATIVE).unique().sort()).to_series().to_list()
