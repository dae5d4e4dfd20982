"""A shop that is given small exports, and builds as little as it can."""

from datetime import datetime, timedelta
from itertools import count
from textwrap import dedent

import numpy as np
import polars as pl

import regulars


class SmallShop:
    def __init__(self, home):
        home.mkdir(exist_ok=True)
        self.home, self.path, self.numbers = home, home / "shop", count()

    def file(self, export):
        """Writes a text or a table to a new file."""
        path = self.home / f"export-{next(self.numbers)}.csv"
        text = dedent(export).lstrip("\n") if isinstance(export, str) else export.write_csv(datetime_format="%F %T")
        path.write_text(text, encoding="utf-8")
        return path

    def add(self, *exports, only="segments", **how):
        how |= {name: self.file(how[name]) for name in ("items", "customers") if name in how}
        return regulars.build([self.file(export) for export in exports], self.path, only=only, segments=1, **how)

    def sales(self):
        """Each order's number and net money."""
        lines = regulars.load(self.path).orders
        return dict(lines.group_by("order").agg(pl.sum("amount").round(2)).collect().iter_rows())

    def imports(self, **how):
        return regulars.imports(self.path, **how)

    def files(self, inside=""):
        """What is on the disk."""
        return {path: path.read_bytes() for path in (self.path / inside).rglob("*") if path.is_file()}


def daily(first, last, each=10, start=0, customers=37):
    """Orders of one line, numbered by their day and place in it, so that any two calls agree."""
    days = pl.date_range(datetime.fromisoformat(first), datetime.fromisoformat(last), eager=True)
    numbers = [(day.toordinal() % 10_000 * 100 + n, day, n) for day in days for n in range(each)]
    rows = [
        (start + number, datetime(*day.timetuple()[:3], 9) + timedelta(minutes=7 * n), f"c{number * 7 % customers}")
        for number, day, n in numbers
    ]
    table = pl.DataFrame(rows, ["order", "time", "customer"], orient="row")
    return table.with_columns(item=pl.format("Tea {}", pl.col("order") % 3), amount=pl.col("order") % 9 + 1.5)


def untidy(seed, orders=150):
    """Orders in order of time, with all that cleaning has to put together across files."""
    rng, rows = np.random.default_rng(seed), []
    goods = [("A", "Tea"), ("B", "Mug"), ("C", "Jam"), (None, "Jam"), ("P", "Postage"), ("P", None), ("D", "Pot")]
    for number in range(orders):
        time = datetime(2025, 1, 1, 9) + timedelta(hours=5 * number, minutes=int(rng.integers(60)))
        customer = [None, "a@x.example", "A@X.example", *(f"k{n}" for n in range(12))][rng.integers(15)]
        status = rng.choice(["paid", "cancelled", "refunded"], p=[0.8, 0.08, 0.12])
        chosen = {goods[n][0] or "C": goods[n] for n in rng.choice(len(goods), rng.integers(1, 4), replace=False)}
        consent = rng.choice(["yes", "no", None])
        lines = [(*good, int(rng.integers(1, 4)), float(rng.integers(100, 900)) / 100) for good in chosen.values()]
        rows += [(str(number), time, customer, *line, status, consent) for line in lines]
        if status == "refunded" and rng.random() < 0.6:  # the refund has rows too, later, and perhaps no buyer
            later, buyer = time + timedelta(days=int(rng.integers(1, 12)), seconds=1), [customer, None][rng.integers(2)]
            rows += [
                (str(number), later, buyer, code, name, -units, -paid, "paid", None)
                for code, name, units, paid in lines
            ]
    names = ["order", "time", "customer", "sku", "product name", "quantity", "amount", "status", "consent"]
    return pl.DataFrame(rows, names, orient="row", infer_schema_length=None).sort("time", maintain_order=True)
