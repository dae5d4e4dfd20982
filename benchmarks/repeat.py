"""Repeat buyers: features beside featuretools, then a whole run on a log of the Tmall contest's size and layout.

`--small` runs both at a tenth of the size. `features` or `contest` runs one of them.
"""

import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from timing import REGULARS, compare, timed, timed_command

import regulars
from regulars.repeat.scope import OWN, SHARED
from regulars.simulate.actions import ACTIONS, marketplace

SCALE = 0.1 if "--small" in sys.argv else 1
COUNTS = {"click": "clicks", "cart": "carts", "favourite": "favourites", "purchase": "purchases"}


def with_featuretools(log: Any) -> dict[str, Any]:
    """For each of the ten entities, the count of each action and the number of different days or customers."""
    import featuretools as ft

    lines = log.assign(
        **{entity: log.groupby(entity.split("_")).ngroup() for entity in OWN + SHARED if "_" in entity},
        day=log["time"].astype("int64"),
        visitor=log["customer"],
    ).drop(columns="time")
    kinds = {"action": "Categorical", "day": "Categorical", "visitor": "Categorical"}
    entities = ft.EntitySet().add_dataframe(lines, "log", index="line", make_index=True, logical_types=kinds)
    entities.add_interesting_values(dataframe_name="log", values={"action": list(COUNTS)})
    tables = {}
    for entity in OWN + SHARED:
        entities.normalize_dataframe("log", entity, entity)
        line = entities["log"].ww
        counts = (
            ft.Feature(line["line"], parent_dataframe_name=entity, primitive=ft.primitives.Count, where=where)
            for where in (ft.Feature(line["action"]) == action for action in COUNTS)
        )
        distinct = line["day" if entity in OWN else "visitor"]
        wanted = [*counts, ft.Feature(distinct, parent_dataframe_name=entity, primitive=ft.primitives.NumUnique)]
        names = [*COUNTS.values(), "active_days" if entity in OWN else "visitors"]
        tables[entity] = ft.calculate_feature_matrix(wanted, entities).set_axis(names, axis=1)
    return tables


def features() -> None:
    """Regulars also reads the table and computes some 220 further features."""
    warnings.simplefilter("ignore")
    log = marketplace(int(16_000 * SCALE), merchants=500, items=50_000, clicks=14).log
    small, frame = marketplace(50).log, log.to_pandas()
    regulars.repeat_features(small), with_featuretools(small.to_pandas())  # imports and compiling are not timed
    ours, theirs = timed(lambda: regulars.repeat_features(log)), timed(lambda: with_featuretools(frame))
    table = ours.result.table
    for entity, column in ("customer", "customer"), ("merchant", "target"):
        expected = theirs.result[entity].loc[table[column].cast(int).to_list()]
        np.testing.assert_allclose(table.select(f"{entity}__{name}" for name in expected), expected.astype(float))
    compare(f"{table.width - 2} features of {len(log):,} actions", ours, {"featuretools, 50 of them": theirs})


def write_contest(folder: Path) -> str:
    """The contest's four files. Its labelled pairs first bought on the last day."""
    truths, people, actions, part = [], [], 0, 10_600
    with (folder / "user_log.csv").open("wb") as file:
        for first in range(0, int(424_000 * SCALE), part):
            market = marketplace(part, merchants=5000, items=1_090_000, days=185, clicks=14.1, first_customer=first)
            market.log.select(
                user_id="customer",
                item_id="item",
                cat_id="category",
                seller_id="merchant",
                brand_id="brand",
                time_stamp=(pl.col("time").dt.month().cast(int) * 100 + pl.col("time").dt.day()).cast(str).str.zfill(4),
                action_type=pl.col("action").cast(pl.Enum(ACTIONS)).to_physical(),
            ).write_csv(file, include_header=not first)
            truths.append(market.truth)
            people.append(market.people)
            actions += len(market.log)
    info = {"user_id": "customer", "age_range": pl.col("age") // 10, "gender": (pl.col("gender") == "M").cast(int)}
    pl.concat(people).select(**info).write_csv(folder / "user_info.csv")
    truth = pl.concat(truths).sort("first_day", descending=True, maintain_order=True)
    pairs, count = truth.select(user_id="customer", merchant_id="merchant", label="label"), int(260_000 * SCALE)
    pairs.head(count).write_csv(folder / "train.csv")
    pairs.slice(count, count).select("user_id", "merchant_id", prob=None).write_csv(folder / "test.csv")
    return f"{actions:,} actions, {count:,} labelled pairs and as many to score"


def contest() -> None:
    with tempfile.TemporaryDirectory() as name:
        size, folder = write_contest(Path(name)), Path(name)
        flags = {"--labels": "train.csv", "--pairs": "test.csv", "--customers": "user_info.csv", "--out": "out"}
        arguments = (part for flag, file in flags.items() for part in (flag, folder / file))
        compare(size, timed_command(*REGULARS, "repeat", folder / "user_log.csv", *arguments), {})


if __name__ == "__main__":
    for job in [job for job in (features, contest) if job.__name__ in sys.argv] or (features, contest):
        job()
