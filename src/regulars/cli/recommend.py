"""`regulars recommend`."""

import io
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from regulars.cli.common import Json, print_json, print_result
from regulars.core.errors import InputError

if TYPE_CHECKING:
    from regulars.api.shop import Shop


def recommend(
    shop: str,
    /,
    *,
    customer: str | None = None,
    cart: list[str] | None = None,
    n: Annotated[int | None, Parameter(name=["-n", "--n"])] = None,
    model: str | None = None,
    repeats: Literal["allow", "never"] | None = None,
    exclude: list[str] | None = None,
    store: str | None = None,
    category: list[str] | None = None,
    per_category: int | None = None,
    rank_by: Literal["chance", "revenue", "margin"] | None = None,
    requests: Path | None = None,
    as_json: Json = False,
) -> None:
    """What to offer a customer or a cart.

    Args:
        shop: The folder that `regulars build` wrote.
        customer: The customer's id. Leave it out for a guest.
        cart: A product already chosen, by id or name. May be repeated.
        n: How many offers, from 1 to 100. By default 10.
        model: blend (the default), segment-top, rules, segment-rules, item-knn, user-knn or popular.
        repeats: Whether to offer what the customer has bought before. By default allow.
        exclude: A product not to offer. May be repeated.
        store: Offer only what this store has.
        category: Offer only from this category. May be repeated.
        per_category: At most this many offers from one category.
        rank_by: The chance of a sale (the default), or that chance times the price or the margin.
        requests: A file with one JSON request a line, answered a line each. Flags fill in what a line leaves out.
    """
    from regulars.api.shop import Shop

    flags = {
        "customer": customer,
        "cart": cart,
        "n": n,
        "model": model,
        "repeats": repeats,
        "exclude": exclude,
        "store": store,
        "categories": category,
        "per_category": per_category,
        "rank_by": rank_by,
    }
    given: dict[str, Any] = {name: value for name, value in flags.items() if value is not None}
    opened = Shop(shop)
    if requests is not None:
        for reply in _replies(opened, requests, given):
            print(reply)
    elif as_json:
        print_json(opened.recommend(**given).model_dump())
    else:
        print_result(opened.recommend(**given))


def _replies(shop: "Shop", path: Path, given: dict[str, Any]) -> list[str]:
    """A line of JSON for each request, all made before any is printed, so that a mistake leaves no half answer."""
    from bs4 import UnicodeDammit

    from regulars.offers.request import Request

    text = UnicodeDammit(path.read_bytes() or b"\n", user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    requests = {}
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            where = f"line {number} of {path}"
            requests[where] = Request.checked(given | _object(line, where), where)
    recommender, replies = shop.recommender, []
    for where, request in requests.items():
        try:
            replies.append(json.dumps(recommender.recommend(request).model_dump()))
        except InputError as error:
            raise InputError(f"At {where}: {error}") from None
    return replies


def _object(line: str, where: str) -> dict[str, Any]:
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        example = '{"customer": "17", "cart": ["tea"]}'
        raise InputError(f"Cannot read {where}: {line.strip()[:60]!r}. Give one JSON object a line, such as {example}.")
    return {name: field for name, field in value.items() if field is not None}
