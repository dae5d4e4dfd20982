"""What each of several tables holds, and which column of one names a row of another."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import polars as pl

from regulars.core.text import bare, matching, plain
from regulars.ingest.columns.layouts import GENERIC
from regulars.ingest.columns.vendors import recognise
from regulars.ingest.columns.vocabulary import HEADERS
from regulars.ingest.sources.tables import InputTable
from regulars.ingest.values.text import tidy

_THINGS = {
    "customer": "customer|client|user|member|kund|klant|klient|buyer|people|household|guest",
    "item": "produ[ckit]|item|menu|arti[ckg]|catalog|sku|prodott|dish|goods",
    "order": "order|invoice|transa[ck]|sale|receipt|ticket|check|commande|pedido|vent[ae]|vend[ai]"
    "|bestel|auftr|ordin|fa[ck]?tur",
}
_ID = re.compile(r"(?:id|codigo|codice|cod(?!e))(.{3,})|(.+?)(?:id|key|code|no|nr|number|nummer|num|ref)")
_OWN_ID = {"id", "key", "code", "no", "nr", "number", "ref", "codigo", "uuid"}


def thing_in(text: str) -> str | None:
    """`order`, `item` or `customer`: the last of them that a name speaks of, as `customer_orders` holds orders."""
    found = [(hit.start(), thing) for thing, words in _THINGS.items() for hit in re.finditer(words, plain(text))]
    return max(found)[1] if found else None


def named_by(column: str) -> str | None:
    """What a header is the id of: `pizza` for `Pizza_Id`."""
    found = _ID.fullmatch(bare(column))
    return found and (found[1] or found[2])


def keys(cells: pl.Series) -> pl.Series:
    """Ids as they are compared."""
    return tidy(cells, ids=True, many=True)


@dataclass(eq=False)
class Kind:
    """Tables with the same columns. `told` holds the user's word on roles, as role to header."""

    tables: list[InputTable]
    told: Mapping[str, str]
    _ids: dict[str, pl.Series] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        return self.tables[0].columns

    @property
    def name(self) -> str:
        """The first table's."""
        return self.tables[0].name

    @cached_property
    def title(self) -> str:
        """The plain name of its file or sheet."""
        return plain(re.sub(r"^.*\.\w+ \((.*)\)$|^.*/|\.\w+$", r"\1", self.name))

    @cached_property
    def thing(self) -> str | None:
        """What its name says that it holds."""
        return thing_in(self.title)

    @cached_property
    def has_layout(self) -> bool:
        """Whether it is some program's export, which is whole by itself."""
        return recognise(self.columns) is not GENERIC

    @cached_property
    def roles(self) -> dict[str, str]:
        """Each column's role, if its header says one."""
        named = {role: names.split("|")[0] for role, names in recognise(self.columns).roles.items()}
        usual = {column: _ROLES[header] for column in self.columns if (header := bare(column)) in _ROLES}
        for given in (named, self.told):
            usual |= {
                column: role for role, name in list(given.items())[::-1] for column in matching(self.columns, name)
            }
        return usual

    def having(self, *roles: str) -> list[str]:
        """The columns with any of those roles, likeliest first."""
        rank = {header: n for n, header in enumerate(header for role in roles for header in HEADERS[role])}
        told = {column for role in roles for column in matching(self.columns, self.told.get(role, ""))}
        found = (column for column, role in self.roles.items() if role in roles)
        return sorted(found, key=lambda column: (column not in told, rank.get(bare(column), -1)))

    def like(self, other: "Kind") -> bool:
        """Whether the two have most of their headers in common, as after a column was added."""
        ours, theirs = set(self.tables[0].headers), set(other.tables[0].headers)
        return 3 * len(ours & theirs) >= 2 * len(ours | theirs)

    def sampled(self, column: str) -> pl.Series:
        """The ids in a column's first rows."""
        return keys(self.tables[0].sample.get_column(column)).drop_nulls()

    def ids(self, column: str) -> pl.Series:
        """All the different ids in a column."""
        if column not in self._ids:
            self._ids[column] = pl.concat([ids_in(table, column) for table in self.tables]).unique()
        return self._ids[column]

    def is_keyed_by(self, *columns: str) -> bool:
        """Whether those columns tell nearly all of its first rows apart."""
        sample = self.tables[0].sample
        rows = sample.filter(sample.select(pl.struct(pl.all()).is_first_distinct()).to_series())
        ids = pl.DataFrame([keys(rows.get_column(column)) for column in columns]).drop_nulls(columns[0])
        return len(ids) - ids.n_unique() <= max(len(ids) / 10, len(ids) > 2) if len(ids) else False


_ROLES = {header: role for role in reversed(HEADERS) for header in HEADERS[role]}


def ids_in(table: InputTable, column: str) -> pl.Series:
    """The different ids in a table's column."""
    pieces = (keys(piece.load([column]).get_column(column)).unique() for piece in table.pieces)
    return pl.concat([pl.Series(dtype=pl.String), *pieces]).drop_nulls().unique()


def kinds_of(tables: Iterable[InputTable], told: Mapping[str, str]) -> list[Kind]:
    """The tables by their columns, in order of name."""
    kinds: dict[frozenset[str], list[InputTable]] = {}
    for table in tables:
        kinds.setdefault(frozenset(table.columns), []).append(table)
    told = {role.strip().lower(): name for role, name in told.items() if role.strip().lower() in HEADERS}
    return sorted((Kind(some, told) for some in kinds.values()), key=lambda kind: kind.name)


class Link(NamedTuple):
    """The `child`'s `column` holds the `key` of a row of the `parent`."""

    child: Kind
    column: str
    parent: Kind
    key: str
    likeness: int
    """How plainly the headers say so."""

    @property
    def role(self) -> str | None:
        """The role that either header has."""
        return self.child.roles.get(self.column) or self.parent.roles.get(self.key)

    @property
    def share(self) -> float:
        """Of the child's first ids, those that the parent has."""
        ids = self.child.sampled(self.column)
        return int(ids.is_in(self.parent.ids(self.key).implode()).sum()) / max(len(ids), 1)


def links(child: Kind, parents: Sequence[Kind]) -> Iterator[Link]:
    """The links that the headers suggest. The caller sees whether the ids bear them out."""
    for parent in (parent for parent in parents if parent is not child):
        for column in (column for column in child.columns if bare(column) not in _OWN_ID):
            for key in parent.columns:
                if likeness := _likeness(child, column, parent, key):
                    yield Link(child, column, parent, key, likeness)


def _likeness(child: Kind, column: str, parent: Kind, key: str) -> int:
    role, thing = child.roles.get(column), named_by(column)
    naming = role in ("order", "item", "name", "customer")
    if plain(column) == plain(key):
        return 4 * bool(thing or naming or (key == parent.columns[0] and role in (None, "category", "store")))
    if thing and named_by(key) and (bare(key).endswith(bare(column)) or named_by(key) == thing):
        return 3
    if bare(key) in _OWN_ID:
        stem = (thing or bare(column)).removesuffix("y")
        return (
            3
            if len(stem) > 2 and stem in parent.title
            else 2 * (naming and role == parent.thing) or int(role == "order")
        )
    return 2 * (naming and role == parent.roles.get(key))


def lookups(child: Kind, parents: Sequence[Kind]) -> list[Link]:
    """The links to a table with a row for each id, and with most of the child's ids; the plainest first."""
    found = (link for link in links(child, parents) if link.likeness > 1 and link.parent.is_keyed_by(link.key))
    return sorted((link for link in found if link.share >= 0.5), key=lambda link: -link.likeness)
