"""Erasing customers from a shop folder and its ledger, and keeping them out of later builds."""

from regulars.api.report import write_report
from regulars.core.blocks import Block, Facts, Text
from regulars.core.display import Shown
from regulars.core.text import counted
from regulars.history.ids import customer_key
from regulars.pipeline.erasing import Erasure, erase_customers
from regulars.requests.options import verb
from regulars.requests.shop import EraseRequest
from regulars.store.folder import Folder


class Erased(Shown, Erasure):
    """What was removed. It names nobody."""

    def blocks(self) -> list[Block]:
        """The counts, and what is left for the user to do."""
        counts = {
            "Removed from the build": self.in_build,
            "Removed from the history": self.in_history,
            "Places in campaigns": self.campaigns,
            "Replies, events and places in live tests": self.service_rows,
        }
        left = "Your own exports and backups, and lists that were copied or uploaded, are for you to clean."
        if self.not_changed:
            left += f" In the shop folder, check {', '.join(self.not_changed)}."
        return [
            Text(f"Erased {counted(self.customers, 'customer')}, also from later builds."),
            Facts({label: f"{count:,}" for label, count in counts.items()}),
            Text(left, "warning" if self.not_changed else "note"),
        ]


@verb(EraseRequest, "shop", "customer")
def erase(request: EraseRequest) -> Erased:
    """Remove one customer, or several, for good. Only a hash of each id is kept, which later builds leave out.

    An id that the shop has never seen is refused as a likely slip, unless `force` is given. If this is interrupted,
    run it again.
    """
    ids = {customer_key(one): one for one in request.customer}
    return Erased(**dict(erase_customers(Folder(request.shop), ids, write_report, force=request.force)))
