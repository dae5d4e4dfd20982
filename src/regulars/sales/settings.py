"""The `[sales]` table of `regulars.toml`."""

from pydantic import Field

from regulars.core.settings import Settings


class PaybackSettings(Settings):
    """What it takes to say when a new customer has paid for themselves."""

    margin: float | None = Field(None, gt=0, le=1)
    """The share of net sales that is left after the cost of goods, such as 0.4. By default, from your costs."""
    acquisition_cost: float | None = Field(None, gt=0, lt=1e15)
    """What you pay to win one customer."""


class SalesSettings(PaybackSettings):
    """For the pages on sales."""

    lapse_days: int | None = Field(None, ge=7, le=1095)
    """A customer who orders after a longer absence is won back. By default it follows from the shop's own gaps."""
