"""Erasing people from a shop: finding who is meant, removing them, and checking that nothing is left."""

import filecmp
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import polars as pl

from regulars.core.errors import InputError
from regulars.core.record import Record
from regulars.core.text import counted, listed
from regulars.history.ids import among, customer_key
from regulars.history.marks import NOBODY, phone_keys_of_ids
from regulars.ingest.clean.exclusion import KEYS, details_of
from regulars.ingest.clean.people import MANY_NAMES
from regulars.pipeline.finding import meant_by, phone_key
from regulars.pipeline.removing import Holdings, Report
from regulars.store.folder import BUILDS, SETTINGS, Folder
from regulars.store.layout import LEDGER_FILES, MODELS, OWN_FILES, UNREADABLE, files_in, is_saved, written_lists
from regulars.store.ledger import live_tables, open_ledger
from regulars.store.ledger.database import Ledger
from regulars.store.ledger.erasures import marked_keys, wipe_free_space
from regulars.store.list_files import TABLES
from regulars.store.remains import in_ledger, in_other_file, in_own_file
from regulars.store.scrubbing import keys_held
from regulars.store.traces import Traces

_DATA = {*TABLES, ".json", ".jsonl", ".gz", ".zip", ".sqlite", ".db", ".bak"}


class Erasure(Record):
    """What was removed. It names nobody."""

    customers: int
    in_build: int
    in_history: int
    campaigns: int
    service_rows: int
    """Replies, events and places in live tests."""
    not_changed: list[str]
    """Tables in the shop folder that are no part of its saved state, such as exports kept there."""
    unknown: int
    """How many of those who were named matched nobody, and are only kept out of later imports."""
    remains: list[str]
    """Where something of an erased person is left."""


class Subjects:
    """The people whom some ids, addresses or phone numbers stand for."""

    def __init__(self, texts: Sequence[str], holdings: Holdings, *, force: bool) -> None:
        sought = [key for text in texts for key in (customer_key(text), phone_key(text)) if key is not None]
        details, probe = holdings.details(partial(details_of, sought)), holdings.marks.adding(sought)
        heard = marked_keys(holdings.ledger, probe).union(*(keys_held(build, probe) for build in holdings.builds))
        self.ids, self.contacts, self.unknown = set[int](), set[int](), list[str]()
        """The keys of their ids, those of the addresses and phones that are theirs alone, and what matched nobody."""
        self.people, self.doubts = 0, list[str]()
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
        own = holdings.details(partial(details_of, self.ids))
        self.in_history = own.filter("in_history", pl.col("key").is_in(among(self.ids)))["key"].n_unique()
        self._add_contacts(own, holdings)
        if any("@" in text for text in self.unknown) and holdings.details(_with_address).is_empty():
            self.doubts.append("the orders, perhaps: this shop knows no addresses, so erase them by their id")

    def _add(self, text: str, rows: pl.DataFrame, force: bool) -> None:
        key, found = customer_key(text), set(rows["key"].drop_nulls())
        by_phone = len(rows) > 0 and details_of([key], rows).is_empty()
        several = len(found) >= MANY_NAMES or (
            by_phone and len(found) > 1 and rows["address"].drop_nulls().n_unique() != 1
        )
        if several and not force:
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

    def _add_contacts(self, own: pl.DataFrame, holdings: Holdings) -> None:
        """An id that is their address is theirs too. A detail that another customer has is left to that customer."""
        addresses = set(own["address"].drop_nulls())
        details = addresses | set(own["line"].drop_nulls())
        others = holdings.details(partial(details_of, details)) if details else own.clear()
        others = others.filter(~pl.col("key").is_in(among(self.ids | addresses)) | pl.col("key").is_null())
        guests = pl.col("key").is_null() & pl.col("address").is_in(among(addresses)).fill_null(True)
        others = others.filter(~guests)
        self.contacts |= details - {key for name in KEYS for key in others[name]}
        sharing = others.filter(pl.col("address").is_in(among(addresses - self.ids)))["key"].n_unique()
        if 0 < sharing < MANY_NAMES:
            self.doubts.append(
                f"the details of {counted(sharing, 'other customer')} at the same address: if that is the same "
                "person, erase the address"
            )


def erase_customers(folder: Folder, texts: Sequence[str], report: Report, *, force: bool) -> Erasure:
    """Remove people for good, keep them out of later imports, and look for what is left.

    Args:
        texts: Their ids, email addresses or phone numbers.
        force: Whether to accept one that the shop has never seen, or that stands for several customers.
    """
    if folder.current_id() or not folder.state().history:
        folder.current(lines=True)  # refuses a folder that is no shop, before anything is written there
    with folder.locked(), open_ledger(folder.path) as ledger:
        holdings = Holdings(folder, ledger)
        who = Subjects(texts, holdings, force=force)
        in_build = keys_held(folder.current(), NOBODY.adding(who.ids)) if folder.current_id() else set()
        traces, deleted = holdings.remove(holdings.marks.adding(who.ids | who.contacts), report)
        remains = [*who.doubts, *_in_ledger(ledger, traces), *_in_files(folder, ledger, traces)]
        others = _users_files(folder, {one.path for one in written_lists(folder.path, ledger)})
    return Erasure(
        customers=who.people,
        in_build=len(in_build),
        in_history=who.in_history,
        campaigns=deleted["assignments"],
        service_rows=sum(
            deleted[table.name] for table in (live_tables.impressions, live_tables.events, live_tables.enrolments)
        ),
        not_changed=[_name(folder, path) for path in others if path.suffix.lower() in _DATA],
        unknown=len(who.unknown),
        remains=remains,
    )


def _with_address(details: pl.DataFrame) -> pl.DataFrame:
    return details.drop_nulls("address").head(1)


def _in_ledger(ledger: Ledger, traces: Traces) -> Iterator[str]:
    if not wipe_free_space(ledger):
        yield f"{LEDGER_FILES[0]}, which another program is reading: close that"
    yield from (f"the ledger's table {name}" for name in in_ledger(ledger, traces))


def _in_files(folder: Folder, ledger: Ledger, traces: Traces) -> Iterator[str]:
    lists = {one.path for one in written_lists(folder.path, ledger)}
    checks = {path: partial(in_own_file, path, traces) for path in files_in(folder.path) if is_saved(folder, path)}
    for path in (*sorted(lists), *_users_files(folder, lists, models=True)):
        checks[path] = partial(in_other_file, path, traces, is_list=path in lists)
    for path, check in checks.items():
        try:
            if check():
                yield _name(folder, path)
        except UNREADABLE:
            yield f"{_name(folder, path)}, perhaps: it could not be read"


def _users_files(folder: Folder, lists: set[Path], *, models: bool = False) -> Iterator[Path]:
    """The files that are not the saved state, a copy of what it publishes, a list or, unless asked, its `models`."""
    public = folder.path / BUILDS / str(folder.current_id()) / "public"
    for path in files_in(folder.path):
        name = path.relative_to(folder.path)
        ours = str(name) in OWN_FILES - {SETTINGS} or path.name.startswith("~$")
        ours = ours or is_saved(folder, path) or path in lists or (name.parts[0] == MODELS and not models)
        if not (ours or ((public / name).is_file() and filecmp.cmp(public / name, path, shallow=False))):
            yield path


def _name(folder: Folder, path: Path) -> str:
    return path.relative_to(folder.path).as_posix() if path.is_relative_to(folder.path) else str(path)
