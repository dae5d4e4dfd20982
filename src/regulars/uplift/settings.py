"""What a user says about a campaign's table."""

from typing import Annotated, Literal

from pydantic import Field

from regulars.core.settings import AS_TEXT, ONE_OR_SEVERAL, Settings

ModelName = Literal["stack", "lo", "lo-pniv", "lo-lasso"]


class UpliftSettings(Settings):
    """The columns' roles, the model, and what a mailing costs and earns."""

    arm: str
    """The column that says what each person was sent."""
    control: Annotated[str, AS_TEXT]
    """Its value for those who were sent nothing."""
    outcome: str
    """The column that says whether each person bought (0 or 1), or what they spent."""
    model: ModelName = "stack"
    """The default stack, or Lo's logistic model: plain, with PNIV selection, or with the lasso."""
    ignore: Annotated[tuple[str, ...], ONE_OR_SEVERAL] = ()
    """A column that is not a feature, such as one measured after the mailing."""
    keep: Annotated[tuple[str, ...], ONE_OR_SEVERAL] = ()
    """A column known beforehand, to use even if it looks like an id or a leak."""
    cost: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    """The cost of mailing one person."""
    margin: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """The share of the full price that is profit, such as 0.4. Above 1, it is the money earned on one purchase."""
    order_value: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """What one purchase comes to at the full price, if the outcome counts purchases and is not money."""
    discount: float | None = Field(default=None, ge=0, lt=1)
    """The share of the price that the mailing took off, such as 0.2. An outcome in money is already net of it."""

    @property
    def worth(self) -> float | None:
        """The profit on one unit of uplift, if that is known. With a discount, it is profit itself that is modelled."""
        return None if self.margin is None else 1 if self.discount else self.margin * (self.order_value or 1)

    @property
    def break_even(self) -> float:
        """The uplift at which mailing a person just pays."""
        return self.cost / self.worth if self.cost and self.worth else 0.0

    @property
    def subject(self) -> str:
        """What the uplift is of."""
        return "profit" if self.discount or self.outcome == "profit_after" else self.outcome
