"""Segments as a part of a build."""

from functools import partial

import polars as pl

from regulars.api.parts import Job, Scorer
from regulars.core.blocks import Page
from regulars.core.errors import UnsupportedError
from regulars.report.pages.segments import segments_page
from regulars.segments.model import Segments, fit_segments
from regulars.segments.profile import profile_table, segment_sizes, tally, total
from regulars.segments.settings import SegmentSettings

MOST_LINES = 4_000_000
LEAST_CUSTOMERS = 2000  # sampled even where they have more lines than that


def fit(job: Job) -> Scorer:
    """Fit on everyone, or in a large shop on a sample."""
    orders, settings = job.orders, job.settings(SegmentSettings)
    if "item" not in orders.roles:
        raise UnsupportedError("Segments need each line's product. Name its column with --map item=COLUMN.")
    if not orders.n_customers:
        raise UnsupportedError("Segments need to know who ordered. Name that column with --map customer=COLUMN.")
    share = orders.sample_share(MOST_LINES, 2 * settings.most_customers, LEAST_CUSTOMERS)  # the checks compare two
    previous = Segments.load(job.previous / "model") if job.previous else None
    model = fit_segments(orders.sample(share, guests=False), orders.items, settings, previous)
    model.save(job.folder / "model")
    return model.score


def pages(job: Job, customers: pl.LazyFrame) -> list[Page]:
    """Save every segment's size and profile, and describe them."""
    model = Segments.load(job.folder / "model")
    sums = total(job.orders.map(partial(tally, model), "Profiling segments"))
    sizes = segment_sizes(model, customers)
    profile = profile_table(model, sums, sizes, job.orders.items)
    sizes.write_parquet(job.folder / "sizes.parquet")
    profile.write_parquet(job.folder / "profile.parquet")
    money = "amount" in job.orders.roles
    return [segments_page(model, sizes, profile, job.orders.as_of, unplaced=sums.unplaced, money=money)]
