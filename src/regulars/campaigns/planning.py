"""From a build's customers to a campaign's two arms."""

import math
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from regulars.campaigns.audience import Customers, describe
from regulars.campaigns.consent import among
from regulars.campaigns.learning import load_model, model_folder, with_gain
from regulars.campaigns.lists import reachable
from regulars.campaigns.records import Campaign, Detectable
from regulars.campaigns.store import Store
from regulars.core.errors import InputError
from regulars.core.text import find_column
from regulars.engine import hash_text
from regulars.experiments import PowerSettings, draw_holdout, plan_test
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


@dataclass
class Funnel:
    """The people who remain, and how many were left out for each reason."""

    people: pl.DataFrame
    left_out: dict[str, int] = field(default_factory=dict)

    def keep(self, condition: pl.Expr, otherwise: str) -> None:
        kept = self.people.filter(condition)
        if len(kept) < len(self.people):
            self.left_out[otherwise] = len(self.people) - len(kept)
        self.people = kept


def fingerprints(draw: DrawSettings) -> dict[str, int]:
    """A hash of each setting that was given."""
    given = draw.narrowed(DrawSettings).model_dump(exclude_defaults=True)
    return {name: hash_text(repr(value)) for name, value in given.items()}


def check_start(start: date, as_of: date) -> date:
    """A window must open after the orders by which its audience was chosen."""
    if not as_of < start <= as_of + timedelta(days=3650):
        raise InputError(
            f"--start is {start}, and the audience is chosen from orders up to {as_of}. Give the day of sending, "
            "which comes after that.",
            setting="start",
        )
    return start


def draw_campaign(store: Store, known: dict[int, Campaign], customers: Customers, request: PlanRequest) -> Draw:
    """Choose the audience from `customers`, whose consent is up to date, and hold some of it out at random."""
    name, draw, terms = request.name, request.narrowed(DrawSettings), request.narrowed(Terms)
    like = store.find(draw.like, "like")[1] if draw.like is not None else None
    if like:
        terms = Terms(cost=like.cost, margin=like.margin).changed(**dict(terms))
    days, share = draw.days or (like.days if like else DAYS), draw.holdout or (like.holdout if like else HOLDOUT)
    latest = max([customers.as_of, *(other.result.last_day for other in known.values() if other.result)])
    start = check_start(terms.start or latest + timedelta(days=1), customers.as_of)
    model, notes = _model(store, draw, like)

    funnel = Funnel(customers.matching(draw))
    matched = len(funnel.people)
    audience = describe(draw, [column for column in customers.columns if column != "customer"])
    _leave_out_unmailable(funnel, store, known, request)
    margin = terms.margin or (like.result.margin if like and like.result else None)
    _keep_best(funnel, draw, model, terms.cost, margin, share)
    _check(funnel, matched, request)

    people = funnel.people
    held_out = min(_held_out(len(people), share), len(people) - 2)
    saved = [
        "key",
        *customers.columns,
        "email",
        "phone",
        "address",
        *(c for c in ("uplift", "best_arm") if c in people),
    ]
    members = people.select(
        *saved,
        expected_orders=customers.expected_orders(days),
        mailed=~draw_holdout(people["key"].to_numpy(), held_out, name.lower()),
    )
    pooled = like is not None and (days, share) == (like.days, like.holdout)
    if like and not pooled:
        notes.append(f"Its window or holdout differs from {like.name}'s, so the two will not be learnt from together.")
    if like and audience != like.audience:
        notes.append(f"The model learnt from {like.name}'s audience, and may rank other kinds of people less well.")
    campaign = Campaign(
        name=name,
        kind=like.kind if like and pooled else name,
        audience=audience,
        drawn_with=fingerprints(draw),
        as_of=customers.as_of,
        start=start,
        days=days,
        holdout=share,
        cost=terms.cost,
        margin=terms.margin,
        matched=matched,
        left_out=funnel.left_out,
        mailed=len(people) - held_out,
        held_out=held_out,
        detectable=_detectable(members["expected_orders"], held_out),
    )
    return Draw(campaign, members, notes + customers.notes)


def _model(store: Store, draw: DrawSettings, like: Campaign | None) -> tuple["Uplift | None", list[str]]:
    if draw.uplift is not None:
        folder = Folder(draw.uplift, "uplift")
    elif like is None:
        return None, []
    elif not (folder := model_folder(store.shop, like.kind)).current_id():
        return None, [f"{like.name} has taught no uplift model, being too small or not yet measured to its end."]
    model = load_model(folder)
    return model, [] if model.verdict == "target" else [f"The uplift model's verdict is: {model.advice}"]


def open_holdouts(store: Store, campaigns: dict[int, Campaign]) -> dict[str, pl.Series]:
    """For each of these campaigns that is open, the keys of its holdout's ids and addresses."""
    holdouts = {}
    for number, campaign in campaigns.items():
        if campaign.is_open:
            held = store.table(number, "features", ["key", "address", "mailed"]).filter(~pl.col("mailed"))
            holdouts[campaign.name] = pl.concat([held["key"], held["address"]])
    return holdouts


def _leave_out_unmailable(funnel: Funnel, store: Store, known: dict[int, Campaign], request: PlanRequest) -> None:
    funnel.keep(pl.col("consent").fill_null(True), "refused")
    if request.consented_only:
        funnel.keep(pl.col("consent").is_not_null(), "consent not known")
    for name, held in open_holdouts(store, known).items():
        funnel.keep(~among(held), f"held out of {name}")
    funnel.keep(reachable(request), "no address")
    if funnel.people["address"].drop_nulls().is_duplicated().any():  # one inbox must not be in both arms
        funnel.people = funnel.people.sort("consent", "last_order", "key", descending=True, nulls_last=True)
        funnel.keep(pl.col("address").is_null() | pl.col("address").is_first_distinct(), "same address as another")


def _held_out(people: int, share: float) -> int:
    return max(2, round(people * share))


def _keep_best(
    funnel: Funnel, draw: DrawSettings, model: "Uplift | None", cost: float | None, margin: float | None, share: float
) -> None:
    """Apply the model, --top and --budget."""
    if model and len(funnel.people):
        funnel.people = with_gain(funnel.people, model)
        if any(arm.ranks for arm in model.arms):
            break_even = cost / margin if cost and margin else 0
            funnel.keep(pl.col("gain") > break_even, "not expected to pay" if break_even else "not expected to respond")
    limits = {f"outside the top {draw.top:,}": draw.top} if draw.top else {}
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
        funnel.keep(pl.int_range(pl.len()) < min(size, len(funnel.people)), reason)


def _check(funnel: Funnel, matched: int, request: PlanRequest) -> None:
    if len(funnel.people) < FEWEST:
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in funnel.left_out.items())
        remedy = "Widen the audience"
        if "no address" in funnel.left_out:
            remedy = (
                f"A {request.format} list needs addresses: build again with `--customers FILE`, or use `--format csv`"
            )
        raise InputError(
            f"{matched:,} customers match and {len(funnel.people)} can be mailed{f' ({reasons})' if reasons else ''}; "
            f"a campaign with a holdout needs at least {FEWEST}. {remedy}."
        )
    if not request.assume_consent and (count := funnel.people["consent"].null_count()):
        raise InputError(
            f"Consent to be mailed is not known for {count:,} of the {len(funnel.people):,} people chosen. Add "
            "--assume-consent to vouch that they agreed, --consented-only to leave them out, or --consent FILE with "
            "their answers. Nothing was drawn.",
            setting="consent",
        )


def _detectable(expected: pl.Series, held_out: int) -> Detectable:
    """Orders vary as Poisson counts whose rates are themselves only roughly known."""
    rates, people = expected.to_numpy(), len(expected)
    mean = max(float(rates.mean()), 1e-4)
    spread, effect = mean + float((rates**2).mean()) / 3, 0.0
    for _ in range(4):  # the extra orders add variance of their own
        sd = math.sqrt(spread + effect * (1 - held_out / people))
        effect = plan_test(PowerSettings(sd=sd, people=people, holdout=held_out / people, metrics=2)).effect
    return Detectable(
        orders_anyway=round(mean * (people - held_out), 4), extra_orders=round(effect * (people - held_out), 4)
    )
