"""Stores, channels and countries side by side."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from regulars.analysis import Caveats, Figure
from regulars.core.audience import Audience
from regulars.core.record import Record
from regulars.history import Orders, Shard
from regulars.history.people import country_column
from regulars.sales.grouping import UNKNOWN, Grouping, attribute_labels, attributes_of
from regulars.sales.order_table import OrderTable
from regulars.sales.worth import WorthStudy
from regulars.sales.worth_tallies import MOST_GROUPS, OTHERS, REPEAT_DAYS
from regulars.stats.intervals import clearly_beats, wilson

OF_ORDERS = ("store", "channel")
KINDS = (*OF_ORDERS, "country")
GUESTS = "(guests)"
MEASURES = ("repeat_rate", "worth", "slipping")
FEWEST_COMPARED = 20


class Place(Record):
    """One store, channel or country."""

    name: str
    sales: float
    orders: int
    """Over the whole history. Without money, `sales` counts orders."""
    customers: int = 0
    """Those who ordered there most, or who live there."""
    repeat_rate: Figure | None = None
    """Of the newcomers who first ordered there, those who ordered on a second day within `repeat_days`."""
    worth: Figure | None = None
    """Of those newcomers, in their first `worth_days`."""
    slipping: Figure | None = None
    """Of its customers who have not lapsed."""
    stands_out: dict[str, bool] = {}
    """The measures in which it clearly differs from the rest together, and whether it is the higher."""
    audience: Audience | None = None


class PlaceTable(Record):
    """Those of one kind, with the most sales first. Their sales add up to the receipt."""

    by: str
    places: list[Place]
    of_orders: bool = False
    """Whether each order counts in its own place, rather than in its customer's."""
    repeat_days: int | None = None
    worth_days: int | None = None


class Places(Record):
    """Each kind of place of which the shop has several."""

    money: bool
    tables: list[PlaceTable]
    caveats: Caveats = {}
    """Those of the worth."""


def kinds_of_place(orders: Orders) -> list[str]:
    """Those of store, channel and country that the shop's data has."""
    known = orders.roles | ({"country"} if country_column(attributes_of(orders)) else set())
    return [name for name in KINDS if name in known]


def place_sales(by: str, table: OrderTable) -> pl.DataFrame:
    """One shard's `sales` and `orders` by the `name` of the store, channel or country."""
    names = table.column(by, np.arange(len(table.start)))
    rows = pl.DataFrame({"name": names, "sales": table.net, "orders": table.bought.astype(np.int64)})
    return rows.group_by("name").sum()


def usual_places(shard: Shard) -> pl.DataFrame:
    """For `shard.customers`: the `store` and `channel` where each ordered most, and of equals the latest."""
    table, names = shard.customers.select("key"), [name for name in OF_ORDERS if name in shard.lines]
    if not names:
        return pl.DataFrame()
    bought = shard.lines.select("key", "order", "purchase", *names).filter("purchase")
    orders = bought.filter(pl.col("order").ne_missing(pl.col("order").shift())).with_row_index()
    for name in names:
        counts = (
            orders.drop_nulls(name).group_by("key", name).agg(rank=pl.len().cast(pl.Int64) * 2**32 + pl.max("index"))
        )
        usual = counts.filter(pl.col("rank") == pl.max("rank").over("key")).drop("rank")
        table = table.join(usual, on="key", how="left", maintain_order="left")
    return table.drop("key")


@dataclass(frozen=True)
class PlaceComparer:
    """Sets places side by side."""

    orders: Orders
    """The shop's, with its people."""
    net: float
    """The receipt's."""
    customers: pl.LazyFrame
    study: WorthStudy | None
    """None if there are too few customers."""
    everyone: bool
    """Whether the newcomers' figures come from all of them, rather than from the study's sample."""

    def compare(self, kinds: list[str], sales: dict[str, pl.DataFrame]) -> Places:
        """A table for each kind that has several places. `sales` has the shop's `place_sales`, where orders say."""
        tables = [self._table(by, sales.get(by)) for by in kinds]
        return Places(
            money="amount" in self.orders.roles,
            tables=[table for table in tables if sum(one.name != GUESTS for one in table.places) > 1],
            caveats=self.study.caveats(everyone=self.everyone) if self.study else {},
        )

    def _table(self, by: str, sales: pl.DataFrame | None) -> PlaceTable:
        study = self.study
        grouping = Grouping.named(by, self.orders) if self.orders.n_customers else Grouping(by)
        rows = self._counts(grouping, sales)
        figures = {"repeat_rate": {}, "worth": {}, "slipping": _shares(rows.select("name", "slipping", "present"))}
        if study:
            sums = study.sums(grouping, everyone=self.everyone)
            figures["repeat_rate"] = _shares(sums.select("group", "again", "tried"))
            figures["worth"] = {
                one.group: Figure(value=one.value, low=one.low, high=one.high, people=one.newcomers)
                for one in study.groups(sums)
                if one.value is not None and one.newcomers
            }
        marks = {measure: _standing_out(own, share=measure != "worth") for measure, own in figures.items()}
        places = [
            Place(
                **{name: row[name] for name in ("name", "sales", "orders", "customers")},
                repeat_rate=figures["repeat_rate"].get(row["name"]),
                worth=figures["worth"].get(row["name"]),
                slipping=figures["slipping"].get(row["name"]),
                stands_out={measure: own[row["name"]] for measure, own in marks.items() if row["name"] in own},
                audience=_audience(by, row),
            )
            for row in rows.iter_rows(named=True)
        ]
        days = {"repeat_days": min(REPEAT_DAYS, study.days), "worth_days": study.days} if study else {}
        return PlaceTable(by=by, places=places, of_orders=sales is not None, **days)

    def _counts(self, grouping: Grouping, sales: pl.DataFrame | None) -> pl.DataFrame:
        """By `name`: its `sales`, `orders` and `customers`, and how many of those are `present` and `slipping`."""
        orders, columns, money = self.orders, self.customers.collect_schema(), "amount" in self.orders.roles
        assert grouping.by
        if grouping.people is not None:
            assert orders.people is not None
            labels = attribute_labels(orders.people, grouping.by).lazy().select("customer", name="group")
            placed = self.customers.join(labels, on="customer", how="left")
        else:
            placed = self.customers.with_columns(
                name=grouping.by if grouping.by in columns else pl.lit(None, pl.String)
            )
        stage = pl.col("stage").cast(pl.String) if "stage" in columns else pl.lit(None, pl.String)
        counted = placed.with_columns(stage=stage).group_by(pl.col("name").fill_null(UNKNOWN))
        people = counted.agg(
            customers=pl.len(),
            slipping=(pl.col("stage") == "slipping").sum(),
            present=(pl.col("stage") != "lapsed").sum(),
            sales=pl.sum("spend" if money else "orders").cast(pl.Float64),
            orders=pl.sum("orders"),
        ).collect()
        if sales is None:
            totals = {"sales": self.net if money else orders.n_orders, "orders": orders.n_orders}
            rest = {name: total - people[name].sum() for name, total in totals.items()}  # type: ignore[operator]
            others = [pl.DataFrame({"name": GUESTS, **rest})] if rest["orders"] or abs(rest["sales"]) > 0.005 else []
            sales = pl.concat([people.select("name", "sales", "orders"), *others], how="vertical_relaxed")
        rows = sales.with_columns(pl.col("name").fill_null(UNKNOWN), pl.col("sales").round(4))
        rows = rows.join(people.drop("sales", "orders"), on="name", how="full", coalesce=True).fill_null(0)
        rows = rows.sort("sales", "name", descending=[True, False])
        rest_rows = rows.slice(MOST_GROUPS).sum().with_columns(name=pl.lit(OTHERS))
        return pl.concat([rows.head(MOST_GROUPS), rest_rows]) if len(rows) > MOST_GROUPS else rows


def _shares(counts: pl.DataFrame) -> dict[str, Figure]:
    """From rows of a name, its hits and its trials."""
    found = {}
    for name, hits, trials in counts.iter_rows():
        if trials:
            low, high = wilson(share := hits / trials, trials)
            found[name] = Figure(value=share, low=min(max(low, 0), share), high=max(min(high, 1), share), people=trials)
    return found


def _standing_out(figures: dict[str, Figure], *, share: bool) -> dict[str, bool]:
    """Those that clearly differ from the rest together, allowing for how many places and measures are looked at."""
    tried = {name: one for name, one in figures.items() if one.people >= FEWEST_COMPARED and name != UNKNOWN}
    people, total = sum(one.people for one in figures.values()), sum(f.value * f.people for f in figures.values())
    found = {}
    for name, one in tried.items():
        if (others := people - one.people) < FEWEST_COMPARED:
            continue
        lead, mean = one.value - (total - one.value * one.people) / others, total / people
        if share:
            error = np.sqrt(mean * (1 - mean) * (1 / one.people + 1 / others))
            lead -= np.sign(lead) * min(abs(lead), (1 / one.people + 1 / others) / 2)  # Yates's correction
        else:
            assert one.low is not None and one.high is not None
            error = (one.high - one.low) / 3.92 * np.sqrt(1 + one.people / others)
        if clearly_beats(abs(lead), error, len(tried) * len(MEASURES)):
            found[name] = bool(lead > 0)
    return found


def _audience(by: str, row: dict[str, Any]) -> Audience | None:
    named = row["customers"] and row["name"] not in (UNKNOWN, OTHERS) and by in KINDS
    return Audience.checked({by: row["name"]}) if named else None
