"""A build's customers as a campaign sees them, and the filters that choose among them."""

from collections.abc import Callable
from datetime import date
from functools import partial
from pathlib import Path
from typing import Self

import polars as pl

from regulars.campaigns.consent import among
from regulars.core.audience import Audience
from regulars.core.errors import InputError
from regulars.core.settings import flag_of
from regulars.core.text import listed
from regulars.history.ids import customer_key, keys_of
from regulars.history.people import country_column
from regulars.ingest.clean.people import CONTACT
from regulars.requests.campaigns import ListSettings
from regulars.store.directory import CUSTOMERS, PEOPLE, holders_of, rows_of

ADDRESS = r"^[^\s@=,;<>()]+@[^\s@,;<>()]+\.[^\s@,;<>()]+$"
_FILTERS = {"segment": "segments", "stage": "value", "value_class": "value", "returner": "repeat"}
_PLACES = ("store", "channel", "country")
_OWN = ["key", "address", "mailed", "uplift", "best_arm", "gain", "expected_orders"]  # columns that planning adds
_ALWAYS = ["customer", "orders", "spend", "first_order", "last_order", "segment_name", *CONTACT, *_FILTERS, *_PLACES]
Needed = Callable[[str], bool]


class Customers:
    """The customer table of a build, joined to what is known of each person.

    With `only`, it has just those ids; or, given one id, that customer and any others at their address.
    With `needed`, the columns that it refuses and that no filter reads by itself are left blank, which saves memory.
    Without `people` it has no address, consent or attribute, which is enough to list those who match other filters.
    """

    def __init__(
        self,
        build: Path,
        as_of: date,
        horizon: int | None,
        only: str | list[str] | None = None,
        needed: Needed | None = None,
        *,
        people: bool = True,
    ) -> None:
        self.build, self.as_of, self.horizon = build, as_of, horizon
        self.notes: list[str] = []
        """How the predictions behind the audiences that were matched did in their backtests."""
        ids = _household(build, only) if isinstance(only, str) else only
        read = partial(_read, build, ids=ids, needed=needed, few=isinstance(only, str))
        table = read(CUSTOMERS)
        if table.is_empty():
            raise InputError("This build has no identified customers. Build again with `--map customer=COLUMN`.")
        table = table.with_columns(
            average_order=(pl.col("spend") / pl.col("orders")).clip(lower_bound=0).round(4),
            days_since_last=(pl.lit(as_of) - pl.col("last_order")).dt.total_days(),
            days_since_first=(pl.lit(as_of) - pl.col("first_order")).dt.total_days(),
        )
        self.columns = table.columns
        """Those that are saved with a campaign. The others come from the shop's own table of people."""
        table = table.with_columns(keys_of(table["customer"]))
        self.table = _with_people(table, read(PEOPLE) if (build / PEOPLE).exists() else None) if people else table

    def keys(self) -> pl.Series:
        """Those of their ids and addresses."""
        return pl.concat([self.table["key"], self.table["address"]]).drop_nulls()

    def refusing(self, keys: pl.Series) -> Self:
        """These customers, with a no for each whose id or address has one of those keys."""
        if len(keys) > 10 * len(self.table):  # it is the keys that are looked for that get hashed
            keys = keys.filter(keys.is_in(self.keys().implode()))
        self.table = self.table.with_columns(consent=pl.when(among(keys)).then(False).otherwise("consent"))
        return self

    def matching(self, audience: Audience) -> pl.DataFrame:
        """The rows that pass every filter. `top` and `by` are left to the caller."""
        table = self.table
        conditions = [_one_of(table, name, getattr(audience, name)) for name in _FILTERS if getattr(audience, name)]
        conditions += [_in_place(table, name, getattr(audience, name)) for name in _PLACES if getattr(audience, name)]
        table = table.filter(*conditions) if conditions else table
        if audience.by_product:
            from regulars.campaigns.products import Products

            table = (products := Products(self.build)).narrow(table, audience)
            self.notes += products.notes
        return table if audience.where is None else table.filter(_where(table, audience.where))

    def with_products(self, people: pl.DataFrame, settings: ListSettings, *, new: bool = True) -> pl.DataFrame:
        """Some of these customers, with the products for their list, unless its format has no place for them."""
        if settings.format == "meta":
            return people
        from regulars.campaigns.list_products import with_products

        return with_products(people, self.build, new=new)

    def expected_orders(self, days: int) -> pl.Expr:
        """Roughly how many orders each would place in so many days if left alone."""
        age, repeats = pl.col("days_since_first"), pl.col("orders") - 1
        usual = self.table.select((repeats.sum() + 1) / (age.sum() + 30)).item()
        pace = (repeats + 0.5) / (age + 0.5 / usual)
        if self.horizon is None or "p_order" not in self.columns:
            return days * pace / (1 + pace * pl.col("days_since_last") / 2)  # long silences mean that some have left
        chance = pl.col("p_order").cast(pl.Float64).fill_null(0)
        return days * chance * pace / (1 - (-pace * self.horizon).exp())  # at their pace, given one order at least


def _household(build: Path, customer: str) -> list[str]:
    """A customer, and the others who have their email address."""
    if not (build / PEOPLE).exists():
        return [customer]
    own = rows_of(build, PEOPLE, key := [customer_key(customer)]).filter(customer=customer).collect()
    if "email" not in own or not (theirs := own["email"].drop_nulls().str.to_lowercase().to_list()):
        return [customer]
    holders = holders_of(build, [customer_key(theirs[0])])
    others = rows_of(build, PEOPLE, None if holders is None else key + holders)
    return [customer, *others.filter(pl.col("email").str.to_lowercase() == theirs[0]).collect()["customer"]]


def _read(build: Path, file: str, *, ids: list[str] | None, needed: Needed | None, few: bool) -> pl.DataFrame:
    table = rows_of(build, file, list(map(customer_key, ids)) if few and ids else None)
    table = table if ids is None else table.filter(pl.col("customer").is_in(ids))
    names = table.collect_schema().names()
    blank = [name for name in names if needed and not (needed(name) or name in (*_ALWAYS, country_column(names)))]
    return table.drop(blank).collect().with_columns(pl.lit(None).alias(name) for name in blank).select(names)


def _with_people(table: pl.DataFrame, people: pl.DataFrame | None) -> pl.DataFrame:
    if people is not None:
        keys = keys_of(people["customer"])
        people = people.drop(*table.columns, *_OWN, strict=False)
        if people.width:
            table = table.join(people.with_columns(keys), on="key", how="left")
    table = table.with_columns(
        (pl.col(name) if name in table else pl.lit(None)).cast(dtype).alias(name) for name, dtype in CONTACT.items()
    )
    texts = pl.col("email").str.strip_chars(), pl.col("customer")
    table = table.with_columns(email=pl.coalesce(pl.when(text.str.contains(ADDRESS)).then(text) for text in texts))
    return table.with_columns(address=keys_of(table["email"]))


def _one_of(table: pl.DataFrame, name: str, values: list[str]) -> pl.Series:
    if name not in table:
        raise InputError(
            f"{flag_of(name)} needs the {_FILTERS[name]} part, which this build lacks; its report says why. "
            "Build again with that part, or choose people with --where.",
            setting=name,
        )
    columns = [table[column].cast(pl.String) for column in (name, f"{name}_name") if column in table]
    chosen = pl.repeat(False, len(table), eager=True)
    for value in values:
        for column in columns:
            spellings = [text for text in column.drop_nulls().unique() if text.casefold() == value.strip().casefold()]
            if spellings:
                chosen |= column.is_in(spellings).fill_null(False)
                break
        else:
            present = pl.DataFrame(columns).drop_nulls().unique().sort(name).iter_rows()
            choices = listed(" ".join(row) for row in present)
            message = f"{flag_of(name)} is {value!r}, which no customer has. Choose from {choices}."
            raise InputError(message, setting=name)
    return chosen


def _in_place(table: pl.DataFrame, name: str, values: list[str]) -> pl.Series:
    column = country_column(table.columns) if name == "country" else name
    if column is None or column not in table:
        source = "a column of that name in the orders or --customers" if name == "country" else f"--map {name}=COLUMN"
        raise InputError(f"This build knows no customer's {name}. Build again with {source}.", setting=name)
    return _one_of(table.select(pl.col(column).alias(name)), name, values)


def _where(table: pl.DataFrame, condition: str) -> pl.Series:
    visible = table.drop(_OWN, strict=False)
    try:
        pl.sql_expr(condition)  # it must be one expression; only a whole query reads '2025-01-31' as a day
        passed = visible.sql(f"SELECT *, ({condition}\n) AS mailed FROM self")["mailed"]
        if passed.dtype == pl.Boolean:
            return passed.fill_null(False)
        fault = "it is not true or false for each customer"
    except pl.exceptions.PolarsError as error:
        fault = str(error).splitlines()[0].split("; valid columns")[0].rstrip(".")
    raise InputError(
        f"--where {condition!r:.200} cannot be used: {fault}. Write an SQL condition such as "
        f"\"orders >= 2 and last_order < '2025-01-31'\" on the columns {', '.join(visible.columns)}.",
        setting="where",
    )
