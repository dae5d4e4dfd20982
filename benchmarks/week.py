"""A large shop's week beside its build: the first week, and one that has earlier weeks to learn from and to count."""

import argparse
import tempfile
from datetime import timedelta
from pathlib import Path

import polars as pl
from shapes import Shape, write_orders
from timing import REGULARS, timed_command

SETTINGS = """
[week]
margin = 0.5
budget = {budget}
[week.messages.reminder]
cost = 0.02
[week.messages.news]
cost = 0.02
[week.messages.voucher]
cost = 0.02
discount = 0.2
where = "orders >= 2"
"""

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=20_000_000, help="about ten to a customer")
    parser.add_argument("--weeks", type=int, default=2, help="those that are planned before the last build")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        whole, old, new, shop = (Path(temporary, name) for name in ("whole.csv", "old.csv", "new.csv", "shop"))
        write_orders(whole, Shape(), given.lines)
        orders, day = pl.scan_csv(whole, infer_schema=False), pl.col("time").str.head(10).str.to_date()
        start = orders.select(day.max()).collect().item() + timedelta(1 - 7 * given.weeks)
        orders.filter(day < start).sink_csv(old)
        orders.filter(day >= start).sink_csv(new)
        print(f"The first build: {timed_command(*REGULARS, 'build', old, '--out', shop)}", flush=True)
        with (shop / "regulars.toml").open("a", encoding="utf-8") as settings:
            settings.write(SETTINGS.format(budget=given.lines / 1000))
        for week in range(given.weeks + 1):
            if week == given.weeks:
                print(f"The build that completes them: {timed_command(*REGULARS, 'build', new, '--out', shop)}")
            cost = timed_command(*REGULARS, "week", shop, "--assume-consent", "--start", start + timedelta(7 * week))
            print(f"Week {week + 1}: {cost}", flush=True)
        customers = pl.scan_parquet(shop / "customers.parquet").select(pl.len()).collect().item()
        print(f"{customers:,} customers; the ledger takes {(shop / 'ledger.sqlite').stat().st_size / 1e6:.0f} MB")
