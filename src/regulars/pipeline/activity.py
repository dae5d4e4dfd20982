"""What a shop's ledger holds for its report: campaigns, what they taught, and live tests."""

from typing import TYPE_CHECKING, NamedTuple

from regulars.campaigns.learning import lesson, teaches
from regulars.campaigns.records import Campaign
from regulars.campaigns.weekly.records import Programme
from regulars.core.errors import InputError
from regulars.core.progress import log
from regulars.store.folder import Folder
from regulars.store.ledger import has_ledger, open_ledger

if TYPE_CHECKING:
    from regulars.pipeline.live import LiveResult
    from regulars.uplift import Uplift

MOST_LESSONS = 5


class Activity(NamedTuple):
    """None of it names a customer."""

    campaigns: list[Campaign]
    lessons: "list[tuple[Campaign, Uplift]]"
    """The latest finished campaign of each kind that has a model, newest first, with that model."""
    tests: "list[LiveResult]"
    weekly: Programme = Programme()


def saved_campaigns(folder: Folder) -> list[Campaign]:
    """The ledger's campaigns, oldest first. Asking makes no ledger."""
    if not has_ledger(folder.path):
        return []
    from regulars.campaigns.store import Store

    with open_ledger(folder.path) as ledger:
        return list(Store(ledger, folder.path).campaigns().values())


def read_activity(folder: Folder) -> Activity | None:
    """None, with a warning, if the ledger is down: that must not cost the user a build."""
    if not has_ledger(folder.path):
        return Activity([], [], [])
    from regulars.campaigns.weekly.store import WeekStore
    from regulars.pipeline.live import live_results
    from regulars.store.serve_settings import serve_settings

    try:
        campaigns, lessons = saved_campaigns(folder), dict[str, tuple[Campaign, "Uplift"]]()
        for campaign in reversed(campaigns):
            wanted = teaches(campaign, campaign.kind) and campaign.kind not in lessons and len(lessons) < MOST_LESSONS
            if wanted and (model := lesson(folder.path, campaign.kind, campaigns)):
                lessons[campaign.kind] = campaign, model
        with open_ledger(folder.path) as ledger:
            tests = live_results(ledger, serve_settings(folder.path))
            return Activity(campaigns, list(lessons.values()), tests, WeekStore(ledger).programme())
    except InputError as error:
        log.warning("The report has no campaigns or live tests. %s", error)
        return None
