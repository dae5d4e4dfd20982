"""Makes `models_1.tar.xz`: uplift and repeat folders of format 1 with every kind of model, from simulated data.

Run it with the Python of an environment in which the release of commit e06f041 is installed. `uplift.parquet` has a
column of the release's scores of `people.parquet` for each uplift folder. `shop.parquet` is a table of customers with
their `uplift` by the model in the shop of `format_1.tar.xz`. The reports lack Plotly's script.
"""

import tarfile
import tempfile
from pathlib import Path

import polars as pl
from packing import HERE, pack

import regulars
from regulars.simulate.actions import marketplace
from regulars.simulate.campaigns import simulate_campaign


def make():
    coupon = simulate_campaign(3000, effect="even", control_share=0, seed=1).table.with_columns(arm=pl.lit("coupon"))
    campaign = pl.concat([simulate_campaign(8000, rate=0.2).table, coupon]).drop("customer")
    (people := simulate_campaign(200, seed=2).table).write_parquet("people.parquet")
    fits = {"stack": ("stack", "bought", "spend"), "money": ("stack", "spend", "bought")}
    scores = {}
    for name, (model, outcome, other) in (fits | {"lasso": ("lo-lasso", "bought", "spend")}).items():
        regulars.fit_uplift(campaign, name, arm="arm", control="holdout", outcome=outcome, ignore=other, model=model)
        scores[name] = regulars.score_uplift(name, people)["uplift"]
    pl.DataFrame(scores).write_parquet("uplift.parquet")

    marketplace(500, merchants=12, items=120, clicks=1).log.write_parquet("log.parquet")
    assert regulars.predict_repeat("log.parquet", "repeat").study.fitted.name == "blend"

    with tempfile.TemporaryDirectory() as other, tarfile.open(HERE / "format_1.tar.xz") as archive:
        archive.extractall(other, filter="data")
        customers = pl.read_parquet(Path(other, "shop/customers.parquet")).head(100)
        customers = customers.select(
            "orders",
            "spend",
            pl.col("segment_name", "value_class", "stage").cast(pl.String),
            average_order=pl.col("spend") / pl.col("orders"),
            days_since_last=(pl.max("last_order") - pl.col("last_order")).dt.total_days(),
            days_since_first=(pl.max("last_order") - pl.col("first_order")).dt.total_days(),
        )
        (model,) = Path(other, "shop/uplift").iterdir()
        regulars.score_uplift(model, customers).write_parquet("shop.parquet")


if __name__ == "__main__":
    pack(make, "models_1.tar.xz")
