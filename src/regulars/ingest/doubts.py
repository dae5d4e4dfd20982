"""What cleaned rows leave in doubt. Going on would mean guessing about money, days or stored orders."""

from collections import Counter
from math import isclose

import polars as pl

from regulars.core.errors import InputError
from regulars.core.shell import all_mapped
from regulars.core.text import counted
from regulars.history.records import Export
from regulars.ingest.columns.arithmetic import MATERIAL, is_systematic
from regulars.ingest.columns.layouts import GENERIC
from regulars.ingest.columns.vocabulary import LINE_MONEY
from regulars.ingest.columns.whole_orders import order_or_line
from regulars.ingest.intake import Intake
from regulars.ingest.receipt.accounts import summed, total_row
from regulars.ingest.receipt.receipt import REASONS
from regulars.ingest.sense import check_sense
from regulars.ingest.settings import Question

FEW_ORDERS = 5
"""An export may remove this many stored orders unasked, as a corrected one does."""
MOST_UNEXPLAINED = 0.1
"""The share of a file's order totals by which its lines may miss them, once the user has put that down to edits."""
_TOTAL_ROW, _ORDER_TOTALS = "total row", "order totals"


def check(intake: Intake) -> None:
    """Raise the first question that the intake leaves open."""
    _check_readable(intake)
    for file in intake.addition.new:
        _check_totals(intake, intake.exports[file])
        _check_total_row(intake, file)
        _check_order_totals(intake, file)
    if intake.addition.how.overlap is None:
        _check_overlaps(intake)
    if not intake.counts["orders"]:
        rows = summed(part.rows for part in intake.cleaned)
        fates = "; ".join(f"{REASONS[step].lower()}: {n:,}" for step, n in rows.items() if n and step != "gross")
        remedy = "Choose a later --as-of." if rows["later"] else "Export a period that has sales."
        name = intake.exports[0].name if len(intake.addition.new) == len(intake.exports) else "The shop's history"
        raise InputError(f"{name} has no orders{f' (rows {fates})' if fates else ''}. {remedy}")
    check_sense(intake)


def outcomes_of(intake: Intake, files: list[int]) -> Counter[str]:
    """How many stored orders those new files met with each of `merge.OUTCOMES`."""
    some = intake.outcomes.filter(pl.col("file").is_in(files))
    return Counter(dict(some.group_by("outcome").agg(pl.sum("orders")).iter_rows()))


def tolerated(intake: Intake) -> dict[str, float]:
    """`ReadSettings.tolerated`, with what the user has now let pass. Different or worse cases are asked about again."""
    settings, shares = intake.settings, dict(intake.settings.tolerated)
    for (file, kind), rows in _fault_counts(intake).items():
        if settings.unreadable == "skip":
            shares[kind] = max(shares.get(kind, 0.0), round(rows / intake.exports[file].rows, 6))
    for file in intake.addition.new if settings.total_row == "ignore" else []:
        if gap := _total_gap(intake.exports[file]):
            shares[_TOTAL_ROW] = round(gap, 6)
        if (missed := _totals_missed(intake, file)[1]) > MATERIAL:
            shares[_ORDER_TOTALS] = round(max(MOST_UNEXPLAINED, 2 * missed), 6)
    return shares


def _fault_counts(intake: Intake) -> Counter[tuple[int, str]]:
    return summed(Counter({(one.file, one.kind): one.rows for one in part.faults}) for part in intake.cleaned)


def _total_gap(export: Export) -> float:
    row = total_row(export)
    return (row.stated - row.computed) / max(abs(row.stated), abs(row.computed)) if row and not row.agrees else 0.0


def _check_readable(intake: Intake) -> None:
    counts, shares = _fault_counts(intake), intake.settings.tolerated

    def passes(file: int, kind: str) -> bool:
        export = intake.exports[file]
        return export.skips or (
            kind in shares and counts[file, kind] <= max(FEW_ORDERS, 2 * shares[kind] * export.rows)
        )

    faults = [fault for part in intake.cleaned for fault in part.faults if not passes(fault.file, fault.kind)]
    if faults and intake.settings.unreadable == "refuse":
        first, others = min(faults), sum(fault.rows for fault in faults) - 1
        export = intake.exports[first.file]
        raise Question(
            f"{export.place(first.line)} has {first.what}"
            + (f"; {others:,} more rows are unreadable." if others else "."),
            "Correct the file, choose another column with --map, or leave such rows out with --unreadable skip.",
            {"leave such rows out": {"unreadable": "skip"}},
        )


def _check_totals(intake: Intake, export: Export) -> None:
    """All the exports that are read alike bear witness, so that a quiet week raises no doubt of its own."""
    alike = [n for n, other in enumerate(intake.exports) if other.columns == export.columns]
    same, varied = (sum(intake.counts[f"{kind} {n}"] for n in alike) for kind in ("same", "varied"))
    if same > 20 * varied:
        column = export.columns.get("amount") or export.columns["gross"]
        seen, remedy, answers = order_or_line(column, "order_total", "amount")
        raise Question(f"In {export.name}, {seen}", remedy, answers)


def _check_total_row(intake: Intake, file: int) -> None:
    """The reading must come to the file's own total row."""
    export = intake.exports[file]
    waived = intake.settings.total_row == "ignore" or intake.as_of or file in (one for one, _ in _fault_counts(intake))
    waived = waived or isclose(_total_gap(export), intake.settings.tolerated.get(_TOTAL_ROW, 0.0), rel_tol=0.1)
    if (row := total_row(export)) and not row.agrees and not waived:
        raise Question(
            f"The total row of {export.name} says {row.stated:,.2f}, but its rows come to {row.computed:,.2f}.",
            "Export it again if rows are missing, name another column with --map amount=COLUMN, or add "
            "--total-row ignore if the rows are right.",
            {"the rows are right": {"total_row": "ignore"}},
            rows=pl.DataFrame({"stated": row.stated, "computed": row.computed}),
        )


def _totals_missed(intake: Intake, file: int) -> tuple[int, float]:
    """How many of a file's orders miss their totals, and by what share of all its totals."""
    export, totals = intake.exports[file], summed(part.totals for part in intake.cleaned)
    defined = "order_subtotal" in export.columns and export.layout != GENERIC.name  # its maker says it is the goods
    kind = "below" if defined else "missed"
    return totals[f"{kind} {file}"], totals[f"{kind}_by {file}"] / max(totals[f"of {file}"], 1)


def _check_order_totals(intake: Intake, file: int) -> None:
    """A few orders may miss their totals, as edited ones do, but by no money that matters unless the user says so."""
    export, totals = intake.exports[file], summed(part.totals for part in intake.cleaned)
    off, stated = totals[f"off {file}"] / 1e6, totals[f"of {file}"] / 1e6
    subtotal, orders = "order_subtotal" in export.columns, totals[f"compared {file}"]
    (missed, share), settings = _totals_missed(intake, file), intake.settings
    few = not is_systematic(missed, orders) and (subtotal or share <= MOST_UNEXPLAINED)
    if few and (settings.total_row == "ignore" or share <= settings.tolerated.get(_ORDER_TOTALS, MATERIAL)):
        return
    column, roles = export.columns["order_total"], [*LINE_MONEY, "order_subtotal"]
    if subtotal and 2 * totals[f"short {file}"] > totals[f"missed {file}"] and export.columns.keys() & set(LINE_MONEY):
        roles = ["order_subtotal"]  # the lines keep their prices, and the rest is a discount
    unused = {role: "" for role in roles if role in export.columns}
    remedy = (
        "Name what is missing, as in --map quantity=COLUMN. Or go by the lines with --map order_total= if the rest is "
        f"no part of the goods, as a tip or a fee is, or by the totals with {all_mapped(unused)}"
    )
    answers: dict[str, dict] = {
        "go by the lines": {"map": {"order_total": ""}},
        "go by the totals": {"map": unused | {"order_total": column}},
    }
    if few:
        remedy = f"Add --total-row ignore if those few orders were only edited. {remedy}"
        answers["those few orders were edited: read them as they are"] = {"total_row": "ignore"}
    raise Question(
        f"In {export.name}, {column!r} comes to {stated:,.2f}, and the orders' lines, shipping and tax miss that "
        f"by {off:,.2f}, in {counted(totals[f'missed {file}'], 'order')} of {orders:,}.",
        remedy,
        answers,
        rows=pl.DataFrame({"stated": stated, "unexplained": off}),
    )


def _check_overlaps(intake: Intake) -> None:
    files = [file for file in intake.addition.new if file not in intake.addition.reread]
    found, outcomes = outcomes_of(intake, files), intake.outcomes.filter(pl.col("file").is_in(files))

    def about(outcome: str) -> tuple[Export, str]:
        file, example = outcomes.filter(outcome=outcome).sort("file", "example").select("file", "example").row(0)
        orders = counted(found[outcome], "stored order")
        return intake.exports[file], f"{orders} (such as {example!r:.40})"

    if found["removed"] > min(FEW_ORDERS, found["known"] + found["changed"]):
        export, orders = about("removed")
        seen = f"{export.name} lacks {orders} on the days that it covers. It may be filtered, or another shop's."
    elif found["outdated"]:
        export, orders = about("outdated")
        seen = f"{export.name} disagrees about {orders} with an export that ends later, so it may be out of date."
    elif found["reduced"] > max(FEW_ORDERS, (found["known"] + found["changed"]) / 10):
        export, orders = about("reduced")
        seen = f"{export.name} has {orders} without some lines, the customer or the products. It may be filtered."
    else:
        return
    raise Question(
        f"{seen} Nothing was changed.",
        "Add --overlap add to take its orders and remove none, --overlap correct to make it the truth for its days, "
        "--overlap keep to take only orders that are new, or --source NAME if it is of another till or shop.",
        {
            "add its orders, and remove none": {"overlap": "add"},
            "correct the history: it is the truth for its days": {"overlap": "correct"},
            "keep the history as it is, and add only orders that are new": {"overlap": "keep"},
            "it is of another till or shop": {"source_name": None},
        },
    )
