"""Comparing twins: whether two versions are of one order, whether each is the whole of it, and whether they agree.

Each pair is a row. The columns of the version of higher rank, the winner, end in ` won`.
"""

import polars as pl

from regulars.history.merge_plan import MergePlan
from regulars.history.twins import HAS_CLOCK, MINUTE, copy_number

_other = pl.col


def _winner(name: str) -> pl.Expr:
    return pl.col(f"{name} won")


def _same(*names: str) -> pl.Expr:
    return pl.all_horizontal(_other(name).eq_missing(_winner(name)) for name in names)


_IDENTICAL, _SHARED = _same("said", "rows"), pl.col("shared")


def judge(winners: pl.DataFrame, others: pl.DataFrame, plan: MergePlan) -> pl.DataFrame:
    """The rows of the other versions that are of a winner's order: whether each is `beaten`, and its version `agrees`.

    Two stored versions were settled when they came, and are not compared.
    """
    pairs = _versions(others, plan).join(_versions(winners, plan), on="twin", suffix=" won")
    pairs = pairs.filter(_other("new") | _winner("new"))
    unlike = _against(winners, others.join(pairs.filter(~_IDENTICAL), on=["twin", "file"], how="semi"))
    common = unlike.group_by("twin", "file").agg(
        shared=pl.sum("in_winner"), any_product=pl.any("product_in_winner"), all_products=pl.all("product_in_winner")
    )
    pairs = pairs.join(common, on=["twin", "file"], how="left").with_columns(
        _SHARED.fill_null(_other("rows")), pl.col("any_product", "all_products").fill_null(True)
    )
    pairs = pairs.filter(_one_order()).with_columns(halves=~_IDENTICAL & _halves(plan.adds))
    verdicts = pairs.select(
        "twin",
        "file",
        "file won",
        "new won",
        "start won",
        "end won",
        "live won",
        "halves",
        agrees=_agree(),
        reduced=_reduced(),
    )

    judged = others.join(verdicts, on=["twin", "file"]).join(unlike.select("row", "in_winner"), on="row", how="left")
    reached = MINUTE.is_between(_winner("start"), _winner("end"))
    beyond = ~reached & reached.any().over("twin", "file") & ~_winner("live")  # it ran past the winner's file
    return judged.with_columns(beaten=pl.col("in_winner").fill_null(True) | ~(pl.col("halves") | beyond))


def _one_order() -> pl.Expr:
    """Two tills may use one number on one day, and a refund may bear its order's number and time."""
    two_people, one_person = _other("person") != _winner("person"), _other("person") == _winner("person")
    reassigned = _same("source") & (_IDENTICAL | (_other("clock") & (_SHARED > 0)))
    alike = _IDENTICAL | (_same("source") & (_other("clock") | pl.col("any_product") | _same("cents")))
    its_refund = ~_same("returns") & (_SHARED == 0)
    return pl.when(two_people).then(reassigned).otherwise(one_person.fill_null(False) | alike) & ~its_refund


def _halves(adds: bool) -> pl.Expr:
    """Whether the winner is only a piece of the order, so that the other's further lines stay."""
    holds_winner = _winner("rows") == _SHARED
    cut = (_winner("head") & ~_other("head")) | (_winner("tail") & ~_other("tail")) | _winner("returns")
    facing = ((_winner("head") & _other("tail")) | (_winner("tail") & _other("head"))) & ~_same("head", "tail")
    halves = (cut & holds_winner) | (facing & ~pl.col("all_products"))
    if adds:  # the export may be of some products only
        halves |= _winner("new") & (holds_winner | ~pl.col("any_product"))
    return halves & ~_winner("live") & ~(_winner("adds_up") & _other("adds_up"))


def _agree() -> pl.Expr:
    cut = (_other("head") & ~_winner("head")) | (_other("tail") & ~_winner("tail")) | _other("returns")
    piece = pl.col("halves") | (cut & (_other("rows") == _SHARED))
    return pl.when(_IDENTICAL).then(_same("person", "figures", "marks")).otherwise(piece)


def _reduced() -> pl.Expr:
    """Whether the winner has lost lines, the customer, or all the products."""
    nameless = _winner("person").is_null() & _other("person").is_not_null()
    less = (_winner("rows") < _other("rows")) | nameless | (_other("products") & ~_winner("products"))
    return less & ~_winner("live")


def _versions(rows: pl.DataFrame, plan: MergePlan) -> pl.DataFrame:
    """A row per version. It is the `head` or the `tail` of its file, and `adds_up` if its lines reach its subtotal."""
    versions = rows.group_by("twin", "file").agg(
        pl.col("said", "cents").sum(),
        pl.col("person", "figures", "marks", "subtotal").max(),
        pl.first("new", "source"),
        rows=pl.len(),
        returns=pl.col("back").all(),
        products=pl.col("item").is_not_null().any(),
        clock=HAS_CLOCK.any(),
        low=pl.min("line"),
        high=pl.max("line"),
    )
    return versions.hstack(
        plan.files.select("first_line", "last_line", "start", "end", "live")[versions["file"]]
    ).with_columns(
        head=pl.col("low") <= pl.col("first_line"),
        tail=pl.col("high") >= pl.col("last_line"),
        adds_up=pl.col("subtotal").is_between(1, "cents"),
    )


def _against(winners: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    """The other rows, with whether the winner has that very line, and whether it has the product."""
    winners = winners.join(others, on="twin", how="semi")
    winners, others = (rows.with_columns(copy=copy_number("twin", "file", "said")) for rows in (winners, others))
    lines = winners.select("twin", "said", "copy", in_winner=True)
    products = winners.select("twin", "item", product_in_winner=True).unique()
    others = others.join(lines, on=["twin", "said", "copy"], how="left")
    others = others.join(products, on=["twin", "item"], how="left", nulls_equal=True)
    return others.with_columns(pl.col("in_winner", "product_in_winner").fill_null(False))
