"""Pulling into a shop, as the tests of connectors do."""

import polars as pl
import pytest

import regulars
from regulars.api.build import build_with
from regulars.history.settings import ImportOptions
from regulars.ingest import ReadSettings
from regulars.ingest.connectors import client, folder
from regulars.pipeline.importing import importing
from regulars.pipeline.pulling import pull
from regulars.pipeline.reading import Inputs, read
from regulars.requests.orders import BuildRequest
from regulars.store.folder import Folder


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that would have been waited."""
    waited = []
    monkeypatch.setattr(client, "sleep", waited.append)
    monkeypatch.setattr(folder, "QUIET", 0)
    return waited


def take(home, today, *, analysed=False):
    """Pull and import. Gives the statuses by source, and the import. The analyses are slow, so they must be wanted."""

    def build(deliveries):
        if analysed:
            return build_with(BuildRequest(out=home, only=["segments"]), deliveries).added
        return add(home, deliveries=deliveries)

    with pull(Folder(home), today) as pulled:
        added = pulled.imported(build)
        return {status.source: status for status in pulled.statuses()}, added


def add(home, source=None, customers=None, deliveries=(), statuses=(), **how):
    """Import without analysing."""
    inputs = Inputs(source=source, customers=customers, deliveries=deliveries)
    with importing(Folder(home), inputs, ReadSettings(statuses=dict(statuses)), ImportOptions(**how)) as made:
        return made.added


def reading(source):
    """Of a file, or of a shop's history."""
    return read(source, ReadSettings())


def totals(source):
    receipt = reading(source).receipt
    return receipt.orders, round(receipt.net, 2)


def lines(source):
    """The clean lines, to the minute, in a fixed order."""
    made = reading(source)
    rows = pl.read_parquet(made.orders.paths).with_columns(pl.col("item").cast(str), pl.col("time").dt.truncate("1m"))
    names = "time", "customer", "item", "quantity", "amount"
    return rows.select(names).with_columns(pl.col("amount").round(4)).sort(names).rows()


def consent(home):
    made = reading(home)
    return dict(made.orders.people.select("email", "consent").collect().iter_rows())


def gaps(home):
    return regulars.imports(home).gaps
