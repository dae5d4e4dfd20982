"""Keeping a shop safe: backing it up, restoring it, and going on without its ledger."""

from regulars.core.blocks import Block, Facts, Text
from regulars.core.display import Shown
from regulars.pipeline.accepting import Acceptance, accept
from regulars.requests.options import verb
from regulars.requests.shop import AcceptLedgerRequest
from regulars.store.folder import Folder


class Accepted(Shown, Acceptance):
    """What `accept_ledger` returns."""

    def blocks(self) -> list[Block]:
        counts = {"Campaigns": self.campaigns, "Refusals": self.refusals, "Events": self.events}
        lost = "Earlier erasures were made under another erasure.key, and no longer keep anyone out. Make them again."
        return [
            Text(f"The shop now uses the ledger {self.ledger}."),
            Facts({label: f"{count:,}" for label, count in counts.items()}),
            Text("Give the next campaign your whole list of people who have unsubscribed, as --refused.", "warning"),
            *[Text(lost, "warning")] * self.erasures_lost,
        ]


@verb(AcceptLedgerRequest, "shop")
def accept_ledger(request: AcceptLedgerRequest) -> Accepted:
    """Take the ledger that is there, or a new one, as the shop's own. What only the lost one knew stays lost."""
    return Accepted(**dict(accept(Folder(request.shop))))
