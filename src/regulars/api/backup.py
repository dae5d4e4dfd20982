"""Keeping a shop safe: backing it up, restoring it, and going on without its ledger."""

from collections.abc import Iterator

from regulars.api.build import build
from regulars.api.report import refresh_report, write_report
from regulars.api.shop import Shop
from regulars.core.blocks import Block, Facts, Text
from regulars.core.display import Shown
from regulars.core.text import listed
from regulars.pipeline.accepting import Acceptance, accept
from regulars.pipeline.backing_up import Backup, back_up
from regulars.pipeline.removing import finish_erasures
from regulars.pipeline.restoring import Restoration, restore_shop
from regulars.requests.options import verb
from regulars.requests.shop import AcceptLedgerRequest, BackupRequest, RestoreRequest
from regulars.store.folder import Folder
from regulars.store.history import load_history
from regulars.store.ledger import open_ledger

_REMEDIES = {
    "erasures": "Erasures: make them again before the next import or list.",
    "refusals": "Refusals: give the next list your whole list of people who have unsubscribed, as --refused.",
    "campaigns": "Campaigns and weeks: their holdouts are not known, so they cannot be measured.",
    "events": "Events and stock changes: send them again if you can. One that is here already counts once.",
    "orders": "Orders and customer tables: add their exports again.",
}


class BackedUp(Shown, Backup):
    """What `backup` returns."""

    def blocks(self) -> list[Block]:
        return [
            Text(f"Backed up to {self.file} ({self.size / 1e6:,.1f} MB)."),
            Text("It holds personal data and the erasure key. Keep it private, and on another disk.", "note"),
        ]


class Restored(Shown, Restoration):
    """What `restore` returns."""

    def blocks(self) -> list[Block]:
        what = str(self.shop) if self.history_restored else f"what {self.shop} had lost of its ledger and key"
        done = f"Restored {what} from the backup of {self.made:%Y-%m-%d %H:%M} UTC."
        blocks: list[Block] = [Text(done, in_app=done.replace(str(self.shop), "your shop"))]
        if not self.history_restored:
            blocks.append(Text("Its history and settings were left as they are."))
        if "refusals" not in self.missing:
            blocks.append(
                Text(
                    "The ledger survived, so later erasures, refusals, campaigns and events are kept.",
                    in_app="Later erasures, refusals, campaigns and opinions are kept.",
                )
            )
        return [*blocks, *self._warnings()]

    def _warnings(self) -> Iterator[Text]:
        if self.missing:
            remedies = "".join(f"\n- {_REMEDIES[kind]}" for kind in self.missing)
            yield Text(f"Any of these that came after the backup are missing.{remedies}", "warning")
        if self.dropped:
            undo = ", or take the restore back with `regulars imports SHOP --undo`" * self.can_undo
            yield Text(
                f"Imported since, and now out of the history: {listed(self.dropped)}. Add them again{undo}.", "warning"
            )
        if self.former_settings:
            settings = "The settings went back too, and an undo does not return them."
            yield Text(
                f"{settings} Copy any that you still want from {self.former_settings}.",
                "warning",
                in_app=f"{settings} Check your weekly messages, segments' names, blocks, pins and stock.",
            )
        if self.clashes:
            kept = "A week keeps its later draw, and a campaign or live test the one that the shop had."
            yield Text(f"Drawn twice under one name: {listed(self.clashes)}. {kept}", "warning")
        if self.withheld:
            yield Text(f"Not put back, as they hold someone who is erased: {listed(self.withheld)}.", "warning")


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


@verb(BackupRequest, "shop", "file")
def backup(request: BackupRequest) -> BackedUp:
    """Write a shop's history, ledger, key, settings, lists and build to one file. Nothing has to be stopped."""
    return BackedUp(**dict(back_up(Folder(request.shop), request.file)))


@verb(RestoreRequest, "file", "shop")
def restore(request: RestoreRequest) -> Restored:
    """Check a backup, and make a built shop of it. Whatever survives of later erasures, refusals and events is kept.

    A shop that is there gets back only a ledger or key that it has lost, unless `replace` is given. If this is
    interrupted, run it again.
    """
    folder = Folder(request.shop)
    done = restore_shop(request.file, folder, write_report, replace=request.replace, local_ledger=request.local_ledger)
    if (name := folder.current_id()) and not folder.fault_in(name):
        Shop(folder.path)  # upgrades a build of an earlier format
        with open_ledger(folder.path) as ledger:
            finish_erasures(folder, ledger, write_report)
        if not done.history_restored:
            refresh_report(folder)
    elif load_history(folder, ()).parts():
        build(out=folder.path)
    return Restored(**dict(done))


@verb(AcceptLedgerRequest, "shop")
def accept_ledger(request: AcceptLedgerRequest) -> Accepted:
    """Take the ledger that is there, or a new one, as the shop's own. What only the lost one knew stays lost."""
    return Accepted(**dict(accept(Folder(request.shop))))
