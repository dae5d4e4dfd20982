"""From a service's events to a row per person assigned, and from opinions to their tallies."""

import polars as pl

from regulars.stats.intervals import wilson

WHOLE_ORDER = ["revenue", "orders"]
OF_OFFERS = ["offers added", "offers bought", "offer revenue"]


def outcomes(people: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """Each person's `WHOLE_ORDER` and `OF_OFFERS` totals since they were assigned, buyers or not.

    `people` has `person`, `arm`, `channel` and `at`. An event belongs to its `first` identity if that had been
    assigned by then, or else to its `second`. A product counts as an offer bought if the order's reply offered it, or
    if it was added from an offer since the person last bought it.
    """
    for identity in ("first", "second"):
        since = people.select(pl.col("person").alias(identity), since="at")
        events = events.join(since, on=identity, how="left")
        events = events.with_columns(pl.when(pl.col("since") <= pl.col("at")).then(identity).alias(identity)).drop(
            "since"
        )
    events = events.with_columns(person=pl.coalesce("first", "second")).drop_nulls("person")

    was_offered = pl.col("offered").list.contains(pl.col("item")).fill_null(False)
    orders = events.filter(type="bought")
    added = events.filter(was_offered, type="added").select("person", "item", "at", added_at="at").sort("at")
    lines = orders.select("id", "person", "at", "offered", "lines").explode("lines").unnest("lines").drop_nulls("item")
    lines = lines.group_by("id", "person", "at", "item").agg(pl.first("offered"), pl.sum("quantity", "amount"))
    lines = lines.sort("at", "id").join_asof(added, on="at", by=["person", "item"], check_sortedness=False)
    after_adding = pl.col("added_at") > pl.col("at").shift(fill_value=0).over("person", "item")
    taken = lines.filter(was_offered | after_adding.fill_null(False))

    totals = [
        orders.group_by("person").agg(revenue=pl.sum("total"), orders=pl.len()),
        added.group_by("person").agg(pl.len().alias("offers added")),
        taken.group_by("person").agg(
            pl.sum("quantity").alias("offers bought"), pl.sum("amount").alias("offer revenue")
        ),
    ]
    for total in totals:
        people = people.join(total, on="person", how="left")
    return people.sort("person").select("arm", "channel", pl.col(WHOLE_ORDER + OF_OFFERS).fill_null(0))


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
