"""The chance that each customer buys each of their products again within some days."""

from functools import partial
from typing import Self

import numpy as np
import polars as pl

from regulars.analysis import Figure
from regulars.core.days import day_number, day_of
from regulars.core.errors import UnsupportedError
from regulars.core.record import Record
from regulars.history import Orders, Shard
from regulars.reorder.chances import Cases, ChanceModel, Learnt, draw, learn
from regulars.reorder.findings import ReorderBacktest
from regulars.reorder.pairs import FEATURES, USUAL, Purchases, pair_features, product_features
from regulars.stats.intervals import clustered_share

MOST_LINES, MOST_CUSTOMERS = 1_500_000, 50_000
TERMS = [
    FEATURES.index(name) for name in ("faded", "faded_slow", "visits", "visits_fast", "product_repeat", "product_trend")
]
BANDS = [0, 0.05, 0.1, 0.25, 0.5, 0.75]
FEWEST_PAIRS = 20


def training_share(orders: Orders) -> float:
    """The share of the customers that is learnt from."""
    return orders.sample_share(MOST_LINES, MOST_CUSTOMERS)


def training_sample(orders: Orders) -> Shard:
    """Everyone, or in a large shop a bounded share of the customers."""
    if "item" not in orders.roles or not orders.n_customers:
        raise UnsupportedError(
            "Reorders need to know who ordered which products. Name those columns with --map customer=COLUMN and "
            "--map item=COLUMN."
        )
    return orders.sample(training_share(orders), guests=False)


class ReorderModel(Record):
    """Fitted for the `days` after `today`. It names no customer."""

    today: int
    days: int
    chances: ChanceModel
    products: np.ndarray
    """From `product_features`."""
    backtest: ReorderBacktest

    @classmethod
    def fit(cls, orders: Orders, days: int, sample: Shard | None = None) -> Self:
        """Backtest and fit on a `training_sample`."""
        purchases, today = Purchases.of(sample or training_sample(orders)), day_number(orders.as_of)
        learnt = learn(purchases, today, days, partial(_cases, purchases, days), TERMS, "repeat purchases")
        return cls(
            today=today,
            days=days,
            chances=learnt.model,
            products=product_features(purchases, today, days),
            backtest=_backtest(learnt, days),
        )

    def pairs(self, shard: Shard, among: np.ndarray | None = None) -> pl.DataFrame:
        """For each customer and product that they have bought: `key`, `customer`, `item`, `chance` and `last_bought`.

        `among` is a mask of the products to score, if not all. `item` is a row of the catalogue.
        """
        purchases = Purchases.of(shard)
        chosen = np.arange(len(purchases.row)) if among is None else np.flatnonzero(among[purchases.item])
        features = pair_features(purchases, self.today, chosen, self.products)
        return shard.customers["key", "customer"][purchases.row[chosen]].with_columns(
            item=purchases.item[chosen],
            chance=self.chances.chances(features).round(4),
            last_bought=pl.Series(purchases.day[purchases.starts[chosen + 1] - 1]).cast(pl.Date),
        )


def _cases(purchases: Purchases, days: int, cut: int) -> Cases:
    """Pairs that were bought often and lately are drawn most, since the first places matter most."""
    known = np.flatnonzero(purchases.day[purchases.starts[:-1]] <= cut)
    drawn, weight = draw(purchases.counts(cut, USUAL)[known], cut)
    chosen = known[drawn]
    features = pair_features(purchases, cut, chosen, product_features(purchases, cut, days))
    return Cases(features, purchases.bought_within(cut, days)[chosen], weight, purchases.row[chosen])


def _backtest(learnt: Learnt, days: int) -> ReorderBacktest:
    """Each rule picks a quarter as many pairs as were bought."""
    test, column = learnt.test, dict(zip(FEATURES, learnt.test.features, strict=True))
    picks = min(max(test.weight @ test.bought / 4, FEWEST_PAIRS), test.weight.sum())
    falls_due = np.abs(column["mean_gap"] - column["since_last"] - days / 2) <= days / 2 + column["mean_gap"] / 2
    rules = {"model": learnt.chances, "faded count": column["faded"], "usual gap": falls_due * column["count"]}
    bought = {}
    for name, score in rules.items():
        order = np.argsort(-score, kind="stable")
        top = order[: np.searchsorted(test.weight[order].cumsum(), picks) + 1]
        people, customer = np.unique(test.customer[top], return_inverse=True)
        weight = test.weight[top]
        share = {"value": weight @ test.bought[top] / weight.sum()}
        if len(people) > 1:
            share = clustered_share(weight * test.bought[top], weight, customer)._asdict()
        bought[name] = Figure(**share, people=len(people))
    band = np.array(BANDS)[np.searchsorted(BANDS, learnt.chances, "right") - 1]
    cases = pl.DataFrame({"from": band, "chance": learnt.chances, "bought": test.bought, "pairs": test.weight})
    means = ((pl.col(name) * pl.col("pairs")).sum() / pl.sum("pairs") for name in ("chance", "bought"))
    by_chance = cases.group_by("from").agg(pl.sum("pairs").round(), *means).sort("from")
    return ReorderBacktest(
        day=day_of(learnt.day),
        pairs=round(picks),
        bought=bought,
        by_chance=by_chance.filter(pl.col("pairs") >= FEWEST_PAIRS),
        naive=learnt.model.naive,
    )
