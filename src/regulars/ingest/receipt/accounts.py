"""From the tallies of every task to the receipt and the list of excluded rows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import polars as pl

from regulars.history.coverage import Coverage
from regulars.history.records import Export
from regulars.ingest.clean.assemble import add_up
from regulars.ingest.clean.people import MANY_NAMES
from regulars.ingest.receipt import remarks
from regulars.ingest.receipt.receipt import REASONS, STEPS, Check, FileRead, LeftOut, Receipt, SampleLine, Step
from regulars.ingest.receipt.tallies import SAMPLES
from regulars.ingest.values.currencies import reported_currency
from regulars.ingest.values.numbers import CENT
from regulars.ingest.values.times import TIME

if TYPE_CHECKING:
    from regulars.ingest.intake import Intake

K = TypeVar("K")

_EXCLUDED: dict[str, Any] = {
    "file": pl.UInt32,
    "line": pl.UInt32,
    **dict.fromkeys(["reason", "customer", "order"], pl.String),
    "time": TIME,
    **dict.fromkeys(["item", "name"], pl.String),
    **dict.fromkeys(["quantity", "amount"], pl.Float64),
    "fault": pl.String,
}
EXCLUDED_HEADER = [name for name in _EXCLUDED if name != "fault"]
_MOST_NAMES = 25
_STAY = {"gross", "discounts", "returns", "refunds", "erased"}


def summed(tallies: Iterable[Counter[K]]) -> Counter[K]:
    """Add tallies, keeping negative sums, which `+` would drop."""
    total: Counter[K] = Counter()
    for tally in tallies:
        total.update(tally)
    return total


def _money(millionths: float) -> float:
    return round(millionths / 1e6, 4) + 0.0


def excluded_rows(paths: list[Path], exports: list[Export]) -> pl.LazyFrame:
    """The excluded rows as a user reads them, in the order of their files."""
    rows = pl.scan_parquet(paths, glob=False) if paths else pl.LazyFrame(schema=_EXCLUDED)
    files = [(n, *file) for n, export in enumerate(exports) for file in export.files or [(0, export.name)]]
    places = pl.LazyFrame(files, {"file": pl.UInt32, "before": pl.UInt32, "file name": pl.String}, orient="row")
    reason = pl.col("reason").replace_strict(REASONS, return_dtype=pl.String)
    unreadable = pl.when(pl.col("reason") == "unreadable").then("fault")
    return (
        rows.select(list(_EXCLUDED))
        .sort("file", "line")
        .join_asof(
            places, left_on="line", right_on="before", by="file", allow_exact_matches=False, check_sortedness=False
        )
        .with_columns(
            file="file name",
            line=pl.col("line") - pl.col("before"),
            reason=pl.concat_str(reason, unreadable, separator=": ", ignore_nulls=True),
        )
        .drop("fault", "before", "file name")
    )


def make_receipt(intake: "Intake", covered: Coverage | None = None, warnings: Sequence[str] = ()) -> Receipt:
    """The account of an intake, with the days that its history has `covered`, and any further `warnings`."""
    rows, money = summed(part.rows for part in intake.cleaned), summed(part.money for part in intake.cleaned)
    days = add_up((part.days for part in intake.cleaned), "day").sort("day")
    months = days.drop("lines").group_by(pl.col("day").dt.to_string("%Y-%m"), maintain_order=True).sum()
    sold = intake.products.filter(pl.col("bought") > 0).sort("units", "name", descending=[True, False])
    left_out = add_up((part.left_out.drop("item") for part in intake.cleaned), "reason", "label")
    checks, missing = list(_checks(intake)), covered.warnings(intake.as_of) if covered else []
    return Receipt(
        orders=intake.counts["orders"],
        customers=intake.n_customers,
        ids_without_order=intake.n_without_order,
        items=len(sold),
        net=_money(float(days["net"].sum())),
        first_day=days["day"][0],
        last_day=days["day"][-1],
        best_seller=sold["name"][0] if len(sold) else None,
        guest_orders=intake.counts["guest_orders"],
        has_money="amount" in intake.roles,
        excluded_rows=sum(count for step, count in rows.items() if step not in _STAY),
        breakdown=[
            Step(step=step, label=label, rows=rows[step], amount=_money(money[step]))
            for step, label in STEPS.items()
            if rows[step]
        ],
        checks=checks,
        net_by_month={month: _money(net) for month, net in months.iter_rows()},
        files=list(_files(intake)),
        assumptions=remarks.assumptions(intake.standing) + list(_applied(intake)),
        warnings=[*_warnings(intake, rows, checks), *_silence(days["day"], intake.as_of), *warnings, *missing],
        currency=reported_currency(intake.found.currencies, intake.settings.rate, intake.settings.currency),
        samples=list(_samples([part.samples for part in intake.cleaned])),
        not_products=list(_not_products(left_out)),
        coverage=covered,
        gaps=remarks.gaps(_present(intake, len(sold))),
    )


def _samples(parts: list[pl.DataFrame]) -> Iterator[SampleLine]:
    """A customer's id is masked, and an order of many lines is cut short."""
    lines = pl.concat(parts).filter(pl.col("order").rank("dense") <= SAMPLES)
    lines = lines.sort("time", "order", "product", "amount", "quantity").group_by("order", maintain_order=True).head(4)
    customer = pl.col("customer").str.to_lowercase().str.head(24)
    masked = customer.str.head(1) + customer.str.slice(1).str.replace_all(r"[^\s@.#-]", "•")
    lines = lines.with_columns(pl.col("amount").round(4), order="number", customer=masked).drop("number")
    return (SampleLine(**line) for line in lines.iter_rows(named=True))


def _not_products(left_out: pl.DataFrame) -> Iterator[LeftOut]:
    ranked = left_out.drop_nulls().sort(pl.col("amount").abs(), "rows", "label", descending=[True, True, False])
    for step, name, rows, amount in ranked.select("reason", "label", "rows", "amount").head(_MOST_NAMES).iter_rows():
        yield LeftOut(step=step, name=name, rows=rows, amount=_money(amount))


def _silence(days: pl.Series, as_of: date | None) -> Iterator[str]:
    """Warn of an as-of day further from the last order than a week, and than any two days with orders are apart."""
    if as_of and (as_of - days[-1]).days > max([7, *days.diff().dt.total_days().drop_nulls()]):
        yield (
            f"The orders end on {days[-1]}, well before --as-of {as_of}. Customers count as having bought nothing in "
            "between: if the export merely stops there, leave --as-of out."
        )


def _files(intake: "Intake") -> Iterator[FileRead]:
    for export in intake.standing:
        mapping = export.columns | ({"attributes": ", ".join(export.attributes)} if export.attributes else {})
        yield FileRead(name=export.name, form=export.form, layout=export.layout, rows=export.rows, mapping=mapping)


def total_row(export: Export) -> Check | None:
    """An export's total row, if it has one. Its rows may each have been rounded."""
    if export.total is None:
        return None
    stated, computed = export.total
    agrees = abs(stated - computed) < CENT + min(0.005 * export.rows**0.5, 1e-4 * abs(stated))
    return Check(what=f"Total row of {export.name}", stated=stated, computed=computed, agrees=agrees)


def _checks(intake: "Intake") -> Iterator[Check]:
    yield from filter(None, map(total_row, intake.standing))
    if (totals_of := summed(part.totals for part in intake.cleaned))["orders"]:
        rest = f"; {_money(totals_of['unlisted']):,.2f} of that is not itemised" * bool(totals_of["unlisted"])
        yield Check(
            what=f"Order totals, with shipping and tax ({totals_of['agree']:,} of {totals_of['orders']:,} agree{rest})",
            stated=_money(totals_of["stated"]),
            computed=_money(totals_of["ours"]),
            agrees=totals_of["agree"] == totals_of["orders"],
        )


def _applied(intake: "Intake") -> Iterator[str]:
    if rates := ", ".join(
        f"{code} × {rate:g}" for code, rate in sorted(item for item in intake.job.rates.items() if item[0])
    ):
        yield f"Currencies are converted: {rates}."
    if count := len(intake.found.shared_addresses):
        addresses = "1 address was" if count == 1 else f"{count:,} addresses were each"
        yield f"{addresses} used by {MANY_NAMES} or more buyers, as a marketplace's is. Those orders count as guests'."
    if count := len(intake.settings.guests):
        yield f"The ids listed as guests in the settings ({count:,}) are not customers."
    if intake.as_of:
        yield f"Rows after {intake.as_of} are ignored."


def _warnings(intake: "Intake", rows: Counter[str], checks: list[Check]) -> Iterator[str]:
    yield from (warning for file in intake.addition.new for warning in intake.exports[file].warnings)
    if rows["unreadable"]:
        yield f"Unreadable rows were left out, so their money is missing: {rows['unreadable']:,}."
    if blank := intake.counts["unpriced"] if "amount" in intake.roles else 0:
        yield f"Rows with no amount count as 0: {blank:,}."
    for check in checks:
        if not check.agrees and check.what.startswith("Total row"):
            yield f"{check.what} says {check.stated:,.2f}, but its rows come to {check.computed:,.2f}."
    if "current" in intake.products and not intake.products.filter(pl.col("bought") > 0)["current"].any():
        yield "No product in --items matches the orders. Name its id column with --map items.item=COLUMN."
    if intake.history.people is not None and "fresh" in intake.history.people and not intake.n_listed:
        yield "No one in --customers matches the orders. Name its id column with --map customers.customer=COLUMN."


def _present(intake: "Intake", products: int) -> set[str]:
    present = intake.roles | set(intake.people_schema() or ())
    present |= {name for name in ("category", "cost") if intake.products[name].count()}
    return present - {role for role, count in (("item", products), ("customer", intake.n_customers)) if not count}
