"""Which columns say when and what, where headers mislead or are not the usual ones, and then who and which order."""

import math
from collections.abc import Iterator

import polars as pl

from regulars.core.errors import InputError
from regulars.core.shell import mapped
from regulars.core.text import bare, listed
from regulars.ingest.columns.clues import says
from regulars.ingest.columns.customers import find_customer
from regulars.ingest.columns.draft import Draft
from regulars.ingest.columns.order_ids import check_store, find_order
from regulars.ingest.columns.patterns import ADDRESS, PERSON, SALE, SERIAL
from regulars.ingest.columns.vocabulary import CONTACTS, HEADERS
from regulars.ingest.settings import Question
from regulars.ingest.sources.tables import take
from regulars.ingest.values.spelling import Spelling
from regulars.ingest.values.text import DITTO, tidy
from regulars.ingest.values.times import read_times

_OTHER_DAYS = r"ship(?!\w* created)|deliver|due|birth|dob|join|sign|regist|updat|modif|expir|cancel|delet|refund"
_OTHER_DAYS += r"|return|\brto\b|first|last|end"
_WHEN = r"date|time|\bdt\b|created|placed|opened|\bday\b|\b(fecha|datum|waktu|tanggal|tarihi?|ngay)\b"
_WHEN += "|дата|日期|日付|日時|时间|時間|일시|일자|날짜"
_DAY = r"\d[-/. 年]+\d+[-/. 月]+\d|\p{L}{3}.*\d{2}|^(?:19|20)\d{6}$|^1\d{9}"
_A_PLACE_ONLINE = r"(?i)^(?:\w+://\S+|(?:[\w-]+\.)+(?:com|net|org|io|app|dev|info|biz|xyz|shop|[a-z]{2}))$"
_VAGUE_NAMES = ("name", "title", "description")
_PRODUCTS = ("memo", "items", "products", "service", "productservice", "goods", "itemssold", "itemsordered", "what")


def settle_identity(draft: Draft) -> None:
    """Correct the roles of the time, the customer, the order and the product."""
    if not draft.inherited:
        _pass_over_blanks(draft)
        _time(draft)
        _product(draft)
        find_customer(draft)
        find_order(draft)
        check_store(draft)
    customer, email = draft.column("customer"), draft.column("email")
    if customer and email and customer != email and "other_id" not in draft.found:
        draft.found["other_id"] = email


def _pass_over_blanks(draft: Draft) -> None:
    """A column that is blank throughout gives way to the next best. A blank customer id falls back on the address."""
    for role in ("customer", "order", "item", "name", "time"):
        if not (column := draft.guessed(role)) or len(draft.first(column)):
            continue
        if role == "customer" and column not in map(draft.column, CONTACTS) and draft.column("email"):
            continue
        usable = [*draft.free(), *(filter(None, map(draft.column, CONTACTS)) if role == "customer" else [])]
        filled = (
            name for header in HEADERS[role] for name in usable if bare(name) == header and len(draft.first(name))
        )
        draft.found |= dict(zip([role], filled, strict=False))


def _time(draft: Draft) -> None:
    if (clock := draft.guessed("clock")) and draft.share(clock, r"(?:19[1-9]|2\d\d)\d[-/]|[-/.]\d+[-/.]\d|^\d{9}"):
        del draft.found["clock"]  # whole timestamps
        draft.take("time", clock)
    if "time" not in draft.found:
        days = [name for name in draft.free() if says(name, _WHEN)]
        days = [name for name in days if not says(name, _OTHER_DAYS) and draft.share(name, _DAY) > 0.8]
        days = [name for name in days if says(name, f"{SALE}|created|posted")] or days
        if len(days := [name for name in days if says(name, "created|placed")] or days) == 1:
            draft.take("time", days[0])
    if "clock" not in draft.found and (time := draft.column("time")) and not draft.share(time, r"\d:\d\d"):
        twin = bare(time).replace("date", "time")  # `Time of sale` beside `Date of sale`
        clocks = (name for name in draft.free() if bare(name) == twin and draft.share(name, r"^\d\d?:\d\d") > 0.9)
        draft.found |= dict(zip(["clock"], clocks, strict=False))


def ask_for_time(draft: Draft) -> None:
    """Offer the columns that hold days, if none is known to be the order's."""
    table, elsewhere = draft.table, "If it is in a table of orders, give that file too."
    seen = f"{table.name} has no column that is known to hold the order's time"
    if not (days := _days(draft)):
        if table.passed_over:
            raise InputError(
                f"{table.name} holds several tables, one below another, and the one headed {listed(table.columns)} has "
                "no days. Save the table of orders as a file of its own."
            )
        raise InputError(
            f"{seen}, among {listed(table.columns)}. Name it with --map time=COLUMN. {elsewhere}", setting="map"
        )
    raise Question(
        f"{seen}, but {listed(days)} may.",
        f"Name it, as in {mapped('time', days[0])}. {elsewhere}",
        {column: {"map": {"time": column}} for column in days},
        rows=take(table.sample, days).head(5),
    )


def _holds_days(cells: pl.Series) -> bool:
    some = cells.filter(~cells.str.contains(DITTO)).head(20)
    days = some.filter(some.str.contains(_DAY))
    return len(days) > 0 and read_times(days, Spelling(lines=days.arg_sort()), 2000).count() > 0.8 * len(some)


def _days(draft: Draft) -> list[str]:
    """The columns whose cells look like days. Under a header that says so, any figures will do."""
    written = (name for name in draft.free() if _holds_days(draft.first(name)) and not says(name, r"\bid$"))
    return list(dict.fromkeys([*written, *(n for n in draft.free() if says(n, _WHEN) and draft.share(n, r"\d"))]))


def _product(draft: Draft) -> None:
    if (item := draft.guessed("item")) and says(item, r"^item") and draft.first(item).is_unique().all():
        codes = (name for name in draft.free() if bare(name) in HEADERS["item"] and says(name, "^produ|sku"))
        repeating = (name for name in codes if draft.first(name).is_duplicated().any())
        draft.found |= dict(zip(["item"], repeating, strict=False))  # the first only numbers the lines
    if (name := draft.guessed("name")) and bare(name) in _VAGUE_NAMES and 2 * len(draft.first(name)) < draft.filled:
        fuller = (other for other in draft.free() if says(other, r"^(ticket|event|course|listing) (name|title)$"))
        draft.found["name"] = max([name, *fuller], key=lambda other: len(draft.first(other)))
    if (name := draft.guessed("name")) and _is_no_label(draft, name):
        del draft.found["name"]
    if (name := draft.guessed("name")) and _names_people(draft, name):
        del draft.found["name"]
        draft.found.setdefault("buyer" if draft.column("customer") else "customer", name)
        draft.notes.append(f"{name!r} holds people, not products.")
        others = sorted((n for n in draft.free() if bare(n) in HEADERS["name"]), key=lambda n: bare(n) == "description")
        draft.found |= dict(zip(["name"], others, strict=False))
    if "name" not in draft.found and not ((item := draft.column("item")) and len(draft.first(item))):
        others = [name for name in draft.free() if bare(name) in _PRODUCTS and not draft.is_numeric(name)]
        draft.found |= dict(zip(["name"], others, strict=False))
    elif bare(draft.found.get("name", "")) in ("productname", "itemname") and "item" not in draft.found:
        draft.found |= dict(zip(["item"], (name for name in draft.free() if bare(name) == "product"), strict=False))
    if "buyer" not in draft.found:
        names = (name for header in ("name", "lastname") for name in draft.free() if bare(name) == header)
        names = (name for name in names if draft.share(name, SERIAL) < 1 and draft.share(name, _A_PLACE_ONLINE) <= 0.5)
        draft.found |= dict(zip(["buyer"], names, strict=False))


def _is_no_label(draft: Draft, name: str) -> bool:
    """Whether a vaguely headed name only repeats the customer, logs times, or is a document's number."""
    cells, people = draft.first(name), filter(None, map(draft.column, ("customer", "buyer")))
    if bare(name) not in _VAGUE_NAMES or len(cells) < 2:
        return False
    if draft.share(name, r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d") > 0.5:
        return True
    numbered = draft.share(name, SERIAL) == 1 and cells.is_unique().all() and not draft.column("quantity")
    return numbered or any(cells.equals(draft.first(column)) for column in people)


def _names_people(draft: Draft, name: str) -> bool:
    """Whether the supposed product's name holds addresses, or is headed only `Name` and follows the buyer."""
    if draft.share(name, ADDRESS) > 0.5:
        return True
    if bare(name) != "name" or draft.share(name, _A_PLACE_ONLINE) > 0.5:
        return False
    if draft.first(name).unique().str.contains(PERSON).sum() > 0.15 * draft.first(name).n_unique():
        return True
    if "customer" not in draft.found and next(_price_setters(draft, name), None):
        return True
    columns = {role: draft.column(role) for role in ("name", "item", "customer", "order")}
    described = (other for other in draft.free() if bare(other) in (*HEADERS["name"], *_PRODUCTS))
    columns["item"] = columns["item"] or next(described, None)
    rows = pl.DataFrame({role: tidy(draft.table.sample[column]) for role, column in columns.items() if column})
    rows = rows.drop_nulls([role for role in rows.columns if role != "order"])

    def names_per(role: str) -> float:
        return rows.n_unique([role, "name"]) / max(rows.n_unique(role), 1)

    if "customer" not in rows:
        several = "order" in rows and len(rows) > rows.n_unique("order") + 1 and names_per("order") == 1
        return several or ("item" in rows and names_per("item") > 1.5)
    if names_per("customer") > 1.1:
        return False
    if "item" in rows:
        return names_per("item") > 1
    each_their_own = rows.n_unique("name") >= 0.9 * rows.n_unique("customer")
    return each_their_own and (len(rows) > rows.n_unique("customer") or len(rows) > 20 or "email" in draft.found)


def _price_setters(draft: Draft, name: str) -> Iterator[str]:
    """Columns of words that each go with one price, where those in `name` go with many."""
    price = draft.column("price") or next((other for other in draft.free() if bare(other) == "rate"), None)

    def prices_each(column: str) -> float:
        rows = pl.DataFrame({"label": draft.texts(column), "price": draft.sizes(price)}).filter(pl.col("price") > 0)
        return rows.n_unique() / rows.n_unique("label") if len(rows) >= 2 * rows.n_unique("label") > 2 else math.nan

    if price and prices_each(name) > 1.5:
        yield from (other for other in draft.free() if not draft.is_numeric(other) and prices_each(other) == 1)
