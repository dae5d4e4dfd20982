"""From a build's customers to a campaign's two arms."""

import math
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from regulars.campaigns.audience import Customers
from regulars.campaigns.baseline import detectable, left_alone
from regulars.campaigns.contacts import leave_out_taken, shared_settings, weeks_held_up
from regulars.campaigns.funnel import Funnel, check_consent, keep_contactable
from regulars.campaigns.learning import lesson, load_model, predicts_profit, segments_as_taught, with_gain
from regulars.campaigns.records import Campaign, Exclusion
from regulars.campaigns.store import Store
from regulars.core.audience import Audience
from regulars.core.errors import InputError
from regulars.core.text import find_column
from regulars.engine import hash_text
from regulars.experiments import draw_holdout
from regulars.history import Orders
from regulars.requests.campaigns import DAYS, HOLDOUT, DrawSettings, PlanRequest, Terms
from regulars.store.folder import Folder

if TYPE_CHECKING:
    from regulars.uplift import Uplift

FEWEST = 4  # two in each arm


class Draw(NamedTuple):
    """A campaign that is not yet recorded, its people, and what the user should know."""

    campaign: Campaign
    members: pl.DataFrame
    notes: list[str]


def fingerprints(draw: DrawSettings) -> dict[str, int]:
    """A hash of each setting that was given."""
    given = draw.narrowed(DrawSettings).model_dump(exclude_defaults=True)
    return {name: hash_text(repr(value)) for name, value in given.items()}


def draw_campaign(store: Store, customers: Customers, orders: Orders | None, request: PlanRequest) -> Draw:
    """Choose the audience from `customers`, whose consent is up to date, and hold some of it out at random.

    `orders` are the build's, if it keeps them.
    """
    name, draw, terms = request.name, request.narrowed(DrawSettings), request.narrowed(Terms)
    like = store.find(draw.like, "like")[1] if draw.like is not None else None
    if like:
        programme = like.programme if terms.discount in (None, like.discount or 0) else None  # or it is another offer
        inherited = Terms(cost=like.cost, margin=like.margin, discount=like.discount, programme=programme)
        terms = inherited.changed(**dict(terms))
    days, share = draw.days or (like.days if like else DAYS), draw.holdout or (like.holdout if like else HOLDOUT)
    start, shared = store.sending_day(terms.start, customers.as_of), shared_settings(store.shop)
    model, notes = _model(store, draw, like)

    funnel, audience = Funnel(customers.matching(draw)), draw.narrowed(Audience)
    matched, chosen = len(funnel.people), bool(model or audience.flags())
    keep_contactable(funnel, request, request)
    leave_out_taken(funnel, store, start, chosen_on=customers.as_of if chosen else None)
    margin = terms.margin or (like.result.margin if like and like.result else None) or shared.margin
    if model and len(funnel.people):
        own = draw.uplift is None and "segment" in funnel.people
        funnel.people = with_gain(funnel.people, model, [segments_as_taught(store, like.kind)] if like and own else [])
    _keep_best(funnel, draw, model, terms.cost, margin, share)
    _check(funnel, matched, request, shared.cap_days)
    notes += check_consent(funnel.people, request, dry_run=request.dry_run)

    people = funnel.people
    held_out = min(_held_out(len(people), share), len(people) - 2)
    baseline = left_alone(orders, people, days)[0] if orders else None
    scores = [column for column in ("uplift", "best_arm") if column in people]
    members = people.select(
        *("key", *customers.columns, "email", "phone", "address", *scores),
        expected_orders=baseline.orders if baseline else customers.expected_orders(days),
        mailed=~draw_holdout(people["key"].to_numpy(), held_out, name.lower()),
    )
    if private := _may_name_someone(audience.where):
        audience = audience.model_copy(update={"where": None})
    alike = like is not None and (days, share, terms.discount or 0) == (like.days, like.holdout, like.discount or 0)
    if like and not alike:
        notes.append(f"Its window, holdout or discount is not {like.name}'s, so the two are not learnt from together.")
    if like and model and audience.flags() != like.filter.flags():
        notes.append(f"The model learnt from {like.name}'s audience, and may rank other kinds of people less well.")
    campaign = Campaign(
        name=name,
        kind=like.kind if like and alike else name,
        programme=terms.programme or name,
        filter=audience,
        private_where=private,
        drawn_with=fingerprints(draw),
        as_of=customers.as_of,
        start=start,
        days=days,
        holdout=share,
        cost=terms.cost,
        margin=terms.margin,
        discount=terms.discount,
        cap_days=shared.cap_days,
        matched=matched,
        exclusions=funnel.left_out,
        mailed=len(people) - held_out,
        held_out=held_out,
        detectable=detectable(members["expected_orders"], len(members), held_out, baseline),
    )
    return Draw(campaign, members, notes + weeks_held_up(store, campaign, members["key"]) + customers.notes)


def _may_name_someone(condition: str | None) -> bool:
    used = pl.sql_expr(condition).meta.root_names() if condition is not None else []
    return any(column.lower() in ("customer", "email", "phone") for column in used)


def _model(store: Store, draw: DrawSettings, like: Campaign | None) -> tuple["Uplift | None", list[str]]:
    if draw.uplift is not None:
        model = load_model(Folder(draw.uplift, "uplift"))
    elif like is None:
        return None, []
    elif taught := lesson(store.shop, like.kind, list(store.campaigns().values())):
        model = taught
    else:
        return None, [f"{like.name} has taught no uplift model, being too small or not yet measured to its end."]
    return model, [] if model.verdict == "target" else [f"The uplift model's verdict is: {model.advice}"]


def _held_out(people: int, share: float) -> int:
    return max(2, round(people * share))


def _keep_best(
    funnel: Funnel, draw: DrawSettings, model: "Uplift | None", cost: float | None, margin: float | None, share: float
) -> None:
    """Apply the model, --top and --budget."""
    if model and len(funnel.people) and model.verdict in ("target", "no one") and any(arm.ranks for arm in model.arms):
        margin = 1 if predicts_profit(model) else margin
        break_even = cost / margin if cost and margin else 0
        funnel.keep(pl.col("gain") > break_even, "not expected to pay" if break_even else "not expected to respond")
    limits: dict[Exclusion, int] = {"outside the top": draw.top} if draw.top else {}
    if draw.budget is not None:
        if not cost:
            raise InputError("--budget needs --cost: what it costs to mail one person.", setting="cost")
        mailed = math.floor(min(draw.budget / cost, 1e12) + 1e-9)
        size = math.floor(mailed / (1 - share)) + 2
        while size - _held_out(size, share) > mailed:
            size -= 1
        limits["over the budget"] = size
    if draw.by is not None and not limits:
        raise InputError("--by ranks people for --top or --budget. Add one of those.", setting="by")
    if not limits or funnel.people.is_empty():
        return
    if draw.by is None and model is None:
        raise InputError(
            "--top and --budget need a ranking. Add --by COLUMN, such as `--by spend`, or --like.", setting="by"
        )
    by = "gain" if draw.by is None else find_column(funnel.people.drop("key", "address").columns, draw.by, "--by")
    if not (funnel.people[by].dtype.is_numeric() or funnel.people[by].dtype.is_temporal()):
        raise InputError(f"--by names {by!r}, which holds neither numbers nor days. Try `--by spend`.", setting="by")
    funnel.people = funnel.people.sort(by, "key", descending=True, nulls_last=True)
    for reason, size in limits.items():
        funnel.keep(
            pl.int_range(pl.len()) < min(size, len(funnel.people)), reason, f"{size:,}" if "top" in reason else None
        )


def _check(funnel: Funnel, matched: int, request: PlanRequest, cap_days: int) -> None:
    if len(funnel.people) >= FEWEST:
        return
    counts, reasons = ", ".join(f"{one.label}: {one.people:,}" for one in funnel.left_out), funnel.reasons
    remedy, setting = "Widen the audience", None
    if reasons & {"contact cap", "still being measured"}:
        setting = "start"
        remedy = (
            f"Messages to one person are {cap_days} days apart, and a list that picks by recent orders waits for the "
            "end of another's window. Give a later --start or, if that list never went out, say so with "
            "`regulars campaign mark --not-sent` or `regulars week --not-sent`"
        )
    elif reasons & {"not expected to pay", "not expected to respond"}:
        remedy = "The model expects no gain from them: change the offer, and plan without it"
    elif "no address" in reasons:
        remedy = f"A {request.format} list needs addresses: build again with `--customers FILE`, or use `--format csv`"
    elif "consent not known" in reasons:
        remedy, setting = "Give people's current answers with --consent FILE", "consent"
    raise InputError(
        f"{matched:,} customers match and {len(funnel.people)} can be mailed{f' ({counts})' if counts else ''}; "
        f"a campaign with a holdout needs at least {FEWEST}. {remedy}.",
        setting=setting,
    )
