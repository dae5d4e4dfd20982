"""Who is due to reorder what."""

from pathlib import Path
from typing import Any

from regulars.api.shop import Shop
from regulars.core.blocks import Block, Text
from regulars.core.display import Shown
from regulars.core.text import counted
from regulars.pipeline.campaigns import refusing_customers
from regulars.pipeline.due import DuePairs, due_pairs
from regulars.report.pages.reorder import due_blocks
from regulars.requests.options import verb
from regulars.requests.shop import DueRequest
from regulars.store.export import write_table

MOST_PRINTED = 1000


class Due(Shown, DuePairs):
    """The pairs, and the `file` that they were written to, if any."""

    file: Path | None = None
    refusing: int = 0
    """How many of the shop's customers have refused mail. A file, which may be mailed, leaves them out."""

    def blocks(self) -> list[Block]:
        """The first pairs, and how the chances did last time."""
        left_out = Text(f"It leaves out {counted(self.refusing, 'customer')} who refused mail.", "note")
        return [*due_blocks(self, self.file), *[left_out] * bool(self.refusing)]

    def as_json(self) -> dict[str, Any]:
        """The first thousand `pairs`, with their whole `count` and the backtest."""
        rows = self.pairs.head(MOST_PRINTED).cast({"last_bought": str}).to_dicts()
        fields = self.model_dump(mode="json", exclude={"pairs": True, "backtest": {"by_chance"}})
        fields["backtest"]["by_chance"] = self.backtest.by_chance.to_dicts()
        return fields | {"count": len(self.pairs), "pairs": rows}


@verb(DueRequest, "shop")
def due(request: DueRequest) -> Due:
    """Each customer's chance of buying again, within some days, each product that they have bought before."""
    shop = Shop(request.shop)
    refusing = refusing_customers(shop.folder, shop.build).to_list() if request.out else []
    found = due_pairs(shop.build, request, refusing)
    if request.out:
        write_table(found.pairs, request.out)
    return Due(**dict(found), file=request.out, refusing=len(refusing))
