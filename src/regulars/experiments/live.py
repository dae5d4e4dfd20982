"""From a service's events to a row per person assigned, and from opinions to their tallies."""

import polars as pl

from regulars.stats.intervals import wilson

WHOLE_ORDER = ["revenue", "orders"]
OF_OFFERS = ["offers added", "offers bought", "offer revenue"]
MOST_SKEW = 14 * 3600  # seconds by which an event may be dated before the reply that it names, as in a wrong time zone
_IDS = ["first", "second", "reply_first", "reply_second"]


def attribute(
    ids: pl.DataFrame, events: pl.DataFrame, elsewhere: pl.DataFrame, end: float
) -> tuple[pl.DataFrame, pl.DataFrame, int]:
    """The people of a test, each with the arm of their first reply; the events that count, each with its `person`;
    and the number of orders that do not count because they came before the person's first reply.

    Args:
        ids: A row per id that had a reply: `person`, `same_as`, `arm`, `channel` and `at`.
        events: `added` and `bought` events. `first` is the kind of id that decides the arm, and `second` the other.
            Of the reply that each names, they have those two ids, `reply_at`, and `own`: whether it was of this test
            or of another, or null if of none.
        elsewhere: The ids that entered another test, `at` a time, and `until` when that has their orders.
        end: Nothing that happened later counts.
    """
    at, replied = pl.col("at"), pl.col("reply_at")
    skewed = (replied - at).is_between(0, MOST_SKEW) | ((pl.col("type") == "added") & (at < replied))
    events = events.with_columns(at=pl.when(skewed).then(replied).otherwise(at)).filter(at <= end)

    # A second id belongs to the first id that it was first seen with, in a request or else in an event.
    in_events = events.sort("at", "id").select(
        person=pl.coalesce("second", "reply_second"), same_as=pl.coalesce("first", "reply_first")
    )
    links = pl.concat([ids["person", "same_as"], in_events]).drop_nulls().unique("person", keep="first")

    def whose(*columns: str) -> pl.Expr:
        return pl.col(columns).replace(links["person"], links["same_as"])

    people = ids.sort("at", "person").with_columns(whose("person")).filter(pl.col("person").is_first_distinct())
    named = events.select("id", "at", whose(*_IDS)).unpivot(index=["id", "at"], value_name="person").drop_nulls()
    named = named.join(people.select("person", since="at"), on="person", maintain_order="left")
    owners = named.filter(at >= pl.col("since")).unique("id", keep="first").select("id", "person", "since")
    early = events.filter(type="bought").join(named, on="id", how="semi").join(owners, on="id", how="anti")

    # An event goes to a test that the person entered later, unless it names a still later reply of this one.
    events = (
        events.drop(_IDS).join(owners, on="id").filter((~pl.col("own") & (replied > pl.col("since"))).ne_missing(True))
    )
    entered = elsewhere.select(whose("person"), "until", entered="at")
    moved = events["id", "person", "at", "since", "own", "reply_at"].join(entered, on="person")
    back = (pl.col("own") & (replied > pl.col("entered"))).fill_null(False)
    moved = moved.filter(pl.col("entered") > pl.col("since"), at.is_between("entered", "until"), ~back)
    return people, events.join(moved, on="id", how="anti"), len(early)


def outcomes(people: pl.DataFrame, events: pl.DataFrame, refunds: pl.DataFrame) -> pl.DataFrame:
    """Each person's `arm`, `channel`, and `WHOLE_ORDER` and `OF_OFFERS` totals after refunds, buyers or not.

    `people` and `events` are from `attribute`. A product counts as an offer bought if the order's reply `offered` it,
    or if it was added from an offer since the person last bought it. It counts as added once until they order.
    """
    was_offered = pl.col("offered").list.contains(pl.col("item")).fill_null(False)
    events = events.sort("at", "type", "id").with_columns(turn=(pl.col("type") == "bought").cum_sum().over("person"))
    added = events.filter(was_offered, type="added").select("person", "item", "visit", "turn", "at", added_at="at")
    orders = events.filter(pl.col("total").is_not_null(), type="bought")
    lines = _lines(orders.select("id", "lines"))
    orders, back = _after_refunds(orders, lines.join(refunds.select(id="order_id"), on="id", how="semi"), refunds)

    # Only the lines that may be offers are looked at closely.
    lines = lines.join(orders["id", "person", "at", "offered"], on="id").with_columns(offered=was_offered)
    not_offered = lines.filter(~pl.col("offered")).join(added, on=["person", "item"], how="semi")
    products = pl.concat([lines.filter("offered"), not_offered]).group_by("id", "item")
    lines = products.agg(pl.first("person", "at", "offered"), pl.sum("quantity", "amount")).sort("at", "id")
    lines = lines.join_asof(added, on="at", by=["person", "item"], check_sortedness=False)
    first_since_added = pl.struct("person", "item", "added_at").is_first_distinct() & pl.col("added_at").is_not_null()
    net = ((pl.col(name) - pl.col(f"{name}_right").fill_null(0)).clip(0) for name in ("quantity", "amount"))
    taken = lines.filter(pl.col("offered") | first_since_added).join(back, on=["id", "item"], how="left")
    taken = taken.select("person", *net)

    totals = [
        orders.group_by("person").agg(revenue=pl.sum("total"), orders=pl.len()),
        added.unique(["person", "item", "visit", "turn"]).group_by("person").len("offers added"),
        taken.group_by("person").agg(
            pl.sum("quantity").alias("offers bought"), pl.sum("amount").alias("offer revenue")
        ),
    ]
    for total in totals:
        people = people.join(total, on="person", how="left", maintain_order="left")
    return people.select("arm", "channel", pl.col(WHOLE_ORDER + OF_OFFERS).fill_null(0))


def _lines(events: pl.DataFrame) -> pl.DataFrame:
    return events.drop_nulls("lines").explode("lines").unnest("lines").drop_nulls("item")


def _after_refunds(orders: pl.DataFrame, lines: pl.DataFrame, refunds: pl.DataFrame) -> tuple[pl.DataFrame, ...]:
    """The orders less their refunds, with none that was refunded whole; and what was refunded of each order's products.

    A refunded line with no amount takes the price that was paid, and a refund with no lines or total is of everything.
    """
    lines = lines.group_by("id", "item").agg(pl.sum("quantity", "amount"))
    paid = lines.select("item", order_id="id", price=(pl.col("amount") / pl.col("quantity")).fill_nan(None))
    back = _lines(refunds["id", "order_id", "lines"]).join(paid, on=["order_id", "item"], how="left")
    back = back.with_columns(pl.col("amount").fill_null(pl.col("quantity") * pl.col("price")))
    refunds = refunds.join(back.group_by("id").agg(pl.sum("amount")), on="id", how="left")
    sums = refunds.group_by(id="order_id").agg(refunded=pl.coalesce("total", "amount", float("inf")).sum())
    orders = orders.join(sums, on="id", how="left").with_columns(pl.col("total") - pl.col("refunded").fill_null(0))
    orders = orders.filter(pl.col("refunded").is_null() | (pl.col("total") > 1e-6))
    return orders, back.group_by("item", id="order_id").agg(pl.sum("quantity", "amount"))


def last_per_visit(events: pl.DataFrame, about: str) -> pl.DataFrame:
    """Each visit's last word on a product or question, so that a change of mind counts once. Adds `visit`."""
    visit = pl.coalesce("v" + pl.col("visitor"), "c" + pl.col("key").cast(pl.String), "r" + pl.col("reply"), "id")
    return events.with_columns(visit=visit).unique(["visit", about], keep="last", maintain_order=True)


def opinions_by_model(opinions: pl.DataFrame) -> pl.DataFrame:
    """The share called good, with Wilson's 95% interval.

    One person's opinions go together, so each visit has one vote: the share of its offers that it liked.
    """
    visits = opinions.group_by(pl.col("model").fill_null("unknown"), "visit").agg(pl.mean("good"), opinions=pl.len())
    models = visits.group_by("model").agg(pl.sum("opinions"), visits=pl.len(), good=pl.mean("good"))
    low, high = wilson(pl.col("good"), pl.col("visits"))
    return models.with_columns(low=low, high=high).sort("model")
