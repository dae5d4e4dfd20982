"""What the vendors' connectors share: orders are read in the order in which they changed, from where the last ended.

Each writes its orders under the headers of that vendor's own export, so the two are one source and are read alike.
"""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar, NamedTuple, TypeVar

import polars as pl

from regulars.core.errors import InputError
from regulars.core.progress import working
from regulars.history.ids import keys_of
from regulars.history.marks import Marks
from regulars.history.records import Cursor
from regulars.ingest.connectors.base import Connector, Delivery, Errand
from regulars.ingest.connectors.client import Client, RemoteError
from regulars.ingest.connectors.settings import VendorSettings
from regulars.ingest.connectors.stage import Fetched, Stage
from regulars.ingest.sources.tables import streamed_table

S = TypeVar("S", bound=VendorSettings)
Json = dict[str, Any]
PRODUCTS = ("item", "name", "category", "price", "cost", "image")
PEOPLE = ("customer", "email", "phone", "consent")
CHECK_ATTEMPTS = 2


class Account(NamedTuple):
    """Whose orders a key opens."""

    id: str
    title: str
    now: datetime
    """By the vendor's clock."""
    zone: str | None = None
    currency: str | None = None
    notes: Sequence[str] = ()
    tells_changes: bool = True
    """Whether it reports every order that changed. If not, all are read each time."""


class Vendor(Connector[S]):
    """A shop system that is read over HTTP."""

    label: ClassVar[str]
    columns: ClassVar[Sequence[str]]
    roles: ClassVar[Mapping[str, str]] = {}
    """Those of the columns that the vendor's export lacks."""
    lookback: ClassVar[timedelta] = timedelta(hours=1)
    """How late a change may show. That much is read again."""
    client: Client
    has_stored: bool = False
    """Whether the history has any of this vendor's orders."""

    @abstractmethod
    def connect(self) -> Client:
        """A client that has the key."""

    @abstractmethod
    def account(self) -> Account:
        """Ask who this is. It is called before all that follows."""

    @abstractmethod
    def orders(self, stream: str, since: datetime | None) -> Iterator[list[Fetched]]:
        """Pages of the orders that changed at or after a time, the earliest change first. Some may come twice."""

    @abstractmethod
    def products(self) -> Iterator[list[Json]]:
        """Pages of what is on sale, under the names in `PRODUCTS`."""

    def people(self, since: datetime | None) -> Iterator[list[Json]]:
        """Pages of all customers, as in `PEOPLE`. A yes from before `since` is left blank, so that it lifts nothing."""
        return iter(())

    def streams(self) -> list[str]:
        """The lists of orders that must each be asked for."""
        return ["orders"]

    def visible_from(self, errand: Errand, since: datetime | None) -> datetime | None:
        """The time of the earliest order that the key shows, if it hides any."""
        return None

    def check(self) -> str:
        with self._session():
            self.client.attempts = CHECK_ATTEMPTS
            account = self.account()
            for stream in self.streams()[:1]:
                next(self.orders(stream, account.now), None)
        return " ".join([f"The account is {account.title}.", *account.notes])

    def fetch(self, errand: Errand) -> Delivery:
        with self._session(), working(f"Fetching from {self.label}"):
            return self._fetch(errand, self.account())

    @contextmanager
    def _session(self) -> Iterator[None]:
        """An answer of another shape fails this source alone."""
        with self.connect() as self.client:
            try:
                yield
            except InputError:
                raise
            except (LookupError, TypeError, AttributeError, ArithmeticError, ValueError) as error:
                cause = f"{type(error).__name__}: {error}"
                raise RemoteError(self.client.says(f"answered in a form that is not known ({cause}).")) from None

    def _fetch(self, errand: Errand, account: Account) -> Delivery:
        before = errand.cursor if errand.cursor and errand.cursor.account == account.id else Cursor()
        since, safe = moment(before.since) if before.since else None, account.now - self.lookback
        floor, table = self.visible_from(errand, since), None
        self.has_stored = any(export.layout == self.label for export in errand.history.exports)
        with closing(Stage(errand.stage, f"{account.id} {before.since}")) as stage:
            for stream in self.streams():
                for page in filter(None, self.orders(stream, stage.reached(stream) or since)):
                    reached = min(page[-1].updated, safe)
                    stage.add(_without(page, errand.erased), stream, max(reached, since or reached))
            cursor = before
            if stage.digest() not in ("", before.recent):
                table = streamed_table(self.label, stage.batches(self.columns), "API", errand.scratch)
                start, recent = (stamp(safe), stage.digest(safe)) if account.tells_changes else (None, stage.digest())
                cursor = Cursor(account=account.id, since=start, recent=recent, sold=before.sold)
        people = _frame(self.people(moment(before.heard) if before.heard else None), PEOPLE)
        agreed = people is not None and "consent" in people and "yes" in people["consent"]
        if agreed or table or not before.heard:  # otherwise a pull that brings nothing changes nothing
            cursor = cursor.model_copy(update={"heard": stamp(safe)})
        if people is not None and errand.erased:
            people = people.filter(~_is_among(people["customer"], errand.erased))
        return Delivery(
            name=self.name,
            settings=self.settings,
            kind="orders",
            cursor=cursor,
            table=table and replace(table, roles=self.roles),
            items=_frame(self.products(), PRODUCTS) if self.settings.catalogue else None,
            people=people,
            is_first=before.heard is None,
            zone=account.zone,
            currency=account.currency,
            visible_from=floor,
            known_until=account.now,
            notes=account.notes,
        )


def moment(text: str) -> datetime:
    """A time in ISO 8601. One with no offset is in UTC."""
    time = datetime.fromisoformat(text)
    return time.replace(tzinfo=time.tzinfo or UTC)


def stamp(time: datetime) -> str:
    """A time in UTC, to the second."""
    return time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _is_among(ids: pl.Series, marks: Marks) -> pl.Series:
    keys = keys_of(ids)
    return keys.is_in(pl.Series(list(marks.among(keys)), dtype=pl.UInt64).implode()).fill_null(False)


def _without(page: list[Fetched], erased: Marks) -> list[Fetched]:
    """The import finds erased people under any id. Those who are plain to see do not even reach the disk."""
    if not erased:
        return page
    theirs = _is_among(pl.Series([order.customer for order in page], dtype=pl.String), erased)
    return [order for order, gone in zip(page, theirs, strict=True) if not gone]


def _frame(pages: Iterable[list[Json]], names: Sequence[str]) -> pl.DataFrame | None:
    """Without the columns that are blank, and None if all are."""
    frames = [pl.DataFrame(page, dict.fromkeys(names, pl.String)) for page in pages if page]
    rows = pl.concat(frames, rechunk=True).select(pl.all().replace("", None)).drop_nulls(names[0]) if frames else None
    return None if rows is None or rows.is_empty() else rows.select(cells.name for cells in rows if cells.count())
