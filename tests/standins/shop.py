"""A shop whose orders are placed, arrive late, and are refunded or cancelled as its clock `now` is moved on."""

import random
from bisect import bisect_left
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import NamedTuple
from zoneinfo import ZoneInfo

ZONE = ZoneInfo("America/New_York")
START = datetime(2024, 1, 1, 5, tzinfo=UTC)


class Product(NamedTuple):
    sku: str
    name: str
    category: str
    cents: int


PRODUCTS = [
    Product(f"{n:03}", name, category, 500 + 150 * n)
    for n, (category, name) in enumerate(
        (category, name)
        for category, names in (("Tea", "Assam Sencha Oolong Chai Mint Rooibos"), ("Ware", "Mug Pot Sieve Caddy Tray"))
        for name in names.split()
    )
]
"""The last is never sold."""


class Line(NamedTuple):
    product: Product
    quantity: int
    off: int
    """Money is in cents."""

    @property
    def gross(self):
        return self.product.cents * self.quantity

    @property
    def net(self):
        return self.gross - self.off

    @property
    def tax(self):
        return self.net // 5


@dataclass
class Person:
    number: int
    agrees: bool
    answered: datetime

    @property
    def email(self):
        return f"person{self.number}@example.com"


@dataclass(slots=True)
class Order:
    number: int
    time: datetime
    arrives: datetime
    person: Person | None
    lines: list[Line]
    shipping: int = 0
    refunded: datetime | None = None
    """When its first line is."""
    cancelled: datetime | None = None
    touched: datetime | None = None

    @property
    def net(self):
        return sum(line.net for line in self.lines)

    @property
    def tax(self):
        return sum(line.tax for line in self.lines)

    @property
    def total(self):
        return self.net + self.tax + self.shipping

    @property
    def local(self):
        return self.time.astimezone(ZONE)


class SimulatedShop:
    """`now` starts after everything has happened. Orders and people may be changed in place; then set `now` again."""

    def __init__(self, days=90, each=4, people=60, seed=0, start=START):
        rng, self.start, self.orders = random.Random(seed), start, []
        self.people = [Person(n, n % 4 > 0, start) for n in range(people)]
        for day in range(days):
            for second in sorted(rng.sample(range(9 * 3600, 22 * 3600), each)):
                time, chance, off = start + timedelta(day, second), rng.random(), rng.random() < 0.2
                chosen = [(product, rng.randint(1, 3)) for product in rng.sample(PRODUCTS[:-1], rng.randint(1, 3))]
                lines = [Line(product, n, product.cents * n // 10 * off) for product, n in chosen]
                person = rng.choice(self.people) if rng.random() < 0.9 else None
                arrives = time + timedelta(hours=60 * (rng.random() < 0.05))
                order = Order(1001 + len(self.orders), time, arrives, person, lines, rng.choice([0, 499]))
                later = arrives + timedelta(rng.randint(1, 30), 600)
                if chance < 0.12 and later < start + timedelta(days):
                    setattr(order, "refunded" if chance < 0.08 else "cancelled", later)
                self.orders.append(order)
        self.now = start + timedelta(days + 3)

    @property
    def now(self):
        return self._now

    @now.setter
    def now(self, moment):
        self._now = moment
        self.visible = [order for order in self.orders if order.arrives <= moment]
        self._changed = sorted(self.visible, key=self.place)

    def go_to(self, day):
        """Set the clock to the small hours of a day, counted from the start."""
        self.now = self.start + timedelta(day, 3600)

    def has(self, moment):
        return moment is not None and moment <= self._now

    def updated(self, order):
        return max(filter(self.has, (order.arrives, order.refunded, order.cancelled, order.touched)))

    def place(self, order):
        return self.updated(order), order.number

    def changed(self, since=None, number=0):
        """The orders from that `place` on, by their last change."""
        start = bisect_left(self._changed, (since, number), key=self.place) if since else 0
        return islice(self._changed, start, None)

    def refund(self, order):
        """What has been paid back, with its tax."""
        return order.lines[0].net + order.lines[0].tax if self.has(order.refunded) else 0

    def truth(self):
        """The number of orders that stand, and their net sales."""
        standing = [order for order in self.visible if not self.has(order.cancelled)]
        return len(standing), sum(order.net - order.lines[0].net * self.has(order.refunded) for order in standing) / 100


def decimal(cents):
    return f"{cents / 100:.2f}"


def utc(moment):
    return moment and moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
