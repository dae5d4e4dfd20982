"""Files and tables to clean orders, in three rounds of tasks: parse pieces, clean orders, assemble shards."""

import tempfile
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date, datetime
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from regulars.core.errors import InputError
from regulars.core.progress import working
from regulars.core.text import plain
from regulars.engine import Engine, LocalEngine, shard_of
from regulars.engine.spill import discard, parcels_for, spill
from regulars.history.ids import customer_key
from regulars.history.orders import Orders
from regulars.history.shard import OPTIONAL, day_after
from regulars.ingest.clean.assemble import (
    Assembly,
    ShardParts,
    add_up,
    assemble_shard,
    count_customers,
    fee_codes,
    missing_codes,
    name_products,
    price_products,
)
from regulars.ingest.clean.cleaning import Cleaned, Cleaning, clean_partition
from regulars.ingest.clean.credits import credited
from regulars.ingest.clean.early import stand_apart
from regulars.ingest.clean.people import ATTRIBUTE, CONTACT, shared_addresses
from regulars.ingest.columns.layouts import GENERIC
from regulars.ingest.columns.roles import MONEY, Roles, assign_roles, check_all_orders
from regulars.ingest.columns.vocabulary import KNOWN
from regulars.ingest.receipt.accounts import EXCLUDED_HEADER, excluded_rows, make_receipt, stray_days, summed
from regulars.ingest.receipt.receipt import REASONS, Receipt
from regulars.ingest.settings import Question, ReadSettings
from regulars.ingest.side_tables import by_key, read_catalogue, read_people
from regulars.ingest.sources.opening import Opener, Source, paths_in
from regulars.ingest.sources.tables import Table
from regulars.ingest.values.currencies import rates_for
from regulars.ingest.values.meaning import line_kind
from regulars.ingest.values.parse import Parsed, Plan, parse_piece
from regulars.ingest.values.spelling import Spelling, Task, parse_settled
from regulars.ingest.values.text import as_text

SHARD_LINES = 600_000
_EARLY_PIECES = range(4, 400)  # fewer gain nothing; more would need too much memory for the check
_FEW_BYTES = 1 << 20
_GIVEN_BY = {
    "item": {"name", "category"},
    "amount": set(MONEY),
    "cost": {"unit_cost"},
    "discount": {"discount_rate", "order_discount", "order_subtotal"},
    "shipping": {"order_shipping"},
    "consent": {"opt_out"},
    "time": {"day"},
    "undated": {"order_refund", "returned", "status", "payment_status"},
}
"""The roles from which another is worked out."""


def _given(tables: list[Roles]) -> set[str]:
    """The roles that the input gives, or from which they can be worked out."""
    given = {role for roles in tables for role in roles.columns}
    return given | {role for role, sources in _GIVEN_BY.items() if given & sources}


def open_orders(
    source: Source, encoding: str | None, engine: Engine, named: Collection[str] = (), beside: Sequence[Source] = ()
) -> list[Table]:
    """The tables in a source, but for files read `beside` it. Columns that the user `named` mark the header."""
    with working("Opening the files"):
        opener = Opener(engine.scratch, encoding, KNOWN | set(map(plain, named)), paths_in(beside))
        tables = opener.tables(source)
    return [table for table in tables if table.columns != EXCLUDED_HEADER] or tables


def read_orders(
    source: Source,
    settings: ReadSettings | None = None,
    *,
    items: Source | None = None,
    customers: Source | None = None,
    as_of: date | None = None,
    engine: Engine | None = None,
    shards: int | None = None,
    without: Collection[int] = (),
) -> tuple[Orders, Receipt]:
    """Read and clean orders, leaving out the customers whose keys are in `without`."""
    settings, engine = settings or ReadSettings(), engine or LocalEngine()
    tables = open_orders(source, settings.encoding, engine, settings.map.values(), [items, customers])
    intake = Intake(
        tables, settings, engine, items=items, customers=customers, as_of=as_of, shards=shards, without=without
    )
    return intake.orders(), intake.receipt


class Intake:
    """Tables parsed and cleaned, with their receipt. Without `keep_lines` there is the receipt alone."""

    def __init__(
        self,
        tables: list[Table],
        settings: ReadSettings,
        engine: Engine,
        *,
        items: Source | None = None,
        customers: Source | None = None,
        as_of: date | None = None,
        shards: int | None = None,
        without: Collection[int] = (),
        keep_lines: bool = True,
    ) -> None:
        self.tables = [table for table in tables if table.pieces]
        if not self.tables:
            raise InputError(f"{tables[0].name} has no orders: there are no rows under its header. Export it again.")
        self.settings, self.engine, self.as_of = settings, engine, as_of
        self.folder = Path(tempfile.mkdtemp(dir=engine.scratch))
        everywhere = list({column: None for table in tables for column in table.columns})
        self.roles = [assign_roles(table, settings, everywhere) for table in self.tables]
        check_all_orders(self.tables, self.roles)
        self.catalogue = None if items is None else read_catalogue(items, settings, self._header("item"))
        self.listed = None
        if customers is not None:
            self.listed = by_key(read_people(customers, settings, self._header("customer")), self._ids_are_addresses())
        self.partitions = 1 + sum(piece.rows for table in self.tables for piece in table.pieces) // SHARD_LINES
        self.shards = shards or self.partitions
        self.cut = day_after(as_of) if as_of and as_of < date.max else datetime.max

        self.given = _given(self.roles)
        self.job = Cleaning(
            cut=self.cut,
            ranks=[0],
            rates={},
            guests=list(map(customer_key, settings.guests)),
            erased=[int(key) for key in without],
            optional=[name for name in OPTIONAL if name in self.given],
            shards=self.shards,
            folder=self.folder,
            keep_lines=keep_lines,
            stock_notes="customer" in self.given and all(roles.layout is GENERIC for roles in self.roles),
        )
        self.kinds = self._kinds()
        self.cleaned, labels = self._labelled()
        codes = fee_codes(labels, pl.concat(part.left_out for part in self.cleaned))
        families = credited(part.open_refunds for part in self.cleaned)
        if codes or families:  # only all the rows together show these, and few files have them
            self.kinds, self.job = codes | self.kinds, replace(self.job, credited=families)
            discard(spill for part in self.cleaned for spill in (part.lines, part.people))
            self.cleaned, labels = self._labelled()
        self.codes = missing_codes(labels)
        self.counts = summed(part.counts for part in self.cleaned)
        self._check()
        self.listing = (
            [] if self.listed is None else [spill(self.listed, shard_of(pl.col("key"), self.shards), self.folder)]
        )
        buyers = [part.buyers for part in self.cleaned]
        tasks = [(parcels_for(buyers, n), parcels_for(self.listing, n)) for n in range(self.shards)]
        counted = engine.map(count_customers, tasks, "Counting customers")
        self.n_customers, self.n_listed = map(sum, zip(*counted, strict=True))
        self.products = name_products(labels.with_columns(pl.col("item").replace(self.codes)), self._goods())
        self.receipt = make_receipt(self)

    def _labelled(self) -> tuple[list[Cleaned], pl.DataFrame]:
        cleaned = self._parse_and_clean()
        return cleaned, add_up((part.labels for part in cleaned), "item", "name", "category")

    def _header(self, role: str) -> str | None:
        return next((roles.columns[role] for roles in self.roles if role in roles.columns), None)

    def _ids_are_addresses(self) -> bool:
        return any(
            as_text(table.sample.get_column(roles.columns["customer"])).str.contains("@", literal=True).any()
            for table, roles in zip(self.tables, self.roles, strict=True)
            if "customer" in roles.columns
        )

    def _kinds(self) -> dict[str, str]:
        """What the catalogue's names and the settings say about which lines are products."""
        kinds = {}
        if self.catalogue is not None and "name" in self.catalogue:
            named = self.catalogue.drop_nulls("name").select("item", line_kind(pl.col("name")).fill_null("product"))
            kinds = dict(named.iter_rows())
        return kinds | dict.fromkeys(self.settings.fees, "fee") | dict.fromkeys(self.settings.products, "product")

    def _goods(self) -> pl.DataFrame | None:
        """The catalogue without its postage, fees and the like."""
        if self.catalogue is None:
            return None
        label = pl.coalesce(name for name in ("name", "item") if name in self.catalogue)

        def among(names: list[str]) -> pl.Expr:
            return label.is_in(names) | pl.col("item").is_in(names) if names else pl.lit(False)

        return self.catalogue.filter(
            among(self.settings.products) | (line_kind(label).is_null() & ~among(self.settings.fees))
        )

    def _run(self, early: Cleaning | None, tasks: list[Task]) -> list[tuple[Parsed, Spelling]]:
        shared = self.settings, self.kinds, self.cut, self.partitions, self.folder, early
        places = [f"{table.name}, {table.unit}" for table in self.tables]
        work = [
            (Plan(t, places[t], self.roles[t], *shared), self.tables[t].pieces[p], Spelling(told))
            for t, p, told in tasks
        ]
        return list(self.engine.map(parse_piece, work, "Reading rows"))

    def _parse(self, early: Cleaning | None, started: Sequence[tuple[Parsed, Spelling]] = ()) -> None:
        """Parse every piece, and tell the next round what only all of them together show."""
        usual = []
        for table, roles in zip(self.tables, self.roles, strict=True):
            habits = {"rate": "fraction", "date_order": roles.layout.date_order}
            habits["decimal"] = "point" if table.plain_numbers else None
            habits["discount"] = "share" if "amount" in roles.columns else None  # then it changes no sale's money
            usual.append({kind: habit for kind, habit in habits.items() if habit})
        self.parsed, self.choices = parse_settled(self.tables, partial(self._run, early), self.settings, usual, started)
        pieces = [piece for _, piece in self.parsed]
        if not any(piece.logs_actions for piece in pieces):
            self.given -= {"action"}
        self.rates = rates_for({code for piece in pieces for code in piece.currencies}, self.settings.rate)
        self.shared = shared_addresses([piece.names for piece in pieces if piece.names is not None])
        ranked = sorted(range(len(self.tables)), key=self._ending)
        self.job = replace(
            self.job,
            ranks=sorted(range(len(ranked)), key=ranked.__getitem__),
            rates=self.rates,
            guests=[*self.shared, *map(customer_key, self.settings.guests)],
            optional=[name for name in OPTIONAL if name in self.given],
        )

    def _parse_and_clean(self) -> list[Cleaned]:
        expected, table = self.job, self.tables[0]
        early = len(self.tables) == 1 and "order" in self.given and len(table.pieces) in _EARLY_PIECES
        early = early and not self.settings.rate
        started = self._run(expected, [(0, 0, {}), (0, 1, {})]) if early else []  # these show if orders are scattered
        early = early and stand_apart([piece.early for piece, _ in started if piece.early])
        self._parse(expected if early else None, started if early else ())
        done = [piece.early for _, piece in self.parsed if piece.early]
        if early and not (self.job == expected and stand_apart(done)):
            discard(spill for piece in done for spill in (piece.cleaned.lines, piece.cleaned.people))
            done = []
            self._parse(None)
        self.parsed = [(t, replace(piece, early=None)) for t, piece in self.parsed]
        spills = [piece.rows for _, piece in self.parsed]
        few = bool(done) and sum(parcel.size for parcels in spills for parcel in parcels.values()) < _FEW_BYTES
        partitions = [parcels for n in range(self.partitions) if (parcels := parcels_for(spills, n))]
        if few and partitions:
            partitions = [[parcel for parcels in partitions for parcel in parcels]]
        cleaned = list(self.engine.map(partial(clean_partition, self.job), partitions, "Cleaning orders"))
        discard(spills)
        return [piece.cleaned for piece in done] + cleaned

    def _ending(self, t: int) -> tuple[datetime, int, str]:
        pieces = [piece for file, piece in self.parsed if file == t]
        last = max(piece.last or datetime.min for piece in pieces)
        return last, sum(piece.count for piece in pieces), self.tables[t].name

    def _check(self) -> None:
        """Stop where going on would mean guessing about money or days."""
        faults = [part.fault for part in self.cleaned if part.fault]
        if faults and self.settings.unreadable == "refuse":
            file, line, fault = min(faults)
            others = sum(part.rows["unreadable"] for part in self.cleaned) - 1
            raise Question(
                f"{self.tables[file].place(line)} has {fault}"
                + (f"; {others:,} more rows are unreadable." if others else "."),
                "Correct the file, choose another column with --map, or leave such rows out with --unreadable skip.",
                {"leave such rows out": {"unreadable": "skip"}},
            )
        for t, (table, roles) in enumerate(zip(self.tables, self.roles, strict=True)):
            if self.counts[f"same {t}"] > 20 * self.counts[f"varied {t}"]:
                column = roles.columns.get("amount") or roles.columns["gross"]
                raise Question(
                    f"In {table.name}, {column!r} repeats on every line of an order, so it may be the order's total.",
                    f"Add --map 'order_total={column}' if it is, or --map 'amount={column}' if it is the line's.",
                    {"the order's": {"map": {"order_total": column}}, "the line's": {"map": {"amount": column}}},
                )
        if not self.counts["orders"]:
            rows = summed(part.rows for part in self.cleaned)
            fates = "; ".join(
                f"{REASONS[step].lower()}: {count:,}" for step, count in rows.items() if count and step != "gross"
            )
            remedy = "Choose a later --as-of." if rows["later"] else "Export a period that has sales."
            raise InputError(f"{self.tables[0].name} has no orders{f' (rows {fates})' if fates else ''}. {remedy}")

    def people_schema(self) -> pl.Schema | None:
        """The columns that are known about customers, if any are."""
        columns: dict[str, Any] = {name: dtype for name, dtype in CONTACT.items() if name in self.given}
        columns |= {ATTRIBUTE + name: pl.String for roles in self.roles for name in roles.attributes}
        if self.listed is not None:
            columns |= {name: columns.get(name, dtype) for name, dtype in self.listed.drop("key").schema.items()}
        if self._ids_are_addresses():
            columns["email"] = pl.String
        return pl.Schema({"customer": pl.String, **columns}) if columns and "customer" in self.given else None

    def excluded(self) -> pl.LazyFrame:
        """Every row that was left out, with its reason, except those of erased customers."""
        return excluded_rows([part.excluded for part in self.cleaned if part.excluded], self.tables)

    def orders(self) -> Orders:
        """Assemble the shards."""
        if stray := stray_days(self):
            raise InputError(stray)
        spills = [part.lines for part in self.cleaned], [part.people for part in self.cleaned], self.listing
        tasks = [ShardParts(*(parcels_for(some, n) for some in spills)) for n in range(self.shards)]
        job = Assembly(pl.Enum(self.products["item"]), self.codes, self.job.optional, self.people_schema(), self.folder)
        shards = list(self.engine.map(partial(assemble_shard, job), tasks, "Sorting by customer"))
        discard(parcels for some in spills for parcels in some)
        sales = add_up((shard.sales for shard in shards), "item")
        items = price_products(self.products, sales, add_up((shard.prices for shard in shards), "item", "paid"))
        people = [shard.people for shard in shards if shard.people]
        absent = {"undated"} | {
            role for role, count in (("item", len(items)), ("customer", self.n_customers)) if not count
        }
        return Orders(
            engine=self.engine,
            paths=[shard.path for shard in shards],
            items=items,
            roles=frozenset(self.given - absent),
            first_day=self.receipt.first_day,
            as_of=self.as_of or self.receipt.last_day,
            n_lines=self.counts["lines"],
            n_orders=self.receipt.orders,
            n_customers=self.n_customers,
            people=pl.scan_parquet(people, glob=False) if people else None,
        )
