"""The account of how orders were read. It holds no customer's id or address."""

from datetime import date, datetime

import polars as pl

from regulars.core.blocks import Block, Facts, Heading, Table, Text, show
from regulars.core.display import Shown
from regulars.core.money import money
from regulars.core.record import Record
from regulars.core.text import counted
from regulars.history.coverage import Coverage

STEPS = {
    "gross": "Gross, before discounts",
    "overlap": "Repeated in a later export",
    "later": "After the as-of day",
    "erased": "Erased customers",
    "unreadable": "Unreadable, skipped as asked",
    "cancelled": "Cancelled, void or failed",
    "empty": "No money, and no units or still open",
    "child": "Listed again under a parent line",
    "summary": "Sums up the lines below it",
    "aside": "Set aside, as asked",
    "ignored": "Not sales: payouts and other types",
    "stock": "Stock notes: no buyer and no money",
    "shipping": "Shipping",
    "tip": "Tips",
    "gift card": "Gift cards",
    "fee": "Fees, tax and adjustments",
    "discounts": "Discounts",
    "returns": "Returns and credit notes",
    "refunds": "Refunds without a row of their own",
}
REASONS = STEPS | {"total": "A total, not a sale", "note": "A note, heading or subtotal, not a sale"}


class Step(Record):
    """One line on the way from gross to net."""

    step: str
    label: str
    rows: int
    amount: float


class Check(Record):
    """A total that the file gives, beside what its rows come to."""

    what: str
    stated: float
    computed: float
    agrees: bool


class LeftOut(Record):
    """Lines of one name that were taken for shipping, a tip, a gift card or a fee."""

    step: str
    name: str
    rows: int
    amount: float


class SampleLine(Record):
    """A line of a sample order, as it was read."""

    order: str | None
    time: datetime
    customer: str | None
    """Only the first character of the id, and its shape."""
    product: str | None
    quantity: float
    amount: float


class FileRead(Record):
    """How one table was read."""

    name: str
    form: str
    layout: str
    rows: int
    mapping: dict[str, str]


class Limitation(Record):
    """What the file cannot support, and the column that would."""

    cannot: str
    needs: str


class Receipt(Shown, Record):
    """What was read, from gross to net."""

    orders: int
    customers: int
    items: int
    net: float
    first_day: date
    last_day: date
    best_seller: str | None
    guest_orders: int
    has_money: bool
    excluded_rows: int
    breakdown: list[Step]
    """Gross, then each deduction. They add up to `net`."""
    checks: list[Check]
    net_by_month: dict[str, float]
    files: list[FileRead]
    assumptions: list[str]
    warnings: list[str]
    gaps: list[Limitation]
    ids_without_order: int = 0
    """Those with only returns, fees or cancelled rows. They are not among the `customers`."""
    samples: list[SampleLine] = []
    not_products: list[LeftOut] = []
    """Those with the most money."""
    currency: str | None = None
    coverage: Coverage | None = None
    """Of a shop's history."""

    def lead(self) -> str:
        """The receipt in a sentence."""
        who = f" from {self.customers:,} known customer{'s' * (self.customers != 1)}" if self.customers else ""
        guests = f" ({self.guest_orders:,} by guests)" if self.customers and self.guest_orders else ""
        worth = f", worth {money(self.net, 2)} net" if self.has_money else ""
        orders = f"{self.orders:,} order{'s' * (self.orders != 1)}"
        return f"{orders}{guests}{who}, {self.first_day} to {self.last_day}{worth}."

    def headline(self) -> list[Block]:
        """The main figures, and anything that needs attention."""
        figures = {"Orders": show(self.orders), "Customers": show(self.customers), "Products": show(self.items)}
        figures = {label: count for label, count in figures.items() if count != "0"}
        figures |= {"Net sales": show(self.net, "money")} if self.has_money else {}
        best = [Text(text=f"Best seller, by units: {self.best_seller}")] if self.best_seller else []
        blocks: list[Block] = [Facts(values=figures), *best]
        if count := self.ids_without_order:
            why = f"{count:,} with only returns, fees, cancellations or the like"
            blocks.append(Text(text=f"Of {self.customers + count:,} customer ids, the count leaves out {why}."))
        return [*blocks, *(Text(text=warning, tone="warning") for warning in self.warnings)]

    def account(self) -> list[Block]:
        """Sample orders, the way from gross to net, the file's own totals, and what the file cannot support."""
        steps = [(step.label, step.rows, step.amount) for step in self.breakdown] + [("Net", None, self.net)]
        table = pl.DataFrame(steps, ["Step", "Rows", "Amount"], orient="row")
        exact = dict.fromkeys(["Amount", "The file says", "Its rows come to"], "exact money")
        blocks: list[Block] = [*self._samples(exact)]
        if self.has_money:
            blocks.append(Table(title="From gross to net", data=table, formats=exact))
        elif len(steps) > 2:
            blocks.append(Table(title="Rows set apart", data=table.drop("Amount")[1:-1]))
        blocks += self._not_products(exact)
        if self.checks:
            rows = [(check.what, check.stated, check.computed, check.agrees) for check in self.checks]
            table = pl.DataFrame(rows, ["Total", "The file says", "Its rows come to", "Agrees"], orient="row")
            blocks.append(Table(title="Against the file's own totals", data=table, formats=exact))
        if self.gaps:
            gaps = {"Not possible": [gap.cannot for gap in self.gaps], "It needs": [gap.needs for gap in self.gaps]}
            blocks.append(Table(title="What this data cannot support", data=pl.DataFrame(gaps)))
        return blocks

    def _samples(self, formats: dict[str, str]) -> list[Table]:
        if not self.samples:
            return []
        lines = pl.DataFrame([dict(line) for line in self.samples])
        clock = any(line.time.time() != datetime.min.time() for line in self.samples)
        lines = lines.with_columns(pl.col("time").dt.to_string("%Y-%m-%d" + " %H:%M" * clock))
        unknown = [name for name in ("order", "product") if not lines[name].count()]
        unknown += ["amount"] * (not self.has_money) + ["customer"] * (not self.customers)
        lines = lines.with_columns(pl.col("customer").fill_null("guest")).drop(unknown).rename(str.capitalize)
        return [Table(title="A few orders, as they were read", data=lines, formats=formats)]

    def _not_products(self, formats: dict[str, str]) -> list[Block]:
        if not self.not_products:
            return []
        rows = [(line.name, STEPS[line.step], line.rows, line.amount) for line in self.not_products]
        table = pl.DataFrame(rows, ["Name", "Taken for", "Rows", "Amount"], orient="row")
        return [
            Table(title="Lines that are not products", data=table[:, : 3 + self.has_money], formats=formats),
            Text(
                'If one is a product, list it in regulars.toml: products = ["NAME"] under [input].', "note", in_app=""
            ),
        ]

    def method(self) -> list[Block]:
        """The files, their columns and each assumption."""
        alike: dict[tuple, list[FileRead]] = {}
        for file in self.files:
            alike.setdefault((file.form, file.layout, *file.mapping.items()), []).append(file)
        blocks: list[Block] = []
        for first, *others in alike.values():
            name = first.name + (f" and {len(others):,} more" if others else "")
            rows = first.rows + sum(file.rows for file in others)
            mapping = pl.DataFrame({"Role": list(first.mapping), "Column": list(first.mapping.values())})
            blocks += [Heading(text=name), Text(text=f"{counted(rows, 'row')}; {first.form}; {first.layout} layout.")]
            blocks.append(Table(data=mapping))
        return [*blocks, Heading(text="Assumptions"), *(Text(text=line) for line in self.assumptions)]

    def blocks(self) -> list[Block]:
        return [Text(text=self.lead()), *self.headline(), *self.account(), *self.method()]
