"""The `[reorder]` table of `regulars.toml`."""

from pydantic import Field

from regulars.core.settings import Settings

LONGEST = 365


class ReorderSettings(Settings):
    """What counts as due."""

    within: int = Field(default=14, ge=1, le=LONGEST)
    """The days ahead that the report and lists look."""
    least_chance: float = Field(default=0.25, ge=0, le=1)
    """A product is due when its chance of being bought again in that time is at least this."""
