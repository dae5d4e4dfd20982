"""Win and Bo (2020): next year's value class from two years of totals, by random forest.

With four equal periods, the forest learns the third from the first two, and is tested on the fourth from the middle
two. A forest with the same settings then learns from those last windows, to class the period to come.
"""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, Self

import numpy as np
import polars as pl

from regulars.core.errors import UnsupportedError
from regulars.core.record import Record
from regulars.history import Shard
from regulars.history.ids import customer_keys
from regulars.history.shard import day_after
from regulars.history.split import split_at
from regulars.value.classes import CLASSES, cuts, grade, named
from regulars.value.settings import ValueSettings

MOST_LEVELS = 10  # the paper drops attributes with more values: country, city, state and region
MOST_CUSTOMERS = 5_000
PERSONAL = {"customer", "email", "phone", "name", "consent"}
PROFIT_RATE = 0.05  # scales every value alike, so it changes no class
SEARCH = {
    "n_estimators": [50, 100, 200],
    "criterion": ["gini", "entropy"],
    "max_depth": [3, 5, 8, 12, None],
    "max_features": ["sqrt", 0.5, None],
    "max_samples": [0.3, 0.6, None],
    "min_samples_leaf": [1, 3, 10, 20],
    "min_samples_split": [2, 5, 10],
}


def totals(shard: Shard, end: date, days: int, *, money: bool = True) -> pl.DataFrame:
    """A row per `key` with an order in the days up to `end`: recency, frequency, revenue and any other money."""
    lines = shard.lines.filter(pl.col("customer").is_not_null() & (pl.col("time") >= day_after(end - timedelta(days))))
    frequency = pl.col("order").filter("purchase").n_unique()
    return (
        lines.filter(pl.col("time") < day_after(end))
        .group_by("key", maintain_order=True)
        .agg(
            (end - pl.col("time").filter("purchase").max().dt.date()).dt.total_days().alias("recency"),
            frequency.alias("frequency"),
            (pl.col("amount").sum().round(4) if money else frequency).alias("revenue"),
            *(pl.col(name).sum().round(4) for name in ("profit", "discount", "shipping") if name in lines),
        )
        .filter(pl.col("frequency") > 0)
    )


def paper_value(revenue: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    """Equations 1 to 7: average order × the shop's orders per customer / churn × revenue × the profit rate."""
    revenue, churn = np.maximum(revenue, 0), max(np.mean(frequency == 1), 1 / len(frequency))
    return revenue / frequency * frequency.mean() / churn * revenue * PROFIT_RATE


def one_hot(people: pl.DataFrame) -> pl.DataFrame:
    """`key`, each numeric attribute, and a column for each value of the attributes that have few."""
    columns: list[pl.Expr] = []
    for column in people.drop(PERSONAL, strict=False):
        if column.dtype.is_numeric():
            columns.append(
                pl.lit(column).cast(float).fill_nan(None).fill_null(strategy="mean").alias(f"{column.name} ")
            )
        elif len(levels := (text := column.cast(pl.String)).drop_nulls().unique().sort()) <= MOST_LEVELS:
            columns += [pl.lit(text == level).alias(f"{column.name}: {level}") for level in levels]
    keys = pl.Series(customer_keys(people["customer"]))
    return people.select(*columns, key=keys).unique("key", keep="first", maintain_order=True)


class PaperResult(Record):
    """The test of the paper's models."""

    days: int
    customers: int
    accuracy: dict[str, float]
    by_class: pl.DataFrame
    """The tuned forest's precision, recall and F1."""
    importance: pl.DataFrame
    best: dict[str, Any]


@dataclass(frozen=True)
class Windows:
    """Turns a shard into the paper's tables."""

    days: int
    money: bool
    attributes: pl.DataFrame | None
    settings: ValueSettings

    def features(self, shard: Shard, end: date) -> pl.DataFrame:
        """The two periods up to `end`."""
        table = totals(shard, end, 2 * self.days, money=self.money)
        if self.attributes is not None:
            table = table.join(self.attributes, on="key", how="left", maintain_order="left")
        return table.with_columns(pl.exclude("key").cast(pl.Float32).fill_null(0))

    def labelled(self, shard: Shard, end: date, *, returners_only: bool) -> tuple[pl.DataFrame, np.ndarray]:
        """Features up to `end`, and the class in the period after it."""
        table = self.features(shard.where(split_at(shard.lines, end).known), end).head(MOST_CUSTOMERS)
        after = totals(shard, end + timedelta(self.days), self.days, money=self.money)
        value = revenue = after["revenue"].cast(float).to_numpy()
        if self.settings.paper_target == "formula" and len(after):
            value = paper_value(revenue, after["frequency"].to_numpy())
        values = after.select("key", value=pl.Series(value))
        table = table.join(values, on="key", how="inner" if returners_only else "left", maintain_order="left")
        value = table["value"].fill_null(0).to_numpy()
        labels = grade(value, cuts(value, self.settings.classes)) if len(value) else value
        if (np.unique(labels, return_counts=True)[1] >= 5).sum() < 2:
            raise UnsupportedError(
                f"The paper's method needs at least 5 customers in each of two classes in the {self.days} days after "
                f"{end}. Use the default method."
            )
        return table.drop("key", "value"), labels


@dataclass(frozen=True)
class PaperModel:
    """The tuned forest, with the account of its test."""

    windows: Windows
    as_of: date
    selected: list[str]
    forest: Any
    result: PaperResult

    @classmethod
    def fit(cls, shard: Shard, as_of: date, windows: Windows, *, returners_only: bool = False) -> Self:
        """Run the experiment. `returners_only` is the paper's merge, which drops whoever is absent from the target."""
        from sklearn.base import clone
        from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
        from sklearn.metrics import precision_recall_fscore_support
        from sklearn.model_selection import RandomizedSearchCV

        (train, known), (test, truth) = (
            windows.labelled(shard, as_of - timedelta(back * windows.days), returners_only=returners_only)
            for back in (2, 1)
        )
        plain = RandomForestClassifier(random_state=0).fit(train.to_numpy(), known)
        importance = pl.DataFrame({"feature": train.columns, "importance": plain.feature_importances_})
        importance = importance.with_columns(selected=pl.col("importance") >= pl.col("importance").median())
        selected = importance.filter("selected")["feature"].to_list()
        narrow, narrow_test = train[selected].to_numpy(), test[selected].to_numpy()
        search = RandomizedSearchCV(clone(plain), SEARCH, n_iter=windows.settings.paper_searches, cv=3, random_state=0)
        guesses = {
            "Always the commonest class": np.full(len(truth), np.bincount(known).argmax()),
            "AdaBoost": AdaBoostClassifier(random_state=0).fit(narrow, known).predict(narrow_test),
            "Forest, default settings": plain.predict(test.to_numpy()),
            "Forest, selected features": clone(plain).fit(narrow, known).predict(narrow_test),
            "Forest, tuned": (tuned := search.fit(narrow, known).predict(narrow_test)),
        }
        names = CLASSES[windows.settings.classes]
        scores = precision_recall_fscore_support(truth, tuned, labels=range(len(names)), zero_division=0)
        result = PaperResult(
            days=windows.days,
            customers=len(truth),
            accuracy={name: np.mean(guess == truth) for name, guess in guesses.items()},
            by_class=pl.DataFrame([names, *scores], ["Class", "Precision", "Recall", "F1", "Customers"]).reverse(),
            importance=importance.sort("importance", "feature", descending=True),
            best=search.best_params_,
        )
        return cls(windows, as_of, selected, clone(search.best_estimator_).fit(narrow_test, truth), result)

    def classify(self, shard: Shard) -> pl.Series:
        """`value_class` for `shard.customers`. Whoever has not ordered for two periods is in the lowest class."""
        table, codes = self.windows.features(shard, self.as_of), np.zeros(len(shard.customers), np.int8)
        if len(table):
            rows = np.searchsorted(shard.customers["key"].to_numpy(), table["key"].to_numpy())
            codes[rows] = self.forest.predict(table[self.selected].to_numpy())
        return named("value_class", codes, CLASSES[self.windows.settings.classes])
