"""Each customer's one message this week."""

from functools import partial

from regulars.api.campaign import _opened
from regulars.campaigns.weekly.records import WeekPlan
from regulars.core.blocks import Block
from regulars.core.display import Shown
from regulars.core.threads import own_threads
from regulars.pipeline.campaigns import recent_gaps, shop_customers
from regulars.pipeline.following import settle_campaigns
from regulars.pipeline.weekly import open_weekly
from regulars.report.pages.weekly import plan_blocks
from regulars.requests.options import verb
from regulars.requests.week import WeekRequest


class PlannedWeek(Shown, WeekPlan):
    """What `week` returns."""

    def blocks(self) -> list[Block]:
        return plan_blocks(self)


@verb(WeekRequest, "shop")
@own_threads()
def week(request: WeekRequest) -> PlannedWeek:
    """Learn from the orders so far, give each customer one of the shop's messages or none, and write the list.

    The messages are in `[week]` of the shop's `regulars.toml`. A week that has been drawn is never redrawn: its list
    is written again, less anyone who has since refused. With `sent` or `not_sent` it only marks a week.
    """
    with _opened(request.shop, refresh=not request.dry_run) as (shop, store):
        weekly = open_weekly(shop.folder, shop.build, store)
        if request.sent or request.not_sent:
            plan = weekly.mark(request)
            if not request.dry_run:
                settle_campaigns(shop.folder, store)
        else:
            plan = weekly.plan(request, partial(shop_customers, shop.folder, shop.build, None))
        notes = [*plan.notes, *recent_gaps(shop.folder, shop.summary.as_of)]
        return PlannedWeek.model_validate(dict(plan) | {"notes": notes, "currency": shop.currency})
