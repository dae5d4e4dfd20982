"""Where fetched orders wait for their import. They name people, so they are private, and no backup has them."""

from collections.abc import Iterable
from pathlib import Path

from regulars.store.modes import make_folder

STAGES = ".pulled"


def stage_file(shop: Path, source: str) -> Path:
    """The file for one source. It may keep others of the same stem."""
    return make_folder(shop / STAGES) / f"{source}.sqlite"


def clear_stages(shop: Path, sources: Iterable[str] = ("*",)) -> None:
    """Delete what waits for those sources, or for all. It can always be fetched again."""
    for source in sources:
        for file in (shop / STAGES).glob(f"{source}.*"):
            file.unlink(missing_ok=True)
