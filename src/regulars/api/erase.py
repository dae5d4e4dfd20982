"""Erasing people from a shop folder and its ledger, and keeping them out of later builds."""

from regulars.api.report import write_report
from regulars.core.blocks import Block, Facts, Text
from regulars.core.display import Shown
from regulars.core.errors import UnfinishedError
from regulars.core.text import counted, listed
from regulars.pipeline.erasing import Erasure, erase_customers
from regulars.requests.options import verb
from regulars.requests.shop import EraseRequest
from regulars.store.folder import Folder


class Erased(Shown, Erasure):
    """What was removed. It names nobody who was erased."""

    def blocks(self) -> list[Block]:
        """The counts, and what is left for the user to do."""
        counts = {
            "Removed from the build": self.in_build,
            "Removed from the history": self.in_history,
            "Places in campaigns": self.campaigns,
            "Replies, events and places in live tests": self.service_rows,
        }
        done = f"Erased {counted(self.customers, 'customer')}, also from later builds."
        unknown = f"{self.unknown:,} of those named matched nobody. If the shop knows them by another id, erase that."
        spared = f"Kept, as the address or phone is no longer theirs: {listed(self.spared)}. If it is the same person, "
        left = "Your own exports and backups, and lists that were copied or uploaded, are for you to clean."
        return [
            Text("The erasure is not complete." if self.remains else done),
            Facts({label: f"{count:,}" for label, count in counts.items()}),
            *[Text(unknown, "warning")] * bool(self.unknown),
            *[Text(f"{spared}erase that id too.", "warning")] * bool(self.spared),
            Text(left, "note"),
        ]


@verb(EraseRequest, "shop", "customer")
def erase(request: EraseRequest) -> Erased:
    """Remove one person, or several, for good. Only keyed hashes are kept, by which later builds leave them out.

    Someone whom the shop has never seen is refused as a likely slip, unless `force` is given. If anything of them
    remains afterwards, an `InputError` says where, and has the `result`. If this is interrupted, run it again.
    """
    result = Erased(**dict(erase_customers(Folder(request.shop), request.customer, write_report, force=request.force)))
    if result.remains:
        places = "".join(f"\n  {place}" for place in result.remains)
        message = (
            f"Something of an erased person remains in:{places}\nClean or delete those, then erase again to check."
        )
        raise UnfinishedError(message, result)
    return result
