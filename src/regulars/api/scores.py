"""Everyone's scores in a file for a mail tool."""

from regulars.api.campaign import _opened
from regulars.campaigns.scores import ScoresFile, write_scores
from regulars.core.blocks import Block, Text
from regulars.core.display import Shown
from regulars.core.text import counted
from regulars.pipeline.campaigns import shop_customers
from regulars.requests.options import verb
from regulars.requests.run import ScoresRequest


class Scores(Shown, ScoresFile):
    """What `scores` returns."""

    def blocks(self) -> list[Block]:
        left_out = "; ".join(f"{one.label}, {one.people:,}" for one in self.left_out)
        written = Text(f"The scores of {counted(self.people, 'customer')}: {self.file}")
        return [written, *[Text(f"Left out: {left_out}.", "note")] * bool(left_out)]


@verb(ScoresRequest, "shop")
def scores(request: ScoresRequest) -> Scores:
    """Write each customer's scores, stage, segment and offers for a mail tool. Nothing is drawn or counted as sent."""
    with _opened(request.shop, refresh=False) as (shop, store):
        return Scores(**dict(write_scores(store, shop_customers(shop.folder, shop.build), request)))
