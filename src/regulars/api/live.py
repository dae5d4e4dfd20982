"""The results of a shop's live tests, and people's opinions of its offers."""

from pathlib import Path
from typing import TYPE_CHECKING

from regulars.pipeline.live import live_results, tally_opinions
from regulars.report.pages.live import LiveTest, Opinions
from regulars.store.folder import Folder
from regulars.store.ledger import has_ledger, open_ledger
from regulars.store.serve_settings import ServeSettings, serve_settings

if TYPE_CHECKING:
    from regulars.store.ledger.database import Ledger


def live_tests(shop: str | Path) -> list[LiveTest]:
    """The results so far of each live test of a shop, latest first."""
    path = _existing(shop)
    if not has_ledger(path):
        return []
    with open_ledger(path) as ledger:
        return read_tests(ledger, serve_settings(path))


def opinions(shop: str | Path) -> Opinions:
    """What people said of the offers, and their answers to the kiosk's questions."""
    with open_ledger(_existing(shop)) as ledger:
        return read_opinions(ledger)


def read_tests(ledger: "Ledger", settings: ServeSettings) -> list[LiveTest]:
    """`live_tests` from an open ledger."""
    return [LiveTest(**dict(result)) for result in live_results(ledger, settings)]


def read_opinions(ledger: "Ledger") -> Opinions:
    """`opinions` from an open ledger."""
    return Opinions(**dict(tally_opinions(ledger)))


def _existing(shop: str | Path) -> Path:
    folder = Folder(shop)
    if not folder.path.joinpath("builds").is_dir():
        folder.current()  # raises, with the remedy
    return folder.path
