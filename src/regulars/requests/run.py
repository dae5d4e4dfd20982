"""What a user says about running unattended, and about files of scores."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator

from regulars.core.settings import ONE_OR_SEVERAL, Settings
from regulars.requests.campaigns import ConsentOptions, ListSettings
from regulars.requests.fields import ShopFolder

Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]


class RunSettings(ListSettings):
    """The `[run]` table of `regulars.toml`."""

    only: Annotated[list[str], ONE_OR_SEVERAL] = []
    """The parts to build. By default all."""
    weekday: Annotated[Weekday | None, BeforeValidator(lambda name: str(name).strip().lower())] = None
    """The day on which a week is planned, unless no run is done then. By default, as soon as the last has ended."""
    assume_consent: bool = False
    """Without a mail tool: vouch that people whose consent is not known have agreed."""
    consented_only: bool = False
    """Without a mail tool: leave them out."""


class RunRequest(Settings):
    """What `run` takes."""

    shop: ShopFolder
    dry_run: bool = False
    """Try every connection and show what the current build would push. Nothing is imported, recorded or pushed."""


class ScoresRequest(ListSettings, ConsentOptions):
    """What `scores` takes."""

    shop: ShopFolder
    out: Path | None = None
    """Where to write the file. By default under lists/scores/ in the shop folder."""
    new_products: bool = False
    """Also give each row two products that are new to the person. A large file then takes several times as long."""
