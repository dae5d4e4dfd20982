"""The weekly loop on a shop's ledger: review the weeks so far, then plan, repeat or mark one."""

from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from typing import Literal

import polars as pl

from regulars.campaigns.audience import Customers, Needed
from regulars.campaigns.consent import bring_up_to_date
from regulars.campaigns.contacts import contacts, warn_of_cap
from regulars.campaigns.deliveries import campaign_deliveries
from regulars.campaigns.sending import checked_day
from regulars.campaigns.store import Store
from regulars.campaigns.weekly.lists import Lists, delete_lists, keep_listed_columns, needed, write_lists
from regulars.campaigns.weekly.planning import Candidates, candidates, draw_week
from regulars.campaigns.weekly.reading import Book
from regulars.campaigns.weekly.records import WEEK, Standing, Week, WeekPlan
from regulars.campaigns.weekly.review import Review, lessons, review
from regulars.campaigns.weekly.store import WeekStore
from regulars.core.errors import InputError
from regulars.core.text import listed
from regulars.history import Orders
from regulars.history.coverage import Coverage
from regulars.requests.week import WeekRequest, WeekSettings
from regulars.store.folder import SETTINGS
from regulars.store.settings import read_settings

Action = Literal["planned", "previewed", "repeated", "marked"]


class Weekly:
    """A shop's weeks, with the orders of one build and the days that they cover."""

    def __init__(self, store: Store, orders: Orders, covered: Coverage) -> None:
        self.store, self.orders, self.covered = store, orders, covered
        self.weeks, self.settings = WeekStore(store.ledger), read_settings(store.shop, "week", WeekSettings)

    def settle(self) -> None:
        """Bring the standing and the evidence in the ledger up to date."""
        found = self._review(self.weeks.programme().weeks)[1]
        self.weeks.keep_review(found.standing, found.new)

    def plan(self, request: WeekRequest, load_customers: Callable[[Needed], Customers]) -> WeekPlan:
        """Draw the week of the request's day, unless it has been drawn; record it and write its lists.

        A dry run makes the very same draw, and stops there.
        """
        known = self.weeks.programme().weeks
        day = request.start or self.store.sending_day(None, self.orders.as_of)
        week = next((one for one in known[::-1] if one.sent and one.start <= day < one.next_start), None)
        if week is None:
            self._check_new(known, day)
        book, found = self._review(known)
        customers = load_customers(partial(needed, self.settings))
        bring_up_to_date(self.store, customers, request, remember=not request.dry_run)
        action: Action = "repeated"
        if week is None:
            who = candidates(self.store, customers, self.settings, request, day)
            keep_listed_columns(customers)
            week = self._draw(book, found, who, known, day, sent=day, record=not request.dry_run)[0]
            action, notes = "previewed" if request.dry_run else "planned", who.notes
            del who  # the list needs the room
        else:
            notes = [
                f"The week of {week.start} was already drawn, and is not redrawn: do not send it twice. The next "
                f"begins on {week.next_start}."
            ]
        lists = Lists()
        if not request.dry_run:
            self.weeks.keep_review(found.standing, found.new)
            lists = write_lists(self.store, week, customers, request)
        return _result(request, week, action, found.standing, lists._replace(notes=notes + lists.notes))

    def draw_unsent(self, request: WeekRequest, customers: Customers) -> tuple[Week, pl.DataFrame]:
        """Draw a new week, from customers whose consent is up to date, and record it as not sent yet."""
        known, day = self.weeks.programme().weeks, self.store.sending_day(request.start, self.orders.as_of)
        self._check_new(known, day)
        book, found = self._review(known)
        who = candidates(self.store, customers, self.settings, request, day)
        drawn = self._draw(book, found, who, known, day, sent=None, record=not request.dry_run)
        if not request.dry_run:
            self.weeks.keep_review(found.standing, found.new)
        return drawn

    def mark(self, request: WeekRequest) -> WeekPlan:
        """Record that a week went out on another day, or never did."""
        known = self.weeks.programme().weeks
        wanted = [one for one in known if request.start is None or one.start <= request.start < one.next_start]
        if not wanted:
            choices = f"Choose from {listed(str(one.start) for one in known[::-1])}." if known else "None has been."
            named = f"of {request.start} " if request.start else ""
            raise InputError(f"No week {named}was planned, so none can be marked. {choices}", setting="start")
        week = max(wanted, key=lambda one: (one.start == request.start, one.number, one.start))
        week = week.model_copy(update={"sent": request.sent, "push": None if week.being_pushed else week.push})
        if week.sent:
            _check_order(
                known, week, checked_day(week.sent, week.as_of, "sent") if week.sent != week.start else week.sent
            )
        found = self._review([week if one.start == week.start else one for one in known])[1]
        if not request.dry_run:
            self.weeks.update(week)
            warn_of_cap(self.store, week.name)
            self.weeks.keep_review(found.standing, found.new)
        action: Action = "previewed" if request.dry_run else "marked"
        return _result(request, week, action, found.standing, Lists(notes=self._delay(week)))

    def _draw(
        self,
        book: Book,
        found: Review,
        who: Candidates,
        known: list[Week],
        day: date,
        *,
        sent: date | None,
        record: bool,
    ) -> tuple[Week, pl.DataFrame]:
        week, choices = draw_week(book, lessons(book, found, day), self.settings, who, day)
        week = week.model_copy(update={"sent": sent, "number": 1 + max((one.number for one in known), default=0)})
        if record:
            delete_lists(self.store.shop, week)
            self.weeks.add(week, choices, known)
        return week, choices

    def _delay(self, week: Week) -> list[str]:
        """A warning if a week went out so late that the cap would keep its people out of the next."""
        cap = self.settings.cap_days
        if not week.sent or cap > WEEK or (free := week.sent + timedelta(cap)) <= week.next_start:
            return []
        return [f"Send the next week on {free} or later. Until then the contact cap leaves out this one's people."]

    def _review(self, weeks: list[Week]) -> tuple[Book, Review]:
        since = min((week.sent for week in weeks if week.sent), default=date.max)
        campaigns = list(campaign_deliveries(self.store, since))
        book = Book(self.orders, self.covered, self.weeks, weeks, self.settings.margin, campaigns)
        return book, review(book, [contact for contact in contacts(self.store) if contact.kind == "campaign"])

    def _check_new(self, known: list[Week], day: date) -> None:
        if not self.settings.messages:
            raise InputError(
                f"{self.store.shop / SETTINGS} lists no weekly messages. Add a table for each, with the cost of "
                "sending one, as in:\n[week.messages.reminder]\ncost = 0.05",
                setting="messages",
            )
        if half := [one for one in known if one.being_pushed]:
            raise InputError(
                f"The week of {half[0].start} was being pushed when a run stopped. Finish it with `regulars run`, or "
                "mark it with --sent DAY or --not-sent."
            )
        if later := [one for one in known if one.sent and one.start > day]:
            raise InputError(
                f"The week of {later[-1].start} is already planned, so one of {day} would come too late. Give --start "
                f"{later[-1].next_start} or later or, if that week was a mistake, mark it with --not-sent.",
                setting="start",
            )
        checked_day(day, self.orders.as_of)


def _check_order(known: list[Week], week: Week, sent: date) -> None:
    """Weeks go out in the order of their planning."""
    for other in known:
        if (
            other.sent
            and other.start != week.start
            and (other.sent == sent or (other.start < week.start) != (other.sent < sent))
        ):
            raise InputError(
                f"--sent is {sent} for the week of {week.start}, and the week of {other.start} went out on "
                f"{other.sent}. Weeks go out in turn: correct the day, or mark one of them with --not-sent.",
                setting="sent",
            )


def _result(request: WeekRequest, week: Week, action: Action, standing: Standing, lists: Lists) -> WeekPlan:
    shop = request.shop.absolute()
    return WeekPlan(
        **dict(week), **lists._asdict(), shop=shop, action=action, so_far=standing.so_far, standing=standing
    )
