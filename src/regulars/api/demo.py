"""A simulated pizza chain, exported and built as a real one would be."""

from pathlib import Path

from regulars.api.build import build
from regulars.api.campaign import Measured, measure_campaign, plan_campaign
from regulars.api.shop import Shop
from regulars.core.blocks import Block, Heading, Text
from regulars.pipeline.cautions import SIMULATED
from regulars.pipeline.demo import write_campaign, write_exports, write_later_orders
from regulars.pipeline.demo_weeks import play_weeks
from regulars.report.shell import command
from regulars.requests.options import verb
from regulars.requests.shop import DemoRequest

TITLE = "Demo pizza chain (simulated)"
CAMPAIGN = "new-year"


class Demo(Shop):
    """A shop that also says it is simulated, and what to try next."""

    def blocks(self) -> list[Block]:
        """The shop's findings, then some commands."""
        shop, regular = self.folder.path, self.customers["customer"][0]
        return [
            Text("This pizza chain is simulated: none of its customers or orders are real.\n", "warning"),
            *super().blocks(),
            Heading("Open it in the app, then try the other commands"),
            command("open", shop),
            command("recommend", shop, "--customer", regular, "--cart", "Pepperoni", "-n", "3"),
            command("recommend", shop, "--cart", "Margherita", "--cart", "Cola", "--model", "rules", "-n", "3"),
            command("campaign list", shop),
            command("week", shop, "--start", "2026-02-02", "--consented-only", "--dry-run"),
            command("serve", shop),
            Text("regulars build YOUR-ORDERS.csv --out my-shop", "command"),
        ]


@verb(DemoRequest, "out")
def demo(request: DemoRequest) -> Demo:
    """Simulate two years of a pizza chain, the last weeks with weekly messages; build it in `out`; run a campaign."""
    orders, items, people = write_exports(request.out)
    answers = play_weeks(request.out)
    build([orders, answers], request.out, items=items, customers=people, title=TITLE, source_name=SIMULATED)
    run_demo_campaign(request.out)
    return Demo(request.out)


def run_demo_campaign(shop: Path) -> Measured:
    """Plan a campaign on a built demo, and measure it on simulated orders. Running it again is harmless."""
    planned = plan_campaign(shop, CAMPAIGN, holdout=0.3, cost=0.3, consented_only=True)
    measured = measure_campaign(shop, write_later_orders(shop, CAMPAIGN), CAMPAIGN, margin=0.6, as_of=planned.end)
    write_campaign(shop, CAMPAIGN)
    return measured
