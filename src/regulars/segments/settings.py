"""How segments are found: the `[segments]` table of `regulars.toml`."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, StringConstraints

from regulars.core.settings import Settings

Method = Literal["spectral", "sample-boost"]
SpectralVariant = Literal["ng-jordan-weiss", "shi-malik"]
Distance = Literal["cosine", "euclidean"]
Weighting = Literal["balanced", "plain"]
SegmentId = Annotated[str, BeforeValidator(str), StringConstraints(strip_whitespace=True, pattern=r"^[0-9]+$")]
SegmentName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]


class SegmentSettings(Settings):
    """The defaults suit real shops; the other values give the paper's method and its comparisons."""

    count: int | None = Field(default=None, ge=1, le=100)
    """The number of segments. By default the data chooses."""
    method: Method = "spectral"
    """`sample-boost` is the paper's recipe: cluster a sample, then label everyone by gradient boosting."""
    variant: SpectralVariant = "ng-jordan-weiss"
    distance: Distance = "cosine"
    weighting: Weighting = "balanced"
    """`plain` is the paper's: units bought, with no weights or regularisation."""
    polish: bool = True
    """Where the menu is small enough, finish by moving each customer to the segment likeliest to buy what they did."""
    sample: int | None = Field(default=None, ge=10)
    """The most customers to fit on."""
    names: dict[SegmentId, SegmentName] = {}
    """Your own name for a segment, by its id."""

    @property
    def most_customers(self) -> int:
        """`sample`, or else the method's default, which for `sample-boost` is the paper's."""
        return self.sample or (40_000 if self.method == "sample-boost" else 100_000)
