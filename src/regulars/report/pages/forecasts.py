"""Forecast: the shop's next months, and whether earlier forecasts came true."""

from pathlib import Path

from regulars.core.blocks import Block, Chart, Details, Heading, Page, Series, Text
from regulars.core.text import counted
from regulars.report.pages.sales_words import Units, day_words, period_words, table
from regulars.report.shell import command
from regulars.sales.findings import Forecasts
from regulars.sales.issued import CheckedForecast
from regulars.sales.outlook import OutlookBacktest, SalesOutlook
from regulars.sales.periods import length

TITLE = "Forecast"
MOST_LISTED = 12
_CAVEATS = {
    "no season": "The history lacks a whole year before these months, so seasons may take it by surprise.",
    "naive": "Repeating earlier sales did better than our method in the backtest, so these figures do that.",
    "gap": "The history lacks some recent orders. The forecast assumes that trade went on as usual there.",
}
_NAIVE = {
    "last year": "“the same month last year”",
    "recent pace": "“the last four weeks' pace”",
    "both": "“the same month last year”, or the recent pace before there was one,",
}
_METHOD = (
    "The shop's forecast covers everyone, newcomers and guests included. It weighs the recent pace against the same "
    "days of earlier years, scaled by growth, by how near each has come before, and it allows for weekdays. The 80% "
    "range follows from its own earlier errors. Every build keeps its forecasts in the history. Building the same day "
    "again corrects them only until a later order is known; after that they stand as issued."
)


def forecasts_page(found: Forecasts, shop: Path | None) -> Page:
    """The page. With a `shop`, it gives the command that lists every forecast."""
    units, outlook, blocks, method = Units(found.money), found.outlook, list[Block](), list[Block]([Text(_METHOD)])
    lead = "A forecast of the shop's months needs four weeks of history and twenty orders."
    if outlook:
        month = next(one for one in outlook.months if (found.as_of - one.first).days < 15)
        lead = f"{period_words(month)} should bring about {units.rough(month.value)} "
        lead += f"(80% range: {units.span(month.low, month.high)})."
        blocks += [Text(_CAVEATS[name], "warning") for name in outlook.caveats]
        blocks += _ahead(found, outlook, units)
        if outlook.backtest:
            blocks.append(Text(_backtest(outlook.backtest)))
            method += _past_months(outlook.backtest, units)
    months = _one_a_month(
        [one for one in found.issued if one.of == "shop" and one.days_seen and one.issued < found.as_of]
    )
    if over := [one for one in months if one.inside is not None]:
        last = over[-1]
        lead += (
            f" {period_words(last)} came to {units.exact(last.actual)}, {'inside' if last.inside else 'outside'} the "
            f"range of its forecast of {units.rough(last.value)}."
        )
    own = [one for one in found.issued if one.of == "customers" and one.days_seen]
    blocks.append(Heading("Did earlier forecasts come true?"))
    if not (months or own):
        blocks.append(Text("Each build keeps its forecasts. Once you add later orders, they are checked here."))
    blocks += table("The whole shop", [_issued(one, units) for one in months[-MOST_LISTED:]])
    blocks += table("Customers known at the time", [_issued(one, units) for one in _one_a_month(own)[-MOST_LISTED:]])
    if any(one.replayed for one in months + own):
        blocks.append(Text("* Made afterwards with --as-of, from only the orders up to that day.", "note"))
    if shop and (months or own):
        blocks += [Text("To get every forecast as it was issued:", "note"), command("forecasts", shop, "--json")]
    return Page(TITLE, lead, blocks, method)


def _ahead(found: Forecasts, outlook: SalesOutlook, units: Units) -> list[Block]:
    """Only whole months are drawn, so that a part month or a gap never looks like a fall."""
    past = {one.first: one.sales if one.whole else None for one in found.past}
    ahead = {one.first: one for one in outlook.months}
    days = sorted(past.keys() | ahead.keys())
    value, low, high = [
        [getattr(ahead[day], name) if day in ahead else None for day in days] for name in ("value", "low", "high")
    ]
    series = [Series("Actual", [past.get(day) for day in days]), Series("Forecast", value, low, high)]
    rows = [
        {
            "Month": period_words(one),
            "Forecast": units.rough(one.value),
            "80% range": units.span(one.low, one.high),
            "So far": units.exact(one.sold) if one.first <= found.as_of else None,
        }
        for one in outlook.months
    ]
    title = f"{units.noun.capitalize()} by month"
    return [Chart("bar", title, [day.isoformat() for day in days], series, units.spec), *table("", rows)]


def _backtest(test: OutlookBacktest) -> str:
    return (
        f"Tried on {counted(len({one.first for one in test.months}), 'earlier month')}, up to three months ahead, "
        f"our method missed by {test.error:.0%} on average, and {_NAIVE[test.naive]} by {test.naive_error:.0%}. Of "
        f"{counted(len(test.months), 'forecast')}, {round(test.inside * len(test.months))} fell inside the range."
    )


def _past_months(test: OutlookBacktest, units: Units) -> list[Block]:
    rows = [
        {"Month": period_words(one), "Actual": one.actual, "Forecast": one.value, "Naive rule": one.naive}
        for one in test.months
        if one.ahead == 1
    ]
    return [
        Details(
            "The backtest, a month ahead",
            table("", rows, dict.fromkeys(["Actual", "Forecast", "Naive rule"], units.spec)),
        )
    ]


def _one_a_month(issued: list[CheckedForecast]) -> list[CheckedForecast]:
    """Of a month's forecasts, the last that was issued before it began, or else the first. They come oldest first."""
    chosen: dict[tuple[int, int], CheckedForecast] = {}
    for one in issued:
        month = one.first.year, one.first.month
        if month not in chosen or (one.of == "shop" and one.issued < one.first):
            chosen[month] = one
    return [chosen[month] for month in sorted(chosen)]


def _issued(one: CheckedForecast, units: Units) -> dict[str, str | None]:
    units = Units(one.money)
    results = {
        "running": f"{one.days_seen} of {length(one)} days so far",
        "gap": "not judged: the history lacks some days",
        "revised": "not judged: the history before it has changed",
        "over": "no sales"
        if one.error is None
        else "right"
        if abs(one.error) < 0.005
        else f"{abs(one.error):.0%} too {'high' if one.error > 0 else 'low'}",
    }
    ranged = {None: "", True: ", inside the range", False: ", outside the range"}[one.inside]
    return {
        "For": period_words(one),
        "Forecast": units.rough(one.value),
        "Actual": "–" if one.status == "revised" else units.exact(one.actual),
        "Result": results[one.status] + ranged,
        "80% range": None if one.low is None else units.span(one.low, one.high),
        "Buyers, forecast → actual": None if one.buyers is None else f"{one.buyers:,.0f} → {one.actual_buyers:,}",
        "Issued": day_words(one.issued) + "*" * one.replayed,
    }
