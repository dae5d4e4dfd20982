"""The results of a shop's live tests, and people's opinions of its offers."""

from pathlib import Path

from regulars.pipeline.builds import built_folder
from regulars.pipeline.live import live_results, tally_opinions
from regulars.report.pages.live import LiveTest, Opinions
from regulars.store.builds import currency_of
from regulars.store.ledger import has_ledger, open_ledger
from regulars.store.serve_settings import serve_settings


def live_tests(shop: str | Path) -> list[LiveTest]:
    """The results so far of each live test of a shop, latest first.

    Args:
        shop: The folder that `build` wrote.
    """
    folder = built_folder(shop)
    if not has_ledger(folder.path):
        return []
    with open_ledger(folder.path) as ledger:
        results = live_results(ledger, serve_settings(folder.path))
    return [LiveTest(**dict(result), currency=currency_of(folder.current())) for result in results]


def opinions(shop: str | Path) -> Opinions:
    """What people said of the offers, and their answers to the kiosk's questions.

    Args:
        shop: The folder that `build` wrote.
    """
    with open_ledger(built_folder(shop).path) as ledger:
        return Opinions(**dict(tally_opinions(ledger)))
