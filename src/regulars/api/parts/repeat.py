"""Second order: which recent one-order customers will order again."""

import polars as pl

from regulars.api.parts import Job, Scorer
from regulars.core.blocks import Page
from regulars.repeat.second_order import SecondOrder, fit_second_order
from regulars.repeat.settings import RepeatSettings
from regulars.report.pages.second_order import second_order_page


def fit(job: Job) -> Scorer:
    """Fit and save the model; the scorer adds `p_second_order` and `returner`."""
    scorer = fit_second_order(job.orders, job.settings(RepeatSettings))
    scorer.result.save(job.folder)
    return scorer


def pages(job: Job, customers: pl.LazyFrame) -> list[Page]:
    """The Second order page."""
    audiences = (
        customers.drop_nulls("returner")
        .group_by("returner")
        .agg(people=pl.len(), chance=pl.col("p_second_order").mean(), spend=pl.col("spend").clip(0).sum().round(2))
        .sort("returner")
    )
    money = "amount" in job.orders.roles
    return [second_order_page(SecondOrder.load(job.folder), audiences.collect(), job.orders.items["name"], money=money)]
