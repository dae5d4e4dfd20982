"""Whether a shop's orders are fit to be acted on."""

from regulars.ingest.connectors.settings import SourceSettings
from regulars.pipeline.pulling import Pull, SourceStatus
from regulars.store.builds import Summary


def source_statuses(pulled: Pull, *, imported: bool) -> list[SourceStatus]:
    """One for each source or, in a shop whose orders are added by hand, one for its history.

    Until its news is `imported`, a source that has some is not taken to be stale.
    """
    if not pulled.settings:
        last = Summary.load(pulled.folder.current() / "summary").as_of
        status = SourceStatus(source="history", last_day=last)
        if (pulled.today - last).days <= SourceSettings().stale_days:
            return [status]
        return [status.model_copy(update={"state": "stale", "reason": f"Its latest order is of {last}."})]
    fine = {"state": "ok", "reason": None, "setting": None}
    return [
        one.model_copy(update=fine) if one.state == "stale" and one.news and not imported else one
        for one in pulled.statuses()
    ]
