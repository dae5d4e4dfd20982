"""`regulars campaign`: plan, measure, list and close."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from cyclopts import App, Parameter

from regulars.cli.common import NO_FLAGS, Json, ReadFlags, pairs, print_json, print_result

app = App(name="campaign", help="Plan a mailing with a holdout, then measure it.")


@dataclass(frozen=True, kw_only=True)
class AudienceFlags:
    """Whom a campaign is for."""

    segment: list[str] | None = None
    """A segment's id or name. This and the next three may be repeated."""
    stage: list[str] | None = None
    """A stage, such as slipping."""
    value_class: list[str] | None = None
    """A value class, such as High."""
    returner: list[Literal["likely", "unlikely"]] | None = None
    """New buyers who are likely, or unlikely, to order again."""
    where: str | None = None
    """An SQL condition on the customer table, such as "orders >= 2"."""
    top: int | None = None
    """Keep only this many, the holdout included."""
    by: str | None = None
    """The column whose highest values --top or --budget keeps."""
    like: str | None = None
    """A measured campaign of the same kind. Its uplift model chooses whom to mail, and its terms carry over."""
    uplift: str | None = None
    """A folder that `uplift fit` wrote, whose model chooses whom to mail."""
    budget: float | None = None
    """The most to spend on mailing, at --cost a person."""


@dataclass(frozen=True, kw_only=True)
class ConsentFlags:
    """Who has agreed to be mailed."""

    consent: str | None = None
    """A file newer than the build, with a customer or email column and a consent column."""
    refused: str | None = None
    """A file of ids or addresses that have unsubscribed."""
    assume_consent: bool = False
    """Vouch that people whose consent is not known have agreed."""
    consented_only: bool = False
    """Leave out people whose consent is not known."""


@dataclass(frozen=True, kw_only=True)
class TermsFlags:
    """What a campaign is judged by."""

    start: str | None = None
    """The day of sending, as YYYY-MM-DD. By default the day after the latest orders known when it was planned."""
    cost: float | None = None
    """The cost of mailing one person."""
    margin: float | None = None
    """The share of spend that is profit, such as 0.4. By default it comes from the products' costs."""


EVERYONE, AS_BUILT, NO_TERMS = AudienceFlags(), ConsentFlags(), TermsFlags()
Terms = Annotated[TermsFlags, Parameter(name="*", group="Terms")]


@app.command(sort_key=1)
def plan(
    shop: str,
    /,
    *,
    name: str,
    holdout: float | None = None,
    days: int | None = None,
    format: Literal["csv", "klaviyo", "mailchimp", "braze", "meta"] = "csv",
    country_code: str | None = None,
    out: str | None = None,
    dry_run: bool = False,
    json: Json = False,
    audience: Annotated[AudienceFlags, Parameter(name="*", group="Audience")] = EVERYONE,
    agreed: Annotated[ConsentFlags, Parameter(name="*", group="Consent")] = AS_BUILT,
    terms: Terms = NO_TERMS,
    map: list[str] | None = None,
    encoding: str | None = None,
) -> None:
    """Choose an audience, hold some out at random, and write the list.

    Args:
        shop: The shop folder.
        name: The campaign's name. Planning it again writes its list again and never redraws.
        holdout: The share who are not mailed. By default 0.2.
        days: The days over which orders count. By default 28.
        format: The tool that the list is for.
        country_code: For Meta, the calling code of phone numbers that have none, such as 44.
        out: Where to write the list. By default under lists/ in the shop folder.
        dry_run: Show the sizes and the smallest detectable effect, and record nothing.
        map: customers.ROLE=COLUMN, to name the customer, email or consent column of --consent or --refused.
        encoding: The text encoding of --consent and --refused, if it is not UTF-8, UTF-16 or Windows-1252.
    """
    from regulars.api.campaign import plan_campaign

    result = plan_campaign(
        shop,
        name,
        holdout=holdout,
        days=days,
        format=format,
        country_code=country_code,
        out=out,
        dry_run=dry_run,
        map=pairs(map, "--map"),
        encoding=encoding,
        **vars(audience) | vars(agreed) | vars(terms),
    )
    _print(result, json)


@app.command(sort_key=2)
def measure(
    shop: str,
    /,
    *files: str,
    name: str | None = None,
    as_of: str | None = None,
    json: Json = False,
    terms: Terms = NO_TERMS,
    reading: ReadFlags = NO_FLAGS,
) -> None:
    """Say whether a campaign worked, from a newer export.

    Args:
        shop: The shop folder.
        files: Order exports that cover the campaign's window.
        name: The campaign. It may be left out when only one is open.
        as_of: The day through which the export is complete, as YYYY-MM-DD. By default its last order's.
    """
    from regulars.api.campaign import measure_campaign

    _print(measure_campaign(shop, list(files), name=name, as_of=as_of, **vars(terms), **reading.keywords()), json)


@app.command(name="list", sort_key=3)
def list_all(shop: str, /, *, json: Json = False) -> None:
    """Show every campaign and how it stands.

    Args:
        shop: The shop folder.
    """
    from regulars.api.campaign import list_campaigns

    _print(list_campaigns(shop), json)


@app.command(sort_key=4)
def close(shop: str, /, *, name: str, json: Json = False) -> None:
    """Give a campaign up, so that its holdout can be mailed by others.

    Args:
        shop: The shop folder.
        name: The campaign.
    """
    from regulars.api.campaign import close_campaign

    _print(close_campaign(shop, name), json)


def _print(result: Any, json: bool) -> None:
    print_json(result.model_dump(mode="json")) if json else print_result(result)
