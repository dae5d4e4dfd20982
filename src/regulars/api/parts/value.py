"""Forecasts, classes and stages in a build."""

from functools import partial

import polars as pl

from regulars.api.parts import Job, Scorer
from regulars.core.blocks import Page
from regulars.core.progress import log
from regulars.history import Shard
from regulars.report.pages.slipping import slipping_page
from regulars.report.pages.value import value_page
from regulars.report.pages.value_words import caveats
from regulars.value.model import ValueModel, training_sample
from regulars.value.paper import PaperModel, PaperResult, Windows, one_hot
from regulars.value.settings import ValueSettings


def fit(job: Job) -> Scorer:
    """Fit and backtest on a sample of the customers."""
    orders, settings = job.orders, job.settings(ValueSettings)
    sample = training_sample(orders)
    model, paper = ValueModel.fit(orders, sample, settings), None
    model.save(job.folder / "model")
    for caveat in caveats(model):
        log.warning("%s", caveat)
    if settings.method == "paper":
        days = min(settings.horizon or 365, max((model.today - model.start + 1) // 4, 1))
        attributes = None if orders.people is None else one_hot(orders.people.collect())
        paper = PaperModel.fit(sample, orders.as_of, Windows(days, model.money, attributes, settings))
        paper.result.save(job.folder / "paper")
    return partial(_score, model, paper)


def _score(model: ValueModel, paper: PaperModel | None, shard: Shard, _: pl.DataFrame) -> pl.DataFrame:
    table = model.score(shard)
    return table.with_columns(paper.classify(shard)) if paper else table


def pages(job: Job, customers: pl.LazyFrame) -> list[Page]:
    """Value and Slipping."""
    model = ValueModel.load(job.folder / "model")
    paper = PaperResult.load(job.folder / "paper") if model.settings.method == "paper" else None
    return [value_page(model, customers, paper), slipping_page(model, customers, job.shop)]
