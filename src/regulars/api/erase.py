"""Erasing customers from a shop folder and its ledger, and keeping them out of later builds."""

import gc
import shutil
import time
from pathlib import Path

from regulars.api.report import write_report
from regulars.api.shop import Shop
from regulars.campaigns.erasure import erase_from_campaigns
from regulars.campaigns.store import Store
from regulars.core.blocks import Block, Facts, Text
from regulars.core.display import Shown
from regulars.core.errors import InputError
from regulars.core.record import Record
from regulars.history.ids import customer_key
from regulars.offers import purchases
from regulars.requests.options import verb
from regulars.requests.shop import EraseRequest
from regulars.store.erased import note_erased
from regulars.store.folder import MARKER, Folder
from regulars.store.ledger import open_ledger
from regulars.store.ledger.erasures import erase_from_service, has_heard_of, wipe_free_space
from regulars.store.scrubbing import copy_without, keys_held

_TABLES = {".csv", ".tsv", ".txt", ".parquet", ".xlsx", ".xls", ".json", ".jsonl", ".gz", ".zip"}
_RELEASE = 60  # seconds that a running service gets to let go of an old build's files, on Windows


class Erasure(Shown, Record):
    """What was removed. It names nobody."""

    customers: int
    in_build: int
    campaigns: int
    service_rows: int
    """Replies, events and places in live tests."""
    not_changed: list[str]
    """Tables in the shop folder that are no part of its saved state, such as exports kept there."""

    def blocks(self) -> list[Block]:
        """The counts, and what is left for the user to do."""
        counts = {
            "Removed from the build": self.in_build,
            "Places in campaigns": self.campaigns,
            "Replies, events and places in live tests": self.service_rows,
        }
        left = "Your own exports and backups, and lists that were copied or uploaded, are for you to clean."
        if self.not_changed:
            left += f" In the shop folder, check {', '.join(self.not_changed)}."
        return [
            Text(text=f"Erased {self.customers} customer{'s' * (self.customers != 1)}, also from later builds."),
            Facts(values={label: f"{count:,}" for label, count in counts.items()}),
            Text(text=left, tone="warning" if self.not_changed else "note"),
        ]


@verb(EraseRequest, "shop", "customer")
def erase(request: EraseRequest) -> Erasure:
    """Remove one customer, or several, for good. Only a hash of each id is kept, which later builds leave out.

    An id that the shop has never seen is refused as a likely slip, unless `force` is given. If this is interrupted,
    run it again.
    """
    keys, folder = {customer_key(one): one for one in request.customer}, Folder(request.shop)
    folder.current()  # refuses a folder that is no shop, before anything is written there
    with folder.locked(), open_ledger(folder.path) as ledger:
        current, store = Shop(folder.path), Store(ledger, folder.path)
        held = keys_held(current.build, keys)
        for key, one in keys.items():
            if not (request.force or key in held or has_heard_of(ledger, key) or store.member(key)):
                raise InputError(
                    f"The shop has no customer {one!r}, so nobody was erased. Check the id, or add --force to keep it "
                    "out of later builds all the same.",
                    setting="customer",
                )
        note_erased(folder.path, keys)
        service_rows = sum(erase_from_service(ledger, key) for key in keys)
        campaigns = sum(erase_from_campaigns(ledger, folder.path, one) for one in keys.values())
        wipe_free_space(ledger)
        _rebuild_without(current, list(keys))
        ours = {written.path.resolve() for written in store.lists()}
    return Erasure(
        customers=len(keys),
        in_build=len(held),
        campaigns=campaigns,
        service_rows=service_rows,
        not_changed=_other_tables(folder, ours),
    )


def _rebuild_without(shop: Shop, keys: list[int]) -> None:
    """Builds never change, so a copy without the customers takes the place of all of them."""
    folder = shop.folder
    with folder.new_build(keep_previous=False) as draft:
        copy_without(shop.build, draft, keys)
        if "offers" in shop.summary.parts:
            purchases.forget(draft / "offers", keys)
        write_report(folder, draft)
    for unfinished in folder.path.glob(".*.draft.*"):  # left by a command that was killed
        unfinished.unlink()
    deadline = time.monotonic() + _RELEASE
    while old := [build for build in draft.parent.glob("[0-9]*") if build != draft]:
        if time.monotonic() > deadline:
            raise InputError(
                f"{old[0]} is in use and still holds the customer. Close what has it open, and erase again."
            )
        gc.collect()
        time.sleep(0.5)
        shutil.rmtree(old[0], ignore_errors=True)


def _other_tables(folder: Folder, ours: set[Path]) -> list[str]:
    published = {path.name for path in (folder.path / "builds").glob("*/public/*")} | {MARKER}
    inside = (path.relative_to(folder.path) for path in folder.path.rglob("*") if path.resolve() not in ours)
    return sorted(
        path.as_posix()
        for path in inside
        if path.suffix.lower() in _TABLES and path.parts[0] not in {"builds", "uplift", *published}
    )
