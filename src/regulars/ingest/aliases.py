"""Names that stand for the same store or customer. Whichever the shop knew first stays."""

from collections.abc import Iterable, Sequence

import polars as pl

from regulars.engine import Engine
from regulars.history.ids import among, keys_of
from regulars.history.marks import Marks
from regulars.history.parts import Part
from regulars.history.records import Export
from regulars.ingest.columns.roles import Roles
from regulars.ingest.sources.tables import InputTable, Piece
from regulars.ingest.values.parse import Parsed
from regulars.ingest.values.rows import NO_ACCOUNT
from regulars.ingest.values.text import BLANKS, GUESTS, SHARED_ADDRESSES, phones, tidy

_ID, _ADDRESS = pl.col("customer"), pl.col("email")
_PHONE = r"^\+?(?:[ ().-]*\d){7,15}$"
_BY_ADDRESS = _ID.is_null() | (_ID == NO_ACCOUNT) | (_ID.str.to_lowercase() == _ADDRESS)


def find_aliases(
    tables: Sequence[InputTable],
    roles: Sequence[Roles],
    parsed: Sequence[Sequence[Parsed]],
    stored: Sequence[Export],
    guests: Sequence[str],
    erased: Marks,
    engine: Engine,
) -> dict[str, dict[str, str]]:
    """For `store` and `customer`, what to read in place of each name that has an alias in the tables or the history."""
    spellings = {name for pieces in parsed for piece in pieces for name in piece.spellings}
    aliases = {"store": _stores(spellings, [name for export in stored for name in export.stores if name])}
    loose = any(piece.by_address for pieces in parsed for piece in pieces) or any(one.by_address for one in stored)
    tasks = [
        (piece, own.columns["customer"], own.columns["email"])
        for table, own in zip(tables, roles, strict=True)
        if loose and own.falls_back_on_address
        for piece in table.pieces
    ]
    if tasks:
        parts = [part for one in stored if one.columns.keys() >= {"other_id", "email"} for part in one.parts]
        new = pl.concat(engine.map(_pairs_written, tasks, "Matching addresses")).unique()
        old = pl.concat([new.clear(), *engine.map(_pairs_stored, parts, "Matching addresses")]).unique()
        aliases["customer"] = _customers(new, old)
    by_phone = [
        (piece, own.columns)
        for table, own in zip(tables, roles, strict=True)
        if loose and own.falls_back_on_phone
        for piece in table.pieces
    ]
    if by_phone:
        parts = [part for one in stored if one.columns.keys() >= {"customer", "phone"} for part in one.parts]
        known = aliases.get("customer", {})
        new = pl.concat(engine.map(_phones_written, by_phone, "Matching phones"))
        new = new.with_columns(_ID.replace(known)).unique()
        old = pl.concat([new.clear(), *engine.map(_phones_stored, parts, "Matching phones")]).unique()
        joined = _customers(new, old)
        aliases["customer"] = joined | {name: joined.get(same, same) for name, same in known.items()}
    if cased := _names((piece for pieces in parsed for piece in pieces), stored, guests, erased, engine):
        joined = aliases.get("customer", {})
        aliases["customer"] = {name: joined.get(same, same) for name, same in cased.items()}
        aliases["customer"] |= {name: cased.get(same, same) for name, same in joined.items()}
    return {role: names for role, names in aliases.items() if names}


def _stores(spellings: set[str], stored: list[str]) -> dict[str, str]:
    """Case does not matter. Of new spellings, one in mixed case is preferred."""
    ranked = [*stored, *sorted(spellings, key=lambda name: (name.islower() or name.isupper(), name))]
    first = {name.casefold(): name for name in reversed(ranked)}
    return {name: first[name.casefold()] for name in spellings if name != first[name.casefold()]}


def _names(
    parsed: Iterable[Parsed], stored: Sequence[Export], guests: Sequence[str], erased: Marks, engine: Engine
) -> dict[str, str]:
    """What to read in place of each customer's name that is also written in another case, or phone with other gaps.

    A spelling that is erased, stored or listed among the `guests` never changes, since its key is in use.
    """
    new = pl.concat([pl.Series(dtype=pl.String), *(piece.names for piece in parsed)]).unique()
    new = new.filter(new.str.contains(rf"^[^@\d]+$|{_PHONE}")).alias("name")
    if new.is_empty():
        return {}
    parts = [part for export in stored if "customer" in export.columns for part in export.parts]
    held = pl.concat([pl.Series(guests, dtype=pl.String), *engine.map(_customers_stored, parts, "Matching names")])
    ranks = [_erased_spellings(new, erased), held.unique(), new]
    name, rank = pl.col("name"), pl.col("rank")
    names = pl.concat(some.to_frame("name").with_columns(rank=n) for n, some in enumerate(ranks))
    names = names.sort(rank, name != name.str.to_titlecase(), name == name.str.to_uppercase(), name)
    form = pl.when(name.str.contains(_PHONE)).then(name.str.replace_all(r"\D", "")).otherwise(name.str.to_lowercase())
    names = names.with_columns(first=name.first().over(form))
    names = names.unique("name", keep="first").filter(rank == len(ranks) - 1, name != pl.col("first"))
    return dict(names.select("name", "first").iter_rows())


def _erased_spellings(names: pl.Series, erased: Marks) -> pl.Series:
    """Marks cannot be listed, so the usual ways of writing each name are tried."""
    if not erased:
        return names.clear()
    tried = pl.concat([names, names.str.to_titlecase(), names.str.to_lowercase(), names.str.to_uppercase()]).unique()
    keys = keys_of(tried)
    return tried.filter(keys.is_in(among(erased.among(keys))))


def _customers_stored(part: Part) -> pl.Series:
    return part.read(["customer"])["customer"].drop_nulls().unique()


def _pairs(customer: pl.Series, email: pl.Series) -> pl.DataFrame:
    return pl.DataFrame({"customer": customer, "email": email.str.to_lowercase()}).drop_nulls("email").unique()


def _pairs_written(task: tuple[Piece, str, str]) -> pl.DataFrame:
    piece, customer, email = task
    cells, guests = piece.load([customer, email]), f"{BLANKS}|{GUESTS}|{SHARED_ADDRESSES}"
    return _pairs(*(tidy(cells.get_column(name), guests, ids=True, many=True) for name in (customer, email)))


def _pairs_stored(part: Part) -> pl.DataFrame:
    return _pairs(*part.read(["customer", "email"]).select("customer", "email"))


def _phones_written(task: tuple[Piece, dict[str, str]]) -> pl.DataFrame:
    piece, columns = task
    names = list(dict.fromkeys(columns[role] for role in ("customer", "other_id") if role in columns))
    lines = {columns[role] for role in ("phone", "other_phone") if role in columns}
    cells, guests = piece.load(list({*names, *lines})), f"{BLANKS}|{GUESTS}|{SHARED_ADDRESSES}"
    ids = pl.select(pl.coalesce(tidy(cells[name], guests, ids=True, many=True) for name in names)).to_series()
    ids = ids.str.to_lowercase().zip_with(ids.str.contains("@"), ids)
    return pl.concat(_pairs(ids, phones(cells[name])) for name in lines)


def _phones_stored(part: Part) -> pl.DataFrame:
    rows = part.read(["customer", "phone"])
    return _pairs(rows["customer"], phones(rows["phone"]))


def _customers(new: pl.DataFrame, old: pl.DataFrame) -> dict[str, str]:
    """An address stands for the one id that it is given with, unless the history already knows someone by it."""
    known = old.filter(_BY_ADDRESS).group_by("email").agg(known=_ID.min())
    with_ids = new.filter(~_BY_ADDRESS).join(old, on="customer", how="anti").join(known, on="email")
    ids = pl.concat([new, old]).filter(~_BY_ADDRESS).unique().unique("email", keep="none")
    loose = new.filter(_BY_ADDRESS).select("email").join(known, on="email", how="anti").join(ids, on="email")
    return dict(with_ids.sort("known").select("customer", "known").iter_rows()) | dict(loose.iter_rows())
