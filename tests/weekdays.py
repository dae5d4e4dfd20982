"""A toy analysis, sales by weekday, with all that a real one would put in its package and under report/pages."""

from dataclasses import dataclass

import polars as pl

from regulars.analysis import Action, Analysis, Findings
from regulars.core.audience import Audience
from regulars.core.blocks import Advice, Page, Table
from regulars.core.errors import UnsupportedError
from regulars.core.settings import Settings
from regulars.registry import Entry

ENTRY = Entry("weekdays:WeekdayAnalysis", "weekdays:WeekdayFindings", "weekdays:pages", ["Weekdays"])


class WeekdaySettings(Settings):
    least_orders: int = 1


class WeekdayFindings(Findings):
    sales: pl.DataFrame
    best: str


def sales_by_weekday(shard):
    return shard.lines.group_by(weekday=pl.col("time").dt.strftime("%A")).agg(pl.sum("amount"))


@dataclass(frozen=True)
class WeekdayAnalysis(Analysis[WeekdaySettings, WeekdayFindings]):
    settings, tracked = WeekdaySettings, "weekday"

    sales: pl.DataFrame
    least_orders: int

    @classmethod
    def fit(cls, job):
        if "amount" not in job.orders.roles:
            raise UnsupportedError("Sales need amounts.")
        sums = pl.concat(job.orders.map(sales_by_weekday, "Adding up")).group_by("weekday").sum()
        return cls(sums.sort("amount", descending=True), job.settings.least_orders)

    def score(self, shard, customers):
        last = pl.col("last_order").dt.strftime("%A")
        return customers.select(weekday=pl.when(pl.col("orders") >= self.least_orders).then(last))

    def findings(self, customers):
        return WeekdayFindings(sales=self.sales, best=self.sales["weekday"][0])

    def audiences(self, findings, customers):
        audience = Audience(where=f"weekday = '{findings.best}'")
        return [Action(name="best-day", audience=audience)]


def pages(found, shop):
    table = Table.of(found.sales, weekday="Day", amount=("Sales", "money"))
    advice = {"best-day": Advice(f"Write to those who come on {found.best}", "It is your best day.")}
    return [Page("Weekdays", f"{found.best} sells most.", [table], advice=advice)]
