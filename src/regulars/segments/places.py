"""Noticing that segments are really stores or markets, which sell different products."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
import polars.selectors as cs

from regulars.history import Shard

PURITY = 0.9
FEWEST_EACH = 20  # customers for each value, or any attribute would seem to fit


class Places(NamedTuple):
    """An attribute from which nearly every customer's segment follows."""

    attribute: str
    values: dict[int, list[str]]
    """By label, the commonest first."""


def attributes_of(sample: Shard, people: pl.LazyFrame | None) -> Iterator[pl.Series]:
    """For each of the sample's customers, the store and channel of their last order, and each attribute in text."""
    customers = sample.customers
    if places := [name for name in ("store", "channel") if name in sample.lines]:
        last = sample.lines.select("key", *places).group_by("key").last()
        yield from customers.select("key").join(last, on="key", how="left", maintain_order="left").drop("key")
    if people is not None:
        texts = people.select(cs.string() - cs.by_name("email", "phone", require_all=False))
        joined = customers.lazy().select("customer").join(texts, on="customer", how="left", maintain_order="left")
        yield from joined.drop("customer").collect()


def find_places(labels: np.ndarray, attributes: Iterator[pl.Series]) -> Places | None:
    """Of the attributes that give every segment a value of its own, the one with the fewest values."""
    found, segments = [], len(np.unique(labels))
    for attribute in attributes:
        if not 1 < segments <= (count := attribute.n_unique()) <= len(labels) / FEWEST_EACH:
            continue
        cells = pl.DataFrame({"value": attribute, "label": labels}).drop_nulls().group_by("value", "label").len()
        owners = cells.sort("len", "value", "label", descending=[True, False, False])
        owners = owners.unique("value", keep="first", maintain_order=True)
        smallest = owners.group_by("label").agg(pl.sum("len"))
        held = smallest["len"].to_numpy() / np.bincount(labels)[smallest["label"].to_numpy()]
        if len(held) == segments and held.min() >= PURITY:
            values = dict(owners.group_by("label").agg("value").rows())
            found.append((count, attribute.name, values))
    return Places(*min(found, key=lambda one: one[:2])[1:]) if found else None
