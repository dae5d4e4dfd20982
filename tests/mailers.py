"""A small shop that runs unattended and pushes to a stand-in for Klaviyo."""

from datetime import timedelta

import polars as pl

import regulars
from regulars.campaigns.weekly.choosing import holdout_lots
from regulars.campaigns.weekly.store import WeekStore
from regulars.history.ids import keys_of
from regulars.store.ledger import open_ledger

DAYS, PEOPLE = 120, 120
WEEK = """
[run]
only = "repeat"
[week]
holdout = 0.25
margin = 0.5
[week.messages.reminder]
cost = 0
[week.messages.voucher]
cost = 0
discount = 0.05
"""
UNSUBSCRIBED, SUPPRESSED, UNASKED, ABSENT, REFUSED_HERE = (f"person{n}@example.com" for n in range(5))
BARRED = {UNSUBSCRIBED, SUPPRESSED, UNASKED, ABSENT, REFUSED_HERE}


def orders(world, first, last):
    """Of some days. Ids are not addresses."""
    rows = [
        (order.number, order.local.date(), f"C{order.person.number}", line.product.name, line.net / 100)
        for order in world.orders
        if order.person and first <= (order.time - world.start).days < last
        for line in order.lines
    ]
    return pl.DataFrame(rows, ["order", "date", "customer", "product", "amount"], orient="row")


class Mailer:
    """A shop's folder, its Klaviyo and the calendar. Orders are added by hand, so a run here builds nothing."""

    def __init__(self, path, world, klaviyo):
        self.path, self.world, self.klaviyo, self.day = path, world, klaviyo, DAYS

    @property
    def today(self):
        return self.world.start.date() + timedelta(self.day)

    def run(self, **options):
        return regulars.run(self.path, **options)

    def pass_days(self, days):
        self.day += days
        regulars.build(orders(self.world, self.day - days, self.day), self.path, only="repeat")

    def edit(self, old, new):
        text = (file := self.path / "regulars.toml").read_text()
        assert old in text
        file.write_text(text.replace(old, new))

    def weeks(self):
        with open_ledger(self.path) as ledger:
            return WeekStore(ledger).programme().weeks

    def recorded(self, week):
        """The list and address of each whom the ledger counts as having had a message."""
        with open_ledger(self.path) as ledger:
            chosen = WeekStore(ledger).choices(week.start).filter(pl.col("arm") > 0, ~pl.col("held_out"))
        emails = pl.Series([person.email for person in self.world.people])
        known = dict(zip(keys_of(emails), emails, strict=True))
        names = [f"regulars week: {message.name}" for message in week.messages]
        return sorted((names[arm - 1], known[key]) for arm, key in chosen.select("arm", "address").iter_rows())

    def joins(self):
        return sorted(join[:2] for join in self.klaviyo.joins)

    def held_out(self):
        lots = holdout_lots(keys_of(pl.Series([f"C{n}" for n in range(PEOPLE)])).to_numpy())
        return {person.email for person, lot in zip(self.world.people, lots, strict=True) if lot < 0.25}
