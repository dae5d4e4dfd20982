# /// script
# requires-python = ">=3.11"
# dependencies = ["featuretools==1.31.0", "pandas<3", "pyarrow", "setuptools<81"]
# ///
"""The peer of repeat.py: given FOLDER and RECENT, aggregates log.parquet into a file per entity and prints its time."""

import sys
import warnings
from pathlib import Path

import featuretools as ft
import pandas as pd
from timing import timed

ENTITIES = (
    *("customer", "merchant", "brand", "category", "item"),
    *("customer_merchant", "customer_brand", "customer_category", "merchant_brand", "merchant_category"),
)
COUNTS = {"click": "clicks", "cart": "carts", "favourite": "favourites", "purchase": "purchases"}


def aggregate(log: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each entity of a new buyer's purchases: each action's count, and the different days or customers."""
    joint = {entity: log.groupby(entity.split("_")).ngroup() for entity in ENTITIES if "_" in entity}
    lines = log.assign(**joint, day=log["time"].astype("int64"), visitor=log["customer"]).drop(columns="time")
    bought = log[log["action"] == "purchase"]
    first = bought.groupby(["customer", "merchant"])["time"].transform("min")
    new = lines.loc[first.index[first > log["time"].max() - pd.Timedelta(days=int(sys.argv[2]))]]
    kinds = dict.fromkeys(["action", "day", "visitor"], "Categorical") | dict.fromkeys(ENTITIES, "Integer")
    entities = ft.EntitySet().add_dataframe(lines, "log", index="line", make_index=True, logical_types=kinds)
    tables = {}
    for entity in ENTITIES:
        entities.normalize_dataframe("log", entity, entity)
        line, own = entities["log"].ww, entity.startswith("customer")
        wanted = [
            ft.Feature(line["line"], parent_dataframe_name=entity, primitive=ft.primitives.Count, where=where)
            for where in (ft.Feature(line["action"]) == action for action in COUNTS)
        ]
        distinct = line["day" if own else "visitor"]
        wanted.append(ft.Feature(distinct, parent_dataframe_name=entity, primitive=ft.primitives.NumUnique))
        names = [*COUNTS.values(), "active_days" if own else "visitors"]
        table = ft.calculate_feature_matrix(wanted, entities, instance_ids=new[entity].unique())
        tables[entity] = table.set_axis(names, axis=1)
    return tables


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    log = pd.read_parquet(Path(sys.argv[1], "log.parquet")).astype({"time": "datetime64[ns]"})
    aggregate(log.sample(2000, random_state=0))
    cost = timed(lambda: aggregate(log))
    for entity, table in cost.result.items():
        table.reset_index().to_parquet(Path(sys.argv[1], f"{entity}.parquet"))
    print(cost.seconds, cost.cpu)
