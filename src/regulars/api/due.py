"""Who is due to reorder what."""

from pathlib import Path
from typing import Any

from regulars.api.shop import Shop
from regulars.core.blocks import Block
from regulars.core.display import Shown
from regulars.pipeline.due import DuePairs, due_pairs
from regulars.report.pages.reorder import due_blocks
from regulars.requests.options import verb
from regulars.requests.shop import DueRequest
from regulars.store.export import write_table

MOST_PRINTED = 1000


class Due(Shown, DuePairs):
    """The pairs, and the `file` that they were written to, if any."""

    file: Path | None = None

    def blocks(self) -> list[Block]:
        """The first pairs, and how the chances did last time."""
        return due_blocks(self, self.file)

    def as_json(self) -> dict[str, Any]:
        """The first thousand `pairs`, with their whole `count` and the backtest."""
        rows = self.pairs.head(MOST_PRINTED).cast({"last_bought": str}).to_dicts()
        fields = self.model_dump(mode="json", exclude={"pairs": True, "backtest": {"by_chance"}})
        fields["backtest"]["by_chance"] = self.backtest.by_chance.to_dicts()
        return fields | {"count": len(self.pairs), "pairs": rows}


@verb(DueRequest, "shop")
def due(request: DueRequest) -> Due:
    """Each customer's chance of buying again, within some days, each product that they have bought before."""
    found = due_pairs(Shop(request.shop).build, request)
    if request.out:
        write_table(found.pairs, request.out)
    return Due(**dict(found), file=request.out)
