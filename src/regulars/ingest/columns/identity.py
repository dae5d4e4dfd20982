"""Which columns say when, who, which order and what, where headers mislead or are not the usual ones."""

import math
from collections.abc import Iterator

import polars as pl

from regulars.core.errors import InputError
from regulars.core.shell import mapped
from regulars.core.text import bare, listed
from regulars.ingest.columns.clues import says
from regulars.ingest.columns.draft import Draft
from regulars.ingest.columns.vocabulary import CONTACTS, HEADERS
from regulars.ingest.settings import Question
from regulars.ingest.sources.tables import take
from regulars.ingest.values.spelling import Spelling
from regulars.ingest.values.text import DITTO, SHARED_ADDRESSES, tidy
from regulars.ingest.values.times import read_times

ID = r"\b(id|no|nr|num|number|code|key|ref|reference|uuid|hash)\b"
CODE = r"^[#\w/-]*\d[\w/-]*$|^\d{1,3}(?:[,.'’\s]\d{3})+$"
SERIAL = r"^\p{L}[\p{L}_/-]*\d[\d_/-]{3,}$"
NOT_THE_BUYERS = r"staff|employee|seller|vendor|supplier|cashier|\brep\b|agent|owner|merchant|\bto\b|store|\bshop\b"
NOT_THE_BUYERS += r"|server|manager|driver|sales ?(?:person|man|woman)|wait(?:er|ress)|barista|clerk|stylist"
NOT_THE_BUYERS += r"|\b(?:sold|served|handled|packed|taken) by\b"
_BUYER = (
    r"\b(customer|cust|client|buyer|shopper|member|consumer|purchaser|payer|patron|retailer|stockist|pelanggan)s?\b"
    r"|\b(comprador|cliente|acheteur|kaufer|pembeli)\b"
)
_THE_CUSTOMERS = r"^((sell|sold|bill) to customer|customer vendor)\b"
_ABOUT_THEM = r"zip|post|type|group|segment|country|city|state|region|address|tax|vat|order|\bpo\b|note|status|class"
_SALE = r"\b(order|invoice|receipt|transaction|txn|trx|trans|inv|rcpt|bill|basket|ticket|purchase|sale)s?\b"
_OF_A_PART = r"line|item|detail|product|type|status|\bof\b|post|zip|channel|territory|date|person"
_OTHER_DAYS = r"ship(?!\w* created)|deliver|due|birth|dob|join|sign|regist|updat|modif|expir|cancel|delet|refund"
_OTHER_DAYS += r"|return|\brto\b|first|last|end"
_WHEN = r"date|time|\bdt\b|created|placed|opened|\bday\b|\b(fecha|datum|waktu|tanggal|tarihi?|ngay)\b"
_WHEN += "|дата|日期|日付|日時|时间|時間|일시|일자|날짜"
_DAY = r"\d[-/. 年]+\d+[-/. 月]+\d|\p{L}{3}.*\d{2}|^(?:19|20)\d{6}$|^1\d{9}"
ADDRESS = r"^[^@\s]+@[^@\s]+\.\w+$"
_KINDS_OF_PEOPLE = (
    r"(?i)^(?:yes|no|true|false|(?:non[- ]?)?member|normal|regular|new|returning|existing|repeat|guest|retail|wholesale"
    r"|consumer|corporate|business|private|individual|b2[bc]|vip|male|female|walk[- ]?in|online)(?: customer)?$"
)
_FIRM = r"(?i)\b(?:inc|ltd|llc|co|corp|company|gmbh|ag|plc|bv|ab|s\.?a|srl|pty|limited|sons|group|stores?|shop)\b"
_FIRST_NAMES = (
    "aaron adam ahmed alan alex ali alice amanda amy ana andrea andrew ann anna anne anthony ashley barbara ben bob"
    " brian carlos carol chris christopher claire dan daniel david deborah elena elizabeth emily emma eric eva fatima"
    " frank george grace hannah hans helen henry jack james jan jane jason jean jennifer jessica joe john jose joseph"
    " juan julia karen kate kevin laura linda lisa lucas luis maria marie mark martin mary matthew michael michelle"
    " mike mohammed nancy nicole olivia omar patricia paul peter priya rachel rahul richard robert ryan sam sara sarah"
    " scott sofia sophie stephen steven susan thomas tom wei william"
)
PERSON = rf"(?i)^(?:(?:mrs?|ms|dr)\.? )?(?:{_FIRST_NAMES.replace(' ', '|')}) [\p{{L}}.'’-]+(?: [\p{{L}}'’-]+)?$"
_A_NAME = r"^\p{L}[\p{L}\p{M}.,'’&-]*(?: +[\p{L}\p{M}.,'’&-]+)+$|^(?:\p{Lu}?\p{Ll}{2,}|\p{Lu}{3,})$"
_MASKED = r"\*\*"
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
        _order(draft)
        _store(draft)
    customer, email = draft.column("customer"), draft.column("email")
    if customer and email and customer != email and "other_id" not in draft.found:
        draft.found["other_id"] = email


def known_by_name(draft: Draft) -> bool:
    """Whether customers are known by their names or phones, in which case and gaps do not matter as in an id."""
    customer = draft.column("customer")
    named = customer and not says(customer, ID) and draft.share(customer, _A_NAME) > 0.5
    return bool(named or draft.column("other_name") or (customer and customer == draft.column("phone")))


def warn_of_several_ids(draft: Draft) -> None:
    """Some checkouts make a new id for each visit, which hides those who come back."""
    customer, email = draft.guessed("customer"), draft.column("email")
    if not customer or not email or customer == email:
        return
    addresses = tidy(draft.texts(email), SHARED_ADDRESSES).str.to_lowercase()
    pairs = pl.DataFrame({"id": draft.texts(customer), "address": addresses}).drop_nulls().unique()
    several = pairs.filter(pl.col("id") != "0").filter(pl.col("address").is_duplicated()).n_unique("address")
    if several > 0.02 * pairs.n_unique("address"):
        draft.warnings.append(
            f"Some addresses in {email!r} have several ids in {customer!r}, and each id counts as a customer. "
            f"Add {mapped('customer', email)} to count each address once."
        )


def ask_about_namesakes(draft: Draft, accounts: str) -> None:
    """Ask whether to go by the ids in `accounts`, if some customers' names have several, or some ids several names."""
    if not (name := draft.guessed("customer")) or draft.earlier:
        return
    rows = pl.DataFrame({"name": draft.texts(name).str.to_lowercase(), "id": draft.texts(accounts)})
    doubts = {
        ("name", "id"): f"some names in {name!r} have several ids in {accounts!r}, so they may be different people.",
        ("id", "name"): f"some ids in {accounts!r} have several names in {name!r}, as when one buyer sends gifts.",
    }
    for (one, other), doubt in doubts.items():
        several = pl.col(one).is_not_null() & (pl.col(other).drop_nulls().n_unique().over(one) > 1)
        if not (shared := rows.select(several).to_series()).any():
            continue
        raise draft.question(
            doubt,
            f"Add {mapped('customer', accounts)} {mapped('other_name', name)} to go by the ids, or "
            f"{mapped('customer', name)} to go by names, as an export without the ids does.",
            {
                "each id is one customer": {"map": {"customer": accounts, "other_name": name}},
                "each name is one customer": {"map": {"customer": name}},
            },
            [draft.column("time"), name, accounts],
            shared,
        )


def ask_if_unnumbered(draft: Draft) -> None:
    """Without their order's id or a customer, a layout's lines cannot share their order's discount or total."""
    order, product = draft.guessed("order"), draft.column("item") or draft.column("name")
    ids = filter(None, [order, draft.column("customer")])
    if order and product and all(draft.first(name).is_empty() for name in ids) and len(draft.first(product)) > 1:
        raise draft.question(
            f"{order!r} is blank throughout, so nothing shows which lines are one order and share its discount.",
            "Export it again with the ids, or add --map order= to read it without.",
            {"read it without the orders' ids": {"map": {"order": ""}}},
            [order, draft.column("time"), product],
            draft.texts(product).is_not_null(),
        )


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
        days = [name for name in days if says(name, f"{_SALE}|created|posted")] or days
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


def _in_place_of_masked(draft: Draft, masked: str) -> str:
    """Several people may share what is left of a masked id. A username replaces it, and a name may."""
    names = [*draft.free(), *filter(None, [draft.column("buyer")])]
    names = [name for name in names if says(name, "name|usuario") and not says(name, f"{NOT_THE_BUYERS}|{_OF_A_PART}")]
    names = [name for name in names if len(draft.first(name)) and not draft.share(name, _MASKED)]
    if username := next((name for name in names if says(name, r"user ?name|usuario")), None):
        return username
    rows = pl.DataFrame({name: draft.texts(name) for name in (masked, *names)}).drop_nulls(masked)
    finer = [name for name in names if rows.n_unique([masked, name]) > rows.n_unique(masked)]
    if finer and not draft.earlier:
        raise draft.which_column("customer", [*finer, masked], f"{masked!r} is masked, and several names share one.")
    return masked


def _ask_if_the_shops(draft: Draft, email: str) -> None:
    if len(cells := draft.first(email)) >= max(10, draft.filled) and cells.n_unique() == 1:
        raise draft.which_column("customer", [email], f"{email!r} is the same on every row, so it may be the shop's.")


def find_customer(draft: Draft) -> None:
    """Correct or find the customer's column, by its cells and by the words of other headers."""
    customer = draft.guessed("customer")
    if customer and draft.first(customer).n_unique() > 1 and draft.share(customer, _KINDS_OF_PEOPLE) == 1:
        draft.notes.append(f"{customer!r} holds kinds of customer, not ids.")
        draft.ignored = [*draft.ignored, draft.found.pop("customer")]
        customer = None
    if customer and draft.share(customer, _MASKED) > 0.5:
        customer = draft.found["customer"] = _in_place_of_masked(draft, customer)
    if customer and customer == draft.column("email") and not draft.earlier:
        _ask_if_the_shops(draft, customer)
    if customer and customer == draft.column("phone"):
        firms = [name for name in draft.free() if says(name, r"^(customer |account )?(company|firm|business)( name)?$")]
        named = [name for name in filter(None, [draft.column("buyer")]) if draft.share(name, _FIRM) > 0.1]
        if firms := [name for name in (*named, *firms) if len(draft.first(name)) >= len(draft.first(customer))]:
            draft.found["customer"] = firms[0]  # firms may share a switchboard, and one may have several
    free = [name for name in draft.free() if not says(name, NOT_THE_BUYERS) or says(name, _THE_CUSTOMERS)]
    if "email" not in draft.found:
        addresses = [name for name in free if says(name, r"mail|contact|\bfrom\b|user") or says(name, _BUYER)]
        addresses = [name for name in addresses if draft.share(name, ADDRESS) > 0.8]
        draft.found |= dict(zip(["email"], (n for n in addresses if draft.first(n).n_unique() > 1), strict=False))
    if (email := draft.guessed("email")) and email != draft.column("customer"):
        fuller = (name for name in free if says(name, "mail") and draft.share(name, ADDRESS) > 0.8)
        draft.found["email"] = max([email, *fuller], key=lambda name: len(draft.first(name)))
    if (name := draft.guessed("customer")) and name == draft.column("buyer") and not draft.earlier:
        email = draft.column("email")
        if email and len(draft.first(email)) >= len(draft.first(name)):
            draft.found["customer"] = email  # people share names
    if "customer" in draft.found:
        return
    theirs = [name for name in free if says(name, _BUYER) and not says(name, _ABOUT_THEM) and len(draft.first(name))]
    ids = [name for name in theirs if says(name, ID) and not says(name, r"\b(number|no|num) of\b")]
    if len(ids) > 1:
        raise draft.which_column("customer", ids, f"the columns {listed(ids)} could each be the customer.")
    names = [
        name
        for name in theirs
        if says(name, r"nam[ea]|\bnm$|^cust$|\bnom(e|bre)?\b") and not says(name, r"first|last|sur|given|family")
    ]
    choices = [*ids, draft.column("email"), *names]
    draft.found |= dict(zip(["customer"], filter(None, choices), strict=False))


def _payment_ids(draft: Draft) -> list[str]:
    """The ids of a checkout or a payment, if every row has one and none is used at two times."""
    if not (time := draft.column("time")) or draft.column("action"):
        return []
    ids = [name for name in draft.free() if says(name, r"checkout|stripe|payment|charge|transfer") and says(name, ID)]
    ids = [name for name in ids if not says(name, _BUYER) and len(draft.first(name)) == len(draft.table.sample)]
    pairs = (pl.DataFrame({"id": draft.first(name), "time": draft.table.sample[time]}).unique() for name in ids)
    return [name for name, some in zip(ids, pairs, strict=True) if len(some) > 1 and some["id"].is_unique().all()]


def _row_ids(draft: Draft) -> list[str]:
    """A column headed `id`, where each row is an order."""
    lines = filter(None, map(draft.column, ("item", "name", "category", "action")))
    dated = (time := draft.column("time")) and len(draft.first(time)) == draft.filled
    return own_ids(draft) if dated and all(says(name, r"\b(items|products)\b") for name in lines) else []


def own_ids(draft: Draft) -> list[str]:
    """A column headed `id` that never repeats. One that only counts the rows starts again in the next file."""
    ids = (name for name in draft.free() if bare(name) == "id" and not draft.first(name).is_in(["0", "1"]).any())
    return [name for name in ids if draft.first(name).n_unique() == draft.filled]


def _store(draft: Draft) -> None:
    """A supposed store that often changes within one order of one time says something about the product."""
    columns = {role: draft.column(role) for role in ("order", "time", "clock", "customer")}
    if not (store := draft.guessed("store")) or not columns["order"] or not draft.column("item"):
        return
    rows = pl.DataFrame({role: draft.texts(name) for role, name in columns.items() if name})
    orders, rows = rows.n_unique(), rows.with_columns(store=draft.texts(store), item=draft.texts(draft.found["item"]))
    if rows.drop("item").n_unique() > 1.2 * orders and rows.n_unique(["item", "store"]) == rows.n_unique("item"):
        draft.ignored = [*draft.ignored, draft.found.pop("store")]


def _wider_ids(draft: Draft) -> Iterator[str]:
    """Where the supposed order's id only numbers the rows, an order's that holds several of one time together."""
    order, time = draft.guessed("order"), draft.column("time")
    if not order or not time or says(order, "order") or not draft.first(order).is_unique().all():
        return
    for name in (name for name in draft.free() if says(name, r"^(order|invoice|receipt)( (name|id|number|no))?$")):
        rows = pl.DataFrame({"id": draft.texts(name), "time": draft.texts(time)}).drop_nulls()
        if rows.n_unique() < 0.9 * len(rows) and rows.n_unique() <= 1.2 * rows.n_unique("id"):
            yield name


def _fuller_ids(draft: Draft) -> Iterator[str]:
    """Ids that go one to one with the order's, and also tie to it the dated rows on which that is blank."""
    order, time = draft.guessed("order"), draft.column("time")
    if not order or not time or len(draft.first(order)) >= len(draft.first(time)):
        return
    for name in (name for name in draft.free() if says(name, ID) and len(draft.first(name)) > len(draft.first(order))):
        rows = pl.DataFrame({"order": draft.texts(order), "id": draft.texts(name)}).unique()
        pairs, loose = rows.drop_nulls("order"), rows.filter(pl.col("order").is_null())["id"].drop_nulls()
        paired = 1 < len(pairs) == pairs.n_unique("order") == pairs["id"].drop_nulls().n_unique()
        if paired and len(loose) > 1 and loose.is_in(pairs["id"].implode()).all():
            yield name


def _order(draft: Draft) -> None:
    if "order" not in draft.found:
        ids = [name for name in draft.free() if says(name, _SALE) and says(name, ID) and len(draft.first(name))]
        ids = [name for name in ids if not says(name, f"{_OF_A_PART}|{_BUYER}|{NOT_THE_BUYERS}")]
        ids = [name for name in ids if says(name, "order")] or ids or _payment_ids(draft) or _row_ids(draft)
        unsure = [
            *draft.free(),
            *filter(None, map(draft.guessed, ("buyer", "name") if draft.column("item") else ["buyer"])),
        ]
        ids = ids or [name for name in unsure if draft.share(name, r"^#[\w-]*\d{3}$") == 1]
        if len(ids) > 1:  # as in `Order Reference/Total`, the words may only say where a column comes from
            ids = [name for name in ids if draft.share(name, CODE) > 0.9 and not says(name, "total|tax|amount")]
        if len(ids) == 1:
            draft.take("order", ids[0])
        elif ids and not draft.earlier:
            raise draft.which_column("order", ids, f"the columns {listed(ids)} could each be the order's id.")
    draft.found |= dict(zip(["order"], [*_wider_ids(draft), *_fuller_ids(draft)], strict=False))
    order, time = draft.guessed("order"), draft.column("time")
    if not order or not time or not 0 < (count := draft.first(order).n_unique()) <= 3:
        return
    if draft.first(time).n_unique() >= 30 and draft.first(time).str.head(10).n_unique() > 3 * count:
        raise draft.question(
            f"{order!r} has only {count} different values on many days, so it may not be the order's id.",
            f"Name the right column with --map order=COLUMN, none with --map order=, or keep {mapped('order', order)}.",
            {"it is not": {"map": {"order": ""}}, "it is": {"map": {"order": order}}}
            | {f"{name!r} is": {"map": {"order": name}} for name in draft.free() if bare(name) == "id"},
            [order, time],
            draft.texts(order).is_not_null(),
        )
