"""Columns that no header explains. Before a default stands in for a role, their cells are tried in it."""

from collections.abc import Iterator, Sequence

import polars as pl

from regulars.core.shell import argument, mapped
from regulars.core.text import listed, plain
from regulars.ingest.columns.clues import kind_of, says, words
from regulars.ingest.columns.draft import Draft, numbers_in
from regulars.ingest.columns.order_ids import own_ids
from regulars.ingest.columns.patterns import ADDRESS, CODE, ID, NOT_THE_BUYERS, PERSON, SERIAL
from regulars.ingest.columns.vocabulary import ATTRIBUTES
from regulars.ingest.settings import Question
from regulars.ingest.values.text import GUESTS, tidy

GOODS_WORD = (
    r"\b(product|item|goods|coffee|drink|beverage|food|meal|menu|pizza|book|material|medicine|plu|model|listing)s?\b"
    r"|\b(event|course|class|service|treatment|tour|plan|package|album|game) (name|title)\b|\bprodu[kt]|\bbarang\b"
    r"|^ticket (name|title|type)$"
    r"|商品|상품|товар|สินค้า|\burun\b|\bsan pham\b"
)
NOT_GOODS = (
    r"pay|pag[oa]|paie|zahl|cash|card|tender|status|state|size|unit|colou?r|note|comment|remark|reason|address|city"
    r"|country|region|table|mesa|customer|client|user|mail|phone|day|month|time|date|currency|\bship|deliver|method"
    r"|source|channel|gender|coupon|promo|discount|\bby\b|waiter|person|url|image|most|top|best|order|sale|transaction"
    r"|\bmodes?\b|buyer|attendee|guest|recipient|billing|(first|last|full|sur) ?name"
)
_ONLY_A_CODE = r"^(code|codigo|cod|codice|kode|kod|plu|ref|reference|referencia|артикул|код)$"
_MARKS_A_PERSON = r"^[#\p{L}][\w/-]*\d{3}[\w/-]*$|^\+?\d{7,}$|^[0-9a-f-]{16,}$"
_A_PARTY = r"\b(name|company|firm|account|business|organi[sz]ation|dealer|reseller|retailer|stockist|party)\b"
_RECIPIENT = r"^(ship(ping)?( to)?|delivery|recipient|consignee)( full)? name$|^recipient$"
_BOOKED = r"^[\d.,]+ [CD]r$"
_CLOCK = r"[ T]\d+:\d.*"
_ORDER_COUNT = r"^(total |number of |no of |num )?(orders|transactions|receipts|bills)( count)?$|^order count$"


def find_by_cells(draft: Draft) -> None:
    """Find the product and the order's id where no header names them. An earlier export's choice stands."""
    for role in ("item", "name", "order"):
        if role not in draft.found and draft.earlier.get(role) in draft.free():
            draft.take(role, draft.earlier[role])
    if not draft.found.keys() & {"item", "name", "basket"}:
        _ask_if_numbered_products(draft)
    if not draft.found.keys() & {"item", "name", "basket"} and (name := next(_products(draft), None)):
        draft.take("name", name)
        draft.notes.append(f"{name!r} is taken for the product.")
    if not draft.found.keys() & {"item", "name", "basket", "category"} and not draft.earlier:
        draft.found |= dict(zip(["item"], (n for n in draft.free() if says(n, r"^\w+ sku( code)?$")), strict=False))
    for role, candidates in (("item", _product_codes), ("order", _order_ids)):
        if role not in draft.found and not draft.earlier and (name := next(candidates(draft), None)):
            draft.take(role, name)
            draft.notes.append(f"The cells of {name!r} show that it is the {role}'s id.")
    customer = draft.column("customer")
    nobody = "customer" not in draft.found or (customer and not tidy(draft.texts(customer), GUESTS).count())
    if "order" not in draft.found and nobody and _rung_up_together(draft):
        draft.found["order"] = draft.found["time"]
        draft.notes.append("There is no order id, so lines that were rung up at the same time are one order.")
    if "order" not in draft.found and not nobody and not draft.earlier:
        _ask_if_numbered(draft)
    if not draft.found.keys() & {"order", "customer"} and not draft.share(draft.found["time"], r"[1-9]\d?:\d\d"):
        _ask_if_summed(draft)
    if "customer" not in draft.found and not draft.earlier:
        _ask_if_buyers(draft)
    if not draft.found.keys() & {"item", "name", "category", "basket", "quantity"} and not draft.earlier:
        _ask_if_wide(draft)


def _cells(draft: Draft, **columns: str | None) -> pl.DataFrame:
    return pl.DataFrame({key: tidy(draft.table.sample[name], ids=True) for key, name in columns.items() if name})


def _own_words(draft: Draft, column: str) -> str:
    """A header without the words that all of them have, as in `Sales[Name]`."""
    shared = set.intersection(*(set(words(name).split()) for name in draft.table.columns))
    return " ".join(word for word in words(column).split() if word not in shared)


def _labels(draft: Draft) -> list[str]:
    """The columns of words that might name goods."""
    others = (
        rf"^(?!(product|item) (name|title)\b|order (lines? )?(product|item)( name)?$).*({NOT_GOODS}|{NOT_THE_BUYERS})"
    )
    texts = [name for name in draft.free() if not says(_own_words(draft, name), others)]
    texts = [name for name in texts if not says(name, r"^(tax|fee|refund)") and not draft.share(name, _BOOKED)]
    texts = [name for name in texts if draft.share(name, r"^[^@]*\p{L}{2}[^@]*$") > 0.9]
    texts = [name for name in texts if draft.share(name, PERSON) < 0.1 and not draft.is_numeric(name)]
    return [name for name in texts if len(draft.first(name)) >= 0.9 * len(draft.first(draft.found["time"]))]


def _products(draft: Draft) -> Iterator[str]:
    """Columns of words that are headed as goods, that fix the price, or that alone could say what was counted."""
    money = draft.column("price") or draft.column("amount")
    texts = sorted(_labels(draft), key=lambda name: -draft.first(name).n_unique())  # the finest comes first
    if draft.column("category") and draft.earlier:
        return
    yield from (name for name in texts if says(name, GOODS_WORD) and says(name, "name|title|desc"))
    if category := draft.column("category"):  # it stands in, unless something else has many values within each
        for name in (name for name in texts if not says(name, "sub|type|group|brand|class|line")):
            rows = _cells(draft, name=name, category=category).drop_nulls()
            if len(rows) > rows.n_unique() == rows.n_unique("name") >= 2 * rows.n_unique("category") > 2:
                yield name
        return
    yield from (name for name in texts if says(name, GOODS_WORD))
    if not money:
        return
    each, quantity = numbers_in(draft.table.sample[money]), draft.column("quantity")
    each = each / numbers_in(draft.table.sample[quantity]) if quantity and not draft.column("price") else each
    for name in texts:
        rows = _cells(draft, name=name).with_columns(each=each.round(2)).filter(pl.col("name").is_duplicated())
        if rows.n_unique("each") >= 2 and rows.n_unique() <= 1.2 * rows.n_unique("name"):
            yield name
    if len(texts) == 1 and quantity and kind_of(_own_words(draft, texts[0])) is None:
        yield texts[0]


def _product_codes(draft: Draft) -> Iterator[str]:
    """Codes that come again in other orders, always with the same product's name."""
    for column in (name for name in draft.free() if says(name, _ONLY_A_CODE) and draft.column("name")):
        rows = _cells(draft, code=column, name=draft.column("name"), time=draft.column("time")).drop_nulls()
        if 0 < rows.n_unique("code") == rows.n_unique(["code", "name"]) < rows.n_unique(["code", "time"]):
            yield column


def _order_ids(draft: Draft) -> Iterator[str]:
    """Codes that each belong to one time and one customer, and hold products together or else number the rows."""
    product = draft.column("item") or draft.column("name")
    marks = {role: draft.column(role) for role in ("time", "clock", "customer")}
    for column in [] if draft.column("action") else draft.free():
        if (
            says(column, f"{NOT_THE_BUYERS}|table|mesa|session|shift|batch|categ|group")
            or draft.share(column, CODE) < 1
        ):
            continue
        short = not says(column, ID) and draft.share(column, r"^..?$") > 0.1
        if not says(column, ID) and (kind_of(column) or (short and not counts_up(draft.numbers(column)))):
            continue
        rows = _cells(draft, id=column, product=product, **marks)
        rows = rows.filter(pl.any_horizontal(pl.col("id", "product" if product else "time").is_not_null()))
        if later := bool(product and (rows["time"].is_null() & rows["product"].is_not_null()).any()):
            own = pl.exclude("product")  # an order's later lines leave its own cells blank
            rows = rows.with_columns(
                pl.when(pl.col("time").is_null()).then(own.forward_fill()).otherwise(own).name.keep()
            )
        ids, visits = rows.n_unique("id"), rows.drop("id", "product", strict=False).n_unique()
        if rows["id"].has_nulls() or ids != rows.drop("product", strict=False).n_unique():
            continue
        if product:
            holds_lines = max(5, len(rows) / 8) <= ids <= rows.n_unique(["id", "product"]) - 2
            telling = later or (holds_lines and (ids > visits or (not short and ids == len(rows["id"].rle()))))
        else:
            telling = ids == len(rows) > 1 and says(column, f"^name$|{ID}") and draft.share(column, SERIAL) == 1
        if telling:
            yield column


def _ask_if_numbered(draft: Draft) -> None:
    """An `id` for each row may be a line's. It may be the order's if a customer's rows share a day but never a time."""
    column = next(iter(own_ids(draft)), None)
    if not column or not draft.column("customer") or draft.column("action"):
        return
    marks = {role: draft.column(role) for role in ("customer", "time", "clock")}
    rows = pl.DataFrame({role: draft.texts(name) for role, name in marks.items() if name})
    rows = rows.with_columns(customer=tidy(rows["customer"], GUESTS))
    known = rows["customer"].is_not_null()
    again = known & rows.select("customer", pl.col("time").str.replace(_CLOCK, "")).is_duplicated()
    if again.any() and not (known & rows.is_duplicated()).any():
        raise draft.question(
            f"a customer has several rows on one day, each with its own time and {column!r}.",
            f"Add {mapped('order', column)} if each is an order, or --map order= to count one order a day.",
            {"each is an order": {"map": {"order": column}}, "one order a day": {"map": {"order": ""}}},
            [column, *marks.values()],
            again,
        )


def counts_up(numbers: pl.Series) -> bool:
    """Whether each number is the one above it or, nearly always, the next."""
    steps = numbers.drop_nulls().diff().drop_nulls()
    return bool((steps >= 0).all()) and int((steps == 1).sum()) > 0.8 * int((steps > 0).sum())


def _rung_up_together(draft: Draft) -> bool:
    """Whether many a line shares its time with the line above, and times are too fine or too sparse for chance."""
    time, product = draft.found["time"], draft.column("item") or draft.column("name")
    if draft.earlier:
        return draft.earlier.get("order") == time
    clock = draft.column("clock") or time
    if not product or draft.column("action"):
        return False
    rows = _cells(draft, day=time, clock=clock, product=product)
    second = pl.concat_str("day", "clock").str.replace_all(r"(:\d\d)[.,]\d+", "${1}")
    together = second == second.shift()
    if draft.share(clock, r"\d:\d\d:(?:[1-5]\d|0[1-9])") >= 0.8:
        together &= pl.col("product") != pl.col("product").shift()
    elif not _minutes_apart(rows.select(second).to_series()):
        return False
    return max(2, len(rows) / 10) <= rows.select(together).to_series().sum() <= 0.9 * len(rows)


def _minutes_apart(times: pl.Series) -> bool:
    """Whether times go to the minute, unlike those of bookings, and hardly any two are in the same ten minutes."""
    minutes = times.drop_nulls().unique()
    odd = minutes.str.contains(r"(?:^|[^:\d])\d?\d:\d[1-46-9]").sum()
    tens = minutes.str.replace_all(r"(\d:\d)\d(?::\d\d)?", "${1}").n_unique()
    return 2 * odd > len(minutes) and tens >= max(5, 0.9 * len(minutes))


def _ask_if_buyers(draft: Draft) -> None:
    """Names may stand for the customers. So may many codes that come again on other days, with other products."""
    product = draft.column("item") or draft.column("name")
    if (name := draft.guessed("buyer")) and product and draft.share(name, r"^\D+$") > 0.9:
        rows = _cells(draft, name=name, product=product).drop_nulls()
        if rows.n_unique() > rows.n_unique("product") + 1:
            raise whose(draft, name, f"{name!r} may hold their names")
    others = f"{NOT_THE_BUYERS}|table|mesa|device|machine|zip|post|pin|coupon|promo|discount|style|model|date|time"
    others += r"|\bship|checkout|\b(?:town|village|county|district|province|suburb|area|destination|room)\b"
    labels = [name for name in _labels(draft) if plain(name) not in ATTRIBUTES]
    hints = {}
    for column in (name for name in draft.free() if not says(name, NOT_THE_BUYERS.replace(r"\bto\b|", ""))):
        cells = draft.first(column).unique()
        if len(cells) >= 4 and max(cells.str.contains(form).sum() for form in (PERSON, ADDRESS)) > 0.2 * len(cells):
            hints[column] = f"{column!r} holds people"
    for column in (name for name in draft.free() if not says(name, f"{others}|{GOODS_WORD}")):
        unknown_words = column in labels and is_the_orders(draft, column)
        if (unknown_words or draft.share(column, _MARKS_A_PERSON) > 0.9) and _comes_again(draft, column, product):
            hints[column] = f"the cells of {column!r} come again on other days"
    if columns := sorted(hints, key=lambda name: -draft.share(name, ADDRESS))[:8]:
        raise whose(draft, columns[0], hints[columns[0]], columns[1:])
    if draft.table.headerless:
        _ask_if_nameless(draft)


def _ask_if_nameless(draft: Draft) -> None:
    """Without headers nothing speaks against a column of many different words, even if none comes again."""
    worded = (name for name in draft.free() if draft.share(name, r"^[^:]*\p{L}[^:]*$") > 0.9)
    if names := [name for name in worded if draft.first(name).n_unique() > min(draft.filled / 2, 50)]:
        raise whose(draft, names[0], f"{listed(names)} may", names[1:])


def is_the_orders(draft: Draft, column: str) -> bool:
    """Whether a column never differs between the lines of an order."""
    order = draft.column("order")
    return not order or len(rows := _cells(draft, order=order, own=column).drop_nulls().unique()) == rows.n_unique(
        "order"
    )


def days_of(draft: Draft) -> pl.Series:
    """Each row's day, as it is written."""
    return draft.texts(draft.found["time"]).str.replace(_CLOCK, "")


def _comes_again(draft: Draft, column: str, product: str | None) -> bool:
    """Whether a column has many values, or a few that it calls names, and some recur on other days and products."""
    days = days_of(draft)
    rows = pl.DataFrame({"id": draft.texts(column), "day": days, "with": draft.texts(product) if product else days})
    rows = rows.drop_nulls("id")
    ids = rows.n_unique("id")
    many = 10 if says(column, _A_PARTY) else 50
    return max(4, min(len(rows) / 4, many)) <= ids < min(rows.n_unique(["id", name]) for name in ("day", "with"))


def ask_about_names(draft: Draft) -> None:
    """Where ids, addresses and phones leave many orders without a customer, their buyers' names may stand in."""
    ids = list(filter(None, map(draft.column, ("customer", "other_id", "phone", "other_phone"))))
    name = draft.column("buyer")
    if name in ids:  # the customers go by the name on the bill, which many may have left blank
        name = next((column for column in draft.free() if says(column, _RECIPIENT)), None)
    if not name or not draft.column("customer") or "other_name" in draft.found:
        return
    names = tidy(draft.texts(name), GUESTS)
    known = pl.select(pl.any_horizontal(draft.texts(column).is_not_null() for column in ids)).to_series()
    if order := draft.column("order"):
        known |= draft.texts(order).is_in(draft.texts(order).filter(known).implode()).fill_null(False)
    only = names.is_not_null() & ~known
    if (count := names.filter(only).n_unique()) >= max(3, 0.05 * names.n_unique()):
        raise draft.question(
            f"{count:,} buyers have a name in {name!r}, but nothing in {draft.column('customer')!r}.",
            f"Add {mapped('other_name', name)} if each name stands for one customer, or --map other_name= for guests.",
            {"each is one customer": {"map": {"other_name": name}}, "they are guests": {"map": {"other_name": ""}}},
            [draft.column("time"), draft.column("customer"), name],
            only,
        )


def whose(draft: Draft, column: str, hint: str, others: Sequence[str] = ()) -> Question:
    """The question whether a column says who ordered."""
    answers = {"each is one customer": {"map": {"customer": column}}}
    answers |= {f"each in {name!r} is one customer": {"map": {"customer": name}} for name in others}
    answers |= {"they are not": {"map": {"customer": ""}}}
    goods = not draft.found.keys() & {"item", "name", "basket"}
    return draft.question(
        f"no column is known to say who ordered, but {hint}.",
        f"Add {mapped('customer', column)} if each stands for one customer, "
        + f"{mapped('name', column)} if for a product, " * goods
        + "or else --map customer=",
        answers | ({"each is a product": {"map": {"name": column}}} if goods else {}),
        [draft.column("time"), column, *others],
        draft.texts(column).is_not_null(),
    )


def _without_products(draft: Draft, seen: str, columns: Sequence[str]) -> Question:
    return draft.question(
        f"{seen}, so each product may have a column of its own.",
        "Export a row for each product, or add --map name= to read the orders without products.",
        {"read the orders without products": {"map": {"name": ""}}},
        [draft.column("time"), *columns[:6]],
        draft.texts(columns[0]).is_not_null(),
    )


def _ask_if_numbered_products(draft: Draft) -> None:
    """The first of `Item 1`, `Item 2` and so on would pass for all that was bought."""
    numbered = r"^(line |order )?(item|product)( name)? \d\d?( name)?$"
    if len(columns := [name for name in draft.free() if says(name, numbered) and len(draft.first(name))]) > 1:
        raise _without_products(draft, f"{listed(columns[:3])} are numbered", columns)


def _ask_if_wide(draft: Draft) -> None:
    counts = [name for name in draft.free() if kind_of(name) is None and draft.share(name, r"^\d\d?$") == 1]
    sparse = [name for name in counts if 2 * (draft.first(name) != "0").sum() <= len(draft.table.sample)]
    if len(sparse) >= 4 and not all(draft.first(name).is_in(["0", "1"]).all() for name in counts):
        raise _without_products(draft, f"{listed(counts[:3])} and others hold small counts", counts)


def _ask_if_summed(draft: Draft) -> None:
    for name in (name for name in draft.free() if says(name, _ORDER_COUNT) and draft.is_numeric(name)):
        if (several := draft.numbers(name).fill_null(0.0) > 1).any():
            raise draft.question(
                f"{name!r} is above 1, so a row seems to sum several orders.",
                f"Export the orders themselves, or add --ignore {argument(name)} to count each row as one order.",
                {"count each row as one order": {"ignore": [name]}},
                [draft.column("time"), name, draft.column("amount")],
                several,
            )


def ask_for_product(draft: Draft) -> None:
    """Rows that have a price and a quantity are lines of something. So are an order's, if their words differ."""
    if draft.found.keys() & {"item", "name", "basket"} or draft.earlier:
        return
    category = draft.column("category")  # it stands in, unless other words are much finer
    fewest = max(4, 3 * draft.first(category).n_unique()) if category else 2
    names = [name for name in _labels(draft) if draft.first(name).n_unique() >= fewest]
    priced = draft.column("quantity") and draft.column("price") and not category
    unheaded = draft.table.headerless and any(draft.first(name).is_duplicated().any() for name in names)
    if names and (priced or unheaded or not all(is_the_orders(draft, name) for name in names)):
        raise draft.which_column("name", names, f"no column is known to name the product, but {listed(names)} may.")
