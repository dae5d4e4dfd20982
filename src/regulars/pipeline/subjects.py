"""Whom an erasure means, when ids, addresses and phone numbers are shared or have changed hands."""

from collections.abc import Sequence
from functools import partial

import polars as pl

from regulars.core.errors import InputError
from regulars.core.text import counted, listed
from regulars.history.ids import among, customer_key
from regulars.history.marks import phone_keys_of_ids, spared_key
from regulars.ingest.clean.exclusion import KEYS, details_of
from regulars.ingest.clean.people import MANY_NAMES
from regulars.pipeline.finding import build_details, meant_by, phone_key
from regulars.pipeline.removing import Holdings
from regulars.store.ledger.erasures import marked_keys
from regulars.store.scrubbing import keys_held


class Subjects:
    """The people whom some ids, addresses or phone numbers stand for."""

    def __init__(self, texts: Sequence[str], holdings: Holdings, *, force: bool) -> None:
        sought = [key for text in texts for key in (customer_key(text), phone_key(text)) if key is not None]
        details, probe = holdings.details(partial(details_of, sought)), holdings.marks.adding(sought)
        heard = marked_keys(holdings.ledger, probe).union(*(keys_held(build, probe) for build in holdings.builds))
        self.ids, self.contacts, self.unknown = set[int](), set[int](), list[str]()
        """The keys of their ids, those of the addresses and phones that are theirs alone, and what matched nobody."""
        self.spared = dict[int, str]()
        """The key and id of each other customer who had one of those before."""
        self.people, self.doubts, self._marks, folder = 0, list[str](), holdings.marks, holdings.folder
        self._present = pl.concat(build_details(folder.current())) if folder.current_id() else details.clear()
        for text in dict.fromkeys(texts):
            key = customer_key(text)
            is_id = key in heard or key in holdings.marks
            rows = meant_by(text, details_of([key], details) if is_id else details)
            if not (is_id or len(rows) or phone_key(text) in holdings.marks):
                self.unknown.append(text)
            self._add(text, rows, force)
        if self.unknown and not force:
            raise InputError(
                f"The shop has no customer {self.unknown[0]!r}, so nobody was erased. Check the id, address or phone, "
                "or add --force to keep it out of later builds all the same.",
                setting="customer",
            )
        theirs = partial(details_of, self.ids)
        own = theirs(details) if self.ids <= set(sought) else holdings.details(theirs)
        self.in_history = own.filter("in_history", pl.col("key").is_in(among(self.ids)))["key"].n_unique()
        self._add_contacts(own.remove(pl.col("key").is_in(among(self.spared.keys() - self.ids))), holdings)
        self.spared = {key: customer for key, customer in self.spared.items() if key not in self.ids}
        if any("@" in text for text in self.unknown) and holdings.details(_with_address).is_empty():
            self.doubts.append("the orders, perhaps: this shop knows no addresses, so erase them by their id")

    def to_mark(self) -> set[int]:
        """The keys by which they are known from now on, and told from those who are spared."""
        return {*self.ids, *self.contacts, *map(spared_key, self.spared)}

    def _add(self, text: str, rows: pl.DataFrame, force: bool) -> None:
        """An address or phone means those who have it now. It means an earlier holder only if nobody else had it."""
        key = customer_key(text)
        by_phone = len(rows) > 0 and details_of([key], rows).is_empty()
        given_up = self._given_up(rows, "line" if by_phone else "address") & rows["key"].ne_missing(
            pl.Series([key], dtype=pl.UInt64)
        )
        if not given_up.all() or (phone_key(text) if by_phone else key) in self._marks:
            self._spare(rows.filter(given_up))
            rows = rows.filter(~given_up)
        found = set(rows["key"].drop_nulls())
        if len(found) > 1 and not force and self._seem_several(rows, by_phone=by_phone):
            raise InputError(
                f"{text!r} is on record for {len(found):,} customers, who may be different people: "
                f"{listed(sorted(rows['customer'].drop_nulls().unique()))}. "
                "Give the ids to erase, or add --force for all.",
                setting="customer",
            )
        self.people += max(len(found - self.ids), key not in self.ids and not found)
        self.ids |= found if by_phone else {key, *found}
        self.contacts |= set(
            rows["line"].drop_nulls() if by_phone else phone_keys_of_ids(pl.Series([text])).drop_nulls()
        )

    def _seem_several(self, rows: pl.DataFrame, *, by_phone: bool) -> bool:
        """Ids are one person's if they now have one address, and no two phones unless a phone was given."""
        now = self._present.filter(pl.col("key").is_in(rows["key"].drop_nulls().implode()))
        addresses, lines = (now[name].drop_nulls().n_unique() for name in ("address", "line"))
        return (
            rows["key"].drop_nulls().n_unique() >= MANY_NAMES
            or addresses > 1
            or (not addresses if by_phone else lines > 1)
        )

    def _add_contacts(self, own: pl.DataFrame, holdings: Holdings) -> None:
        """An id that is their address is theirs too. A detail that another customer still has is left to that one."""
        addresses = set(own["address"].drop_nulls())
        details = addresses | set(own["line"].drop_nulls())
        others = holdings.details(partial(details_of, details)) if details else own.clear()
        others = others.filter(~pl.col("key").is_in(among(self.ids | addresses)) | pl.col("key").is_null())
        guests = pl.col("key").is_null() & pl.col("address").is_in(among(addresses)).fill_null(True)
        others = others.filter(~guests)
        for name in ("address", "line"):
            latest = set(own.filter(~self._given_up(own, name))[name].drop_nulls())
            given_up = self._given_up(others, name) & others[name].is_in(among(latest))
            self._spare(others.filter(given_up))
            others = others.with_columns(pl.when(~given_up).then(name))
        self.contacts |= details - {key for name in KEYS for key in others[name]}
        latest = set(own.filter(~self._given_up(own, "address"))["address"].drop_nulls())
        sharing = others.filter(pl.col("address").is_in(among(latest - self.ids)))["key"].n_unique()
        if 0 < sharing < MANY_NAMES:
            self.doubts.append(
                f"the details of {counted(sharing, 'other customer')} at the same address: if that is the same "
                "person, erase the address"
            )

    def _given_up(self, rows: pl.DataFrame, name: str) -> pl.Series:
        """Whether each row's `address` or `line` is one that its customer has since changed for another."""
        now = self._present.filter(pl.col("key").is_in(rows["key"].drop_nulls().implode())).drop_nulls(name)
        has, keys = set(now.select("key", name).iter_rows()), set(now["key"])
        pairs = rows.select("key", name).iter_rows()
        return pl.Series(
            [key in keys and old is not None and (key, old) not in has for key, old in pairs], dtype=pl.Boolean
        )

    def _spare(self, rows: pl.DataFrame) -> None:
        theirs = self._present.filter(pl.col("key").is_in(rows["key"].implode()))
        self.spared |= {key: one for key, one in theirs.select("key", "customer").iter_rows() if key not in self._marks}


def _with_address(details: pl.DataFrame) -> pl.DataFrame:
    return details.drop_nulls("address").head(1)
