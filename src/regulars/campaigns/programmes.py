"""The rounds of one programme, pooled by their own differences."""

from collections.abc import Iterable, Sequence
from itertools import chain, count

from regulars.campaigns.records import Campaign, Programme
from regulars.campaigns.results import Measure
from regulars.experiments.pooling import pool

_DECIDING: tuple[Measure, ...] = ("profit", "spend", "orders")


def programmes(campaigns: Iterable[Campaign]) -> list[Programme]:
    """Those that have several finished rounds."""
    rounds: dict[str, list[Campaign]] = {}
    for campaign in campaigns:
        rounds.setdefault(campaign.programme.lower(), []).append(campaign)
    return [found for some in rounds.values() if (found := pooled(some))]


def programme_of(campaign: Campaign, campaigns: Iterable[Campaign]) -> Programme | None:
    """The one that counts this campaign among several rounds."""
    return next((one for one in programmes(campaigns) if campaign.name in one.rounds), None)


def next_name(campaign: Campaign, campaigns: Iterable[Campaign]) -> str:
    """A name for another round that no campaign has."""
    taken, stem = {one.name.lower() for one in campaigns}, campaign.kind[:56]
    names = chain([f"{stem}-next"], (f"{stem}-{number}" for number in count(3)))
    return next(name for name in names if name.lower() not in taken)


def pooled(campaigns: Sequence[Campaign]) -> Programme | None:
    """The finished ones together, unless they are fewer than two. If any knows its profit, only those count."""
    done = [(one, one.result) for one in sorted(campaigns, key=lambda one: one.end) if one.result and one.finished]
    measure = next((name for name in _DECIDING if any(name in result.rounds for _, result in done)), None)
    done = [(one, result) for one, result in done if measure in result.rounds]
    if measure is None or len(done) < 2:
        return None
    totals = {
        name: pool([result.rounds[name] for _, result in done])
        for name in _DECIDING
        if all(name in result.rounds for _, result in done)
    }
    verdict = totals[measure].verdict
    discounted = any(one.discount or result.why == "needs margin" for one, result in done)
    sent = sum((one.cost or 0) * result.mailed for one, result in done)
    if (
        measure != "profit"
        and verdict == "worked"
        and (discounted or (measure == "spend" and totals[measure].value < sent))
    ):
        verdict = "cannot tell"
    return Programme(
        name=done[0][0].programme,
        rounds=[one.name for one, _ in done],
        mailed=sum(result.mailed for _, result in done),
        verdict=verdict,
        judged_on=measure,
        extra_orders=totals["orders"],
        extra_spend=totals.get("spend"),
        extra_profit=totals.get("profit"),
    )
