"""`regulars recommend`, which can also answer a file of requests."""

import io
import json
from typing import Any

from regulars.api.shop import Shop
from regulars.core.errors import InputError
from regulars.core.text import decode
from regulars.offers.reply import Reply
from regulars.offers.request import Request
from regulars.requests.shop import RecommendRequest


def recommend(flags: RecommendRequest) -> Reply | None:
    """The reply to one request; or else print a line of JSON for each in the file, if all of them can be answered."""
    shop, given = Shop(flags.shop), flags.narrowed(Request)
    if flags.requests is None:
        return shop.recommender.recommend(given)
    requests, shared = {}, given.model_dump(exclude_unset=True)
    for number, line in enumerate(io.StringIO(decode(flags.requests.read_bytes())[0], newline=None), 1):
        if line.strip():
            where = f"line {number} of {flags.requests}"
            requests[where] = Request.checked(shared | _object(line, where), where)
    recommender, replies = shop.recommender, []
    for where, request in requests.items():
        try:
            replies.append(json.dumps(recommender.recommend(request).model_dump()))
        except InputError as error:
            raise InputError(f"At {where}: {error}") from None
    for reply in replies:
        print(reply)
    return None


def _object(line: str, where: str) -> dict[str, Any]:
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        example = '{"customer": "17", "cart": ["tea"]}'
        raise InputError(f"Cannot read {where}: {line.strip()[:60]!r}. Give one JSON object a line, such as {example}.")
    return {name: field for name, field in value.items() if field is not None}
