"""Campaigns' and programmes' results, for the Did it work page and for a terminal."""

from collections.abc import Sequence

import polars as pl

from regulars.campaigns.records import Campaign, Programme
from regulars.campaigns.results import Extra, Judgement
from regulars.core.blocks import MISSING, Block, Chart, Facts, Series, Table, Text, show
from regulars.core.money import money
from regulars.experiments.pooling import Pooled


def finding(campaign: Campaign) -> str:
    """A measured campaign's verdict in a sentence or two."""
    assert campaign.result
    name, result = f"“{campaign.name}”", campaign.result
    if result.verdict == "cannot tell":
        return f"Cannot tell whether {name} worked. {result.reason}"
    return f"{name} {result.verdict}: about {_figures(result)}. {result.reason}"


def result_blocks(campaign: Campaign) -> list[Block]:
    """A measured campaign's figures."""
    result = campaign.result
    assert result
    notes: list[Block] = [Text(note, "note") for note in result.notes]
    if result.withheld:
        return notes
    ordered = {
        "Mailed": show(result.mailed),
        "Mailed who ordered": f"{result.mailed_rate:.1%}",
        "Held out": show(result.held_out),
        "Held out who ordered": f"{result.held_out_rate:.1%}",
    }
    title = f"{campaign.start} to {result.last_day}" + ("" if result.over else ", so far")
    blocks: list[Block] = [Facts(ordered), _extras(result, title, bool(campaign.cost))]
    if result.arms:
        arms = list(result.arms.values())
        columns = {"Mailing": list(result.arms), "Verdict": [arm.verdict for arm in arms]}
        sizes = {"Mailed": [arm.mailed for arm in arms], "Held out": [arm.held_out for arm in arms]}
        table = pl.DataFrame(columns | _estimates(arms) | sizes)
        blocks.append(Table(table, "Each mailing, against those held out who would have had it"))
    return blocks + notes


def programme_finding(programme: Programme) -> str:
    """A programme's verdict in a sentence."""
    name = f"Over its {len(programme.rounds)} rounds"
    if programme.verdict == "cannot tell":
        return f"{name}, it is not yet clear whether the programme “{programme.name}” works."
    return f"{name}, the programme “{programme.name}” {programme.verdict}: about {_figures(programme)}."


def programme_blocks(programme: Programme) -> list[Block]:
    """A programme's totals."""
    rounds = f"{', '.join(programme.rounds)}. These intervals hold however many rounds you look at, so they are wider."
    return [_extras(programme, f"{programme.name}, to date", costs=False), Text(f"Rounds: {rounds}", "note")]


def campaigns_table(campaigns: Sequence[Campaign]) -> Table:
    """A row for each campaign."""
    columns = {
        "Campaign": [campaign.name for campaign in campaigns],
        "Start": [campaign.start for campaign in campaigns],
        "End": [campaign.end for campaign in campaigns],
        "Mailed": [campaign.mailed for campaign in campaigns],
        "Held out": [campaign.held_out for campaign in campaigns],
        "Status": [campaign.status for campaign in campaigns],
    }
    results = [one.result if one.result and not one.result.withheld else None for one in campaigns]
    return Table(pl.DataFrame(columns | _estimates(results)))


def orders_chart(campaign: Campaign) -> list[Block]:
    """Each arm's orders, day by day, unless the result is withheld."""
    assert campaign.result
    curves = campaign.result.mailed_curve, campaign.result.held_out_curve
    mailed, held_out = ([0, *(100 * orders for orders in curve)] for curve in curves)
    title = f"{campaign.name}: orders so far for every 100 people"
    series = [Series("Mailed", mailed), Series("Held out", held_out, reference=True)]
    chart = Chart("line", title, range(len(mailed)), series, ",.1f", "Days since sending", ",.0f")
    return [] if campaign.result.withheld else [chart]


def _figures(found: Judgement | Programme) -> str:
    orders, profit = f"{_signed(found.extra_orders.value, False)} orders", found.extra_profit
    return f"{orders} and {_signed(profit.value, True)} in profit" if profit else orders


def _extras(found: Judgement | Programme, title: str, costs: bool) -> Table:
    extras = {
        "Extra orders": (found.extra_orders, False),
        "Extra spend": (found.extra_spend, True),
        "Extra profit" + ", after mailing costs" * costs: (found.extra_profit, True),
    }
    rows = [
        {" ": name, "Estimate": _signed(extra.value, is_money), "95% interval": _interval(extra, is_money)}
        for name, (extra, is_money) in extras.items()
        if extra
    ]
    return Table(pl.DataFrame(rows), title)


def _estimates(results: Sequence[Judgement | None]) -> dict[str, list[str | None]]:
    return {
        "Extra orders": [_estimate(result.extra_orders if result else None, False) for result in results],
        "Extra profit": [_estimate(result.extra_profit if result else None, True) for result in results],
    }


def _signed(value: float, is_money: bool) -> str:
    digits = 2 if is_money and abs(value) < 100 else 0
    return "+" * (round(value, digits) > 0) + (money(value, digits) if is_money else f"{value:z,.0f}")


def _interval(extra: Extra | Pooled, is_money: bool) -> str:
    if extra.low is None or extra.high is None:
        return MISSING
    return f"{_signed(extra.low, is_money)} to {_signed(extra.high, is_money)}"


def _estimate(extra: Extra | None, is_money: bool) -> str | None:
    if extra is None:
        return None
    return _signed(extra.value, is_money) + ("" if extra.low is None else f" ({_interval(extra, is_money)})")
