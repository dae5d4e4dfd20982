"""Who may be mailed: the build's consent, the refusals that the ledger remembers, and files given now."""

from datetime import date
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Self

import polars as pl

from regulars.campaigns.push.answers import ANSWERS, with_answers
from regulars.core.errors import InputError
from regulars.history import Orders, Shard
from regulars.history.ids import keys_of
from regulars.history.shard import day_after
from regulars.ingest import ReadSettings, Source, read_people, read_table
from regulars.requests.campaigns import ConsentOptions

if TYPE_CHECKING:
    from regulars.campaigns.audience import Customers
    from regulars.campaigns.store import Store


class Consent(NamedTuple):
    """What is known beyond the build."""

    agreed: pl.Series
    """The keys that files given now say yes for."""
    refusals: pl.DataFrame
    """Every refusal that still stands: its `key`, and whether it came `from_file` rather than from a build."""

    @classmethod
    def latest(cls, remembered: pl.DataFrame, build: pl.DataFrame, answers: pl.DataFrame) -> Self:
        """A file's answer replaces any other. A build's replaces only an earlier build's, and its silence none."""
        said = build.select("key", "consent").drop_nulls()
        still = remembered.filter(pl.col("from_file") | ~pl.col("key").is_in(said["key"].implode()))
        refusals = pl.concat(
            [
                answers.filter(~pl.col("consent")).select("key", from_file=True),
                still.join(answers, on="key", how="anti"),
                said.filter(~pl.col("consent")).select("key", from_file=False),
            ]
        )
        return cls(answers.filter("consent")["key"], refusals.group_by("key").agg(pl.col("from_file").any()))

    def apply(self, people: pl.DataFrame) -> pl.DataFrame:
        """Bring `consent` up to date. A refusal covers everyone at the same address."""
        firm, built = (among(self.refusals.filter(from_file=kind)["key"]) for kind in (True, False))
        latest = pl.when(firm).then(False).when(among(self.agreed)).then(True).when(built).then(False)
        people = people.with_columns(consent=latest.otherwise("consent"))
        addresses = people.filter(~pl.col("consent"))["address"]
        return people.with_columns(consent=pl.when(among(addresses)).then(False).otherwise("consent"))


def bring_up_to_date(
    store: "Store",
    customers: "Customers",
    options: ConsentOptions,
    *,
    remember: bool,
    heard: pl.DataFrame | None = None,
    only: list[int] | None = None,
) -> Consent:
    """Apply the ledger's refusals and the files given now to the customers' `consent`, and perhaps keep the news.

    The mail tool's answers come last: those just `heard`, or else those that the ledger has.
    With `only`, a few customers' keys and addresses, the ledger's word on others is not read.
    """
    remembered = store.refusals(only)
    latest = Consent.latest(remembered, customers.table, answers_given(options, customers.table))
    if remember:
        store.replace_refusals(remembered, latest.refusals)
    heard = store.tool_answers(only) if heard is None else heard
    customers.table = with_answers(latest.apply(customers.table), heard)
    return latest


def among(keys: pl.Series) -> pl.Expr:
    """Whether a person's id or address has one of these keys."""
    known = keys.drop_nulls().implode()
    return (pl.col("key").is_in(known) | pl.col("address").is_in(known)).fill_null(False)


def answers_given(options: ConsentOptions, build: pl.DataFrame) -> pl.DataFrame:
    """`ANSWERS` from the files of `consent` and `refused`, each of which must name a customer of the build."""
    consent, refused, settings = options.consent, options.refused, options.narrowed(ReadSettings)
    tables = [] if consent is None else [read_people(consent, settings)]
    if tables and ("consent" not in tables[0] or tables[0]["consent"].count() == 0 < len(tables[0])):
        raise InputError(
            "The --consent file has no answers in a column that is known to hold consent. Name it with "
            "`--map customers.consent=COLUMN`, or give a list of people who unsubscribed as --refused.",
            setting="consent",
        )
    if refused is not None:
        tables.append(_read_refused(refused, settings, build).with_columns(consent=False))
    for answers in (answers_in([table], build) for table in tables):
        if len(answers) and not build.select(among(answers["key"]).any()).item():
            raise InputError(
                "Nobody in the --consent or --refused file is a customer of this build. Give the ids that the orders "
                "use or, to match by address, build again with `--customers FILE`."
            )
    return answers_in(tables, build)


def _read_refused(source: Source, settings: ReadSettings, build: pl.DataFrame) -> pl.DataFrame:
    """A table of people, or a bare list. That starts at its first customer, or first word like an id or address."""
    table = read_table(source, settings, verbatim=True)
    if table.width != 1:
        return read_people(table, settings)
    first = [name for name in table.columns if name != "1"]  # a column with no header is named by its number
    lines = pl.concat([pl.Series(first, dtype=pl.String), table.to_series().cast(pl.String)]).str.strip_chars()
    keys = keys_of(lines)
    customers = keys.is_in(pl.concat([build["key"], build["address"]]).drop_nulls().implode())
    titles = (customers | lines.str.contains(r"^\S*[@\d]\S*$")).fill_null(False).arg_max() or 0
    return read_people(pl.DataFrame({"customer": lines.slice(titles)}), ReadSettings())


def answers_in(tables: list[pl.DataFrame], build: pl.DataFrame) -> pl.DataFrame:
    """`ANSWERS` from tables with `customer`, `consent` and perhaps `email`. Between two answers, no wins.

    A yes given for one address does not cover the same id at another: it may be the mailing tool's own id.
    """
    said = [pl.DataFrame(schema=ANSWERS)]
    for table in tables:
        rows = table.select(keys_of(table["customer"]), "consent")
        if "email" in table:
            rows = rows.with_columns(given=keys_of(table["email"]))
            said.append(rows.select(key="given", consent="consent"))
            rows = rows.join(build.select("key", "address"), on="key", how="left")
            rows = rows.remove(pl.col("consent") & (pl.col("given") != pl.col("address")))
        said.append(rows.select("key", "consent"))
    return pl.concat(said).drop_nulls().group_by("key").agg(pl.col("consent").all())


def refusals_since(day: date, orders: Orders) -> pl.Series:
    """The keys of those who have ordered after a day, and whose latest answer in this export is no."""
    if orders.people is None or "consent" not in orders.people.collect_schema():
        return pl.Series("key", dtype=pl.UInt64)
    refusing = keys_of(orders.people.filter(~pl.col("consent")).select("customer").collect().to_series())
    recent = pl.concat(orders.map(partial(_ordered_after, day), "Reading consent"))
    return refusing.filter(refusing.is_in(recent.implode()))


def _ordered_after(day: date, shard: Shard) -> pl.Series:
    return shard.lines.filter(pl.col("time") >= day_after(day))["key"].unique()
