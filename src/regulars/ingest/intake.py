"""From the rows of a history, new and stored, to clean orders: the rounds of tasks, and what only all of them show."""

import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date, datetime
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from regulars.core.errors import InputError
from regulars.engine import Engine, shard_of
from regulars.engine.spill import Spill, discard, parcels_for, spill
from regulars.history.adding import Addition
from regulars.history.ids import customer_key
from regulars.history.marks import NOBODY, Marks
from regulars.history.merge_plan import plan_merge
from regulars.history.orders import Orders
from regulars.history.parts import without_lines
from regulars.history.people import country_column
from regulars.history.records import DAYS, GENERIC_LAYOUT, Export, History
from regulars.history.refusals import STORED, combined, less_renewed
from regulars.history.shard import OPTIONAL, day_after
from regulars.history.side_tables import BOOKKEEPING
from regulars.ingest.clean.assemble import Assembly, ShardParts, add_up, assemble_shard, count_customers
from regulars.ingest.clean.cleaning import Cleaned, Cleaning, clean_batch, clean_gathered
from regulars.ingest.clean.credits import credited
from regulars.ingest.clean.early import Early
from regulars.ingest.clean.exclusion import find_erased
from regulars.ingest.clean.people import ATTRIBUTE, CONTACT, latest_word
from regulars.ingest.clean.products import (
    fee_codes,
    goods_in,
    known_kinds,
    missing_codes,
    name_products,
    price_products,
    with_names_sold,
)
from regulars.ingest.clean.routing import batches_of, gatherings, survey
from regulars.ingest.columns.roles import given_roles
from regulars.ingest.receipt.accounts import excluded_rows, summed
from regulars.ingest.settings import ReadSettings
from regulars.ingest.values.currencies import rates_for

SHARD_LINES = 600_000


def cut_after(as_of: date | None) -> datetime:
    """The first moment that an as-of day hides."""
    return day_after(as_of) if as_of and as_of < date.max else datetime.max


class Intake:
    """A history's rows, merged and cleaned.

    Args:
        addition: The history, with any exports that are new to it.
        settings: The shop's rates, guests, fees and products. They hold for all of its history.
        as_of: Later rows are hidden.
        without: The marks of erased customers.
        keep_lines: Without it there is only enough for a receipt.
        lasting: Whether the history is to be kept. Rows that another export replaces then leave no trace.
        early: Further rows that were cleaned as they were parsed.
    """

    def __init__(
        self,
        addition: Addition,
        settings: ReadSettings,
        engine: Engine,
        *,
        as_of: date | None = None,
        without: Marks = NOBODY,
        shards: int | None = None,
        keep_lines: bool = True,
        lasting: bool = False,
        early: Sequence[Early] = (),
    ) -> None:
        self.addition, self.settings, self.engine, self.as_of = addition, settings, engine, as_of
        erased = find_erased(addition.history, without, engine, addition.new)
        self.history, self.exports = erased.taken_from(addition.history), addition.history.exports
        self.folder = Path(tempfile.mkdtemp(dir=engine.scratch))
        self.shards = shards or 1 + sum(part.rows for part in self.history.parts()) // SHARD_LINES
        self.batches = batches_of(self.exports, SHARD_LINES)
        self.found = survey(self.batches, cut_after(as_of), engine, [piece.signs for piece in early])
        roles = self._roles([export for export in self.exports if export.parts])
        guests = [*self.found.shared_addresses, *map(customer_key, settings.guests)]
        self.job = Cleaning(
            cut=cut_after(as_of),
            merge=plan_merge(addition),
            stock_notes=[export.layout == GENERIC_LAYOUT and "customer" in export.columns for export in self.exports],
            rates=rates_for(self.found.currencies, settings.rate),
            guests=[key for key in guests if key not in erased.keys],
            kinds=known_kinds(self.history.catalogue, settings, {name for one in self.exports for name in one.headers}),
            erased=erased,
            set_aside=settings.set_aside,
            optional=[name for name in OPTIONAL if name in roles],
            countries=_countries(self.exports),
            rescued=self._rescued(),
            shards=self.shards,
            folder=self.folder,
            keep_lines=keep_lines,
            lasting=lasting,
        )
        self.cleaned, labels = self._clean(early)
        codes = fee_codes(labels, pl.concat(part.left_out for part in self.cleaned))
        families = credited(part.open_refunds for part in self.cleaned)
        if codes or families:  # only all the rows together show these, and few files have them
            self.job = replace(self.job, kinds=codes | self.job.kinds, credited=families)
            discard(spill for part in self.cleaned for spill in (part.lines, part.people))
            self.cleaned, labels = self._clean(early)
        self.counts = summed(part.counts for part in self.cleaned)
        self.outcomes = pl.concat(part.merged.outcomes for part in self.cleaned)
        self.lookalikes = pl.concat(part.merged.lookalikes for part in self.cleaned)
        standing = summed(Counter(part.standing) for part in self.cleaned)
        self.standing = [
            export for n, export in enumerate(self.exports) if standing[n] or (export.parts and not lasting)
        ]
        """The exports that still have a say."""
        self.roles = self._roles(self.standing)
        self.codes = missing_codes(labels)
        goods = goods_in(self.history.catalogue, settings)
        self.labels = labels.with_columns(pl.col("item").replace(self.codes))
        self.products = name_products(self.labels, goods)
        self.listing = self._by_shard(self.history.people)
        spills = [part.buyers for part in self.cleaned], self.listing, [part.others for part in self.cleaned]
        tasks = [[parcels_for(some, n) for some in spills] for n in range(self.shards)]
        counted = engine.map(count_customers, tasks, "Counting customers")
        self.n_customers, self.n_listed, self.n_without_order = map(sum, zip(*counted, strict=True))

    def _roles(self, exports: list[Export]) -> set[str]:
        given = given_roles(role for export in exports for role in export.columns)
        given |= {"country"} if _countries(exports) else set()
        return given if self.found.logs_actions else given - {"action"}

    def _rescued(self) -> tuple[str, ...]:
        """The columns about people that a stored export has and a new one lacks."""
        known = [set(_person_schema([export])) for export in self.exports]
        new = [known[n] for n in self.addition.new]
        return tuple(sorted(set().union(*known) - set.intersection(*new))) if new else ()

    def _clean(self, early: Sequence[Early]) -> tuple[list[Cleaned], pl.DataFrame]:
        """Every task's result, and the products' labels."""
        if not (partitions := len(self.batches)) and not early:
            raise InputError("There are no orders: every row under the header is blank. Export them again.")
        first = list(self.engine.map(partial(clean_batch, self.job, self.found, partitions), self.batches, "Cleaning"))
        sent = [sent for _, sent in first]
        rest = self.engine.map(partial(clean_gathered, self.job), list(gatherings(sent, partitions)), "Cleaning")
        cleaned = [*(piece.cleaned for piece in early), *(cleaned for cleaned, _ in first), *rest]
        discard(sent)
        return cleaned, add_up((part.labels for part in cleaned), "item", "name", "category")

    def _by_shard(self, people: pl.DataFrame | None) -> list[Spill]:
        return [] if people is None else [spill(people, shard_of(pl.col("key"), self.shards), self.folder)]

    def people_schema(self) -> pl.Schema | None:
        """The columns that are known about customers, if any are."""
        columns = _person_schema(sorted(self.standing, key=lambda export: (export.start, export.name)))
        for table in (self.history.contacts, *(part.rescued for part in self.cleaned), self.history.people):
            described = {} if table is None else table.drop(*BOOKKEEPING, "time", strict=False).schema
            columns |= {name: columns.get(name, dtype) for name, dtype in described.items()}
        if any(export.addresses for export in self.standing):
            columns["email"] = pl.String
        return pl.Schema({"customer": pl.String, **columns}) if columns and "customer" in self.roles else None

    def excluded(self) -> pl.LazyFrame:
        """Every row that was left out, with its reason, except those of erased customers."""
        return excluded_rows([part.excluded for part in self.cleaned if part.excluded], self.exports)

    def orders(self, *, lifting: bool = True) -> tuple[Orders, pl.DataFrame]:
        """Assemble the shards. The refusals that stand come with them; see `standing_refusals` for `lifting`."""
        contacts = self.history.contacts
        contacts = contacts if contacts is None else contacts.with_columns(age=pl.lit(STORED, pl.Int8), hidden=False)
        former = less_renewed(self.history.refusals, self.history.people) if lifting else self.history.refusals
        heard = [*(part.people for part in self.cleaned), *self._by_shard(contacts)]
        spills = [part.lines for part in self.cleaned], heard, self.listing, self._by_shard(former)
        tasks = [ShardParts(*(parcels_for(some, n) for some in spills)) for n in range(self.shards)]
        sources = [export.source for export in self.exports]
        optional = [name for name in OPTIONAL if name in self.roles]
        days = pl.concat(part.days["day"] for part in self.cleaned).sort()
        as_of = self.as_of or days[-1]
        job = Assembly(
            pl.Enum(self.products["item"]),
            self.codes,
            optional,
            sources,
            self.people_schema(),
            lifting,
            as_of,
            self.folder,
        )
        shards = list(self.engine.map(partial(assemble_shard, job), tasks, "Sorting by customer"))
        discard(parcels for some in spills for parcels in some)
        sales = add_up((shard.sales for shard in shards), "item")
        items = price_products(self.products, sales, add_up((shard.prices for shard in shards), "item", "paid"))
        people = [shard.people for shard in shards if shard.people]
        absent = {role for role, count in (("item", len(items)), ("customer", self.n_customers)) if not count}
        orders = Orders(
            engine=self.engine,
            paths=[shard.path for shard in shards],
            items=items,
            roles=frozenset(self.roles - absent - {"undated"}),
            first_day=days[0],
            as_of=as_of,
            n_lines=self.counts["lines"],
            n_orders=self.counts["orders"],
            n_customers=self.n_customers,
            people=pl.scan_parquet(people, glob=False) if people else None,
        )
        return orders, combined(*(shard.refusals for shard in shards))

    def merged_history(self) -> History:
        """The history without the rows that were replaced or erased, and with its orders counted by day."""
        shorter = without_lines(self.history.parts(), (part.dropped for part in self.cleaned), self.engine)
        said = [table for table in (self.history.contacts, *(c.rescued for c in self.cleaned)) if table is not None]
        people, catalogue = self.history.people, self.history.catalogue
        return self.history.with_parts(lambda part: shorter.get(part.path, part)).having(
            days=days_of(self.history, (part.activity for part in self.cleaned)),
            catalogue=catalogue if catalogue is None or self.as_of else with_names_sold(catalogue, self.labels),
            contacts=latest_word(pl.concat(said, how="diagonal")).sort("key") if said else None,
            people=people if people is None else people.drop("fresh", strict=False),
        )


def days_of(history: History, counts: Iterable[pl.DataFrame], *more: pl.DataFrame) -> pl.DataFrame:
    """`DAYS`, from tasks' counts by file, and any `more` that are by source already."""
    days = add_up(counts, "file", "store", "day")
    sources = pl.Series([export.source for export in history.exports], dtype=pl.String).gather(days["file"])
    days = add_up([days.drop("file").with_columns(source=sources), *more], "source", "store", "day")
    return days.filter(pl.col("orders") > 0).select(DAYS.names()).cast(DAYS).sort(DAYS.names())


def _countries(exports: list[Export]) -> list[str]:
    """The columns in which those exports give an order's own country."""
    return sorted({ATTRIBUTE + name for export in exports if (name := country_column(export.attributes))})


def _person_schema(exports: list[Export]) -> dict[str, Any]:
    given = given_roles(role for export in exports for role in export.columns)
    attributes = {ATTRIBUTE + name: pl.String for export in exports for name in export.attributes}
    return {name: dtype for name, dtype in CONTACT.items() if name in given} | attributes
