"""The recommender's reply, with what only the service knows: live tests, recent purchases, stock and erasures."""

import random
import time
from typing import Any

from regulars.service.deployment import Deployment
from regulars.service.ledger_cache import ledger_key
from regulars.service.schemas import RecommendBody
from regulars.service.state import WorkerState
from regulars.store.ledger import live
from regulars.store.serve_settings import NO_OFFER


def make_offers(state: WorkerState, deployment: Deployment, request: RecommendBody) -> dict[str, Any]:
    """The fields of a `RecommendResponse`, as plain values. It logs an impression, and never waits for the ledger."""
    cache, key, visitor = state.cache, ledger_key(request.customer), request.visitor or None
    if key in cache.erased:  # another host may not have the build without them yet
        request, key, visitor = request.model_copy(update={"customer": None}), None, None
    test, test_name, arm, person, other, model = deployment.settings.test, None, None, None, None, None
    takes_part = test and not request.model and (not test.channels or request.channel in test.channels)
    if test and takes_part and (person := live.person_of(key, visitor, test.sticky_by)):
        if key is not None and visitor:
            other = live.person_of(key, visitor, "visitor" if test.sticky_by == "customer" else "customer")
        test_name, arm = test.name, deployment.assignments.arm(test, person, other)
        model = test.arms[arm].model
        # A no-offer arm is scored too, so that a mistaken request is refused in every arm, and not counted in one.
        request = request.model_copy(update={"model": "popular" if model == NO_OFFER else model})
    purchases = deployment.not_yet_built(key % 2**64, cache.purchases.get(key, ())) if key is not None else ()
    reply = deployment.recommender.reply_fields(request, purchases, deployment.available(request.store, cache.stock))
    if model == NO_OFFER:
        reply = {"items": [], "model": NO_OFFER, "notes": []}
    if person and arm:
        deployment.assignments.note(person, other, arm)

    now = time.time()
    reply_id = f"{int(now * 1000):011x}{random.getrandbits(52):013x}"  # in time order, which suits an index
    shown = reply["model"], [offer["item"] for offer in reply["items"]]
    enrolment = test_name, arm, person, other
    state.log_impression(
        live.Impression(reply_id, now, key, visitor, request.channel, request.store, *shown, *enrolment)
    )
    state.metrics.replies(reply["model"]).inc()
    return reply | {"id": reply_id, "arm": arm}
